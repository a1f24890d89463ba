package pool

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/cpu"
)

// Pin says when threads are confined to one CPU each.
type Pin uint8

// The values match those of pipeline.Pin.
const (
	PinAuto Pin = iota
	PinAlways
	PinNever
)

// placement pins the threads, and lets go when the machine is crowded. It acts
// on the threads from outside, because one that is starved cannot act for itself.
type placement struct {
	room atomic.Int32 // threads that can run at once without waiting for a CPU
	most int          // the room on a quiet machine

	mu       sync.Mutex
	mode     Pin
	seats    []*cpu.Thread // by thread; nil while empty
	reserved []int         // by thread; nil if there are no CPUs to pin to
	pinned   bool
	load     *cpu.Load
	crowd    crowd
}

func newPlacement(machine cpu.Machine, mode Pin, threads int) *placement {
	room := min(threads, machine.Usable)
	pl := &placement{most: room, mode: mode, seats: make([]*cpu.Thread, threads), load: cpu.OpenLoad(), crowd: newCrowd(room)}
	pl.room.Store(int32(room))
	if !cpu.CanPin || mode == PinAuto && (machine.Shared || threads > machine.Usable) {
		pl.mode = PinNever
	}
	pl.pin(machine)
	return pl
}

// pin reserves CPUs if it has none, and moves the threads to them.
func (pl *placement) pin(machine cpu.Machine) {
	if pl.mode != PinNever && pl.reserved == nil {
		pl.reserved = machine.Reserve(len(pl.seats), pl.mode == PinAlways)
	}
	pl.pinned = pl.reserved != nil
	for id := range pl.seats {
		pl.pinSeat(id)
	}
}

func (pl *placement) pinSeat(id int) {
	if seat := pl.seats[id]; pl.pinned && seat != nil && !seat.Pin(pl.reserved[id]) {
		pl.giveUp() // the CPU has been taken away
	}
}

func (pl *placement) unpin() {
	pl.pinned = false
	for _, seat := range pl.seats {
		if seat != nil {
			seat.Unpin()
		}
	}
}

func (pl *placement) giveUp() {
	pl.unpin()
	cpu.Unreserve(pl.reserved)
	pl.reserved = nil
}

// seat makes the calling goroutine's OS thread the given thread, until it calls leave.
func (pl *placement) seat(id int) (leave func()) {
	thread := cpu.Claim()
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.seats[id] = thread
	pl.crowd.forget()
	pl.pinSeat(id)
	return func() {
		pl.mu.Lock()
		pl.seats[id] = nil
		pl.crowd.forget()
		pl.mu.Unlock()
		thread.Release()
	}
}

func (pl *placement) review(now time.Duration) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.load == nil {
		return
	}
	seen := usage{at: now, hosted: pl.seats[0] == nil}
	seen.ran, seen.waited = pl.sum()
	verdict := pl.crowd.judge(seen, pl.load.Spare)
	pl.room.Store(int32(pl.crowd.room))
	switch {
	case pl.mode != PinAuto:
	case verdict == crowded && pl.pinned:
		pl.unpin()
	case verdict == quiet && !pl.pinned && pl.reserved != nil:
		pl.pin(cpu.Machine{})
	case verdict == quiet && !pl.pinned && pl.crowd.mayRetry(now):
		pl.pin(cpu.Survey())
	}
}

func (pl *placement) sum() (ran, waited time.Duration) {
	for _, seat := range pl.seats {
		if seat != nil {
			r, w := seat.Usage()
			ran, waited = ran+r, waited+w
		}
	}
	return ran, waited
}

func (pl *placement) usage(thread int) (ran, waited time.Duration) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if seat := pl.seats[thread]; seat != nil {
		_, waited = seat.Usage()
		ran = seat.Ran()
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
	pl.giveUp()
	pl.load.Close()
	pl.load = nil
}
