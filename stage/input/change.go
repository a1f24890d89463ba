package input

import (
	"errors"
	"fmt"
	"slices"
)

// Switch is an event that turns a context on or off.
type Switch struct {
	Context string
	On      bool
}

// Assign is an event that gives a gamepad to a player. At first each has the pad of their own number.
type Assign struct{ Pad, Player uint8 }

// Rebind is an event that replaces one player's keys for an action.
type Rebind struct {
	Context string
	Binding
}

// Switch turns a context on or off, and returns the actions that this ends.
// The result is valid until the mapper is next changed.
func (m *Mapper) Switch(s Switch) ([]Action, error) { return change(m, m.turn, s) }

// Assign gives gamepads to players, and returns the actions that this ends, as Switch does.
func (m *Mapper) Assign(pads ...Assign) ([]Action, error) { return change(m, m.assign, pads...) }

// Rebind replaces bindings, and returns the actions that this ends, as Switch does. It makes all the changes that it
// can, so bindings that were saved before an action was dropped still load. The error names the others.
func (m *Mapper) Rebind(bindings ...Rebind) ([]Action, error) {
	return change(m, m.rebind, bindings...)
}

func change[T any](m *Mapper, apply func(T) error, changes ...T) (_ []Action, err error) {
	m.actions = m.actions[:0]
	for _, c := range changes {
		err = errors.Join(err, apply(c))
	}
	return m.actions, err
}

func (m *Mapper) turn(s Switch) error {
	c, err := m.context(s.Context)
	if err != nil {
		return fmt.Errorf("input: cannot switch %w", err)
	}
	c.on = s.On
	m.follow(&m.state.held, 0)
	return nil
}

func (m *Mapper) assign(a Assign) error {
	if a.Pad >= MaxPads || a.Player >= MaxPlayers {
		return fmt.Errorf("input: cannot give pad %d to player %d; both are numbered 0 to %d", a.Pad, a.Player, MaxPads-1)
	}
	m.owners[a.Pad] = a.Player
	m.follow(&m.state.held, 0)
	return nil
}

// actionOf returns the action that r binds, unless r is not valid.
func (m *Mapper) actionOf(r Rebind) (*liveAction, error) {
	c, err := m.context(r.Context)
	if err != nil {
		return nil, fmt.Errorf("input: cannot bind %q in %w", r.Action, err)
	}
	a := c.action(r.Action)
	if a == nil {
		var names []string
		for i := range c.actions {
			names = append(names, c.actions[i].name)
		}
		return nil, fmt.Errorf("input: cannot bind %q, which is no action of context %q (it has %q)", r.Action, c.name, names)
	}
	return a, r.check(c.name)
}

func (m *Mapper) rebind(r Rebind) error {
	a, err := m.actionOf(r)
	if err != nil {
		return err
	}
	p := &a.players[r.Player]
	p.keys, p.bound = append(p.keys[:0], r.Keys...), true
	m.follow(&m.state.held, 0)
	return nil
}

// Bindings returns a copy of the present bindings, for a menu or for [SaveBindings]. In a pipeline,
// any stage may call it from its Tick, unless that is async.
func (m *Mapper) Bindings() (all []Rebind) {
	for _, c := range m.contexts {
		for player := range uint8(MaxPlayers) {
			for i := range c.actions {
				if p := &c.actions[i].players[player]; p.bound {
					all = append(all, Rebind{c.name, Binding{c.actions[i].name, slices.Clone(p.keys), player}})
				}
			}
		}
	}
	return all
}
