package component

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/stage/entity"
)

const logicName = "Logic" // of its handlers

func (s *Scene) defineMachines() {
	k := builtIn[machine](s, logicName)
	s.machines = k.values
	k.update = s.updateMachines
	s.onInput = k.register("", s.takeInput).Func
	k.On("GetState", func(m *machine, c *entity.Call) error { c.Return(m.now().name); return nil })
	k.On("GetTransitions", func(m *machine, c *entity.Call) error { c.Return(m.describe()); return nil })
	k.OnTrusted("SetState(state)", func(m *machine, c *entity.Call) error {
		to, err := m.spell(c.Param(0))
		if err != nil {
			return err
		}
		return s.drive(stimulus{self: c.Entity, from: c.From, edge: edge{to: to}}, 0)
	})
	k.OnTrusted("Reset", func(m *machine, _ *entity.Call) error { m.current, m.entered = 0, s.now; return nil })
	edit := func(signature string, change func(*machine, *entity.Call) error) {
		k.OnTrusted(signature, func(m *machine, c *entity.Call) error {
			m.states, m.edges = slices.Clone(m.states), slices.Clone(m.edges)
			if err := change(m, c); err != nil {
				return err
			}
			m.edits++
			return s.listen(c.Entity, m)
		})
	}
	edit("AddState(name)", func(m *machine, c *entity.Call) error { return m.addState(State{Name: c.Param(0)}) })
	edit("RemoveState(name)", func(m *machine, c *entity.Call) error { return m.removeState(c.Param(0)) })
	edit("AddTransition(from, action|delay, to, target, action)", func(m *machine, c *entity.Call) error {
		if n := len(c.Action.Params); n < 3 || n%2 == 0 {
			return errors.New("give from, an action or a delay such as 2s, and to; then a target and an action for each effect")
		}
		t := transitionFrom(c)
		for pair := range slices.Chunk(c.Action.Params[3:], 2) {
			t.Fire = append(t.Fire, Effect{pair[0], pair[1]})
		}
		return m.addEdge(t)
	})
	edit("RemoveTransition(from, action|delay)", func(m *machine, c *entity.Call) error {
		t := transitionFrom(c)
		t.To = m.now().name
		unwanted, err := m.parseEdge(t)
		if err != nil {
			return err
		}
		before := len(m.edges)
		if m.edges = slices.DeleteFunc(m.edges, unwanted.sameCause); len(m.edges) == before {
			return fmt.Errorf("there is no transition from %.40q on %.40q (GetTransitions lists them)", c.Param(0), c.Param(1))
		}
		return nil
	})
}

func transitionFrom(c *entity.Call) Transition {
	if delay, err := time.ParseDuration(c.Param(1)); err == nil {
		return Transition{From: c.Param(0), After: delay, To: c.Param(2)}
	}
	return Transition{From: c.Param(0), On: c.Param(1), To: c.Param(2)}
}

func (m *machine) addState(st State) error {
	if st.Name == "" || st.Name == AnyState || m.lookup(st.Name) >= 0 {
		return fmt.Errorf("%.40q cannot name a new state (it is empty, %s or taken)", st.Name, AnyState)
	}
	onEnter, badEnter := parseEffects(st.OnEnter, false)
	onExit, badExit := parseEffects(st.OnExit, false)
	if err := errors.Join(badEnter, badExit); err != nil {
		return fmt.Errorf("state %q: %w", st.Name, err)
	}
	m.states = append(m.states, logicState{st.Name, onEnter, onExit})
	return nil
}

func (m *machine) removeState(name string) error {
	name, err := m.spell(name)
	if err != nil {
		return err
	}
	current := m.now().name
	if name == current {
		return fmt.Errorf("it is in state %q now (use SetState first)", name)
	}
	m.states = slices.DeleteFunc(m.states, func(st logicState) bool { return st.name == name })
	m.edges = slices.DeleteFunc(m.edges, func(e edge) bool { return e.from == name || e.to == name })
	m.current = m.lookup(current)
	return nil
}

func (m *machine) parseEdge(t Transition) (e edge, err error) {
	if t.After < 0 || (t.On == "") == (t.After == 0) {
		return e, errors.New("it needs either an action or a positive delay")
	}
	var bad [4]error
	if e.from = t.From; t.From != AnyState {
		e.from, bad[0] = m.spell(t.From)
	}
	e.to, bad[1] = m.spell(t.To)
	e.on, bad[2] = parseOptional(t.On)
	e.fire, bad[3] = parseEffects(t.Fire, false)
	e.after = t.After
	return e, errors.Join(bad[:]...)
}

func (m *machine) addEdge(t Transition) error {
	e, err := m.parseEdge(t)
	if err == nil && slices.ContainsFunc(m.edges, e.sameCause) {
		err = errors.New("another has the same state and cause, so it would never be taken (remove that one first)")
	}
	if err != nil {
		return fmt.Errorf("transition from %.40q to %.40q: %w", t.From, t.To, err)
	}
	m.edges = append(m.edges, e)
	return nil
}

func (e *edge) sameCause(other edge) bool {
	return e.from == other.from && e.after == other.after && e.on.Is(other.on.Name) &&
		slices.EqualFunc(e.on.Params, other.on.Params, strings.EqualFold)
}

// listen leaves the machine connected to exactly the actions of its transitions.
func (s *Scene) listen(self entity.ID, m *machine) error {
	m.inputs = slices.DeleteFunc(slices.Clone(m.inputs), func(l listener) bool {
		if slices.ContainsFunc(m.edges, func(e edge) bool { return e.on.Is(l.action) }) {
			return false
		}
		s.world.Disconnect(l.Connection)
		return true
	})
	for _, e := range m.edges {
		if e.after > 0 || slices.ContainsFunc(m.inputs, func(l listener) bool { return e.on.Is(l.action) }) {
			continue
		}
		connection, err := s.world.Connect(self, entity.Handler{Action: m.signature(e.on.Name), Name: logicName, Func: s.onInput})
		if err != nil {
			return err
		}
		m.inputs = append(m.inputs, listener{e.on.Name, connection})
	}
	return nil
}

func (s *Scene) takeInput(c *entity.Call) error {
	if m := s.machines.Get(c.Entity); m != nil && !slices.Contains(s.busy, c.Entity) && m.match(c.Action) == nil {
		c.Return("no transition matches; still " + m.now().name)
		return nil
	}
	return s.drive(stimulus{self: c.Entity, from: c.From, action: c.Action}, 0)
}

// signature gives an action with the parameters that its transitions look at, for the inspector to show.
func (m *machine) signature(action string) string {
	var params []string
	for _, e := range m.edges {
		for e.on.Is(action) && len(params) < len(e.on.Params) {
			params = append(params, fmt.Sprint("key", len(params)+1))
		}
	}
	if len(params) == 1 {
		params[0] = "key"
	}
	return entity.Do(action, params...).String()
}

func (m *machine) describe() string {
	var lines []string
	for _, e := range m.edges {
		line := fmt.Sprintf("%s -> %s on %s", e.from, e.to, cmp.Or(e.on.String(), e.after.String()))
		for _, f := range e.fire {
			line += fmt.Sprintf(", fires %s.%v", cmp.Or(f.target, Self), f.action)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
