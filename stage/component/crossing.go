// Finding what has gone into a zone and out again since the last look. Each
// entity is taken to have moved in a straight line, unless it was teleported.

package component

import (
	"slices"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// A trail is where triggers last saw an entity.
type trail struct {
	from, to  geom.Vec // its last two places
	look      uint64   // in which it was at to
	teleports uint8    // of its body, until then
	unbroken  bool     // it went from one to the other by itself
}

// mark starts a trail afresh, where the entity has been put.
func (s *Scene) mark(p *place) {
	at, teleports := s.locate(p)
	p.trail = trail{from: at, to: at, look: s.looks, teleports: teleports}
}

func (s *Scene) locate(p *place) (at geom.Vec, teleports uint8) {
	if p.hasBody() {
		if at, teleports, found := s.config.Physics.Track(p.body); found {
			return at, teleports
		}
	}
	return p.at.Pos, 0
}

// follow brings a trail up to the look that is under way, and returns its ends.
func (s *Scene) follow(p *place) (from, to geom.Vec) {
	t := &p.trail
	if t.look == s.looks {
		return t.from, t.to
	}
	to, teleports := s.locate(p)
	if from, t.unbroken = t.to, t.look+1 == s.looks && t.teleports == teleports; !t.unbroken {
		from = to
	}
	t.from, t.to, t.look, t.teleports = from, to, s.looks, teleports
	return from, to
}

// crosses reports whether a line, in the trigger's frame, starts outside an Area or a Proximity and meets it.
func (z *Zone) crosses(from, to geom.Vec) bool {
	way := to.Sub(from)
	if z.holds(from) || way.LenSq() == 0 {
		return false
	}
	if z.form == proximityZone {
		return z.holds(from.Add(way.Scale(min(max(-from.Dot(way)/way.LenSq(), 0), 1))))
	}
	// Besides its own sides, only the line itself can separate a rectangle from it.
	half, side := z.box.Size().Scale(0.5), way.Cross(z.box.Center().Sub(from))
	width := geom.V(max(way.Y, -way.Y), max(way.X, -way.X)).Dot(half)
	return z.box.Overlaps(geom.Bounds([]geom.Vec{from, to})) && max(side, -side) <= width
}

// senseCrossingBodies looks at the bodies that are near enough to have been in a Volume.
func (s *Scene) senseCrossingBodies(self entity.ID, t *trigger, seen *sighting) {
	bodies, drift := s.config.Physics, t.at.Pos.Sub(t.last.Pos)
	try := func(e entity.ID) {
		p := s.places.Get(e)
		if p == nil || !p.hasBody() || e == self || p.trail.look != s.looks || !p.trail.unbroken || !t.takes(s.tagsOf(e)) || slices.Contains(seen.crossed, e) {
			return
		}
		// From the body's point of view it is the zone that has moved.
		move := drift.Sub(p.trail.to.Sub(p.trail.from))
		if _, inside := slices.BinarySearch(seen.found, e); inside || move == (geom.Vec{}) {
			return
		}
		start := geom.Transform{Pos: t.at.Pos.Sub(move), Rot: t.at.Rot}
		if crossed, _ := bodies.Crosses(t.zone.shape, start, move, p.body); crossed {
			if began, _ := bodies.Crosses(t.zone.shape, start, geom.Vec{}, p.body); !began {
				seen.crossed = append(seen.crossed, e)
			}
		}
	}
	swept := t.swept()
	if s.stride > 0 || drift != (geom.Vec{}) {
		seen.parts, _ = bodies.InBox(seen.parts[:0], swept.Grow(s.stride), physics.Query{})
		for _, part := range seen.parts {
			try(s.EntityOf(part.Body))
		}
	}
	for _, v := range s.fast {
		if swept.Grow(v.reach).Overlaps(geom.Bounds([]geom.Vec{v.from, v.pos})) {
			try(v.id)
		}
	}
}
