package component

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/suggest"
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

type machine struct {
	self    entity.ID
	states  []*state   `framerail:"-"`
	edges   []edge     `framerail:"-"`
	inputs  []listener `framerail:"-"`
	edits   uint64     // stands in for those three in hashes
	current *state
	entered time.Duration

	busy    bool
	pending []stimulus `framerail:"-"`
}

type state struct {
	name            string
	onEnter, onExit []effect `framerail:"-"`
}

type edge struct {
	from, to *state // a nil from is any
	on       entity.Action
	after    time.Duration
	fire     []effect
}

// listener is the machine's one handler for all the transitions on an action.
type listener struct {
	action string
	entity.Connection
}

// stimulus is an action to match, or else an edge to take.
type stimulus struct {
	from   entity.Origin
	action entity.Action
	edge   edge
}

// Attach implements [Component].
func (l Logic) Attach(s *Scene, e entity.ID) error {
	if len(l.States) == 0 {
		return errors.New("it has no States")
	}
	m := &machine{self: e, entered: s.now}
	for _, st := range l.States {
		if err := m.addState(st); err != nil {
			return err
		}
	}
	for _, t := range l.Transitions {
		if err := s.addEdge(m, t); err != nil {
			return err
		}
	}
	m.current = m.states[0]
	if err := attach(s, s.machines, e, m); err != nil {
		return err
	}
	return s.listen(m)
}

// Detach implements [Component].
func (Logic) Detach(s *Scene, e entity.ID) { s.machines.Delete(e) }

// StateOf returns the state of an entity's [Logic], or "" if it has none.
func (s *Scene) StateOf(e entity.ID) string {
	if m := s.machines.Get(e); m != nil {
		return (*m).current.name
	}
	return ""
}

func (m *machine) lookup(name string) *state {
	for _, st := range m.states {
		if strings.EqualFold(st.name, name) {
			return st
		}
	}
	return nil
}

func (m *machine) state(name string) (*state, error) {
	if st := m.lookup(name); st != nil {
		return st, nil
	}
	var names []string
	for _, st := range m.states {
		names = append(names, st.name)
	}
	return nil, fmt.Errorf("there is no state %.40q among %.20q%s", name, names, suggest.Hint(name, slices.Values(names)))
}

func (e *edge) leaves(st *state) bool { return e.from == nil || e.from == st }

func (e *edge) matches(a entity.Action) bool {
	n := len(e.on.Params)
	return e.after == 0 && a.Is(e.on.Name) && n <= len(a.Params) && slices.EqualFunc(e.on.Params, a.Params[:n], strings.EqualFold)
}

// drive gives the machine a stimulus, and then those that its effects cause.
func (s *Scene) drive(m *machine, first stimulus) (err error) {
	if m.busy {
		first.action.Params = slices.Clone(first.action.Params)
		m.pending = append(m.pending, first)
		return nil
	}
	m.busy, m.pending = true, append(m.pending[:0], first)
	defer func() { m.busy = false }()

	var path [entity.MaxDepth]*state
	for i, taken := 0, 0; i < len(m.pending) && s.world.Alive(m.self); i++ {
		next := m.pending[i]
		if next.edge.to == nil {
			at := slices.IndexFunc(m.edges, func(e edge) bool { return e.leaves(m.current) && e.matches(next.action) })
			if at < 0 {
				continue
			}
			next.edge = m.edges[at]
		}
		if !slices.Contains(m.states, next.edge.to) { // removed while it waited
			continue
		}
		if taken == len(path) {
			return s.endless(m, path[:])
		}
		left := m.current
		path[taken], m.current, m.entered = next.edge.to, next.edge.to, s.now
		taken++
		for _, effects := range [...][]effect{left.onExit, next.edge.fire, next.edge.to.onEnter} {
			err = errors.Join(err, s.fire(effects, next.from, m.self, 0))
		}
	}
	return err
}

func (s *Scene) endless(m *machine, path []*state) error {
	loop := &entity.LoopError{}
	for i, st := range path {
		loop.Chain = append(loop.Chain, s.world.Name(m.self)+" in state "+st.name)
		if slices.Contains(path[:i], st) {
			break
		}
	}
	return loop
}

func (s *Scene) updateMachines() {
	visit(s, s.machines, func(e entity.ID, m *machine) {
		for i := range m.edges {
			if t := &m.edges[i]; t.after > 0 && t.leaves(m.current) && s.now-m.entered >= t.after {
				if err := s.drive(m, stimulus{edge: *t}); err != nil {
					s.report(fmt.Errorf("component: Logic of %s: %w", s.world.Name(e), err))
				}
				return
			}
		}
	})
}
