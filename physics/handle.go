package physics

import (
	"errors"
	"fmt"
)

// ErrStale is wrapped by the error for a handle whose body or joint is gone.
var ErrStale = errors.New("it was removed, or never added to this world")

// Body is a handle to a body. It is a plain comparable value, and it stays
// detectably stale after the body is removed. The zero Body names nothing.
type Body struct {
	Index, Generation uint32
	Tag               uint64 // as given in [BodyDef]
}

// Tagged returns a stand-in for the one body with the given tag, which is not
// 0. It works wherever a handle does, so a stage can spawn a body and push it
// in one frame. It does not compare equal to the real handle.
func Tagged(tag uint64) Body { return Body{Tag: tag} }

// tagged counts the bodies with one tag. When there is one, the xor of their ids is its id.
type tagged struct{ count, xor int32 }

func (w *World) countTag(tag uint64, id, change int32) {
	if tag == 0 {
		return
	}
	if t := w.tags[tag]; t.count+change == 0 {
		delete(w.tags, tag)
	} else {
		w.tags[tag] = tagged{t.count + change, t.xor ^ id}
	}
}

// lookUp returns the id of a handle's body, or 0.
func (w *World) lookUp(h Body) int32 {
	id := int32(h.Index)
	if id == 0 {
		if t := w.tags[h.Tag]; t.count == 1 {
			return t.xor
		}
	} else if h.Index < uint32(len(w.bodies.items)) {
		if b := w.body(id); b.alive && b.generation == h.Generation && b.tag == h.Tag {
			return id
		}
	}
	return 0
}

func (w *World) find(op string, h Body) (int32, *body, error) {
	switch id := w.lookUp(h); {
	case id != 0:
		return id, w.body(id), nil
	case h.Index != 0:
		return 0, nil, fmt.Errorf("physics: %s: body %d (tag %d): %w", op, h.Index, h.Tag, ErrStale)
	case w.tags[h.Tag].count > 1:
		return 0, nil, fmt.Errorf("physics: %s: %d bodies have tag %d; use a handle, or make the tag unique", op, w.tags[h.Tag].count, h.Tag)
	}
	return 0, nil, fmt.Errorf("physics: %s: no body has tag %d: %w", op, h.Tag, ErrStale)
}

// Contains reports whether the handle names a body of the world.
func (w *World) Contains(h Body) bool { return w.lookUp(h) != 0 }
