package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"unsafe"


	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/cpu"
	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/peer"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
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
	if u.peer, err = at.peer(orDefault(options.Logger), func() { transport.Signal(u.wake) }); err != nil {
		return err
	}
	if u.peer.Role != wire.Units {
		return fmt.Errorf(`remote: the name %q is not a unit's, as "%s.units.%s" is`, at.Name, u.peer.Server, u.peer.ID)
	}
	defer closePeer(u.peer)
	err = u.serve(ctx, st, options)
	if errors.Is(err, peer.ErrGoodbye) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if u.lone != nil {
		err = errors.Join(err, u.lone.Close())
	}
	return err
}

// unit runs a stage on the server's ticks, all on the goroutine that called Serve.
type unit struct {
	peer    *peer.Peer
	down    ports
	halted  bool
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
	if err := u.peer.Connect(ctx); err != nil {
		return err
	}
	// The stage's Init needs the rate and the seed, and the hello needs what Init declares.
	if u.terms, err = u.peer.Greet(ctx, wire.Probe, nil, nil); err != nil {
		return err
	}
	if u.terms.Rate < pipeline.MinRate || u.terms.Rate > pipeline.MaxRate {
		return fmt.Errorf("remote: the server gave a rate of %v, which no pipeline has", u.terms.Rate)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	world := core.NewWorld(u.terms.Rate)
	world.Seed, world.Logger, world.Context = u.terms.Seed, u.peer.Log, ctx
	if u.lone, _, err = isolate(world, u.peer.ID, st); err == nil {
		u.down, u.up, err = unitPorts(u.lone)
	}
	if err != nil {
		return fmt.Errorf("remote: unit %q: %w", u.peer.ID, err)
	}
	for i, in := range u.lone.Inlets {
		u.down[i].sink = in.Sink
	}
	u.fill = u.appendOutput
	defer u.startThreads(options.Threads)()
	if _, err := u.peer.Greet(ctx, wire.Hello, u.down.describe(), u.up.describe()); err != nil {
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
		Threads: cmp.Or(threads, machine.Usable), Pin: pool.PinNever, KeepGOMAXPROCS: true,
	})
	return u.threads.Close
}

func (u *unit) loop(ctx context.Context) error {
	var taken []peer.Delivery
	for ctx.Err() == nil {
		var ended error
		taken, ended = u.peer.Take(taken[:0], true)
		for i := range taken {
			if d := &taken[i]; !d.IsTick() {
				statusOf(d.Status).log(u.peer.Log)
			} else if err := u.tick(ctx, d); err != nil {
				return err
			}
		}
		if u.peer.Recycle(taken); ended != nil {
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

// tick runs one Tick, and answers it.
func (u *unit) tick(ctx context.Context, d *peer.Delivery) error {
	if err := u.peer.AwaitRoom(ctx); err != nil {
		return err
	}
	u.outcome, u.frame = outcome{}, d.Frame
	if u.halted {
		return u.peer.Send(u.frame, func(batch []byte, _ []int) ([]byte, error) { return batch, nil })
	}
	u.lone.Begin(u.frame, d.Delta)
	if err := u.down.each(d, func(in *port, s wire.Section) error { return in.deliver(s, d.Frame, "") }); err != nil {
		return err
	}
	var failure *core.Fault
	var err error
	if u.outcome.Stop, failure = u.lone.Run(u.threads); failure != nil {
		u.peer.Log.Error("stage failed", "frame", failure.Frame, "error", failure.Err, "stack", string(failure.Stack))
		err = failure.Err
	} else if u.terms.Hash {
		u.outcome.Hash, err = hashStates(u.lone.States)
	}
	if err == nil {
		if err = u.peer.Send(u.frame, u.fill); err == nil {
			return nil
		}
	}
	u.outcome, u.halted = outcome{Failed: true, Message: wire.Abridge(err.Error())}, u.terms.Halt
	return u.peer.Send(u.frame, u.fill)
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
