package component

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

// AnyState is the From of a transition that leaves every state.
const AnyState = "*"

// Logic is a state machine. Actions on its entity drive it, and its transitions
// fire actions, for the same originator. State names match in any case. An
// action that arrives during a transition waits until that is complete.
//
// Actions: the On of each transition; GetState; GetTransitions; and, from trusted
// originators, SetState(state), Reset, AddState(name), RemoveState(name),
// AddTransition(from, on, to, target, action, ...) and RemoveTransition(from, on).
type Logic struct {
	States      []State // it starts in the first, without firing its OnEnter
	Transitions []Transition
}

// State is one state of a [Logic].
type State struct {
	Name            string
	OnEnter, OnExit []Effect
}

// Transition leads from one state to another. Of those that match, the first is
// taken. It fires From's OnExit, its own effects, then To's OnEnter.
type Transition struct {
	From, To string
	On       string        // an action; any parameters that it has must match the first ones given
	After    time.Duration // in place of On: this long after From was entered
	Fire     []Effect
}

// A machine's slices never change: an edit makes new ones, so checkpoints share them.
type machine struct {
	states  []logicState `framerail:"shared"`
	edges   []edge       `framerail:"shared"`
	inputs  []listener   `framerail:"shared"`
	edits   uint64       // stands in for those three in hashes
	current int
	entered time.Duration
}

type logicState struct {
	name            string
	onEnter, onExit []effect
}

// An edge names its states as they are spelled in the machine.
type edge struct {
	from, to string
	on       entity.Action
	after    time.Duration
	fire     []effect
}

// listener is the machine's one handler for all the transitions on an action.
type listener struct {
	action string
	entity.Connection
}

// stimulus is an action for a machine to match, or else an edge for it to take.
type stimulus struct {
	self   entity.ID
	from   entity.Origin
	action entity.Action
	edge   edge
}

// driving holds the stimuli of the machines that are in the middle of a transition.
type driving struct {
	busy    []entity.ID
	pending []stimulus
	onInput func(*entity.Call) error
}

// Attach implements [Component].
func (l Logic) Attach(s *Scene, e entity.ID) error {
	if len(l.States) == 0 {
		return errors.New("it has no States")
	}
	m := machine{entered: s.now}
	for _, st := range l.States {
		if err := m.addState(st); err != nil {
			return err
		}
	}
	for _, t := range l.Transitions {
		if err := m.addEdge(t); err != nil {
			return err
		}
	}
	if err := attach(s, s.machines, e, m); err != nil {
		return err
	}
	return s.listen(e, s.machines.Get(e))
}

// Detach implements [Component].
func (Logic) Detach(s *Scene, e entity.ID) { s.machines.Delete(e) }

// StateOf returns the state of an entity's [Logic], or "" if it has none.
func (s *Scene) StateOf(e entity.ID) string {
	if m := s.machines.Get(e); m != nil {
		return m.now().name
	}
	return ""
}

func (m *machine) now() *logicState { return &m.states[m.current] }

func (m *machine) lookup(name string) int {
	return slices.IndexFunc(m.states, func(st logicState) bool { return strings.EqualFold(st.name, name) })
}

// spell returns the name of a state as the machine has it.
func (m *machine) spell(name string) (string, error) {
	if i := m.lookup(name); i >= 0 {
		return m.states[i].name, nil
	}
	var names []string
	for _, st := range m.states {
		names = append(names, st.name)
	}
	return "", fmt.Errorf("there is no state %.40q among %.20q%s", name, names, suggest.Hint(name, slices.Values(names)))
}

func (e *edge) leaves(st *logicState) bool { return e.from == AnyState || e.from == st.name }

// match returns the first edge that an action takes, or nil.
func (m *machine) match(a entity.Action) *edge {
	for i := range m.edges {
		e := &m.edges[i]
		if n := len(e.on.Params); e.leaves(m.now()) && e.after == 0 && a.Is(e.on.Name) && n <= len(a.Params) &&
			slices.EqualFunc(e.on.Params, a.Params[:n], strings.EqualFold) {
			return e
		}
	}
	return nil
}

// drive gives a machine a stimulus, and then those that its effects cause. The
// first state that it enters counts as entered that much before now.
func (s *Scene) drive(first stimulus, overdue time.Duration) (err error) {
	self, base := first.self, len(s.pending)
	if slices.Contains(s.busy, self) {
		first.action.Params = slices.Clone(first.action.Params)
		s.pending = append(s.pending, first)
		return nil
	}
	s.busy, s.pending = append(s.busy, self), append(s.pending, first)
	defer func() {
		s.busy = s.busy[:len(s.busy)-1]
		s.pending = slices.DeleteFunc(s.pending, func(p stimulus) bool { return p.self == self })
	}()

	var path [entity.MaxDepth]string
	for i, taken := base, 0; i < len(s.pending); i++ {
		next, m := s.pending[i], s.machines.Get(self)
		if next.self != self || m == nil {
			continue
		}
		if next.edge.to == "" {
			matched := m.match(next.action)
			if matched == nil {
				continue
			}
			next.edge = *matched
		}
		to := m.lookup(next.edge.to)
		if to < 0 { // removed while it waited
			continue
		}
		if taken == len(path) {
			return s.endless(self, path[:])
		}
		left := m.now()
		path[taken], m.current, m.entered, overdue = next.edge.to, to, s.now-overdue, 0
		taken++
		for _, effects := range [...][]effect{left.onExit, next.edge.fire, m.now().onEnter} {
			err = errors.Join(err, s.fire(effects, next.from, self, 0))
		}
	}
	return err
}

func (s *Scene) endless(self entity.ID, path []string) error {
	loop := &entity.LoopError{}
	for i, name := range path {
		loop.Chain = append(loop.Chain, s.world.Name(self)+" in state "+name)
		if slices.Contains(path[:i], name) {
			break
		}
	}
	return loop
}

func (s *Scene) updateMachines(stage.Parallel) {
	visit(s, s.machines, func(_ int, e entity.ID, m *machine) {
		elapsed := s.now - m.entered
		for i := range m.edges {
			t := &m.edges[i]
			// Each frame's length was rounded to a nanosecond, so that sixty sixtieths can fall short of a second.
			overdue := elapsed - t.after
			if t.after == 0 || overdue < 0 && (-overdue >= s.delta/2 || -overdue > elapsed/s.delta) || !t.leaves(m.now()) {
				continue
			}
			// What it has run over counts toward the next state, so that a cycle of them does not drift.
			if overdue < 0 || overdue >= s.delta {
				overdue = 0
			}
			if err := s.drive(stimulus{self: e, edge: *t}, overdue); err != nil {
				s.report(fmt.Errorf("component: Logic of %s: %w", s.world.Name(e), err))
			}
			return
		}
	})
}
