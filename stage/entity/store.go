package entity

// Store holds one type of component, packed for fast loops. Removing an entity
// removes its component. A Store is saved and restored with its world. To have
// it hashed too, give it to Setup.State.
type Store[T any] struct {
	// OnDelete, if set, gets each component that has been deleted or replaced.
	OnDelete func(ID, T) `framerail:"-"`

	world    *World  `framerail:"-"`
	place    []int32 `framerail:"unhashed"` // by entity index: 1 + where its component is, or 0
	name     string  `framerail:"-"`
	spare    bool    `framerail:"-"` // CopyFrom made it, and no NewStore has claimed it
	loose    bool    `framerail:"-"` // its memory is to be refitted
	entities []ID
	values   []T
}

type anyStore interface {
	Delete(ID) bool
	trim()
	inspect(ID) any
	storeState
}

// NewStore adds a kind of component to the world.
func NewStore[T any](w *World) *Store[T] {
	return addStore[T](w)
}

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
	if int(e.index()) < len(s.place) {
		if i := int(s.place[e.index()]) - 1; uint(i) < uint(len(s.entities)) && s.entities[i] == e {
			return i
		}
	}
	return -1
}

// Delete removes the entity's component, and reports whether it had one. The last component takes its place.
func (s *Store[T]) Delete(e ID) bool {
	i, last := s.find(e), len(s.values)-1
	if i < 0 {
		return false
	}
	deleted := s.values[i]
	s.entities[i], s.values[i] = s.entities[last], s.values[last]
	s.place[s.entities[i].index()] = int32(i + 1)
	s.place[e.index()] = 0
	clear(s.values[last:])
	s.entities, s.values = s.entities[:last], s.values[:last]
	if s.OnDelete != nil {
		s.OnDelete(e, deleted)
	}
	return true
}

// trim leaves the refitting of a store that is in use to the next Set, since pointers to its components hold until then.
func (s *Store[T]) trim() {
	if s.loose = len(s.values) > 0; !s.loose {
		s.place, s.entities, s.values = nil, nil, nil
	}
}

// Len returns the number of components.
func (s *Store[T]) Len() int { return len(s.values) }

// Values returns the components themselves, valid until the store next gains or loses one.
func (s *Store[T]) Values() []T { return s.values }

// Entities returns, read-only, the entity of each of the Values.
func (s *Store[T]) Entities() []ID { return s.entities }
