// Package behave decides what agents do, with behaviour trees and state machines.
//
// A Tree or a Machine is defined once and never changes. What it remembers of an agent lives in that
// agent, a struct of your own, so agents can be added, removed and reordered freely. A Runner ticks a
// slice of them in parallel. Each function that you supply may change its own agent and read what
// nobody is changing; then the result is the same on any number of threads.
package behave

import (
	"time"

	"github.com/framerail/framerail/stage"
)

// Tick describes one agent's turn.
type Tick struct {
	Delta time.Duration // simulated time since its last turn
	Index int           // its place in the slice given to a Runner
	Chunk stage.Chunk   // for a stage's writer: out.In(t.Chunk).Emit(event)
}

// lasted reports whether a sum of Deltas has come to d. Each Delta was rounded to a
// nanosecond, so that sixty sixtieths can fall short of a second by up to sixty.
func (t Tick) lasted(elapsed, d time.Duration) bool {
	short := d - elapsed
	return short <= 0 || short < t.Delta/2 && short <= elapsed/t.Delta
}

// Brain is a Tree, a Machine, or anything else that gives an agent its turn.
type Brain[A any] interface{ Tick(*A, Tick) }

// Runner ticks many agents in parallel. It is for one goroutine at a time.
type Runner[A any] struct {
	agents []A               `framerail:"-"`
	delta  time.Duration     `framerail:"-"`
	chunk  func(stage.Chunk) `framerail:"-"`
}

// NewRunner returns a Runner that gives each agent's turn to the brains, in order.
func NewRunner[A any](brains ...Brain[A]) *Runner[A] {
	r := &Runner[A]{}
	r.chunk = func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			for _, brain := range brains {
				brain.Tick(&r.agents[i], Tick{r.delta, i, c})
			}
		}
	}
	return r
}

// Run gives every agent one turn, on p.
func (r *Runner[A]) Run(p stage.Parallel, agents []A, delta time.Duration) {
	r.agents, r.delta = agents, delta
	stage.For(p, len(agents), 256, r.chunk)
	r.agents = nil
}
