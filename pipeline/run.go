package pipeline

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/framerail/framerail/internal/core"
)

// Run runs frames until a stop, a cancel, a failure or Config.Frames, and then
// closes the pipeline. It returns nil after a stop or a cancel.
//
// Frames run on the process's workers, which all pipelines share. Only a stage that was
// added with stage.Main makes the calling goroutine thread 0.
//
// After a cancel it waits no longer than Config.Watchdog for a stage that hangs,
// and its error names that stage. The exception is a hang on the calling
// goroutine itself. Close, from another goroutine, returns even then.
func (p *Pipeline) Run(ctx context.Context) (err error) {
	if !p.claim.CompareAndSwap(unclaimed, claimed) {
		return p.refusal()
	}
	defer func() { err = join(err, p.shutDown()) }()
	defer context.AfterFunc(ctx, p.cancel)()
	if ctx.Err() != nil {
		p.cancel() // or timing would decide how many Inits are called
	}
	result := make(chan error, 1)
	if slices.ContainsFunc(p.added, func(s *core.Stage) bool { return s.Main }) {
		p.drive(ctx, result)
		return <-result
	}
	// Nothing needs this goroutine, so it stands aside, free to return from a hang.
	go p.drive(ctx, result)
	select {
	case err := <-result:
		return err
	case <-p.monitor.gaveUp:
		return p.monitor.hang
	}
}

// drive is the pipeline's own goroutine, from the first Init to the last Close. It sends
// one result, even if a stage ends the goroutine.
func (p *Pipeline) drive(ctx context.Context, result chan<- error) {
	// A Main stage needs one OS thread from its Init to its Close, and may say so only in its Init.
	runtime.LockOSThread()
	unlock := sync.OnceFunc(runtime.UnlockOSThread)
	var err error
	defer func() { result <- err }()
	defer unlock()
	returned := false
	defer func() {
		if !returned {
			err = p.interruption()
		}
		if !p.monitor.abandoning.Load() { // Run or Close is seeing to that
			err = join(err, p.shutDown())
		}
	}()
	if err = p.start(); err == nil {
		if !p.plan.hasMain {
			unlock()
		}
		err = newPacing(ctx, p).run()
	}
	err, returned = unlessStopped(err), true
}

// interruption returns the failures of an Init or a frame that called runtime.Goexit.
func (p *Pipeline) interruption() error {
	if p.started.Load() {
		return join(p.world.Interrupted()...)
	}
	var errs []error
	for _, s := range p.added {
		errs = append(errs, s.InitError())
	}
	return join(errs...)
}

// unlessStopped returns nil for the pipeline's own ErrStopped, but not for a stage's.
func unlessStopped(err error) error {
	if errors.Is(err, ErrStopped) && !errors.As(err, new(*StageError)) {
		return nil
	}
	return err
}
