package physics

// A link of a chain stops only what comes from its front. A shape that enters it from behind, or past an open end,
// is passing, and stays so until it is clear of the link. Otherwise a jump that fell short would be lifted on top.

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// passes reports whether a shape that has not been touching a link is passing through it.
func (g *graph) passes(p *pair, rel geom.Transform, m *collide.Manifold) bool {
	link, s := g.shape(p.shapes[0]), g.shape(p.shapes[1])
	switch deep := m.Separation < -collide.Margin || m.Count == 2 && min(m.Gaps[0], m.Gaps[1]) < -collide.Margin; {
	case m.Separation > collide.Margin:
		return false
	case p.state == dropping:
		return true
	case link.hull.Behind(rel.Apply(s.hull.Center)):
		return deep || p.state == passing
	case m.Count > 0 && link.hull.AtOpenEnd(m.Normal):
		return true
	default:
		return deep && (p.state == passing || g.cameThrough(link, p.shapes[1]))
	}
}

// cameThrough reports whether a shape was, a step ago, already passing a link of the same chain that faces the same
// way. Such pairs are all in one strip.
func (g *graph) cameThrough(link *shape, id int32) bool {
	s := g.shape(id)
	b, ground := g.body(s.body), g.body(link.body)
	for pairID, other := range walk(b.pairs, g.pairEdge) {
		if p := g.pair(pairID); other == link.body && p.shapes[1] == id && p.state >= passing {
			last := g.shape(p.shapes[0])
			if last.number == link.number && last.hull.Normals[0].Dot(link.hull.Normals[0]) > 0.9 &&
				collide.Overlap(&last.hull, &s.hull, collide.Relative(ground.originAt(ground.from), b.originAt(b.from))) {
				return true
			}
		}
	}
	return false
}

// isPassing reports whether a shape is passing through a link.
func (g *graph) isPassing(link, id int32) bool {
	for pairID := range walk(g.body(g.shape(id).body).pairs, g.pairEdge) {
		if p := g.pair(pairID); p.shapes == [2]int32{link, id} {
			return p.state >= passing
		}
	}
	return false
}

// DropThrough lets a dynamic body fall through the links of chains that it now touches. Each is solid again once the
// body is clear of it.
func (w *World) DropThrough(h Body) error {
	id, _, err := w.find("DropThrough", h)
	if err == nil {
		w.drop(id)
	}
	return err
}

func (d *dynamics) drop(id int32) {
	d.wake(id)
	for pairID := range walk(d.body(id).pairs, d.pairEdge) {
		if p := d.pair(pairID); p.solid() && p.bodies[1] == id && d.shape(p.shapes[0]).hull.OneSided {
			d.report(&d.pending, pairID, false)
			d.unfilePair(pairID)
			d.pairs.edit(pairID).state = dropping
			d.filePair(pairID)
		}
	}
}
