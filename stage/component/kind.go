package component

import "github.com/framerail/framerail/stage/entity"

// kind defines one type of component: the handlers that all its entities share. A T
// whose handlers run further actions is a pointer, since those may move the store's values.
//
// A Scene holds only the stores. A generic type among its fields would be compiled again in each importer.
type kind[T any] struct {
	store   *entity.Store[T]
	scene   *Scene
	name    string
	release func(entity.ID, T) // optional
}

// define makes the store of a type of component.
func define[T any](s *Scene, store **entity.Store[T], name string) *kind[T] {
	k := &kind[T]{store: entity.NewStore[T](s.world), scene: s, name: name}
	k.store.OnDelete = func(e entity.ID, state T) {
		s.world.DisconnectNamed(e, name)
		if k.release != nil {
			k.release(e, state)
		}
	}
	*store = k.store
	return k
}

// on adds an action that any originator may run, once it has reached the entity.
func (k *kind[T]) on(signature string, handle func(*T, *entity.Call) error) {
	k.scene.handlers[k.store] = append(k.scene.handlers[k.store], entity.Handler{Action: signature, Name: k.name, Func: func(c *entity.Call) error {
		return handle(k.store.Get(c.Entity), c)
	}})
}

// onTrusted adds an action that edits the scene. An effect may run it whoever
// set that off, since the game wrote the effect.
func (k *kind[T]) onTrusted(signature string, handle func(*T, *entity.Call) error) {
	k.on(signature, func(state *T, c *entity.Call) error {
		if k.scene.firing == 0 && !k.scene.world.Trusts(c.From) {
			return c.Refuse()
		}
		return handle(state, c)
	})
}

// onVisibility adds the actions that every visible thing has.
func (k *kind[T]) onVisibility(hidden func(*T) *bool) {
	k.on("Hide", func(state *T, _ *entity.Call) error { *hidden(state) = true; return nil })
	k.on("Show", func(state *T, _ *entity.Call) error { *hidden(state) = false; return nil })
	k.on("ToggleVisibility", func(state *T, _ *entity.Call) error { *hidden(state) = !*hidden(state); return nil })
}

func attach[T any](s *Scene, store *entity.Store[T], e entity.ID, state T) error {
	if err := store.Set(e, state); err != nil {
		return err
	}
	return s.connect(e, s.handlers[store])
}

func (s *Scene) connect(e entity.ID, handlers []entity.Handler) error {
	for _, h := range handlers {
		if _, err := s.world.Connect(e, h); err != nil {
			return err
		}
	}
	return nil
}

// visit calls f for each component that there is now, and still is at its
// turn, so f may run any action. Visits do not nest.
func visit[T any](s *Scene, store *entity.Store[T], f func(entity.ID, T)) {
	s.visiting = append(s.visiting[:0], store.Entities()...)
	for _, e := range s.visiting {
		if state := store.Get(e); state != nil {
			f(e, *state)
		}
	}
}
