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
	k := define(s, &s.machines, logicName)
	k.on("GetState", func(m **machine, c *entity.Call) error { c.Return((*m).current.name); return nil })
	k.on("GetTransitions", func(m **machine, c *entity.Call) error { c.Return((*m).describe()); return nil })
	k.onTrusted("SetState(state)", func(m **machine, c *entity.Call) error {
		to, err := (*m).state(c.Param(0))
		if err != nil {
			return err
		}
		return s.drive(*m, stimulus{from: c.From, edge: edge{to: to}})
	})
	k.onTrusted("Reset", func(m **machine, _ *entity.Call) error {
		(*m).current, (*m).entered = (*m).states[0], s.now
		return nil
	})
	edit := func(signature string, change func(*machine, *entity.Call) error) {
		k.onTrusted(signature, func(m **machine, c *entity.Call) error {
			if err := change(*m, c); err != nil {
				return err
			}
			(*m).edits++
			return s.listen(*m)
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
		return s.addEdge(m, t)
	})
	edit("RemoveTransition(from, action|delay)", func(m *machine, c *entity.Call) error {
		t := transitionFrom(c)
		t.To = m.current.name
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
	if st.Name == "" || st.Name == AnyState || m.lookup(st.Name) != nil {
		return fmt.Errorf("%.40q cannot name a new state (it is empty, %s or taken)", st.Name, AnyState)
	}
	onEnter, badEnter := parseEffects(st.OnEnter, false)
	onExit, badExit := parseEffects(st.OnExit, false)
	if err := errors.Join(badEnter, badExit); err != nil {
		return fmt.Errorf("state %q: %w", st.Name, err)
	}
	m.states = append(m.states, &state{st.Name, onEnter, onExit})
	return nil
}

func (m *machine) removeState(name string) error {
	st, err := m.state(name)
	if err != nil {
		return err
	}
	if st == m.current {
		return fmt.Errorf("it is in state %q now (use SetState first)", st.name)
	}
	m.states = slices.DeleteFunc(m.states, func(other *state) bool { return other == st })
	m.edges = slices.DeleteFunc(m.edges, func(e edge) bool { return e.from == st || e.to == st })
	return nil
}

func (m *machine) parseEdge(t Transition) (e edge, err error) {
	if t.After < 0 || (t.On == "") == (t.After == 0) {
		return e, errors.New("it needs either an action or a positive delay")
	}
	var bad [4]error
	if t.From != AnyState {
		e.from, bad[0] = m.state(t.From)
	}
	e.to, bad[1] = m.state(t.To)
	e.on, bad[2] = parseOptional(t.On)
	e.fire, bad[3] = parseEffects(t.Fire, false)
	e.after = t.After
	return e, errors.Join(bad[:]...)
}

func (s *Scene) addEdge(m *machine, t Transition) error {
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
func (s *Scene) listen(m *machine) error {
	m.inputs = slices.DeleteFunc(m.inputs, func(l listener) bool {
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
		connection, err := s.world.Connect(m.self, entity.Handler{Action: m.signature(e.on.Name), Name: logicName, Func: func(c *entity.Call) error {
			if !m.busy && !slices.ContainsFunc(m.edges, func(e edge) bool { return e.leaves(m.current) && e.matches(c.Action) }) {
				c.Return("no transition matches; still " + m.current.name)
				return nil
			}
			return s.drive(m, stimulus{from: c.From, action: c.Action})
		}})
		if err != nil {
			return err
		}
		m.inputs = append(m.inputs, listener{e.on.Name, connection})
	}
	return nil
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
		from := AnyState
		if e.from != nil {
			from = e.from.name
		}
		line := fmt.Sprintf("%s -> %s on %s", from, e.to.name, cmp.Or(e.on.String(), e.after.String()))
		for _, f := range e.fire {
			line += fmt.Sprintf(", fires %s.%v", cmp.Or(f.target, Self), f.action)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
