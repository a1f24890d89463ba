package command

import (
	"maps"

	"github.com/framerail/framerail/stage/geom"
)

// Easer follows the things with an ID through a series of drawings, and hides the jumps that
// corrections make them take. The zero value is ready.
type Easer struct {
	tracks map[uint32]track
	round  uint32
}

type track struct {
	at, offset geom.Vec
	// Its last velocity may hold a jump, so the one from before that is kept too.
	velocity, steady geom.Vec
	round            uint32
	moving           bool // the velocities are known
}

// Follow takes the next drawing, keeps a part of each offset, and reports whether any is left.
func (e *Easer) Follow(b *Buffer, elapsed, keep float32, corrected bool, reach float32) (off bool) {
	if e.round++; e.tracks == nil {
		e.tracks = map[uint32]track{}
	}
	seen, last := 0, uint32(0)
	for i := range b.Commands {
		c := &b.Commands[i]
		if c.ID == last || c.ID == 0 {
			continue
		}
		t, known := e.tracks[c.ID]
		if last = c.ID; t.round == e.round {
			continue
		}
		at := c.A
		if (c.Kind == Polygon || c.Kind == Polyline) && c.Lo < c.Hi {
			at = b.Points[c.Lo]
		}
		if known && t.round == e.round-1 {
			t.move(at.Sub(t.at), elapsed, corrected)
		} else {
			t = track{}
		}
		t.offset = t.offset.Scale(keep)
		if length := t.offset.Len(); !(length < reach && length > reach/4096) {
			t.offset = geom.Vec{}
		}
		t.at, t.round, seen = at, e.round, seen+1
		e.tracks[c.ID], off = t, off || t.offset != geom.Vec{}
	}
	if len(e.tracks) > 2*seen {
		maps.DeleteFunc(e.tracks, func(_ uint32, t track) bool { return t.round != e.round })
	}
	return off
}

func (t *track) move(by geom.Vec, elapsed float32, corrected bool) {
	if corrected && t.moving {
		if t.velocity.Scale(elapsed).Sub(by).LenSq() < t.steady.Scale(elapsed).Sub(by).LenSq() {
			t.steady = t.velocity
		}
		t.offset = t.offset.Add(t.steady.Scale(elapsed).Sub(by))
	}
	if elapsed > 0 {
		if t.velocity = by.Scale(1 / elapsed); !corrected || !t.moving {
			t.steady, t.moving = t.velocity, true
		}
	}
}

// Shift moves the things in a copy of the last drawing by their offsets.
func (e *Easer) Shift(b *Buffer) {
	for i := range b.Commands {
		c := &b.Commands[i]
		if c.ID == 0 {
			continue
		}
		offset := e.tracks[c.ID].offset
		switch c.A = c.A.Add(offset); c.Kind {
		case Capsule, Line, Rect:
			c.B = c.B.Add(offset)
		case Polygon, Polyline:
			for j := c.Lo; j < c.Hi; j++ {
				b.Points[j] = b.Points[j].Add(offset)
			}
		}
	}
}
