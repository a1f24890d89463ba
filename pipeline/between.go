package pipeline

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/pool"
)

// claimed makes the caller thread 0, if nobody is.
func (p *Pipeline) claimed() bool { return p.claim.CompareAndSwap(unclaimed, claimed) }
func (p *Pipeline) unclaim()      { p.claim.CompareAndSwap(claimed, unclaimed) }

// request has thread 0 run work between two frames. Any goroutine may call it.
func (p *Pipeline) request(work func()) {
	p.control(func(c *controls) {
		c.requests = append(c.requests, work)
		c.requested.Store(true)
	})
}

// serve runs what has been requested.
func (p *Pipeline) serve() {
	c := &p.controls
	if !c.requested.Load() {
		return
	}
	c.mu.Lock()
	requests := c.requests
	c.requests = nil
	c.requested.Store(false)
	c.mu.Unlock()
	for _, work := range requests {
		work()
	}
}

// exclusively runs work as thread 0, between two frames of a pipeline that has started.
// It takes work's argument apart, so that saving every frame allocates nothing.
func exclusively[T any](p *Pipeline, call string, work func(*Pipeline, T) error, arg T) error {
	switch {
	case p.claimed():
		defer p.unclaim()
		if err := p.start(); err != nil {
			return err
		}
		return work(p, arg)
	case p.watch.calling.Load() && calledFrom("pipeline.(*observation).call"):
		return work(p, arg)
	case calledFrom("internal/core.", "pipeline.(*part).build"):
		return fmt.Errorf("pipeline: %s was called from a stage, which would wait for its own frame; emit an event, or call it from another goroutine", call)
	}
	return p.await(func() error {
		if err := p.start(); err != nil {
			return err
		}
		return work(p, arg)
	})
}

func (p *Pipeline) exclusively(call string, work func() error) error {
	return exclusively(p, call, func(_ *Pipeline, work func() error) error { return work() }, work)
}

// await has whoever is thread 0 run work.
func (p *Pipeline) await(work func() error) error {
	var taken atomic.Bool
	result := make(chan error, 1)
	p.request(func() {
		if !taken.Swap(true) {
			result <- work()
		}
	})
	for {
		select {
		case err := <-result:
			return err
		case <-p.done:
			if !taken.Swap(true) {
				return ErrStopped
			}
			return <-result
		case <-time.After(time.Millisecond): // a host that calls Step may never call it again
			if p.claimed() {
				p.serve()
				p.unclaim()
			}
		}
	}
}

// calledFrom reports whether the name of a function on the goroutine's stack has one of the parts.
func calledFrom(parts ...string) bool {
	var callers [128]uintptr
	for _, pc := range callers[:runtime.Callers(2, callers[:])] {
		name := runtime.FuncForPC(pc - 1).Name()
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) }) {
			return true
		}
	}
	return false
}

// copier shares a checkpoint's large copies among the threads. It is a pool.Body.
type copier struct {
	history pool.History
	do      func(int)
	spread  func(n int, do func(int))
}

func (c *copier) spreader(p *Pipeline) func(n int, do func(int)) {
	if c.spread == nil {
		c.spread = func(n int, do func(int)) {
			c.do = do
			p.pool.Leader().For(n, &c.history, c)
			c.do = nil
		}
	}
	return c.spread
}

// Spread implements pool.Body.
func (c *copier) Spread() unsafe.Pointer { return unsafe.Pointer(c) }

// RunChunks implements pool.Body.
func (c *copier) RunChunks(lo, hi int, _ *pool.Thread) {
	for i := lo; i < hi; i++ {
		c.do(i)
	}
}
