package physics

import (
	"errors"
	"fmt"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/physics/internal/ids"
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

// tags finds a body by its tag.
type tags struct {
	bodies  map[uint64]tagged
	version uint64 // two with the same version are equal
}

// tagged counts the bodies with one tag. When there is one, the xor of their ids is its id.
type tagged struct{ count, xor int32 }

var lastTagsVersion atomic.Uint64

func (t *tags) count(tag uint64, id, change int32) {
	if tag == 0 {
		return
	}
	if old := t.bodies[tag]; old.count+change == 0 {
		delete(t.bodies, tag)
	} else {
		t.bodies[tag] = tagged{old.count + change, old.xor ^ id}
	}
	t.version = lastTagsVersion.Inc()
}

// follow makes t equal to src, given the bodies of each and where those differ.
func (t *tags) follow(src *tags, ours, theirs *store[body], changes ids.Changes) {
	if t.version == src.version {
		return
	}
	tagOf := func(bodies *store[body], id int32) uint64 {
		if bodies.used.Has(id) {
			return bodies.items[id].tag
		}
		return 0
	}
	for id := range changes.Each(max(len(ours.items), len(theirs.items))) {
		if from, to := tagOf(ours, id), tagOf(theirs, id); from != to {
			t.count(from, id, -1)
			t.count(to, id, 1)
		}
	}
	t.version = src.version
}

// lookUp returns the id of a handle's body, or 0.
func (g *graph) lookUp(h Body) int32 {
	id := int32(h.Index)
	if id == 0 {
		if t := g.tags.bodies[h.Tag]; t.count == 1 {
			return t.xor
		}
	} else if h.Index < uint32(len(g.bodies.items)) {
		if b := g.body(id); g.bodies.used.Has(id) && b.generation == h.Generation && b.tag == h.Tag {
			return id
		}
	}
	return 0
}

func (g *graph) find(op string, h Body) (int32, *body, error) {
	switch id := g.lookUp(h); {
	case id != 0:
		return id, g.body(id), nil
	case h.Index != 0:
		return 0, nil, fmt.Errorf("physics: %s: body %d (tag %d): %w", op, h.Index, h.Tag, ErrStale)
	case g.tags.bodies[h.Tag].count > 1:
		return 0, nil, fmt.Errorf("physics: %s: %d bodies have tag %d; use a handle, or make the tag unique", op, g.tags.bodies[h.Tag].count, h.Tag)
	}
	return 0, nil, fmt.Errorf("physics: %s: no body has tag %d: %w", op, h.Tag, ErrStale)
}

// Contains reports whether the handle names a body of the world.
func (w *World) Contains(h Body) bool { return w.lookUp(h) != 0 }
