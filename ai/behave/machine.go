package behave

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// State is one state of a Machine. Its functions may be nil.
type State[A any] struct {
	Name              string
	Enter, Tick, Exit func(*A, Tick)
	Transitions       []Transition[A] // the first that applies is taken
}

// Transition leads to another state, or restarts the same one.
type Transition[A any] struct {
	To    string
	When  func(*A) bool // nil is always
	After time.Duration // not before the agent has spent this long in its state
}

// Mode is one agent's place in one Machine. The zero value is about to enter the first state.
type Mode struct {
	state   int // plus 1
	elapsed time.Duration
}

// Elapsed returns how long the agent has been in its state.
func (m Mode) Elapsed() time.Duration { return m.elapsed }

// Machine is a state machine for agents of type A. Any number of goroutines may use it at once.
type Machine[A any] struct {
	states  []State[A]     `framerail:"-"`
	targets [][]int        `framerail:"-"` // by state, then transition
	mode    func(*A) *Mode `framerail:"-"`
}

// NewMachine returns a machine that starts in the first of its states. mode says where an agent
// keeps its Mode for it. The error lists every repeated or unknown name.
func NewMachine[A any](mode func(*A) *Mode, states ...State[A]) (*Machine[A], error) {
	if len(states) == 0 {
		return nil, errors.New("behave: a machine has no states: give it at least one")
	}
	m := &Machine[A]{slices.Clone(states), make([][]int, len(states)), mode}
	var names []string
	for _, s := range states {
		names = append(names, s.Name)
	}
	var mistakes []error
	for i, s := range states {
		if slices.Index(names, s.Name) != i {
			mistakes = append(mistakes, fmt.Errorf("behave: two states are named %q: rename one", s.Name))
		}
		m.states[i].Transitions = slices.Clone(s.Transitions)
		for _, t := range s.Transitions {
			target := slices.Index(names, t.To)
			if target < 0 {
				mistakes = append(mistakes, fmt.Errorf("behave: state %q leads to %q, which does not exist: use one of %q", s.Name, t.To, names))
			}
			m.targets[i] = append(m.targets[i], target)
		}
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	return m, nil
}

// State returns the name of an agent's state.
func (m *Machine[A]) State(agent *A) string {
	if mode := m.mode(agent); m.has(mode) {
		return m.states[mode.state-1].Name
	}
	return m.states[0].Name
}

// has is false before the first turn, and for a Mode that was saved with more states than there are now.
func (m *Machine[A]) has(mode *Mode) bool { return mode.state > 0 && mode.state <= len(m.states) }

// Tick gives an agent one turn: at most one transition, then the Tick of the state that it is in.
func (m *Machine[A]) Tick(agent *A, t Tick) {
	mode := m.mode(agent)
	if !m.has(mode) {
		m.enter(agent, mode, 0, 0, t)
	} else {
		mode.elapsed += t.Delta
	}
	state := &m.states[mode.state-1]
	for i := range state.Transitions {
		if next := &state.Transitions[i]; t.lasted(mode.elapsed, next.After) && (next.When == nil || next.When(agent)) {
			// What a timed state has run over counts toward the next, so that a cycle of them does not drift.
			target, over := m.targets[mode.state-1][i], mode.elapsed-next.After
			if next.After == 0 || over < 0 || over >= t.Delta {
				over = 0
			}
			call(state.Exit, agent, t)
			m.enter(agent, mode, target, over, t)
			break
		}
	}
	call(m.states[mode.state-1].Tick, agent, t)
}

func (m *Machine[A]) enter(agent *A, mode *Mode, state int, elapsed time.Duration, t Tick) {
	*mode = Mode{state + 1, elapsed}
	call(m.states[state].Enter, agent, t)
}

func call[A any](f func(*A, Tick), agent *A, t Tick) {
	if f != nil {
		f(agent, t)
	}
}
