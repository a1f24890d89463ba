package pool

// Invariants:
//   - A scheduler exists while any pool is a member. It starts no goroutine and changes
//     nothing in the process until one of them needs a worker, and the last to leave undoes it all.
//   - Each of the first size seats has exactly one worker that is not dismissed.
//   - GOMAXPROCS only grows while the CPU limit stands, so pools that come and go never stop the world.
//   - Locks nest in this order: schedulers, scheduler.staff, then the queue's or the placement's.

import (
	"runtime"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/park"
)

// kind is what pools must agree on to share workers.
type kind struct {
	pin     Pin
	threads int // if they have asked for more than there are CPUs; otherwise 0
}

var schedulers = struct {
	sync.Mutex
	byKind map[kind]*scheduler
}{byKind: map[kind]*scheduler{}}

// member is what a pool asks of its scheduler.
type member struct {
	background int
	keepProcs  bool
}

// scheduler is a set of workers, and the frames that wait for them.
type scheduler struct {
	kind    kind
	place   placement
	seats   []atomic.Pointer[worker] // by index; made by start
	size    atomic.Int32
	started atomic.Bool
	begun   atomic.Uint32 // first turns that have been spread
	leads   atomic.Int32  // pools that are in a Lead
	many    atomic.Bool   // there are many times more pools than CPUs, in a Lead or not

	// contested says that more than one pool may want a worker. While it is false, no worker
	// has to watch the queue as it works.
	contested atomic.Bool

	staff      sync.Mutex
	members    int
	threads    int // summed over the members, as are the next two
	background int
	raisers    int // members that let GOMAXPROCS be raised
	machine    cpu.Machine
	strays     int // dismissed workers that a task still holds
	busyStrays int // of those, the ones that were using a CPU
	extraProcs int // the most that background goroutines and busy strays have needed
	procs      cpu.Procs
	monitor    monitor

	_ park.Pad
	queue
}

func join(p *Pool, c Config) *scheduler {
	machine, k := cpu.Survey(), kind{pin: c.Pin}
	if c.Threads > machine.Usable {
		k.threads = c.Threads
	}
	schedulers.Lock()
	defer schedulers.Unlock()
	s := schedulers.byKind[k]
	if s == nil {
		s = &scheduler{kind: k}
		s.init()
		schedulers.byKind[k] = s
	}
	s.staff.Lock()
	defer s.staff.Unlock()
	p.member = member{background: c.Background, keepProcs: c.KeepGOMAXPROCS}
	s.machine = machine
	s.count(p, 1)
	return s
}

func (s *scheduler) leave(p *Pool) {
	schedulers.Lock()
	defer schedulers.Unlock()
	s.staff.Lock()
	s.count(p, -1)
	last := s.members == 0
	s.staff.Unlock()
	if last {
		delete(schedulers.byKind, s.kind)
		s.stop()
	}
}

func (s *scheduler) setBackground(p *Pool, goroutines int) {
	s.staff.Lock()
	defer s.staff.Unlock()
	s.background, p.member.background = s.background+goroutines-p.member.background, goroutines
	s.adjust()
}

// count adds a member, or with a sign of -1 takes it away.
func (s *scheduler) count(p *Pool, sign int) {
	s.members += sign
	s.threads += sign * p.size
	s.background += sign * p.member.background
	if !p.member.keepProcs {
		s.raisers += sign
	}
	if s.members > 0 {
		s.adjust()
	}
}

// dense reports whether there are too many pipelines for each to have threads spin for it.
func (s *scheduler) dense() bool { return s.leads.Load() > s.place.most.Load() || s.many.Load() }

// start has the workers running, and returns when they are on their CPUs.
func (s *scheduler) start() {
	if s.started.Load() {
		return
	}
	s.staff.Lock()
	defer s.staff.Unlock()
	if s.seats != nil || s.members == 0 {
		return
	}
	s.seats = make([]atomic.Pointer[worker], max(s.kind.threads, s.machine.Usable, runtime.NumCPU()))
	s.place.open(s.kind.pin, len(s.seats))
	s.adjust()
	s.monitor.start(s)
	s.started.Store(true)
}

// adjust fits the workers and GOMAXPROCS to the members and the machine.
func (s *scheduler) adjust() {
	usable := s.machine.Usable
	s.many.Store(s.members > 8*usable)
	if !s.contested.Swap(s.members > 1) && s.members > 1 {
		s.monitor.wake()
	}
	size, was := 0, int(s.size.Load())
	if s.seats != nil {
		// One more than the frames can use stands by for thread 0.
		size = max(s.kind.threads, min(max(was, s.threads+1), usable, len(s.seats)))
	}
	s.extraProcs = max(s.extraProcs, min(s.background+s.busyStrays, 2*usable+2))
	switch {
	case s.raisers == 0:
		s.procs.Hold(0)
	case size == 0 && s.background > 0:
		s.procs.Hold(1 + s.extraProcs)
	case size > 0:
		s.procs.Hold(size + s.extraProcs)
	}
	s.place.fit(s.machine, size)
	s.resize(was, size)
}

func (s *scheduler) resize(was, size int) {
	if size < was {
		s.size.Store(int32(size))
	}
	for i := size; i < was; i++ {
		s.dismiss(s.seats[i].Load())
	}
	var placed sync.WaitGroup
	for i := was; i < size; i++ {
		placed.Add(1)
		s.hire(i, placed.Done)
	}
	placed.Wait()
	s.size.Store(int32(size))
	if size != was {
		s.rouse() // for frames that only a dismissed worker knew of
	}
}

func (s *scheduler) stop() {
	s.monitor.stop()
	s.staff.Lock()
	var ending []*worker
	for i := range s.size.Swap(0) {
		ending = append(ending, s.seats[i].Load())
		s.dismiss(ending[i])
	}
	s.staff.Unlock()
	for _, w := range ending {
		<-w.ended
	}
	s.place.close()
	s.procs.Hold(0)
}
