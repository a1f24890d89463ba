package component

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Kind is one type of component: the T that it keeps for each entity, its actions,
// and its work in each frame. The scene saves, restores and hashes every Kind's
// values, so keep T plain data. If *T has a method CheckLoaded() error, it can refuse a
// value from a file or another machine.
//
// A pointer to a component is valid until the Kind next gains or loses one. It never comes to mean another entity's.
type Kind[T any] struct {
	// Release, if set, gets each component that has been detached or replaced.
	Release func(entity.ID, T)

	values    *entity.Store[T]
	visit     func(entity.ID, *T) // of the For under way
	visitTask func(stage.Chunk)
	*kind
}

// kind is what a Scene needs of a Kind. A generic type with this many methods
// among its fields would be compiled again in each importer.
type kind struct {
	scene    *Scene
	name     string
	store    any
	saved    any // the same, as a pipeline's state, which a checkpoint writes to
	handlers []entity.Handler
	update   func(stage.Parallel)
	hash     func() uint64 // for a common kind whose values the codec would have to walk field by field
}

// Define adds a type of component to a scene, before that starts. The name labels its
// handlers and its state. It panics if the name is taken.
func Define[T any](s *Scene, name string) *Kind[T] { return define(s, name, entity.NewSparseStore[T]) }

// builtIn is Define with a packed store, which is safe because no pointer to a built-in component leaves the package.
func builtIn[T any](s *Scene, name string) *Kind[T] { return define(s, name, entity.NewStore[T]) }

func define[T any](s *Scene, name string, newStore func(*entity.World) *entity.Store[T]) *Kind[T] {
	if name == "" || slices.ContainsFunc(s.kinds, func(k *kind) bool { return k.name == name }) {
		panic(fmt.Sprintf("component: %q cannot name a new kind of component (it is empty or taken)", name))
	}
	k := &Kind[T]{values: newStore(s.world), kind: &kind{scene: s, name: name}}
	k.values.OnDelete = func(e entity.ID, value T) {
		s.world.DisconnectNamed(e, name)
		if k.Release != nil {
			k.Release(e, value)
		}
	}
	k.store, k.saved, s.kinds = k.values, k.values, append(s.kinds, k.kind)
	return k
}

// Get returns an entity's component, or nil.
func (k *Kind[T]) Get(e entity.ID) *T { return k.values.Get(e) }

// Delete takes the component from an entity, with its handlers, and reports whether it had one.
func (k *Kind[T]) Delete(e entity.ID) bool { return k.values.Delete(e) }

// Len returns the number of components.
func (k *Kind[T]) Len() int { return k.values.Len() }

// All yields each entity with its component, in the order attached. The loop may run any action.
func (k *Kind[T]) All() iter.Seq2[entity.ID, *T] { return k.values.All() }

// For calls visit for each component on par's threads, about grain at a time. It must change only that component.
func (k *Kind[T]) For(par stage.Parallel, grain int, visit func(entity.ID, *T)) {
	if k.visit = visit; k.visitTask == nil {
		k.visitTask = func(c stage.Chunk) {
			values := k.values.Values()[c.Lo:c.Hi]
			for i, e := range k.values.Entities()[c.Lo:c.Hi] {
				if e != 0 {
					k.visit(e, &values[i])
				}
			}
		}
	}
	stage.For(par, len(k.values.Entities()), grain, k.visitTask)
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
func (k *Kind[T]) Attach(e entity.ID, value T) error { return attach(k.scene, k.values, e, value) }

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
