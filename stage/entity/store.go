package entity

import "iter"

// Store holds one type of component. Removing an entity removes its component. A Store is
// saved and restored with its world. To have it hashed too, give it to Setup.State.
//
// If *T has a method CheckLoaded() error, it can refuse a value that has been deserialized.
type Store[T any] struct {
	// OnDelete, if set, gets each component that has been deleted or replaced.
	OnDelete func(ID, T) `framerail:"-"`

	world    *World  `framerail:"-"`
	place    []int32 `framerail:"unhashed"` // by entity index: 1 + where its component is, or 0
	name     string  `framerail:"-"`
	spare    bool    `framerail:"-"` // CopyFrom made it, and no NewStore has claimed it
	loose    bool    `framerail:"-"` // its memory is to be refitted
	sparse   bool    `framerail:"-"`
	holes    int     `framerail:"unhashed"` // zeros among the entities
	entities []ID
	values   []T
}

type anyStore interface {
	Delete(ID) bool
	trim()
	inspect(ID) any
	storeState
}

// NewSparseStore adds a kind of component to the world. Deleting one leaves a hole that is never filled, so a pointer
// from the store never comes to mean another entity's component. Loop over it with [Store.All].
func NewSparseStore[T any](w *World) *Store[T] {
	s := addStore[T](w)
	s.sparse = true
	return s
}

// NewStore is [NewSparseStore] for components that are to be one packed slice, [Store.Values]. The last component
// fills the place of one that is deleted, so a pointer must not be kept across a delete.
func NewStore[T any](w *World) *Store[T] { return addStore[T](w) }

// Set gives the entity a component, in place of any that it has. It fails only if the entity is gone.
func (s *Store[T]) Set(e ID, value T) error {
	if old := s.Get(e); old != nil { // in its place, so that no other component moves
		replaced := *old
		if *old = value; s.OnDelete != nil {
			s.OnDelete(e, replaced)
		}
		return nil
	}
	if s.loose {
		s.loose, s.entities, s.values = false, append([]ID(nil), s.entities...), append([]T(nil), s.values...)
	}
	if !s.world.Alive(e) {
		return gone(e)
	}
	if missing := int(e.index()) + 1 - len(s.place); missing > 0 {
		s.place = append(s.place, make([]int32, missing)...)
	}
	s.entities, s.values = append(s.entities, e), append(s.values, value)
	s.place[e.index()] = int32(len(s.values))
	return nil
}

// Get returns the entity's component, or nil. The pointer is valid until the store next gains or loses a component.
func (s *Store[T]) Get(e ID) *T {
	if i := s.find(e); i >= 0 {
		return &s.values[i]
	}
	return nil
}

func (s *Store[T]) find(e ID) int {
	if int(e.index()) < len(s.place) && e != 0 {
		if i := int(s.place[e.index()]) - 1; uint(i) < uint(len(s.entities)) && s.entities[i] == e {
			return i
		}
	}
	return -1
}

// Delete removes the entity's component, and reports whether it had one.
func (s *Store[T]) Delete(e ID) bool {
	i := s.find(e)
	if i < 0 {
		return false
	}
	deleted := s.values[i]
	if s.sparse {
		s.punch(i)
	} else {
		s.fill(i)
	}
	if s.place[e.index()] = 0; s.OnDelete != nil {
		s.OnDelete(e, deleted)
	}
	return true
}

// fill moves the last component to place i.
func (s *Store[T]) fill(i int) {
	last := len(s.values) - 1
	s.entities[i], s.values[i] = s.entities[last], s.values[last]
	s.place[s.entities[i].index()] = int32(i + 1)
	clear(s.values[last:])
	s.entities, s.values = s.entities[:last], s.values[:last]
}

// punch leaves a hole at place i. Once most places are holes, the components move to new memory, and any stale
// pointer keeps the old. When that happens depends only on the counts, since the holes are hashed.
func (s *Store[T]) punch(i int) {
	const fewHoles = 32
	clear(s.values[i : i+1])
	if s.entities[i], s.holes = 0, s.holes+1; s.holes <= s.Len()+fewHoles {
		return
	}
	room := 2 * (s.Len() + fewHoles + 1)
	entities, values := make([]ID, 0, room), make([]T, 0, room)
	for i, e := range s.entities {
		if e != 0 {
			entities, values = append(entities, e), append(values, s.values[i])
			s.place[e.index()] = int32(len(values))
		}
	}
	s.entities, s.values, s.holes = entities, values, 0
}

// trim leaves the refitting of a store that is in use to the next Set, since pointers to its components hold until then.
func (s *Store[T]) trim() {
	if s.loose = len(s.values) > 0; !s.loose {
		s.place, s.entities, s.values = nil, nil, nil
	}
}

// Len returns the number of components.
func (s *Store[T]) Len() int { return len(s.values) - s.holes }

// All yields each entity with its component. Over a sparse store they come in the order set, and the loop may set and
// delete any: it gets those that were there at the start and still are.
func (s *Store[T]) All() iter.Seq2[ID, *T] {
	return func(yield func(ID, *T) bool) {
		for i, e := range s.entities {
			if i >= len(s.entities) || s.entities[i] != e { // the components have moved
				i = s.find(e)
			}
			if e != 0 && i >= 0 && !yield(e, &s.values[i]) {
				return
			}
		}
	}
}

// Values returns the components themselves, valid until the store next gains or loses one. Those of a sparse store
// include its holes, which are zero.
func (s *Store[T]) Values() []T { return s.values }

// Entities returns, read-only, the entity of each of the Values, or 0 for a hole.
func (s *Store[T]) Entities() []ID { return s.entities }
