package core

// This file is how a stage of one plan runs in another process's pipeline. There it is
// Isolated, and here a stage with a Proxy stands in for it. Package remote joins the two.

import (
	"reflect"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/untyped"
)

// Remote is a stage's part in trading with other processes. Init sets it.
type Remote struct {
	// CheckBeside, if set, returns why the stage cannot be in one plan with another. Any goroutine may call it.
	CheckBeside func(other *Stage) error

	// Sends has it run after every synchronous stage that does not, whichever of them have failed.
	Sends bool
	// Asks is set by AskFor, and asker is its converse.
	Asks, asker *Stage
	// Proxy is set if its Tick waits for a stage in another process.
	Proxy *Proxy
	// CatchingUp tells an async Tick that a replay has its results already.
	CatchingUp bool
}

// AskFor makes s the first half of another stage. It takes over that one's dependencies, runs as
// soon as they allow, and is enabled with it.
func (s *Stage) AskFor(whole *Stage) { s.Asks, whole.asker = whole, s }

// Peers is a world's part.
type Peers struct {
	// Hashing is set once the pipeline hashes its run.
	Hashing atomic.Bool
	// Awaited are called once, before the first frame's clock starts.
	Awaited []func()
	// Follow, if set, turns the number of the next frame into the one to run.
	Follow func(next uint64) uint64
	// Hashed, if set, gets each result that a frame has hashed.
	Hashed func(name string, isState bool, count int, hash uint64)
}

// AwaitPeers calls the Awaited.
func (p *Peers) AwaitPeers() {
	for ; len(p.Awaited) > 0; p.Awaited = p.Awaited[1:] {
		p.Awaited[0]()
	}
}

// Hashes names what a stage adds to the run's hash besides its events.
type Hashes struct {
	Timers []TopicKey // that it both times and reads, so that those events stay with it
	States []string
}

// Proxy hashes in the place of a synchronous stage. The hashes come from that stage's
// process, one word for each of its Hashes, and are recorded like its events.
type Proxy struct {
	stage  *Stage
	names  []string
	words  *Stream // nil if the far stage is outside the simulation anyway
	states []uint64
	timed  []Source
}

// StandsIn reports whether the stage is hashed and saved as a synchronous one, though its output comes from outside.
func (s *Stage) StandsIn() bool { return s.Proxy != nil && s.Proxy.words != nil }

// StandIn makes the stage the proxy of one that is part of the simulation.
func (s *Stage) StandIn(h Hashes) {
	key := TopicKey{Type: reflect.TypeFor[uint64](), Name: "(hashes)"}
	p := &Proxy{stage: s, names: h.States, words: newStream(untyped.ElemOf[uint64](), key, Control, s.Name), states: make([]uint64, len(h.States))}
	for i, key := range h.Timers {
		p.timed = append(p.timed, &farTimers{p, i, s.Group.resolve(key)})
	}
	s.Proxy = p
	s.Keep("hashes", &p.states)
}

// Feed takes the words of a Tick that lands, even one that failed.
func (p *Proxy) Feed(_ uint64, n int) unsafe.Pointer { return p.words.Feed(p.stage.world.Number, n) }

// word returns the ith of the last that landed in this frame, or nil.
func (p *Proxy) word(i int) *uint64 {
	words := EventsIn[uint64](p.words, p.stage.world.Number)
	if at := len(words) - len(p.timed) - len(p.names); at >= 0 {
		return &words[at+i]
	}
	return nil
}

// States yields the name and the hash function of each of the far stage's states.
func (p *Proxy) States(yield func(string, func() uint64) bool) {
	for i, name := range p.names {
		if !yield(name, func() uint64 {
			if word := p.word(len(p.timed) + i); word != nil {
				p.states[i] = *word
			}
			return p.states[i]
		}) {
			return
		}
	}
}

// farTimers is a Source with one value in each frame in which the far stage's timers fired: their hash.
type farTimers struct {
	proxy *Proxy
	index int
	key   TopicKey
}

func (t *farTimers) About() About {
	return About{Kind: Timed, Topic: t.key, Type: reflect.TypeFor[uint64]()}
}

func (t *farTimers) Feed(uint64, int) unsafe.Pointer { return nil }

func (t *farTimers) Batch(uint64) (unsafe.Pointer, int) {
	if t.Hash() == 0 {
		return nil, 0
	}
	return unsafe.Pointer(t.proxy.word(t.index)), 1
}

func (t *farTimers) Hash() uint64 {
	if word := t.proxy.word(t.index); word != nil {
		return *word
	}
	return 0
}

// Resolve returns the topic that a key without a scope means to the stage.
func (s *Stage) Resolve(key TopicKey) TopicKey { return s.Group.resolve(key) }

// Cancel ends the stage's context. Any goroutine may call it, from the stage's Init on.
func (s *Stage) Cancel() { s.cancel() }

// TakeOutcome returns how the stage's turn in this frame has ended. Its stop no longer ends this run.
func (s *Stage) TakeOutcome() Outcome {
	defer s.stopAsked.Store(false)
	return s.outcome(s.failure)
}

// Skip prepares for a frame other than the next, whose Tick covers delta. Timers
// stand still for the frames in between, except for the last so many.
func (w *World) Skip(next, to uint64, delta time.Duration, running uint64) {
	if w.delta = delta; to < next {
		w.jumps++
	}
	if to != next {
		w.renumber(next, to)
	}
	for _, s := range w.Stages {
		s.progress.Paused -= min(running, max(to, next)-next)
	}
}
