// Moving shapes by hand among the world's, which may be moving too.

package physics

import (
	"sync"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

const (
	// skin is the gap that a sliding shape keeps. Only a path that comes within half of it
	// counts as a hit, so the seams of a floor of tiles do not.
	skin = collide.Slop
	// sunk is how far into a one-way link a shape can be and still be held by it.
	sunk = collide.Margin
)

// Slide returns where s ends up if it is placed by at and then moved, sliding
// along whatever it meets. If it starts in something, it first comes out. It only reads the world.
func (w *World) Slide(s Shape, at geom.Transform, move geom.Vec, q Query) (geom.Vec, error) {
	hull, err := queryHull("Slide", &s, at, move)
	if err != nil {
		return at.Pos, err
	}
	l := newSlider()
	defer l.release()
	l.hulls, l.start = append(l.hulls, hull), at
	sieve := w.sieve(q)
	w.surround(l, move.Len()+hull.Thickness(), 0, sieve.passes)
	for i := range l.obstacles {
		l.obstacles[i].mass = 0
	}
	l.recover(false)
	l.slide(move)
	return l.place().Pos, nil
}

// Crosses reports whether s, placed by at and then moved in a line, overlaps a
// solid shape of the body anywhere on the way.
func (w *World) Crosses(s Shape, at geom.Transform, move geom.Vec, h Body) (bool, error) {
	hull, err := queryHull("Crosses", &s, at, move)
	if err != nil {
		return false, err
	}
	id, b, err := w.find("Crosses", h)
	if err != nil {
		return false, err
	}
	origin := b.origin()
	for target := range w.solidHulls(id) {
		var m collide.Manifold
		if _, found := approach(target, &hull, collide.Relative(origin, at), origin.Rot.Inverse().Apply(move), -skin/10, &m); found {
			return true, nil
		}
	}
	return false, nil
}

// Bounds returns the smallest box around a body's solid shapes, and whether the body exists and has any.
func (w *World) Bounds(h Body) (box geom.Rect, found bool) {
	id := w.lookUp(h)
	if id == 0 {
		return box, false
	}
	for hull := range w.solidHulls(id) {
		if part := hull.Bounds(w.body(id).origin()); found {
			box = box.Union(part)
		} else {
			box, found = part, true
		}
	}
	return box, found
}

// An obstacle is a shape near a slider. Its turning is taken as the motion of its nearest point.
type obstacle struct {
	part              Part
	id                int32
	hull              *collide.Hull
	at                geom.Transform
	velocity          geom.Vec
	conveyor          float32
	decided           bool    // by the world's ContactRule
	mass, restitution float32 // mass is 0 unless it is dynamic
	platform          bool    // a chain of one link
	passing           bool    // it stops nothing for now
}

func (o *obstacle) placeAt(clock float32) geom.Transform {
	return geom.Transform{Pos: o.at.Pos.Add(o.velocity.Scale(clock)), Rot: o.at.Rot}
}

// A slider is some hulls on the move.
type slider struct {
	hulls     []collide.Hull
	obstacles []obstacle
	start     geom.Transform
	moved     geom.Vec // kept apart from start, so that small moves add up far from the origin
	clock     float32  // the seconds for which the obstacles have moved
	up        geom.Vec // zero if there is no such thing as a floor
	world     *space
	own       *shape // of a character, the one that a ContactRule is told of
}

var sliders = sync.Pool{New: func() any { return new(slider) }}

func newSlider() *slider { return sliders.Get().(*slider) }

func (l *slider) release() {
	clear(l.obstacles)
	*l = slider{hulls: l.hulls[:0], obstacles: l.obstacles[:0]}
	sliders.Put(l)
}

func (l *slider) place() geom.Transform {
	return geom.Transform{Pos: l.start.Pos.Add(l.moved), Rot: l.start.Rot}
}

func (l *slider) bounds() geom.Rect {
	box := l.hulls[0].Bounds(l.start)
	for i := 1; i < len(l.hulls); i++ {
		box = box.Union(l.hulls[i].Bounds(l.start))
	}
	return box
}

// extent returns how far the hulls reach from their origin in a direction.
func (l *slider) extent(direction geom.Vec) float32 {
	local, most := l.start.Rot.Inverse().Apply(direction), float32(-maxNumber)
	for i := range l.hulls {
		h := &l.hulls[i]
		for _, v := range h.Vertices[:h.Count] {
			most = max(most, v.Dot(local)+h.Radius)
		}
	}
	return most
}

// relative returns the slider's present place in an obstacle's frame.
func (l *slider) relative(o *obstacle) geom.Transform {
	rel := collide.Relative(o.at, l.start)
	rel.Pos = rel.Pos.Add(o.at.Rot.Inverse().Apply(l.moved.Sub(o.velocity.Scale(l.clock))))
	return rel
}

func (l *slider) gap(o *obstacle) float32 {
	gap := float32(maxNumber)
	for i := range l.hulls {
		var m collide.Manifold
		collide.Separate(o.hull, &l.hulls[i], l.relative(o), &m)
		gap = min(gap, m.Separation)
	}
	return gap
}

// A strike is how far a cast got.
type strike struct {
	obstacle      int // -1 if the way was clear
	move          geom.Vec
	takes         float32 // seconds
	point, normal geom.Vec
	pending       bool // the slider has not made the move
}

// ahead returns how far in a direction the slider has still to go to be at the strike.
func (s *strike) ahead(direction geom.Vec) float32 {
	if s.pending {
		return s.move.Dot(direction)
	}
	return 0
}

func (l *slider) advance(s strike) { l.moved, l.clock = l.moved.Add(s.move), l.clock+s.takes }

// cast finds the first obstacle on a move that takes some seconds.
func (l *slider) cast(move geom.Vec, seconds float32) strike {
	first, soonest, share := strike{obstacle: -1}, float32(maxNumber), float32(1)
	for i := range l.obstacles {
		o := &l.obstacles[i]
		if o.passing {
			continue
		}
		rel, way := l.relative(o), o.at.Rot.Inverse().Apply(move.Sub(o.velocity.Scale(seconds)))
		length := way.Len()
		if length < skin/1000 {
			continue
		}
		// Looking a little further keeps slow moves from creeping into the skin.
		further := 1 + 4*skin/length
		for j := range l.hulls {
			var m collide.Manifold
			t, found := approach(o.hull, &l.hulls[j], rel, way.Scale(further), skin/2, &m)
			if t = float32(t * further); !found || !l.stops(o, &l.hulls[j], rel, way.Scale(t), &m) || o.platform && way.Dot(o.hull.Normals[0]) > 0 {
				continue
			}
			closing := -m.Normal.Dot(way)
			if closing <= length/1000 {
				continue
			}
			// It stops where the gap is a whole skin. Of those that stop it at once, the one most in the way counts.
			stop := max(t-(skin-m.Separation)/closing, 0)
			if stop > share || stop == share && (t >= soonest || stop == 1) {
				continue
			}
			soonest, share = t, stop
			first.obstacle, first.normal = i, o.at.Rot.Apply(m.Normal)
			first.point = o.placeAt(l.clock + float32(seconds*share)).Apply(touchPoint(&m))
		}
	}
	first.move, first.takes = move.Scale(share), float32(seconds*share)
	return first
}

// approach returns the share of a move after which b is within gap of a, and fills m for that moment.
// Each round moves b up to a line that separates the two, so it cannot overshoot.
func approach(a, b *collide.Hull, rel geom.Transform, move geom.Vec, gap float32, m *collide.Manifold) (t float32, found bool) {
	for range 32 {
		collide.Separate(a, b, geom.Transform{Pos: rel.Pos.Add(move.Scale(t)), Rot: rel.Rot}, m)
		left, closing := m.Separation-gap, -m.Normal.Dot(move)
		if left < skin/20 {
			break
		}
		if left >= closing*(1-t) {
			return 1, false
		}
		t += left / closing
	}
	return t, true
}

// stops reports whether an obstacle holds back a hull that meets it after a move. It corrects m for a chain.
func (l *slider) stops(o *obstacle, hull *collide.Hull, rel geom.Transform, move geom.Vec, m *collide.Manifold) bool {
	if o.decided && l.vetoed(o, m) {
		return false
	}
	if !o.hull.OneSided {
		return true
	}
	if m.Separation < -sunk && !l.pressedInto(o) {
		return false
	}
	rel.Pos = rel.Pos.Add(move)
	if collide.Collide(o.hull, hull, rel, m); m.Count == 0 {
		return false
	}
	// A link that faces up is met only from above, and not end on.
	const upward, grazing = 0.5, 0.01
	face, up := o.hull.Normals[0], o.at.Rot.Inverse().Apply(l.up)
	return m.Normal.Dot(face) > grazing && (face.Dot(up) < upward || m.Normal.Dot(up) >= upward)
}

// catches reports whether the solver would stop a move that is in fact clear. It takes each
// contact for a whole plane, and so sees a corner that the move passes as lying across it.
func (l *slider) catches(move geom.Vec, seconds float32) bool {
	const ahead = 1.6 // it looks a substep beyond the step
	for i := range l.obstacles {
		o := &l.obstacles[i]
		rel, way := l.relative(o), o.at.Rot.Inverse().Apply(move.Sub(o.velocity.Scale(seconds)))
		for j := range l.hulls {
			var m collide.Manifold
			if collide.Collide(o.hull, &l.hulls[j], rel, &m); m.Count > 0 && m.Separation > 0 && m.Separation+float32(ahead*m.Normal.Dot(way)) < 0 {
				return true
			}
		}
	}
	return false
}

// covered reports whether a point is inside any obstacle.
func (l *slider) covered(point geom.Vec) bool {
	for i := range l.obstacles {
		o := &l.obstacles[i]
		if _, distance := o.hull.Distance(o.placeAt(l.clock).Local(point)); distance < 0 {
			return true
		}
	}
	return false
}

// touchPoint returns the middle of a contact, or its nearer end.
func touchPoint(m *collide.Manifold) geom.Vec {
	switch {
	case m.Count < 2 || m.Gaps[0] < m.Gaps[1]-skin:
		return m.Points[0]
	case m.Gaps[1] < m.Gaps[0]-skin:
		return m.Points[1]
	}
	return m.Points[0].Lerp(m.Points[1], 0.5)
}

// slide makes a move at once, along whatever is in the way.
func (l *slider) slide(move geom.Vec) {
	const mostHits = 6
	wanted := move
	for range mostHits {
		hit := l.cast(move, 0)
		if l.advance(hit); hit.obstacle < 0 {
			return
		}
		move = move.Sub(hit.move)
		if move = move.Sub(hit.normal.Scale(move.Dot(hit.normal))); move.Dot(wanted) <= 0 {
			return // it is in a corner
		}
	}
}

// recover restores the skin. It slides, so that coming out of one thing never takes it through
// another. Only a slider that stands is lifted out of a one-way platform: any other may be passing it.
func (l *slider) recover(stands bool) {
	const rounds = 4
	for range rounds {
		var out geom.Vec
		deepest := float32(skin / 4)
		for i := range l.obstacles {
			o := &l.obstacles[i]
			for j := 0; j < len(l.hulls) && (stands || !o.platform); j++ {
				var m collide.Manifold
				rel := l.relative(o)
				collide.Separate(o.hull, &l.hulls[j], rel, &m)
				// The solver parts it from a dynamic body that is really inside it, moving both.
				if depth := skin - m.Separation; depth > deepest && (o.mass == 0 || depth < sunk) && l.stops(o, &l.hulls[j], rel, geom.Vec{}, &m) {
					deepest, out = depth, o.at.Rot.Apply(m.Normal).Scale(depth)
				}
			}
		}
		if out == (geom.Vec{}) {
			return
		}
		l.slide(out)
	}
}
