package pool

// Invariants, modelled in testdata/pool.pml:
//   - A helper's role is vacant, or belongs to exactly one goroutine. Whoever takes it out of
//     the vacant set must hand it to a goroutine, and only that goroutine puts it back.
//   - Whoever offers work publishes it, and then looks at the vacant set. A helper that
//     leaves joins the set, and then looks for work. So one of them sees the other.
//   - Nothing waits for a helper that has claimed nothing.

import (
	"time"

	"github.com/framerail/framerail/internal/clock"
)

// Each thread calls this many others, who call the next: 64 are on their way after three rounds.
const fanOut = 4

// muster makes the helpers' roles, the first time that they are needed. Until
// then thread 0 is alone in the pool.
func (p *Pool) muster() {
	if p.vacant != nil {
		return
	}
	p.vacant, p.looping, p.finished = newBitset(p.size), newBitset(p.size), make([]lineWord, groupsOf(p.size))
	for id := 1; id < p.size; id++ {
		p.threads = append(p.threads, newThread(p, id))
		p.vacant.add(id)
	}
	for _, t := range p.threads {
		t.equip()
	}
	if p.sched != nil && p.size > 1 {
		p.sched.start()
	}
}

// callUpTo finds goroutines for the vacant roles among the first threads.
func (p *Pool) callUpTo(threads int) {
	if p.vacant.anyBelow(threads) {
		p.callRange(1, threads)
	}
}

// callRange calls the first vacant role in each part of a range, and leaves the rest of that
// part to it. Parts do not overlap, so no role is called twice, however soon it leaves again.
func (p *Pool) callRange(lo, hi int) {
	part := (hi - lo + fanOut - 1) / fanOut
	for ; lo < hi; lo += part {
		for id, end := lo, min(lo+part, hi); id < end; id++ {
			if p.vacant.take(id) {
				p.send(id, end)
				break
			}
		}
	}
}

// call wakes one thread, or finds a goroutine for it.
func (p *Pool) call(id int) {
	if id == 0 {
		p.leader.Sleeper.Unpark()
	} else if p.vacant.take(id) {
		p.send(id, 0)
	}
}

func (p *Pool) send(id, callsUpTo int) {
	t := p.threads[id]
	t.callsUpTo = callsUpTo
	if p.sched == nil || p.blocks.Load() {
		go t.visit()
	} else {
		p.sched.dispatch(t)
	}
}

// assist is a helper's work, for as long as there is any. w is the worker that does it, or
// nil for a plain goroutine. It returns when the pool wants the helper back, if it has said.
func (t *Thread) assist(w *worker) (until time.Duration) {
	p, returned := t.pool, false
	defer func() {
		if !returned { // a task called runtime.Goexit
			t.dropWork()
			t.vacate()
		}
	}()
	t.worker = w
	p.usage.note(t.ID, w)
	p.callRange(t.ID+1, t.callsUpTo)
	for t.turns = 0; ; {
		for frame, ok := t.queue.Pop(); ok; frame, ok = t.queue.Pop() {
			t.open(frame)
			t.turns = 0
		}
		if t.work() {
			t.turns = 0
		} else if until = p.restUntil.Load(); until != 0 || !t.spin() {
			break
		}
		if t.turns%stealEvery == 0 && t.recalled() {
			break
		}
	}
	returned = true
	t.vacate()
	return until
}

// recalled reports whether a helper's worker should leave for another pipeline's frame.
// Thread 0 cannot, and nor can a thread in the middle of its own loop.
func (t *Thread) recalled() bool {
	return t.worker != nil && t.pool.sched.contested.Load() && t.worker.wantedElsewhere(t.pool.urgent.Load())
}

// vacate gives up the role, and calls for it again if work is waiting. Another goroutine
// may have the role by then, so that look uses nothing of the thread's own.
func (t *Thread) vacate() {
	p, frame, lane := t.pool, t.frame, laneView{}
	if t.ID < frame.lanes {
		lane = t.views[t.ID]
	}
	t.worker = nil
	p.vacant.add(t.ID)
	if (t.queue.Len() > 0 || frame.find(&lane, t.ID) != noTicket || p.loopOffers(t.ID)) && p.vacant.take(t.ID) {
		p.send(t.ID, 0)
	}
}

// punctual reports whether threads should wake early and spin for this pool's deadlines.
// That is affordable while each pipeline could have a CPU, or beside a long frame.
func (p *Pool) punctual() bool {
	return p.sched != nil && !p.blocks.Load() && (!p.sched.dense() || p.tuner.serial >= longFrame)
}

// ready brings the helpers in just before a frame starts.
func (p *Pool) ready() {
	if until := p.restUntil.Load(); until != 0 && until != clock.Never {
		p.restUntil.Store(0)
		p.callUpTo(p.width)
	}
}
