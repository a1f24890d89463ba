package physics

import "math/bits"

// A store gives out items by id. It gives the least free one, so that its end empties after a burst. Id 0 is
// never given out, so that it can mean none.
type store[T any] struct {
	items []T
	blank T // what a new item holds
	used  idSet
	count int
	full  int // the words of used before this one have no free id
	end   int // one more than the greatest id in use, or 0
}

// take returns an item that still holds what its last user left.
func (s *store[T]) take() (id int32, item *T) {
	for ; ; s.full++ {
		s.used.reach(s.full + 1)
		free := ^s.used[s.full]
		if s.full == 0 {
			free &^= 1
		}
		if free != 0 {
			id = int32(s.full<<6 + bits.TrailingZeros64(free))
			break
		}
	}
	for int(id) >= len(s.items) {
		s.items = append(s.items, s.blank)
	}
	s.used.add(id)
	s.count, s.end = s.count+1, max(s.end, int(id)+1)
	return id, &s.items[id]
}

func (s *store[T]) release(id int32) {
	s.used.remove(id)
	s.count, s.full = s.count-1, min(s.full, int(id>>6))
	if int(id)+1 == s.end {
		s.used = s.used[:id>>6+1]
		s.end = s.used.end()
	}
}

func (s *store[T]) len() int { return s.count }

// shrink gives back the room after the last item in use.
func (s *store[T]) shrink() {
	items := make([]T, max(s.end, 1))
	copy(items, s.items)
	s.items = items
}

func (w *World) body(id int32) *body   { return &w.bodies.items[id] }
func (w *World) shape(id int32) *shape { return &w.shapes.items[id] }
func (w *World) pair(id int32) *pair   { return &w.pairs.items[id] }
func (w *World) joint(id int32) *joint { return &w.joints.items[id] }
