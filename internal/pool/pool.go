// Package pool runs a fixed graph of tasks once a frame, on thread 0 and a set
// of pinned workers.
//
// Tasks are dealt into one lane for each thread, from their measured costs
// (lanes.go, tuner.go). Thread 0 posts each worker its lane. A ticket belongs
// to whoever claims it, so an idle thread takes over from one that is slow or
// asleep, and the barrier counts tickets, not threads (tickets.go). A task can
// spread a loop over the idle threads (loop.go).
//
// Two designs lose to this one. Counting down each task's dependencies puts a
// contended write on every edge, where here an edge within a lane stays in one
// cache. Waking workers for each frame costs 15 µs or more, where here they
// wake themselves before a known deadline (worker.go).
package pool

import (
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/park"
)

// Task is a node of the graph. Tasks come in an order that satisfies After.
type Task struct {
	After []int32
	Main  bool // runs on thread 0 only
}

// Runner does the tasks' work. It must not panic.
type Runner interface {
	// Run runs the first task, and goes on for as long as t.Next(task, last) gives another.
	Run(first, last int, t *Thread)
	// Worked reports whether a task that has just run had anything to do, and so should be timed.
	Worked(task int) bool
}

// Config describes a pool.
type Config struct {
	Tasks   []Task
	Runner  Runner
	Threads int
	Machine cpu.Machine
	Pin     Pin
	Shuffle uint64 // if not 0, seeds a random schedule for each frame
}

// Workers stay ready for this many frames after one that used them.
const engagedFrames = 16

// Pool is the threads and their schedule. Unless it says otherwise, a method
// belongs to thread 0.
type Pool struct {
	runner  Runner
	threads []*Thread
	tickets []ticket
	graph   graph
	lanes   lanes
	place   *placement
	workers errgroup.Group

	// Thread 0 sets these between frames. A worker may read the plain ones only
	// while it holds a claim, which keeps the frame from ending.
	sampling    bool
	shuffled    bool
	loopHandOff time.Duration // what it costs to bring another thread into a loop
	width       int           // the threads in use are the first width
	patience    atomic.Duration
	waiting     atomic.Int32 // threads asleep with tickets still to come
	closed      atomic.Bool
	abandoned   atomic.Bool

	_         park.Pad
	restUntil atomic.Duration // the last announced start of a frame
	_         park.Pad
	finished  atomic.Uint64 // tickets that workers have done, in all frames
	_         park.Pad

	epoch        uint64 // counts the frames that were posted
	owed         uint64 // what finished reads once the workers have done the rest of this frame
	engagedUntil uint64 // a frame
	tuner        tuner
}

// New starts the workers, and returns when they are in place.
func New(c Config) *Pool {
	p := &Pool{
		runner:   c.Runner,
		tickets:  make([]ticket, len(c.Tasks)),
		graph:    newGraph(c.Tasks),
		lanes:    newLanes(c.Tasks, c.Threads),
		place:    newPlacement(c.Machine, c.Pin, c.Threads),
		shuffled: c.Shuffle != 0,
	}
	for i := range p.tickets {
		p.tickets[i].state.Store(doneIn(0))
	}
	for id := range c.Threads {
		p.threads = append(p.threads, newThread(p, id, c.Threads))
	}
	p.tuner.start(p, c.Shuffle)
	placed := make(chan struct{}, c.Threads)
	for _, t := range p.threads[1:] {
		t.start(placed)
	}
	for range p.threads[1:] {
		<-placed
	}
	return p
}

// Leader returns thread 0.
func (p *Pool) Leader() *Thread { return p.threads[0] }

// Seat takes the calling goroutine's OS thread as thread 0, pinned like the
// workers, until it calls leave.
func (p *Pool) Seat() (leave func()) { return p.place.seat(0) }

// Serial reports whether RunFrame would only have the Runner run all tasks on
// thread 0. A caller that does so itself saves an indirect call.
func (p *Pool) Serial() bool { return !p.tuner.parallel && !p.sampling }

// RunFrame runs every task once, unless the frame is abandoned.
func (p *Pool) RunFrame() {
	leader := p.threads[0]
	switch {
	case p.tuner.parallel:
		p.post()
		leader.lead()
	case p.sampling:
		for task := range p.tickets {
			leader.runTimed(task)
		}
	case len(p.tickets) > 0:
		p.runner.Run(0, len(p.tickets)-1, leader)
	}
}

// post opens a new epoch and hands each worker its lane.
func (p *Pool) post() {
	p.epoch++
	p.owed += uint64(len(p.tickets))
	p.engage()
	frame := posting{epoch: p.epoch, lanes: p.lanes.used}
	workers := p.threads[1:frame.lanes]
	for _, t := range workers {
		t.queue.Push(frame) // a full queue belongs to a stalled worker, whose lane others will take
	}
	p.threads[0].open(frame)
	p.threads[0].progress.Store(p.epoch << 32) // also the fence between the pushes and the wake-ups
	for _, t := range workers {
		t.Sleeper.Unpark()
	}
}

func (p *Pool) engage() { p.engagedUntil = p.tuner.frames + engagedFrames }

// Engaged reports whether recent frames have used the workers.
func (p *Pool) Engaged() bool { return p.tuner.frames < p.engagedUntil }

// Rest announces when the next frame starts, so that workers sleep until just
// before then instead of spinning or waiting to be woken.
func (p *Pool) Rest(until time.Duration) {
	if !p.Engaged() || until == clock.Never {
		return
	}
	p.restUntil.Store(until)
	for _, t := range p.threads[1:p.width] {
		t.Sleeper.Unpark()
	}
}

// Review looks at how crowded the machine is, and has the next frame timed. One
// goroutine, which is none of the pool's, calls it every few tens of milliseconds.
func (p *Pool) Review() {
	p.place.review(clock.Now())
	p.tuner.sampleAt.Store(0)
}

// Placement returns each thread's CPU, or nil while they are not pinned, and
// how many threads the machine has room for. Any goroutine may call it.
func (p *Pool) Placement() (cpus []int, room int) {
	return p.place.pinnedTo(), int(p.place.room.Load())
}

// Usage returns how long a thread has run and has waited for a CPU, in all. Any goroutine may call it.
func (p *Pool) Usage(thread int) (ran, waited time.Duration) { return p.place.usage(thread) }

// Abandon makes RunFrame stop waiting for a task that hangs. Any goroutine may call it.
func (p *Pool) Abandon() {
	p.abandoned.Store(true)
	p.threads[0].Sleeper.Unpark()
}

// Close ends the workers, and waits for them unless the pool was abandoned.
func (p *Pool) Close() {
	p.closed.Store(true)
	for _, t := range p.threads[1:] {
		t.Sleeper.Unpark()
	}
	if !p.abandoned.Load() {
		_ = p.workers.Wait() // workers return no errors
	}
	p.place.close()
}
