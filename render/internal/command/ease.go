package command

import (
	"maps"
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// leastTurn is the angle, in radians, below which a part is drawn as it is.
const leastTurn = 0.002

// Easer follows the things with an ID through a series of drawings, and hides the jumps that
// corrections make them take. It eases each of a thing's commands by itself, since only some
// of them turn with the thing. The zero value is ready.
type Easer struct {
	things map[uint32]*thing
	parts  []*part // of the last drawing's commands that have an ID, in order
	round  uint32
}

type thing struct {
	parts []*part // the nth is for its nth command
	drawn int
	round uint32
}

type part struct {
	kind  Kind
	round uint32
	place track
	shape track // of the far end or corner, or else with an angle in X
}

// A track is a point that moves. It is drawn at its offset from where it is.
type track struct {
	at, offset geom.Vec
	// Its last velocity may hold a jump, so the one from before that is kept too.
	velocity, steady geom.Vec
}

// Follow takes the next drawing, keeps a part of each offset, and reports whether any is left.
func (e *Easer) Follow(b *Buffer, elapsed, keep float32, corrected bool, reach float32) (off bool) {
	if e.round++; e.things == nil {
		e.things = map[uint32]*thing{}
	}
	e.parts = e.parts[:0]
	seen := 0
	for i := range b.Commands {
		c := &b.Commands[i]
		if c.ID == 0 {
			continue
		}
		t := e.things[c.ID]
		if t == nil {
			t = new(thing)
			e.things[c.ID] = t
		}
		if t.round != e.round {
			t.round, t.drawn, seen = e.round, 0, seen+1
		}
		if t.drawn == len(t.parts) {
			t.parts = append(t.parts, new(part))
		}
		p := t.parts[t.drawn]
		if place, shape := b.pose(c); p.round == e.round-1 && p.round > 0 && p.kind == c.Kind {
			p.follow(place, shape, elapsed, keep, corrected, reach)
		} else if *p = (part{kind: c.Kind, place: track{at: place}, shape: track{at: shape}}); t.drawn > 0 {
			p.place.offset = t.parts[0].place.offset // a new part appears on its thing
		}
		p.round, t.drawn, e.parts = e.round, t.drawn+1, append(e.parts, p)
		off = off || p.place.offset != geom.Vec{} || p.shape.offset != geom.Vec{}
	}
	if len(e.things) > 2*seen {
		maps.DeleteFunc(e.things, func(_ uint32, t *thing) bool { return t.round != e.round })
	}
	return off
}

func (k Kind) hasTwoPoints() bool { return k == Capsule || k == Line || k == Rect }

// pose returns the points of a command's two tracks. A polygon's angle is that of its first edge.
func (b *Buffer) pose(c *Command) (place, shape geom.Vec) {
	place, heading := c.A, c.B
	switch c.Kind {
	case Circle:
		return place, shape
	case Capsule, Line, Rect:
		return place, c.B.Sub(place)
	case Polygon, Polyline:
		points := b.Points[c.Lo:c.Hi]
		if len(points) < 2 {
			return place, shape
		}
		place, heading = points[0], points[1].Sub(points[0])
	}
	return place, geom.V(geom.Rot{Cos: heading.X, Sin: heading.Y}.Radians(), 0)
}

func (p *part) follow(place, shape geom.Vec, elapsed, keep float32, corrected bool, reach float32) {
	change, least := shape.Sub(p.shape.at), reach/4096
	if !p.kind.hasTwoPoints() {
		change.X, least = shorterWay(change.X), leastTurn
	}
	p.place.move(place.Sub(p.place.at), elapsed, corrected)
	if p.shape.move(change, elapsed, corrected); !p.kind.hasTwoPoints() {
		p.shape.offset.X = shorterWay(p.shape.offset.X)
	}
	if p.place.at, p.shape.at = place, shape; !(p.place.offset.Len()*keep < reach) {
		keep = 0 // it has been put somewhere else
	}
	p.place.shrink(keep, reach/4096)
	p.shape.shrink(keep, least)
}

// shorterWay returns a turn as one of half a circle at most.
func shorterWay(radians float32) float32 {
	return radians - float32(2*math.Pi*float32(math.RoundToEven(float64(radians)/(2*math.Pi))))
}

func (t *track) move(by geom.Vec, elapsed float32, corrected bool) {
	if corrected {
		if t.velocity.Scale(elapsed).Sub(by).LenSq() < t.steady.Scale(elapsed).Sub(by).LenSq() {
			t.steady = t.velocity
		}
		t.offset = t.offset.Add(t.steady.Scale(elapsed).Sub(by))
	}
	if elapsed > 0 {
		if t.velocity = by.Scale(1 / elapsed); !corrected {
			t.steady = t.velocity
		}
	}
}

func (t *track) shrink(keep, least float32) {
	if t.offset = t.offset.Scale(keep); !(t.offset.LenSq() > least*least) {
		t.offset = geom.Vec{}
	}
}

// Shift moves and turns the commands in a copy of the last drawing by their offsets.
func (e *Easer) Shift(b *Buffer) {
	parts := e.parts
	for i := range b.Commands {
		c := &b.Commands[i]
		if c.ID == 0 {
			continue
		}
		p := parts[0]
		if parts = parts[1:]; p.place.offset == (geom.Vec{}) && p.shape.offset == (geom.Vec{}) {
			continue
		}
		switch c.A = c.A.Add(p.place.offset); c.Kind {
		case Circle:
		case Capsule, Line, Rect:
			c.B = c.B.Add(p.place.offset).Add(p.shape.offset)
		case Polygon, Polyline:
			to := geom.At(p.place.at.Add(p.place.offset), p.shape.offset.X)
			for j := c.Lo; j < c.Hi; j++ {
				b.Points[j] = to.Apply(b.Points[j].Sub(p.place.at))
			}
		default:
			c.B = geom.Angle(p.shape.offset.X).Apply(c.B)
		}
	}
}
