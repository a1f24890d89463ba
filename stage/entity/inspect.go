package entity

// Inspect returns what the debugger shows of the world: each entity's components, by its name or else its ID.
func (w *World) Inspect() any {
	entities := make(map[string]inspected, w.Len())
	for e := range w.All() {
		entities[w.Name(e)] = inspected{w, e}
	}
	return entities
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
