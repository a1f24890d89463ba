package component

import (
	"fmt"
	"strconv"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/input"
)

// InputMapper turns keys into actions on the entity that it controls.
//
// Actions, from trusted originators: Control(entity), which with no parameter
// goes back to its own; Enable; Disable. Keys that are down when it leaves an
// entity are released there, and those with a Release start again on the next.
type InputMapper struct {
	Bindings []Binding
	Target   entity.ID    // 0 is the mapper's own entity
	Where    entity.Where // where its actions run
	Disabled bool
}

// Binding gives keys their actions, as text. Either may be empty.
type Binding struct {
	Keys    []input.Key
	Press   string // when the first of the keys goes down
	Release string // when the last comes up
}

// SideKeys returns bindings for a [Movable] with SideView: left and right to walk, up, Space or A to
// jump, higher the longer it is held, and down to drop through a platform.
func SideKeys() []Binding {
	return []Binding{
		Hold("WalkLeft", input.KeyA, input.KeyLeft, input.PadLeft),
		Hold("WalkRight", input.KeyD, input.KeyRight, input.PadRight),
		Hold("Jump", input.KeySpace, input.KeyW, input.KeyUp, input.PadA),
		Tap("Drop", input.KeyS, input.KeyDown, input.PadDown),
	}
}

// Hold binds keys to name(start) and name(stop).
func Hold(name string, keys ...input.Key) Binding {
	return Binding{keys, name + "(start)", name + "(stop)"}
}

// Tap binds keys to one action.
func Tap(action string, keys ...input.Key) Binding { return Binding{Keys: keys, Press: action} }

// WASD returns bindings for a [Movable]: WASD, the arrows or a gamepad's cross to walk, and Space or A to jump.
func WASD() []Binding {
	return []Binding{
		Hold("WalkForward", input.KeyW, input.KeyUp, input.PadUp),
		Hold("WalkBackward", input.KeyS, input.KeyDown, input.PadDown),
		Hold("WalkLeft", input.KeyA, input.KeyLeft, input.PadLeft),
		Hold("WalkRight", input.KeyD, input.KeyRight, input.PadRight),
		Tap("Jump", input.KeySpace, input.PadA),
	}
}

type mapper struct {
	keys     *input.Mapper // its actions are named by index into bindings
	bindings []boundKeys
	where    entity.Where
	target   entity.ID
	enabled  bool
}

type boundKeys struct {
	press, release entity.Action `framerail:"shared"`
	down           bool
	pressedOn      entity.ID // the entity that is owed the release
}

// Attach implements [Component].
func (m InputMapper) Attach(s *Scene, e entity.ID) (err error) {
	state := &mapper{where: m.Where, target: m.Target, enabled: !m.Disabled, bindings: make([]boundKeys, len(m.Bindings))}
	if state.target == 0 {
		state.target = e
	}
	context := input.Context{Name: "InputMapper"}
	for i, b := range m.Bindings {
		if state.bindings[i].press, err = parseOptional(b.Press); err != nil {
			return err
		}
		if state.bindings[i].release, err = parseOptional(b.Release); err != nil {
			return err
		}
		context.Bindings = append(context.Bindings, input.Bind(strconv.Itoa(i), b.Keys...))
	}
	if state.keys, err = input.NewMapper(context); err != nil {
		return err
	}
	return attach(s, s.mappers, e, state)
}

func parseOptional(text string) (entity.Action, error) {
	if text == "" {
		return entity.Action{}, nil
	}
	return entity.Parse(text)
}

// Detach implements [Component].
func (InputMapper) Detach(s *Scene, e entity.ID) { s.mappers.Delete(e) }

func (s *Scene) defineMappers() {
	k := builtIn[*mapper](s, "InputMapper")
	s.mappers = k.values
	k.Release = func(_ entity.ID, m *mapper) { s.redirect(m, m.target, false) }
	k.OnTrusted("Control(entity)", func(m **mapper, c *entity.Call) (err error) {
		target := c.Entity
		if c.Param(0) != "" {
			if target, err = s.world.Find(c.Param(0)); err != nil {
				return err
			}
		}
		s.redirect(*m, target, (*m).enabled)
		return nil
	})
	k.OnTrusted("Enable", func(m **mapper, _ *entity.Call) error { s.redirect(*m, (*m).target, true); return nil })
	k.OnTrusted("Disable", func(m **mapper, _ *entity.Call) error { s.redirect(*m, (*m).target, false); return nil })
}

// Input gives the input mappers one frame's events. Failures come from the next Update.
func (s *Scene) Input(events []input.Event) {
	if len(events) == 0 {
		return
	}
	visit(s, s.mappers, func(_ int, _ entity.ID, held **mapper) {
		m := *held
		for _, action := range m.keys.Update(events) {
			i, err := strconv.Atoi(action.Name)
			if err != nil || i < 0 || i >= len(m.bindings) { // as a damaged checkpoint may have it
				continue
			}
			b := &m.bindings[i]
			if b.down = action.Start; b.down {
				s.press(m, b)
			} else {
				s.release(m, b)
			}
		}
	})
}

func (s *Scene) redirect(m *mapper, target entity.ID, enabled bool) {
	if m.target == target && m.enabled == enabled {
		return
	}
	m.target, m.enabled = target, enabled
	for i := range m.bindings {
		s.release(m, &m.bindings[i])
	}
	for i := range m.bindings {
		if b := &m.bindings[i]; b.down && b.release.Name != "" && b.pressedOn == 0 {
			s.press(m, b)
		}
	}
}

func (s *Scene) press(m *mapper, b *boundKeys) {
	if m.enabled {
		b.pressedOn = m.target
		s.runBound(m, m.target, b.press)
	}
}

func (s *Scene) release(m *mapper, b *boundKeys) {
	owed := b.pressedOn
	b.pressedOn = 0
	s.runBound(m, owed, b.release)
}

func (s *Scene) runBound(m *mapper, e entity.ID, action entity.Action) {
	if action.Name == "" || !s.world.Alive(e) {
		return
	}
	if _, err := s.world.Exec(m.where, e, action); err != nil {
		s.report(fmt.Errorf("component: InputMapper: %w", err))
	}
}
