package component

import (
	"fmt"
	"strings"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// kind is one type of component: its state for each entity, and the handlers
// that all those entities share. A T whose handlers run further actions is a
// pointer, since those may move the store's values.
type kind[T any] struct {
	*entity.Store[T]
	scene    *Scene
	name     string
	handlers []entity.Handler
	release  func(entity.ID, T) // optional
}

func (k *kind[T]) define(s *Scene, name string) {
	k.Store, k.scene, k.name = entity.NewStore[T](s.world), s, name
	k.OnDelete = func(e entity.ID, state T) {
		s.world.DisconnectNamed(e, name)
		if k.release != nil {
			k.release(e, state)
		}
	}
}

// on adds an action that any originator may run, once it has reached the entity.
func (k *kind[T]) on(signature string, handle func(*T, *entity.Call) error) {
	k.handlers = append(k.handlers, entity.Handler{Action: signature, Name: k.name, Func: func(c *entity.Call) error {
		return handle(k.Get(c.Entity), c)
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

func (k *kind[T]) attach(e entity.ID, state T) error {
	if err := k.Set(e, state); err != nil {
		return err
	}
	for _, h := range k.handlers {
		if _, err := k.scene.world.Connect(e, h); err != nil {
			return err
		}
	}
	return nil
}

// visit calls f for each component that there is now, and still is at its
// turn, so f may run any action. Visits do not nest.
func (k *kind[T]) visit(f func(entity.ID, T)) {
	k.scene.visiting = append(k.scene.visiting[:0], k.Entities()...)
	for _, e := range k.scene.visiting {
		if state := k.Get(e); state != nil {
			f(e, *state)
		}
	}
}

// switchParam reads the first parameter as on or off. With none it is on.
func switchParam(c *entity.Call) (on, valid bool) {
	for i, word := range [...]string{"stop", "start", "off", "on", "false", "true"} {
		if strings.EqualFold(c.Param(0), word) {
			return i%2 == 1, true
		}
	}
	return true, c.Param(0) == ""
}

func needSwitch(c *entity.Call) (bool, error) {
	on, valid := switchParam(c)
	if !valid {
		return false, fmt.Errorf("parameter 1 is %.40q (use start or stop, or on or off)", c.Param(0))
	}
	return on, nil
}

// farthest keeps coordinates from parameters where float32 sums stay finite.
const farthest = 1e9

// vecParam reads parameters i and i+1.
func vecParam(c *entity.Call, i int) (geom.Vec, error) {
	if c.Param(i) == "" || c.Param(i+1) == "" {
		return geom.Vec{}, fmt.Errorf("parameters %d and %d must be x and y", i+1, i+2)
	}
	x, err := c.Float(i, 0)
	if err != nil {
		return geom.Vec{}, err
	}
	y, err := c.Float(i+1, 0)
	if err == nil && max(x, -x, y, -y) > farthest {
		err = fmt.Errorf("(%v, %v) is beyond the limit of %v", x, y, farthest)
	}
	return geom.V(x, y), err
}

// checkAmounts refuses settings that are negative or not finite. names lists them for the message.
func checkAmounts(names string, values ...float32) error {
	for i, value := range values {
		if value < 0 || !geom.Finite(value) {
			return fmt.Errorf("%s is %v (use a finite number, 0 or more)", strings.Fields(names)[i], value)
		}
	}
	return nil
}

// shorten returns v, cut to at most the given length.
func shorten(v geom.Vec, length float32) geom.Vec {
	if v.LenSq() > length*length {
		return v.Unit().Scale(length)
	}
	return v
}
