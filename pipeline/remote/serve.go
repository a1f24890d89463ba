package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
	"github.com/framerail/framerail/stage"
)

// ServeOptions are the options of [Serve].
type ServeOptions struct {
	Threads int          // for the stage's loops; 0 is one per usable CPU
	Logger  *slog.Logger // nil is slog.Default()
	Joined  func()       // if set, is called once the server has accepted the unit
}

// Serve runs a stage for a server that has added it with [Server.Add]. The
// endpoint's name says which, as "game.units.physics" does. The stage gets the
// server's frame numbers, times, rate and seed, and is closed at the end.
//
// Serve returns nil when the server closes or ctx is cancelled. A failed Tick does
// not end it: the failure goes to the server, whose policy for the stage applies.
func Serve(ctx context.Context, at Endpoint, st stage.Stage, options ServeOptions) error {
	if options.Threads < 0 || options.Threads > pipeline.MaxThreads {
		return fmt.Errorf("remote: Threads is %d, but must be from 0 to %d", options.Threads, pipeline.MaxThreads)
	}
	u := &unit{wake: make(chan struct{}, 1)}
	var err error
	if u.peer, err = newPeer(at, orDefault(options.Logger), func() { signal(u.wake) }); err != nil {
		return err
	}
	if u.peer.role != wire.Units {
		return fmt.Errorf(`remote: the name %q is not a unit's, as "%s.units.%s" is`, at.Name, u.peer.server, u.peer.id)
	}
	defer u.peer.close()
	err = u.serve(ctx, st, options)
	if errors.Is(err, errGoodbye) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if u.lone != nil {
		err = errors.Join(err, u.lone.Close())
	}
	return err
}

// unit runs a stage on the server's ticks, all on the goroutine that called Serve.
type unit struct {
	peer    *peer
	wake    chan struct{}
	terms   *wire.Message // the answer to the probe
	lone    *core.Lone
	up      ports
	threads *pool.Pool
	outcome outcome
	fill    func(batch []byte, index []int) ([]byte, error)
	frame   uint64
}

func (u *unit) serve(ctx context.Context, st stage.Stage, options ServeOptions) (err error) {
	if err := u.peer.connect(ctx); err != nil {
		return err
	}
	// The stage's Init needs the rate and the seed, and the hello needs what Init declares.
	if u.terms, err = u.peer.greet(ctx, wire.Probe, nil, nil); err != nil {
		return err
	}
	if u.terms.Rate < pipeline.MinRate || u.terms.Rate > pipeline.MaxRate {
		return fmt.Errorf("remote: the server gave a rate of %v, which no pipeline has", u.terms.Rate)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	world := core.NewWorld(u.terms.Rate)
	world.Seed, world.Logger, world.Context = u.terms.Seed, u.peer.log, ctx
	var down ports
	if u.lone, _, err = isolate(world, u.peer.id, st); err == nil {
		down, u.up, err = unitPorts(u.lone)
	}
	if err != nil {
		return fmt.Errorf("remote: unit %q: %w", u.peer.id, err)
	}
	for i, in := range u.lone.Inlets {
		down[i].sink, down[i].kept = in.Sink, in.Kept
	}
	u.fill = u.appendOutput
	defer u.startThreads(options.Threads)()
	if _, err := u.peer.greet(ctx, wire.Hello, down, u.up); err != nil {
		return err
	}
	if options.Joined != nil {
		options.Joined()
	}
	return u.loop(ctx)
}

func (u *unit) startThreads(threads int) (stop func()) {
	machine, runner := cpu.Survey(), new(core.Runner)
	runner.Add(u.lone.Stage)
	u.threads = pool.New(pool.Config{
		Tasks: []pool.Task{{Main: true}}, Runner: runner,
		Threads: cmp.Or(threads, machine.Usable), Machine: machine, Pin: pool.PinNever,
	})
	done := make(chan struct{})
	var reviewer errgroup.Group
	reviewer.Go(func() error {
		for {
			select {
			case <-done:
				return nil
			case <-time.After(50 * time.Millisecond):
				u.threads.Review()
			}
		}
	})
	return func() {
		close(done)
		_ = reviewer.Wait() // it returns no error
		u.threads.Close()
	}
}

func (u *unit) loop(ctx context.Context) error {
	oneByOne := u.terms.Backlog != backlogNames[core.Drop] && u.terms.Backlog != backlogNames[core.Combine]
	var taken, ticks []delivery
	for ctx.Err() == nil {
		var ended error
		taken, ended = u.peer.take(taken[:0], oneByOne)
		ticks = ticks[:0]
		for _, d := range taken {
			if d.isTick() {
				ticks = append(ticks, d)
			} else if d.status.Change != "" {
				d.status.log(u.peer.log)
			}
		}
		if len(ticks) > 0 {
			if err := u.peer.awaitRoom(ctx); err != nil {
				return err
			}
			if err := u.tick(ticks); err != nil {
				return err
			}
			clear(ticks)
			u.peer.recycle(taken)
		}
		if ended != nil {
			return ended
		}
		if len(taken) == 0 {
			select {
			case <-u.wake:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

// tick runs one Tick for the waiting ticks, and answers it.
func (u *unit) tick(ticks []delivery) error {
	u.outcome, u.frame = outcome{}, ticks[len(ticks)-1].Frame
	first := 0
	if u.terms.Backlog == backlogNames[core.Drop] {
		first = len(ticks) - 1
		u.outcome.Dropped = uint64(first)
	}
	var delta time.Duration
	for _, d := range ticks[first:] {
		delta += d.Delta
	}
	u.lone.Begin(u.frame, delta)
	for i, d := range ticks {
		for section := range d.body.Sections {
			if in := d.topics[section.Topic]; in != nil && (i >= first || in.kept) {
				if err := in.deliver(section, d.Frame, ""); err != nil {
					return fmt.Errorf("remote: in a batch from the server, %w", err)
				}
			}
		}
	}
	var failure *core.StageError
	var err error
	if u.outcome.Stop, failure = u.lone.Run(u.threads); failure != nil {
		u.peer.log.Error("stage failed", "frame", failure.Frame, "error", failure.Err, "stack", string(failure.Stack))
		err = failure.Err
	} else if u.terms.Hash {
		u.outcome.Hash, err = hashStates(u.lone.States)
	}
	if err == nil {
		if err = u.peer.send(u.frame, u.fill); err == nil {
			return nil
		}
	}
	u.outcome = outcome{Failed: true, Message: abridge(err.Error())}
	return u.peer.send(u.frame, u.fill)
}

func (u *unit) appendOutput(batch []byte, index []int) (_ []byte, err error) {
	for i, out := range u.lone.Outlets {
		for _, tap := range out.Taps {
			if u.outcome.Failed {
				break
			}
			if batch, err = u.up[i].appendSection(batch, index[i], tap(), u.frame); err != nil {
				return nil, err
			}
		}
	}
	if u.outcome == (outcome{}) {
		return batch, nil
	}
	i := len(u.up) - 1
	return u.up[i].appendSection(batch, index[i], core.Values{First: unsafe.Pointer(&u.outcome), Count: 1}, u.frame)
}
