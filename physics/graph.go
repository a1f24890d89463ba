package physics

// Invariant: whatever changes an item of a store marks it in the store's log, or a copy of the world would miss the
// change. Awake bodies need no mark: every copy takes the dynamic ones, and the kinematic stay marked.
// Logs are written only serially.

import (
	"math/bits"

	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// A graph is the bodies with their shapes, and the pairs and joints between them.
type graph struct {
	bodies store[body]
	shapes store[shape]
	pairs  store[pair]
	joints store[joint]

	masses    []Mass                 // those that were given, by body; it may be short
	boxes     table[geom.Rect]       // of each shape, in the broad phase: loose, so that it changes seldom
	manifolds table[solver.Manifold] // of each pair

	tags    tags
	indexes map[int32]partIndex // of some bodies that have many shapes
}

// A table is a slice that knows which of its items have changed.
type table[T any] struct {
	items []T
	log   ids.Log
}

// edit returns an item that is about to be changed.
func (t *table[T]) edit(id int32) *T {
	t.log.Mark(id)
	return &t.items[id]
}

// reach makes room for an id.
func (t *table[T]) reach(id int32, blank T) {
	t.reserve(int(id) + 1)
	for int(id) >= len(t.items) {
		t.items = append(t.items, blank)
	}
}

// reserve makes room for n items. Growing by less, as append does, would make a step copy a large table again and again.
func (t *table[T]) reserve(n int) {
	if n > cap(t.items) {
		t.items = append(make([]T, 0, n+n/2+1), t.items...)
	}
}

// warm is reserve for room that is not needed yet.
func (t *table[T]) warm(n int) {
	if n > cap(t.items) {
		t.items = append(cache.Warm[T](n + n/2)[:0], t.items...)
	}
}

// shrink gives back the room after the first n items. The world's history must start again.
func (t *table[T]) shrink(n int) {
	items := make([]T, n)
	copy(items, t.items)
	*t = table[T]{items: items}
}

func (t *table[T]) copyFrom(src *table[T], fork ids.Fork) {
	ids.Copy(&t.items, src.items, t.log.CopyFrom(&src.log, fork))
}

// A store gives out items by id. It gives the least free one, so that its end empties after a burst. Id 0 is
// never given out, so that it can mean none.
type store[T any] struct {
	table[T]
	blank T // what a new item holds
	used  ids.Set
	count int
	full  int // the words of used before this one have no free id
	end   int // one more than the greatest id in use, or 0
}

// take returns an item that still holds what its last user left.
func (s *store[T]) take() (id int32, item *T) {
	for ; ; s.full++ {
		s.used.Reach(s.full + 1)
		free := ^s.used[s.full]
		if s.full == 0 {
			free &^= 1
		}
		if free != 0 {
			id = int32(s.full<<6 + bits.TrailingZeros64(free))
			return id, s.claim(id)
		}
	}
}

func (s *store[T]) claim(id int32) *T {
	if int(id) >= len(s.items) {
		s.reach(id, s.blank)
	}
	s.used.Add(id)
	s.count, s.end = s.count+1, max(s.end, int(id)+1)
	return s.edit(id)
}

func (s *store[T]) release(id int32) {
	s.log.Mark(id)
	s.used.Remove(id)
	s.count, s.full = s.count-1, min(s.full, int(id>>6))
	if int(id)+1 == s.end {
		s.used = s.used[:id>>6+1]
		s.end = s.used.End()
	}
}

func (s *store[T]) len() int { return s.count }

// shrink gives back the room after the last item in use.
func (s *store[T]) shrink() { s.table.shrink(max(s.end, 1)) }

// copyFrom takes what the copying of its log returned.
func (s *store[T]) copyFrom(src *store[T], changes ids.Changes) {
	ids.Copy(&s.items, src.items, changes)
	s.used.CopyFrom(src.used, changes)
	s.blank, s.count, s.full, s.end = src.blank, src.count, src.full, src.end
}

func (g *graph) body(id int32) *body                { return &g.bodies.items[id] }
func (g *graph) shape(id int32) *shape              { return &g.shapes.items[id] }
func (g *graph) pair(id int32) *pair                { return &g.pairs.items[id] }
func (g *graph) joint(id int32) *joint              { return &g.joints.items[id] }
func (g *graph) box(shape int32) *geom.Rect         { return &g.boxes.items[shape] }
func (g *graph) manifold(id int32) *solver.Manifold { return &g.manifolds.items[id] }

// shapesOf yields a body's shapes, the latest first. The loop may remove the one that it is given.
func (g *graph) shapesOf(b *body) func(func(int32, *shape) bool) {
	return func(yield func(int32, *shape) bool) {
		for id := b.shapes; id != 0; {
			s := g.shape(id)
			next := s.next
			if !yield(id, s) {
				return
			}
			id = next
		}
	}
}
