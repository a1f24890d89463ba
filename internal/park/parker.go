// Package park puts threads to sleep and wakes them, cheaply and on time.
//
// No wake-up is lost, by this protocol (modelled in internal/pool/testdata):
//
//   - The sleeper announces itself, checks its condition, and only then sleeps.
//   - The waker makes the condition true, and only then looks for a sleeper.
//
// Both sides use sequentially consistent atomics, so at least one sees the
// other. A sleep may end early: callers loop on their condition.
package park

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	awake uint32 = iota
	inKernel
	inRuntime
)

// Parker is where one goroutine sleeps. Any goroutine may wake it.
type Parker struct {
	state atomic.Uint32 // the futex word; the standard type is exactly 32 bits wide
	token chan struct{}
	timer *time.Timer

	// Fake says that it was made on a fake clock, where only the Go scheduler can wait.
	Fake bool
}

// NewParker returns a Parker on cache lines of its own, since wakers poll it.
func NewParker() *Parker {
	padded := new(struct {
		_ Pad
		Parker
		_ Pad
	})
	padded.token = make(chan struct{}, 1)
	padded.Fake = clock.Fake()
	return &padded.Parker
}

// Park blocks the OS thread until Unpark or the deadline, unless ready reports
// true. It is the precise way to sleep, and the fast one for a goroutine that
// is locked to its thread. Only the owner may call it.
func (p *Parker) Park(deadline time.Duration, ready func() bool) {
	if !haveFutex || p.Fake {
		p.ParkGoroutine(deadline, ready)
		return
	}
	p.state.Store(inKernel)
	if !ready() {
		futexWait(&p.state, inKernel, deadline)
	}
	p.state.Store(awake)
}

// waiting counts the goroutines that Wait has in the kernel.
var waiting atomic.Int32

// Wait is Park with no deadline, for a goroutine of which there may be thousands. Each that
// waits in the kernel holds an OS thread, so beyond a few they wait in the Go scheduler.
func (p *Parker) Wait(ready func() bool) {
	few := int(waiting.Add(1)) <= runtime.NumCPU()+6
	if few {
		p.Park(clock.Never, ready)
	}
	if waiting.Add(-1); !few {
		p.ParkGoroutine(clock.Never, ready)
	}
}

// ParkGoroutine is Park through the Go scheduler. It wakes an unlocked
// goroutine sooner, but meets a deadline only to about a millisecond.
func (p *Parker) ParkGoroutine(deadline time.Duration, ready func() bool) {
	p.state.Store(inRuntime)
	switch {
	case ready():
	case deadline == clock.Never:
		<-p.token
	default:
		if p.timer == nil {
			p.timer = time.NewTimer(time.Hour)
		}
		p.timer.Reset(deadline - clock.Now())
		select {
		case <-p.token:
		case <-p.timer.C:
		}
		p.timer.Stop()
	}
	p.state.Store(awake)
}

// MaySpin reports whether anything can change while the owner spins. On a fake clock
// time stands still, and WebAssembly has only one thread.
func (p *Parker) MaySpin() bool { return !p.Fake && runtime.GOARCH != "wasm" }

// Asleep reports whether the owner is parked.
func (p *Parker) Asleep() bool { return p.state.Load() != awake }

// Unpark wakes the owner. It costs one load if the owner is awake.
func (p *Parker) Unpark() {
	if p.state.Load() != awake {
		p.wake()
	}
}

func (p *Parker) wake() {
	switch p.state.Swap(awake) {
	case inKernel:
		futexWake(&p.state)
	case inRuntime:
		select {
		case p.token <- struct{}{}:
		default:
		}
	}
}
