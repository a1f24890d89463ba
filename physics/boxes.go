package physics

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// A movedBox is a change for the broad phase.
type movedBox struct {
	box     geom.Rect
	shape   int32
	dynamic bool
}

// loosen returns a box that one of b's shapes will stay in for a while. In a
// crowd the box is tight, since there the extra pairs would cost more than the
// updates that they save.
func (b *body) loosen(tight geom.Rect) geom.Rect {
	if b.kind == Static {
		return tight.Grow(collide.Margin / 2)
	}
	const crowd, stepsAhead, mostRoom = 3, 4, 0.1
	size := tight.Size()
	if b.pairs.count >= crowd {
		return tight.Grow(collide.Margin/2 + min((size.X+size.Y)/48, mostRoom))
	}
	box, ahead := tight.Grow(collide.Margin/2+min((size.X+size.Y)/16, mostRoom)), b.pose.Pos.Sub(b.from.Pos)
	ahead = ahead.Scale(stepsAhead).Limit(size.X + size.Y)
	return box.Union(geom.Rect{Min: box.Min.Add(ahead), Max: box.Max.Add(ahead)})
}

// rebox gives a new box to each of a body's shapes that has left its old one.
func (g *graph) rebox(b *body, st *strip) {
	at, slack := b.origin(), float32(maxNumber)
	for id := b.shapes; id != 0; {
		s := g.shape(id)
		tight := s.hull.Bounds(at)
		box := g.box(id)
		room := roomIn(*box, tight)
		if room < 0 {
			*box = b.loosen(tight)
			st.boxes = append(st.boxes, movedBox{*box, id, s.kind == Dynamic})
		}
		id, slack = s.next, min(slack, room)
	}
	b.slack = slack
}

// roomIn returns how far tight can move before a contact could begin outside box.
func roomIn(box, tight geom.Rect) float32 {
	return min(tight.Min.X-box.Min.X, tight.Min.Y-box.Min.Y, box.Max.X-tight.Max.X, box.Max.Y-tight.Max.Y) - collide.Margin/2
}

func (sp *space) moveBoxes(st *strip) {
	for _, m := range st.boxes {
		if sp.boxes.log.Mark(m.shape); m.dynamic {
			sp.dynamic.Move(m.shape, m.box)
		} else {
			sp.fixed.Move(m.shape, m.box)
		}
	}
	st.boxes = st.boxes[:0]
}
