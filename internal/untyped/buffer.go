package untyped

import "github.com/framerail/framerail/internal/reuse"

// Buffer is eventbus.Buffer, which documents it.
type Buffer struct {
	halves [2]half
	Elem   *Elem
	Single bool
}

type half struct {
	events Reused
	stamp  uint64   // the frame that events belong to, plus one
	_      [16]byte // the two halves are used by different threads at once
}

func (b *Buffer) half(frame uint64) *half {
	if b.Single {
		frame = 0
	}
	return &b.halves[frame&1]
}

// Open returns the frame's batch so far.
func (b *Buffer) Open(frame uint64) Slice {
	h := b.half(frame)
	if h.stamp != frame+1 {
		h.events.Empty(b.Elem)
		h.stamp = frame + 1
	}
	return h.events.Slice
}

// Seal makes batch, which came from Open, the frame's events.
func (b *Buffer) Seal(frame uint64, batch Slice) { b.half(frame).events.Slice = batch }

// Events returns the events sealed for the current or the last frame.
func (b *Buffer) Events(frame uint64) Slice {
	if h := b.half(frame); h.stamp == frame+1 {
		return h.events.Clipped() // a reader's append must not write here
	}
	return Slice{}
}

// Renumber makes the events of one frame those of another, and forgets all others.
func (b *Buffer) Renumber(from, to uint64) {
	if b.half(from) != b.half(to) {
		b.halves[0], b.halves[1] = b.halves[1], b.halves[0]
	}
	for i := range b.halves {
		if h := &b.halves[i]; h == b.half(to) && h.stamp == from+1 && from+1 != 0 && to+1 != 0 {
			h.stamp = to + 1
		} else {
			h.stamp = 0
			h.events.Empty(b.Elem)
		}
	}
}

// Expire lets go of the events of frames before the given one, and of their
// memory unless it is little.
func (b *Buffer) Expire(before uint64) {
	for i := range b.halves {
		switch h := &b.halves[i]; {
		case h.stamp > before || h.events.Cap == 0:
		case reuse.Little(h.events.Cap, b.Elem.Size):
			h.events.Empty(b.Elem)
		default:
			h.events.Slice = Slice{}
		}
	}
}
