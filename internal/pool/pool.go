package pool

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// Task is a node of the graph. Tasks come in an order that satisfies After.
type Task struct {
	After []int32
	Main  bool // runs on thread 0 only
	Key   any  // if not nil, what Replace knows the task by, so that it keeps its measured cost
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
	Threads int // the most that one frame may use
	Pin     Pin
	Shuffle uint64 // if not 0, seeds a random schedule for each frame

	// Eager shares the very first frame. Otherwise a pool uses no other thread, and
	// changes nothing in the process, until it has shown that it has the work for it.
	Eager bool

	Background     int // goroutines beside the frames that need a P each
	KeepGOMAXPROCS bool
}

// Helpers stay ready for this many frames after one that used them.
const engagedFrames = 16

// Pool is one pipeline's threads and their schedule. Unless it says otherwise, a
// method belongs to thread 0.
type Pool struct {
	sched   *scheduler // nil where there can be no workers
	member  member
	size    int       // the most threads
	threads []*Thread // thread 0 alone, until muster
	leader  *Thread
	usage   usageBook

	// Thread 0 sets these between frames. A helper may read the plain ones only
	// while it holds a claim, which keeps the frame from ending.
	graph       *graph
	sampling    bool
	shuffled    bool
	loopHandOff time.Duration // what it costs to bring another thread into a loop
	wary        bool          // that is so much that each loop must prove its worth
	width       int           // the threads in use are the first width
	patience    atomic.Duration
	home        atomic.Int32 // the worker that is, or last was, thread 0
	urgent      atomic.Bool  // the frame has a deadline that it can meet
	blocks      atomic.Bool  // its tasks block, so they keep off the workers
	abandoned   atomic.Bool

	vacant   bitset     // threads that nobody has or is on the way to
	looping  bitset     // threads that have opened a loop lately
	finished []lineWord // tickets that helpers have done, in all frames, by group of threads

	_         park.Pad
	restUntil atomic.Duration // when the next frame starts; 0 if that is now
	_         park.Pad

	epoch        uint64 // counts the frames that were posted
	owed         uint64 // what finished adds up to once the helpers have done the rest of this frame
	engagedUntil uint64 // a frame
	tuner        tuner
	job          job
}

// New returns a pool, which the caller closes.
func New(c Config) *Pool {
	p := &Pool{size: c.Threads, shuffled: c.Shuffle != 0}
	p.leader = newThread(p, 0)
	p.threads = []*Thread{p.leader}
	p.job.pool, p.usage.workers = p, make([]atomic.Pointer[worker], p.size)
	if p.leader.Sleeper.MaySpin() {
		p.sched = join(p, c)
	}
	p.graph = newGraph(c.Tasks, c.Runner, p.size, 0)
	p.tuner.start(p, c)
	return p
}

// SetBackground changes Config.Background.
func (p *Pool) SetBackground(goroutines int) {
	if p.sched != nil {
		p.sched.setBackground(p, goroutines)
	}
}

// Leader returns thread 0.
func (p *Pool) Leader() *Thread { return p.leader }

// Serial reports whether RunFrame would only have the Runner run all tasks on
// thread 0. A caller that does so itself saves an indirect call.
func (p *Pool) Serial() bool { return !p.tuner.parallel && !p.sampling }

// RunFrame runs every task once, unless the frame is abandoned.
func (p *Pool) RunFrame() {
	switch g := p.graph; {
	case p.tuner.parallel:
		p.post(0)
		p.leader.lead()
	case p.sampling:
		p.sampleInOrder()
	case len(g.tasks) > 0:
		g.runner.Run(0, len(g.tasks)-1, p.leader)
	}
}

// sampleInOrder times the tasks on thread 0. If they turn out to take much longer
// than was thought, as in a heavy pipeline's first frame, it shares the rest.
func (p *Pool) sampleInOrder() {
	g, spent := p.graph, time.Duration(0)
	for task := range g.tasks {
		if spent > p.tuner.surprise() && p.width > 1 && task < len(g.tasks)-1 {
			p.tuner.deal(p)
			p.post(task)
			p.leader.lead()
			return
		}
		spent += max(p.leader.runTimed(g, task), 0)
	}
}

// post opens a new epoch, in which the first tasks are already done, and hands each helper its lane.
func (p *Pool) post(done int) {
	p.muster()
	g := p.graph
	p.epoch++
	p.owed += uint64(len(g.tasks) - done)
	for task := range done {
		g.tickets[task].state.Store(doneIn(p.epoch))
	}
	p.engage()
	frame := posting{graph: g, epoch: p.epoch, lanes: g.schedule.used}
	for _, t := range p.threads[1:frame.lanes] {
		t.queue.Push(frame) // a full queue belongs to a stalled helper, whose lane others will take
	}
	p.leader.open(frame)
	p.leader.progress.Store(p.epoch << 32) // also the fence between the pushes and the calls
	p.callUpTo(frame.lanes)
}

func (p *Pool) engage() {
	p.engagedUntil = p.tuner.frames + engagedFrames
	if p.restUntil.Load() != 0 {
		p.restUntil.Store(0)
	}
}

// Engaged reports whether recent frames have used the helpers.
func (p *Pool) Engaged() bool { return p.tuner.frames < p.engagedUntil }

// Rest lets the helpers go. Unless until is clock.Never it is when the next frame
// starts, and they wake themselves just before.
func (p *Pool) Rest(until time.Duration) {
	if len(p.threads) == 1 {
		return
	}
	if !p.Engaged() || !p.punctual() {
		until = clock.Never
	}
	if until != clock.Never {
		p.callUpTo(p.width) // those that have left must hear of it too
	}
	update(&p.restUntil, until)
}

// SleepUntil is the wait of a thread 0 that is no worker. It returns true at the deadline,
// or false as soon as interrupted reports true, which an Interrupt must follow.
// Unless it must be exact, it holds no thread in a pool that is one of very many, or that blocks.
func (p *Pool) SleepUntil(deadline time.Duration, exact bool, interrupted func() bool) bool {
	p.Rest(deadline)
	sleeper := p.leader.Sleeper
	for !exact && !p.punctual() && clock.Now() < deadline && !interrupted() {
		sleeper.ParkGoroutine(deadline, interrupted)
	}
	return sleeper.Until(deadline, interrupted)
}

// Placement returns the workers' CPUs, up to one for each thread, or nil while they
// are not pinned, and how many threads the machine has room for. Any goroutine may call it.
func (p *Pool) Placement() (cpus []int, room int) {
	if p.sched != nil {
		cpus = p.sched.place.pinnedTo()
	}
	return cpus[:min(len(cpus), p.size)], p.room()
}

func (p *Pool) room() int {
	if p.sched == nil {
		return p.size
	}
	return min(p.size, int(p.sched.place.room.Load()))
}

// Abandon makes RunFrame stop waiting for a task that hangs, and replaces the workers
// that it holds. Any goroutine may call it.
func (p *Pool) Abandon() {
	p.abandoned.Store(true)
	p.leader.Sleeper.Unpark()
	if p.sched != nil {
		p.sched.replaceAllIn(p)
	}
}

// Close gives up the pool's share of the workers. The last one ends them. No frame
// may be running, unless it was abandoned.
func (p *Pool) Close() {
	p.restUntil.Store(clock.Never)
	if p.sched != nil {
		p.sched.leave(p)
	}
}
