package input

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Binding gives an action its keys. The action is on while any of them is.
type Binding struct {
	Action string
	Keys   []Key
}

// Bind returns a Binding.
func Bind(action string, keys ...Key) Binding { return Binding{action, keys} }

// Context is a set of bindings that is switched on and off together.
type Context struct {
	Name     string
	Off      bool // start switched off
	Bindings []Binding
}

// Switch is an event that turns a context on or off.
type Switch struct {
	Context string
	On      bool
}

// Action is an event that reports the start or the end of a bound action.
// Every start is followed by exactly one end.
type Action struct {
	Context, Name string
	Start         bool
	Arrived       time.Duration // that of the event behind it; 0 if a Switch ended it
}

// Mapper turns events into actions. Each context that is on sees every key.
//
// Switching a context off ends its running actions. Switching one on starts
// none, so the key that opened a menu does not also act inside it.
//
// As a stage, a Mapper reads [Event] and [Switch], writes [Action] and
// publishes [State]. Without a pipeline, call Update and Switch.
type Mapper struct {
	contexts []liveContext
	state    State
	actions  []Action
	ports
}

type liveContext struct {
	name     string
	on       bool
	bindings []liveBinding
}

type liveBinding struct {
	Binding
	running bool
}

// NewMapper returns a mapper for the given contexts, which it copies.
func NewMapper(contexts ...Context) (*Mapper, error) {
	m := &Mapper{}
	var mistakes []error
	for _, c := range contexts {
		if m.context(c.Name) != nil {
			mistakes = append(mistakes, fmt.Errorf("input: two contexts are named %q; rename one", c.Name))
		}
		live := liveContext{name: c.Name, on: !c.Off}
		for _, b := range c.Bindings {
			if slices.ContainsFunc(b.Keys, func(k Key) bool { return !k.valid() }) {
				mistakes = append(mistakes, fmt.Errorf("input: context %q binds %q to %v, not all of which are keys; use the Key constants", c.Name, b.Action, b.Keys))
			}
			live.bind(b)
		}
		m.contexts = append(m.contexts, live)
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return m, nil
}

// bind joins bindings of one action, so that it cannot start twice.
func (c *liveContext) bind(b Binding) {
	i := slices.IndexFunc(c.bindings, func(known liveBinding) bool { return known.Action == b.Action })
	if i < 0 {
		i, c.bindings = len(c.bindings), append(c.bindings, liveBinding{Binding: Binding{Action: b.Action}})
	}
	c.bindings[i].Keys = append(c.bindings[i].Keys, b.Keys...)
}

func (m *Mapper) context(name string) *liveContext {
	for i := range m.contexts {
		if m.contexts[i].name == name {
			return &m.contexts[i]
		}
	}
	return nil
}

// State returns what the events so far add up to.
func (m *Mapper) State() *State { return &m.state }

// Update takes in one frame's events and returns the actions that they start
// and end, in order. The result is valid until the next Update or Switch.
func (m *Mapper) Update(events []Event) []Action {
	m.actions = m.actions[:0]
	m.state.begin()
	for i := range events {
		e := &events[i]
		var fresh Key
		if e.Kind == Press && !m.state.Held(e.Key) {
			fresh = e.Key
		}
		m.state.apply(e)
		if e.Kind == Press || e.Kind == Release || e.Kind == Disconnect {
			m.follow(fresh, e.Arrived)
		}
	}
	return m.actions
}

// follow starts the actions bound to the key that has just gone down, if any,
// and ends those whose keys are all up.
func (m *Mapper) follow(fresh Key, arrived time.Duration) {
	for _, c := range m.contexts {
		for i := range c.bindings {
			b := &c.bindings[i]
			running := c.on && (b.running || slices.Contains(b.Keys, fresh)) && slices.ContainsFunc(b.Keys, m.state.Held)
			if running != b.running {
				b.running = running
				m.actions = append(m.actions, Action{c.name, b.Action, running, arrived})
			}
		}
	}
}

// Switch turns a context on or off, and returns the actions that this ends.
// The result is valid until the next Update or Switch.
func (m *Mapper) Switch(s Switch) ([]Action, error) {
	c := m.context(s.Context)
	if c == nil {
		var names []string
		for _, c := range m.contexts {
			names = append(names, c.name)
		}
		return nil, fmt.Errorf("input: cannot switch context %q, which does not exist (the mapper has %q)", s.Context, names)
	}
	c.on = s.On
	m.actions = m.actions[:0]
	m.follow(0, 0)
	return m.actions, nil
}
