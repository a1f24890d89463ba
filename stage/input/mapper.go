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
	// Player is whose keys they are. A player whose binding has no gamepad buttons
	// uses those of player 0's, on their own pad.
	Player uint8
}

// Bind returns a Binding for player 0.
func Bind(action string, keys ...Key) Binding { return Binding{Action: action, Keys: keys} }

// For returns the same binding for another player.
func (b Binding) For(player uint8) Binding {
	b.Player = player
	return b
}

// Context is a set of bindings that is switched on and off together.
type Context struct {
	Name     string
	Off      bool // start switched off
	Bindings []Binding
}

// Action is an event that reports the start or the end of a bound action.
// For each player, every start is followed by exactly one end.
type Action struct {
	Context, Name string
	Start         bool
	Arrived       time.Duration // that of the event behind it; 0 if a change to the mapper ended it

	Player uint8
	OnPad  bool  // a gamepad started it, and not the keyboard or the mouse
	Pad    uint8 // which one
}

// Mapper turns events into actions. Each context that is on sees every key.
//
// Switching a context off ends its running actions. Switching one on starts
// none, so the key that opened a menu does not also act inside it.
//
// As a stage, a Mapper reads [Event], [Switch], [Assign] and [Rebind], writes
// [Action], and publishes [State] and [Actions]. Without a pipeline, call the
// methods of those names, and Update.
type Mapper struct {
	memory
	actions  []Action `framerail:"-"`
	measured Actions  `framerail:"-"`
	ports    `framerail:"-"`
}

// memory is all that a mapper keeps from one frame to the next.
type memory struct {
	contexts []liveContext
	state    State
	owners   [MaxPads]uint8
}

type liveContext struct {
	name    string
	on      bool
	actions []liveAction
}

type liveAction struct {
	name    string
	players [MaxPlayers]playerAction
}

type playerAction struct {
	keys           []Key
	bound          bool // it has a binding, even one with no keys
	running, onPad bool
	pad            uint8
}

// NewMapper returns a mapper for the given contexts, which it copies.
func NewMapper(contexts ...Context) (*Mapper, error) {
	m := &Mapper{}
	for pad := range m.owners {
		m.owners[pad] = uint8(pad)
	}
	var mistakes []error
	for _, c := range contexts {
		if _, err := m.context(c.Name); err == nil {
			mistakes = append(mistakes, fmt.Errorf("input: two contexts are named %q; rename one", c.Name))
		}
		live := liveContext{name: c.Name, on: !c.Off}
		for _, b := range c.Bindings {
			if err := b.check(c.Name); err != nil {
				mistakes = append(mistakes, err)
				continue
			}
			// Bindings of one action are joined, so that it cannot start twice.
			if live.action(b.Action) == nil {
				live.actions = append(live.actions, liveAction{name: b.Action})
			}
			p := &live.action(b.Action).players[b.Player]
			p.keys, p.bound = append(p.keys, b.Keys...), true
		}
		m.contexts = append(m.contexts, live)
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return m, nil
}

func (b *Binding) check(context string) error {
	switch {
	case slices.ContainsFunc(b.Keys, func(k Key) bool { return !k.valid() }):
		return fmt.Errorf("input: context %q binds %q to %v, not all of which are keys; use the Key constants", context, b.Action, b.Keys)
	case b.Player >= MaxPlayers:
		return fmt.Errorf("input: context %q binds %q for player %d; players are 0 to %d", context, b.Action, b.Player, MaxPlayers-1)
	}
	return nil
}

func (m *Mapper) context(name string) (*liveContext, error) {
	if i := slices.IndexFunc(m.contexts, func(c liveContext) bool { return c.name == name }); i >= 0 {
		return &m.contexts[i], nil
	}
	var names []string
	for _, c := range m.contexts {
		names = append(names, c.name)
	}
	return nil, fmt.Errorf("context %q, which does not exist (the mapper has %q)", name, names)
}

func (c *liveContext) action(name string) *liveAction {
	for i := range c.actions {
		if c.actions[i].name == name {
			return &c.actions[i]
		}
	}
	return nil
}

// State returns what the events so far add up to.
func (m *Mapper) State() *State { return &m.state }

// Update takes in one frame's events and returns the actions that they start
// and end, in order. The result is valid until the mapper is next changed.
func (m *Mapper) Update(events []Event) []Action {
	m.actions = m.actions[:0]
	m.state.begin()
	for i := range events {
		before := m.state.held
		if m.state.apply(&events[i]); m.state.held != before {
			m.follow(&before, events[i].Arrived)
		}
	}
	return m.actions
}

// controls yields the keys by which a player does an action, each with its pad, or 0 if it is not on one.
func (m *Mapper) controls(a *liveAction, player uint8, yield func(k Key, pad uint8)) {
	keys := a.players[player].keys
	for _, k := range keys {
		if !k.IsPad() {
			yield(k, 0)
		}
	}
	if !slices.ContainsFunc(keys, Key.IsPad) {
		keys = a.players[0].keys
	}
	for pad, owner := range m.owners {
		for i := 0; owner == player && i < len(keys); i++ {
			if keys[i].IsPad() {
				yield(keys[i], uint8(pad))
			}
		}
	}
}

// follow starts the actions of the keys that were not down before, and ends those whose keys are all up.
func (m *Mapper) follow(before *[MaxPads]keySet, arrived time.Duration) {
	m.eachAction(func(c *liveContext, a *liveAction, player uint8) {
		p, running := &a.players[player], false
		m.controls(a, player, func(k Key, pad uint8) {
			if c.on && !running && m.state.held[pad].has(k) && (p.running || !before[pad].has(k)) {
				if running = true; !p.running {
					p.onPad, p.pad = k.IsPad(), pad
				}
			}
		})
		if running != p.running {
			p.running = running
			m.actions = append(m.actions, Action{c.name, a.name, running, arrived, player, p.onPad, p.pad})
		}
	})
}

// eachAction visits the actions that can be running, once for each player who has a way to do them.
func (m *Mapper) eachAction(visit func(c *liveContext, a *liveAction, player uint8)) {
	var hasPad [MaxPlayers]bool
	for _, owner := range m.owners {
		hasPad[owner] = true
	}
	for i := range m.contexts {
		c := &m.contexts[i]
		for j := range c.actions {
			for player := range uint8(MaxPlayers) {
				if p := &c.actions[j].players[player]; p.running || c.on && (p.bound || hasPad[player]) {
					visit(c, &c.actions[j], player)
				}
			}
		}
	}
}

// CheckLoaded refuses a deserialized mapper that names a player or a key that there cannot be.
func (m *memory) CheckLoaded() error {
	if slices.Max(m.owners[:]) >= MaxPlayers {
		return errors.New("input: a gamepad belongs to a player that there cannot be")
	}
	for _, c := range m.contexts {
		for _, a := range c.actions {
			for _, p := range a.players {
				if err := (&Binding{Action: a.name, Keys: p.keys}).check(c.name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
