package component

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Kind is one type of component: the T that it keeps for each entity, its actions,
// and its work in each frame. The scene saves, restores and hashes every Kind's
// values, so keep T plain data. The built-in components are made the same way.
type Kind[T any] struct {
	*entity.Store[T]
	// Release, if set, gets each component that has been detached or replaced. Use it in place of OnDelete.
	Release func(entity.ID, T)

	*kind
}

// kind is what a Scene needs of a Kind. A generic type with this many methods
// among its fields would be compiled again in each importer.
type kind struct {
	scene    *Scene
	name     string
	store    any
	handlers []entity.Handler
	update   func(stage.Parallel)
	hash     func() uint64 // for a common kind whose values the codec would have to walk field by field
}

// Define adds a type of component to a scene, before that starts. The name labels its
// handlers and its state. It panics if the name is taken.
func Define[T any](s *Scene, name string) *Kind[T] {
	if name == "" || slices.ContainsFunc(s.kinds, func(k *kind) bool { return k.name == name }) {
		panic(fmt.Sprintf("component: %q cannot name a new kind of component (it is empty or taken)", name))
	}
	k := &Kind[T]{Store: entity.NewStore[T](s.world), kind: &kind{scene: s, name: name}}
	k.OnDelete = func(e entity.ID, value T) {
		s.world.DisconnectNamed(e, name)
		if k.Release != nil {
			k.Release(e, value)
		}
	}
	k.store, s.kinds = k.Store, append(s.kinds, k.kind)
	return k
}

// On adds an action that any originator may run, once it has reached the entity.
// After running a further action, the handler must Get its component again.
func (k *Kind[T]) On(action string, handle func(*T, *entity.Call) error) {
	k.handlers = append(k.handlers, k.register(action, func(c *entity.Call) error {
		value := k.Get(c.Entity)
		if value == nil {
			return fmt.Errorf("the entity has no %s", k.name)
		}
		return handle(value, c)
	}))
}

// register fails only for a second scene on one world, whose handlers then work, but cannot be written.
func (k *kind) register(action string, handle func(*entity.Call) error) entity.Handler {
	h := entity.Handler{Action: action, Name: k.name, Func: handle}
	_ = k.scene.world.Register(h)
	return h
}

// OnTrusted adds an action that edits the scene, and so is refused to untrusted
// peers. An effect may run it whoever set that off, since the game wrote the effect.
func (k *Kind[T]) OnTrusted(action string, handle func(*T, *entity.Call) error) {
	k.On(action, func(value *T, c *entity.Call) error {
		if k.scene.firing == 0 && !k.scene.world.Trusts(c.From) {
			return c.Refuse()
		}
		return handle(value, c)
	})
}

// OnUpdate sets the work of each [Scene.Update], given the seconds that it covers. Kinds
// take their turns in the order defined. An error is reported, and the frame goes on.
func (k *Kind[T]) OnUpdate(update func(par stage.Parallel, seconds float32) error) {
	k.update = func(par stage.Parallel) { k.scene.report(update(par, k.scene.dt)) }
}

// Attach gives an entity the component, in place of any that it has, and connects its actions.
func (k *Kind[T]) Attach(e entity.ID, value T) error { return attach(k.scene, k.Store, e, value) }

// onVisibility adds the actions that every visible thing has.
func (k *Kind[T]) onVisibility(hidden func(*T) *bool) {
	k.On("Hide", func(value *T, _ *entity.Call) error { *hidden(value) = true; return nil })
	k.On("Show", func(value *T, _ *entity.Call) error { *hidden(value) = false; return nil })
	k.On("ToggleVisibility", func(value *T, _ *entity.Call) error { *hidden(value) = !*hidden(value); return nil })
}

func attach[T any](s *Scene, store *entity.Store[T], e entity.ID, value T) error {
	if err := store.Set(e, value); err != nil {
		return err
	}
	return s.connect(e, s.kindOf(store).handlers)
}

func (s *Scene) kindOf(store any) *kind {
	return s.kinds[slices.IndexFunc(s.kinds, func(k *kind) bool { return k.store == store })]
}

func (s *Scene) connect(e entity.ID, handlers []entity.Handler) error {
	for _, h := range handlers {
		if _, err := s.world.Connect(e, h); err != nil {
			return err
		}
	}
	return nil
}

// hashOf returns a hash of a store, given one of each value.
func hashOf[T any](store *entity.Store[T], of func(*T) uint64) func() uint64 {
	return func() (sum uint64) {
		for i, e := range store.Entities() {
			sum = mix(sum, mix(uint64(e), of(&store.Values()[i])))
		}
		return sum
	}
}

func mix(sum, x uint64) uint64 { return (bits.RotateLeft64(sum, 29) ^ x) * 0x9e3779b97f4a7c15 }

func mixVec(sum uint64, v geom.Vec) uint64 {
	return mix(sum, uint64(math.Float32bits(v.X))<<32|uint64(math.Float32bits(v.Y)))
}

func mixFlag(sum uint64, flag bool) uint64 {
	if flag {
		return ^sum
	}
	return sum
}

// visit calls f for each component that there is now, and still is at its turn, with the
// index that it had. So f may run any action, after which its pointer is stale. Visits do not nest.
func visit[T any](s *Scene, store *entity.Store[T], f func(int, entity.ID, *T)) {
	s.visiting = append(s.visiting[:0], store.Entities()...)
	for i, e := range s.visiting {
		if value := store.Get(e); value != nil {
			f(i, e, value)
		}
	}
}
