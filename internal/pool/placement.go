package pool

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/cpu"
)

// Pin says when workers are confined to one CPU each.
type Pin uint8

// The values match those of pipeline.Pin.
const (
	PinAuto Pin = iota
	PinAlways
	PinNever
)

// placement pins the workers, and lets go when the machine is crowded.
type placement struct {
	room atomic.Int32 // threads that can run at once without waiting for a CPU
	most atomic.Int32 // the room on a quiet machine

	mu       sync.Mutex
	mode     Pin
	machine  cpu.Machine
	size     int
	seats    []*worker // nil while empty
	reserved []int     // by seat; nil if there are no CPUs to pin to
	pinned   bool
	load     *cpu.Load
	crowd    crowd
	guestAt  atomic.Duration // when a thread 0 that is no worker last had help
}

func (pl *placement) open(mode Pin, seats int) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.mode, pl.seats, pl.load = mode, make([]*worker, seats), cpu.OpenLoad()
}

// fit follows a change in the number of workers, or in the machine.
func (pl *placement) fit(machine cpu.Machine, size int) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	was := pl.machine
	if size == pl.size && machine.Usable == was.Usable && machine.Shared == was.Shared && slices.Equal(machine.Allowed, was.Allowed) {
		return
	}
	pl.machine, pl.size, pl.crowd = machine, size, newCrowd(machine.Usable)
	pl.most.Store(int32(machine.Usable))
	pl.room.Store(int32(machine.Usable))
	pl.giveUp()
	pl.pin()
}

// pin reserves CPUs if it has none, and moves the workers to them, unless that would do harm.
func (pl *placement) pin() {
	harmful := pl.machine.Shared || pl.size > pl.machine.Usable
	if !cpu.CanPin || pl.size == 0 || pl.mode == PinNever || pl.mode == PinAuto && harmful {
		return
	}
	if pl.reserved == nil {
		pl.reserved = pl.machine.Reserve(pl.size, pl.mode == PinAlways)
	}
	pl.pinned = pl.reserved != nil
	for _, w := range pl.seats {
		pl.pinWorker(w)
	}
}

func (pl *placement) pinWorker(w *worker) {
	if pl.pinned && w != nil && w.seat < pl.size && !w.thread.Pin(pl.reserved[w.seat]) {
		pl.giveUp() // the CPU has been taken away
	}
}

func (pl *placement) unpin() {
	pl.pinned = false
	for _, w := range pl.seats {
		if w != nil {
			w.thread.Unpin()
		}
	}
}

func (pl *placement) giveUp() {
	if pl.reserved != nil {
		pl.unpin()
		cpu.Unreserve(pl.reserved)
		pl.reserved = nil
	}
}

// seat gives w the calling goroutine's OS thread, until it calls leave.
func (pl *placement) seat(w *worker) (leave func()) {
	thread := cpu.Claim()
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if w.thread = thread; !w.dismissed.Load() {
		pl.seats[w.seat] = w
		pl.crowd.forget()
		pl.pinWorker(w)
	}
	return func() {
		pl.unseat(w)
		pl.mu.Lock()
		w.thread = nil
		pl.mu.Unlock()
		thread.Release()
	}
}

func (pl *placement) unseat(w *worker) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.seats[w.seat] == w {
		pl.seats[w.seat] = nil
		pl.crowd.forget()
		w.thread.Unpin()
	}
}

func (pl *placement) review(now time.Duration) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	seen := usage{at: now, hosted: now-pl.guestAt.Load() < dozeAfter}
	for _, w := range pl.seats {
		if w != nil {
			ran, waited := w.thread.Usage()
			seen.ran, seen.waited = seen.ran+ran, seen.waited+waited
		}
	}
	verdict := pl.crowd.judge(seen, pl.load.Spare)
	pl.room.Store(int32(pl.crowd.room))
	switch {
	case pl.mode != PinAuto:
	case verdict == crowded && pl.pinned:
		pl.unpin()
	case verdict == quiet && !pl.pinned && (pl.reserved != nil || pl.crowd.mayRetry(now)):
		pl.pin()
	}
}

func (pl *placement) blocked(w *worker) bool {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return w.thread != nil && w.thread.Blocked()
}

func (pl *placement) usage(w *worker) (ran, waited time.Duration) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if w.thread != nil {
		_, waited = w.thread.Usage()
		ran = w.thread.Ran()
	}
	return ran, waited
}

func (pl *placement) pinnedTo() []int {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if !pl.pinned {
		return nil
	}
	return slices.Clone(pl.reserved)
}

func (pl *placement) close() {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.giveUp(); pl.load != nil {
		pl.load.Close()
	}
}

// Seat makes the calling goroutine's OS thread a precise thread 0, until it calls leave. It
// is pinned only under PinAlways: nobody can stand in for it, so it must be free to move.
func (p *Pool) Seat() (leave func()) {
	s := p.sched
	if s == nil {
		return func() {}
	}
	s.start()
	guest := &worker{thread: cpu.Claim()}
	if cpus := s.place.pinnedTo(); s.kind.pin == PinAlways && cpus != nil {
		guest.thread.Pin(cpus[0])
	}
	p.usage.note(0, guest)
	return func() {
		s.place.mu.Lock()
		thread := guest.thread
		guest.thread = nil
		s.place.mu.Unlock()
		thread.Release()
	}
}
