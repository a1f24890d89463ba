package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
)

// retiring is the parts that are being closed in the background.
type retiring struct {
	closings []closing // thread 0's own
	mu       sync.Mutex
	errs     []error
}

// A closing is a goroutine that closes parts.
type closing struct {
	began time.Duration
	done  chan struct{}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c closing) await(ctx context.Context, until time.Duration) {
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(until - clock.Now()):
	}
}

func (r *retiring) pending() []closing {
	r.closings = slices.DeleteFunc(r.closings, func(c closing) bool { return isClosed(c.done) })
	return r.closings
}

func (r *retiring) start(work func()) {
	c := closing{clock.Now(), make(chan struct{})}
	r.closings = append(r.pending(), c)
	go func() {
		defer close(c.done)
		work()
	}()
}

// abandon cancels a loading, and closes what it has made.
func (p *Pipeline) abandon(l *loading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abandoned = true
	for _, cancel := range l.cancels {
		cancel()
	}
	p.retiring.start(func() {
		<-l.done
		p.closeParts(l.parts)
	})
}

// retire closes parts that have left the plan.
func (p *Pipeline) retire(parts []*part) {
	for _, part := range parts {
		for _, s := range part.stages {
			if s.BeginDrain(); p.watch.on {
				p.watch.unloaded = append(p.watch.unloaded, statsOf(s))
			}
		}
	}
	if len(parts) > 0 {
		p.retiring.start(func() { p.closeParts(parts) })
	}
}

func (p *Pipeline) closeParts(parts []*part) {
	var stages, hung []*core.Stage
	for _, part := range parts {
		defer part.cancel()
		for _, in := range part.inboxes {
			in.Close()
		}
		stages = append(stages, part.stages...)
	}
	report := func(s *core.Stage, err error) {
		if err != nil {
			s.Logger().Error("stage failed as it was unloaded", "error", err)
			p.retiring.mu.Lock()
			defer p.retiring.mu.Unlock()
			if len(p.retiring.errs) < suggestedMistakes {
				p.retiring.errs = append(p.retiring.errs, err)
			}
		}
	}
	for _, s := range stages {
		if !s.Drain(p.config.Watchdog, p.config.Watchdog) {
			hung = append(hung, s)
			report(s, p.hangError([]*core.Stage{s}))
		}
	}
	// Deferred calls come last first, and all run even if one calls runtime.Goexit.
	for _, s := range stages {
		if slices.Contains(hung, s) {
			defer s.Abandon()
		} else {
			defer func() { report(s, s.Close()) }()
		}
	}
}

// awaitRetiring follows the abandoning of every loading, and the end of the pipeline's context.
// It gives up on an Init or a Close that hangs.
func (p *Pipeline) awaitRetiring() error {
	r, until := &p.retiring, clock.Now()+p.config.Watchdog
	for _, c := range r.pending() {
		c.await(context.Background(), until)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending()) > 0 {
		return join(append(r.errs, fmt.Errorf("pipeline: a group that was loading or being unloaded was left running: %w", ErrHung))...)
	}
	return join(r.errs...)
}
