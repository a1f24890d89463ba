package entity

import "strings"

// Inspect returns what the debugger shows of the world: each entity's components, by its name or else its ID.
func (w *World) Inspect() any {
	entities := make(map[string]inspected, w.Len())
	for e := range w.All() {
		entities[w.Name(e)] = inspected{w, e}
	}
	return entities
}

// InspectPart returns one entry of Inspect, or nil, without making the others.
func (w *World) InspectPart(name string) any {
	if e := w.inspectedID(name); w.Alive(e) {
		return inspected{w, e}
	}
	return nil
}

// inspectedID is Find without the cost of an error.
func (w *World) inspectedID(name string) ID {
	if number, isID := strings.CutPrefix(name, "#"); isID {
		return parseID(number)
	}
	return w.byName[string(appendFolded(nil, name))]
}

// Inspect returns what the debugger shows of the store: each component, by its entity's name or else its ID.
func (s *Store[T]) Inspect() any {
	components := make(map[string]*T, len(s.values))
	for e, component := range s.All() {
		components[s.world.Name(e)] = component
	}
	return components
}

// InspectPart returns one entry of Inspect, or nil, without making the others.
func (s *Store[T]) InspectPart(name string) any {
	if s.world == nil {
		return nil
	}
	return s.inspect(s.world.inspectedID(name))
}

type inspected struct {
	world *World
	id    ID
}

func (e inspected) Inspect() any {
	components := map[string]any{"ID": e.id}
	for _, store := range e.world.stores {
		if component := store.inspect(e.id); component != nil {
			components[store.title()] = component
		}
	}
	return components
}

func (s *Store[T]) inspect(e ID) any {
	if component := s.Get(e); component != nil {
		return component
	}
	return nil
}

// Inspect shows the whole world, since components mean little apart from their entities.
func (s *storeSet) Inspect() any { return s.world }

// Inspect leaves the entities to the stores.
func (r *roster) Inspect() any { return struct{ Living int }{r.living} }
