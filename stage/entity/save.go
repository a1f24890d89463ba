package entity

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/framerail/framerail/internal/state"
)

// CopyFrom makes w the same as src: its entities, handlers, grants and stores. It runs
// no OnDelete. Stores match by their type and the order in which they were made, and w
// keeps its own. A zero World can hold a copy. Call it between actions.
func (w *World) CopyFrom(src *World) {
	w.roster.CopyFrom(&src.roster)
	w.most = max(w.most, w.living)
	for _, from := range src.stores {
		if w.store(from.title()) == nil {
			w.stores = append(w.stores, from.blank(w))
		}
	}
	for _, store := range w.stores {
		store.copyFrom(src.store(store.title()))
	}
}

type writtenWorld struct {
	Entities []byte
	Stores   map[string][]byte
}

// MarshalBinary returns the world in a form that another process can load. It fails,
// naming it, on a handler that is not registered.
func (w *World) MarshalBinary() (_ []byte, err error) {
	out := writtenWorld{Stores: map[string][]byte{}}
	if out.Entities, err = w.roster.MarshalBinary(); err != nil {
		return nil, err
	}
	for _, store := range w.stores {
		if store.empty() {
			continue
		}
		if out.Stores[store.title()], err = store.marshal(); err != nil {
			return nil, fmt.Errorf("entity: the store of %s: %w", store.title(), err)
		}
	}
	return state.Marshal(&out)
}

// UnmarshalBinary loads what MarshalBinary wrote. Make the stores and register the
// handlers first. After an error the world is unchanged.
func (w *World) UnmarshalBinary(data []byte) error {
	var in writtenWorld
	if err := state.Unmarshal(data, &in); err != nil {
		return fmt.Errorf("entity: %w", err)
	}
	entities, err := w.load(in.Entities)
	if err != nil {
		return err
	}
	loaded := &World{}
	loaded.roster.CopyFrom(entities)
	for _, name := range slices.Sorted(maps.Keys(in.Stores)) {
		ours := w.store(name)
		if ours == nil {
			return fmt.Errorf("entity: the saved world has a store of %.80s, and this one has not (call NewStore before loading)", name)
		}
		store := ours.blank(loaded)
		if err := store.unmarshal(in.Stores[name]); err != nil {
			return fmt.Errorf("entity: the store of %s: %w", name, err)
		}
		loaded.stores = append(loaded.stores, store)
	}
	w.CopyFrom(loaded)
	return nil
}

// storeSet is the stores as a pipeline's state.
type storeSet struct {
	byName map[string]anyStore
	world  *World `framerail:"-"`
	loaded bool   `framerail:"-"` // since the last readmitStores
}

// Hash leaves the stores out. Each may hold anything, and its owner says whether it is compared.
func (*storeSet) Hash() uint64 { return 0 }

// CheckLoaded leaves out the stores that the checkpoint did not have, since the next Tick empties them.
//
// A store that was made after the start has been loaded into a new one. Ours takes its contents, which a refusal
// undoes with the rest. If there is none yet, the new one is kept as a spare.
func (s *storeSet) CheckLoaded() error {
	if s.byName == nil {
		return errDamaged
	}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		loaded, ours := s.byName[name], s.world.store(name)
		if loaded == nil || loaded != ours && !loaded.adopt(s.world, name) {
			return errDamaged
		}
		if ours != nil && ours != loaded {
			ours.copyFrom(loaded)
			loaded, s.byName[name] = ours, ours
		}
		if err := loaded.CheckLoaded(); err != nil {
			return fmt.Errorf("the store of %.80s: %w", name, err)
		}
	}
	s.loaded = true
	return nil
}

// readmitStores follows a restore. It takes in the spare stores of a checkpoint, and empties those that were made
// after the frame to which the pipeline has gone back.
func (w *World) readmitStores() {
	if len(w.saved.byName) == len(w.stores) && !w.saved.loaded {
		return
	}
	w.saved.loaded = false
	for _, name := range slices.Sorted(maps.Keys(w.saved.byName)) {
		if w.store(name) == nil {
			w.stores = append(w.stores, w.saved.byName[name])
		}
	}
	for _, store := range w.stores {
		if w.saved.byName[store.title()] == nil {
			w.saved.byName[store.title()] = store
			store.copyFrom(nil)
		}
	}
}

func (w *World) store(name string) anyStore {
	for _, store := range w.stores {
		if store.title() == name {
			return store
		}
	}
	return nil
}

// addStore names a new store after its type. It returns a spare one of that name instead, if there is one.
func addStore[T any](w *World) *Store[T] {
	if w.saved.loaded {
		w.readmitStores()
	}
	kind := reflect.TypeFor[T]().String()
	for name, n := kind, 2; ; name, n = kind+" "+strconv.Itoa(n), n+1 {
		taken := w.store(name)
		s, _ := taken.(*Store[T])
		if taken == nil {
			s = &Store[T]{world: w, name: name}
			w.stores = append(w.stores, s)
		} else if s == nil || !s.spare {
			continue
		}
		s.spare, w.saved.byName[name] = false, s
		return s
	}
}

type storeState interface {
	title() string
	empty() bool
	blank(*World) anyStore
	adopt(w *World, name string) bool
	copyFrom(anyStore)
	marshal() ([]byte, error)
	unmarshal([]byte) error
	CheckLoaded() error
}

func (s *Store[T]) title() string { return s.name }

func (s *Store[T]) empty() bool { return len(s.entities) == 0 }

func (s *Store[T]) blank(w *World) anyStore {
	return &Store[T]{world: w, name: s.name, spare: true, sparse: s.sparse}
}

// adopt makes a spare of a store that a checkpoint has made, and reports whether it was one.
func (s *Store[T]) adopt(w *World, name string) bool {
	if s == nil || s.world != nil {
		return false
	}
	s.world, s.name, s.spare, s.sparse = w, name, true, s.holes > 0
	return true
}

func (s *Store[T]) copyFrom(src anyStore) {
	if from, ok := src.(*Store[T]); ok {
		state.Copy(s, from)
	} else {
		s.place, s.entities, s.values, s.holes = nil, nil, nil, 0
	}
}

func (s *Store[T]) marshal() ([]byte, error) { return state.Marshal(s) }

func (s *Store[T]) unmarshal(data []byte) error {
	if err := state.Unmarshal(data, s); err != nil {
		return err
	}
	return s.CheckLoaded()
}

// CheckLoaded refuses a deserialized store whose components are not those of living entities, or refuse themselves.
func (s *Store[T]) CheckLoaded() error {
	if len(s.values) != len(s.entities) {
		return errDamaged
	}
	holes := 0
	for i, e := range s.entities {
		if e == 0 && s.sparse {
			holes++
			continue
		}
		if !s.world.Alive(e) || s.find(e) != i {
			return errDamaged
		}
		if value, checks := any(&s.values[i]).(interface{ CheckLoaded() error }); checks {
			if err := value.CheckLoaded(); err != nil {
				return fmt.Errorf("the component of %s: %w", s.world.Name(e), err)
			}
		}
	}
	if holes != s.holes {
		return errDamaged
	}
	return nil
}
