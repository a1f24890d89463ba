package pool

import (
	"sync"
	"time"

	"go.uber.org/atomic"
)

// usageBook turns the totals of workers, which change roles, into totals for a pool's threads.
type usageBook struct {
	workers []atomic.Pointer[worker] // by thread: who last had it

	mu       sync.Mutex
	totals   []reading // by thread
	readings []reading // by seat, after one for a thread 0 that has taken a Seat
}

type reading struct {
	of          *worker
	ran, waited time.Duration
}

func (b *usageBook) note(thread int, w *worker) { update(&b.workers[thread], w) }

// Usage returns totals that grow by how long the thread's worker has run, and has waited
// for a CPU, since this pool last asked about that worker. Any goroutine may call it.
func (p *Pool) Usage(thread int) (ran, waited time.Duration) {
	b, w := &p.usage, p.usage.workers[thread].Load()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.totals == nil {
		b.totals = make([]reading, p.size)
	}
	total := &b.totals[thread]
	if w == nil {
		return total.ran, total.waited
	}
	if b.readings == nil {
		b.readings = make([]reading, 1+len(p.sched.seats))
	}
	last, now := &b.readings[0], reading{of: w}
	if w.sched != nil {
		last = &b.readings[1+w.seat]
	}
	if now.ran, now.waited = p.sched.place.usage(w); last.of == w {
		total.ran, total.waited = total.ran+max(now.ran-last.ran, 0), total.waited+max(now.waited-last.waited, 0)
	}
	*last = now
	return total.ran, total.waited
}
