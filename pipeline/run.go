package pipeline

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"go.uber.org/atomic"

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
	defer context.AfterFunc(ctx, p.interrupt)()
	if ctx.Err() != nil {
		p.interrupt() // or timing would decide how many Inits are called
	}
	result := make(chan error, 1)
	if slices.ContainsFunc(p.added, func(s *core.Stage) bool { return s.Main }) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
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
	var err error
	defer func() { result <- err }()
	defer p.osThread.release()
	returned := false
	defer func() {
		if !returned {
			err = p.interruption()
		}
		if !p.monitor.abandoning.Load() { // Run or Close is seeing to that
			err = join(err, p.shutDown())
		}
	}()
	p.osThread.wanted = true
	if err = p.start(); err == nil {
		p.world.AwaitPeers()
		err = newPacing(ctx, p).run()
	}
	err, returned = unlessStopped(err), true
}

// osThread keeps Run on one OS thread from the Init in which a stage asks for Main to its Close.
type osThread struct{ wanted, kept bool }

// Any Init may be that one, so each starts locked to its thread. But it then needs
// a thread while it waits, so beyond this many at once they are locked only afterwards.
const maxLockedInits = 4

var lockedInits atomic.Int32

// around calls a stage's Init.
func (t *osThread) around(s *core.Stage, init func() error) error {
	if !t.wanted || t.kept {
		return init()
	}
	defer lockedInits.Dec()
	if lockedInits.Inc() <= maxLockedInits {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	defer func() {
		if t.kept = s.Main; t.kept {
			runtime.LockOSThread()
		}
	}()
	return init()
}

func (t *osThread) release() {
	if t.kept {
		runtime.UnlockOSThread()
	}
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
