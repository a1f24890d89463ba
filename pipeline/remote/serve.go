package remote

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/core"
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
func Serve(ctx context.Context, at Endpoint, st stage.Stage, options ServeOptions) (err error) {
	if options.Threads < 0 || options.Threads > pipeline.MaxThreads {
		return fmt.Errorf("remote: Threads is %d, but must be from 0 to %d", options.Threads, pipeline.MaxThreads)
	}
	u := &unit{wake: make(chan struct{}, 1)}
	if u.peer, err = at.peer(orDefault(options.Logger), func() { transport.Signal(u.wake) }); err != nil {
		return err
	}
	if u.peer.Role != wire.Units {
		return fmt.Errorf(`remote: the name %q is not a unit's, as "%s.units.%s" is`, at.Name, u.peer.Server, u.peer.ID)
	}
	defer closePeer(u.peer)
	if err = u.join(ctx, st, options.Threads); err == nil {
		if options.Joined != nil {
			options.Joined()
		}
		err = u.loop(ctx)
	}
	if errors.Is(err, peer.ErrGoodbye) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if u.runner != nil {
		err = errors.Join(err, u.runner.Close())
	}
	return err
}

// unit answers the server's ticks, all on the goroutine that called Serve.
type unit struct {
	topics
	peer   *peer.Peer
	wake   chan struct{}
	runner *runner

	tick   *peer.Delivery // in progress
	damage error          // in it
	reply  outcome
	fill   func(batch []byte, index []int) ([]byte, error)
	halted bool

	// Only if the server keeps its state.
	start, checkpoint    pipeline.Checkpoint
	rewind               rewind
	ticksSince           int // the last checkpoint
	bytesSince, lastSize int
}

func (u *unit) join(ctx context.Context, st stage.Stage, threads int) error {
	if err := u.peer.Connect(ctx); err != nil {
		return err
	}
	// The stage's Init needs the rate and the seed, and the hello needs what Init declares.
	welcome, err := u.peer.Greet(ctx, wire.Probe, nil, nil)
	if err != nil {
		return err
	}
	config := pipeline.Config{Rate: welcome.Rate, Seed: welcome.Seed, Threads: threads, Logger: u.peer.Log}
	if u.runner, err = newRunner(ctx, config, cmp.Or(welcome.Stage, u.peer.ID), st, core.Options{}, welcome.Terms); err == nil {
		u.topics, err = newUnitTopics(u.runner.Isolated, welcome.HashRun, welcome.Saves)
	}
	if err != nil {
		return fmt.Errorf("remote: unit %q: %w", u.peer.ID, err)
	}
	for i, in := range u.runner.Inlets {
		u.down[i].to = in.Feeder
	}
	if welcome.Saves {
		u.rewinds.to = into[rewind]{&u.rewind}
		_ = u.runner.Save(&u.start) // if it cannot be saved, the server hears that with the first checkpoint
	}
	u.fill, u.runner.feed = u.appendOutput, u.feed
	_, err = u.peer.Greet(ctx, wire.Hello, u.allDown.describe(), u.up.describe())
	return err
}

func (u *unit) loop(ctx context.Context) error {
	var taken []peer.Delivery
	for ctx.Err() == nil {
		var ended error
		taken, ended = u.peer.Take(taken[:0], true)
		for i := range taken {
			if u.tick = &taken[i]; !u.tick.IsTick() {
				statusOf(u.tick.Status).log(u.peer.Log)
			} else if err := u.answer(ctx); err != nil {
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

func (u *unit) feed() {
	u.damage = u.allDown.each(u.tick, func(in *port, s wire.Section) error { return in.deliver(s, u.tick.Frame, "") })
}

func nothing(batch []byte, _ []int) ([]byte, error) { return batch, nil }

// answer runs the tick in progress, and replies.
func (u *unit) answer(ctx context.Context) error {
	if err := u.peer.AwaitRoom(ctx); err != nil {
		return err
	}
	frame := u.tick.Frame
	if u.rewinds != nil && u.tick.Body.StartsWith(len(u.tick.Topics)-1) {
		return u.goBack()
	} else if u.halted {
		return u.peer.Send(frame, nothing)
	}
	if err := errors.Join(u.runner.run(u.tick.Header), u.damage); err != nil {
		return err
	}
	var err error
	if ended := u.runner.outcome; frame < u.rewind.Landed {
		err = u.peer.Send(frame, nothing)
	} else if ended.Failed && ctx.Err() != nil {
		return ctx.Err() // the Tick gave way, and the server counts it as not run
	} else {
		err = u.send(outcome{Stop: ended.Stop, Failed: ended.Failed, Message: ended.Message})
	}
	if err == nil && u.saves != nil {
		err = u.saveIfDue(ctx)
	}
	return err
}

// send replies with the Tick's output. If that cannot be sent, the Tick has failed.
func (u *unit) send(reply outcome) error {
	if u.runner.terms.Hash && !reply.Failed {
		if len(u.runner.states) == 0 {
			return u.fail(errors.New("it is to be compared, but has no state from Setup.State or Setup.Hash"))
		}
		words, _ := binary.Append(nil, binary.LittleEndian, u.runner.states) // they have a fixed size
		reply.Hash = xxhash.Sum64(words)
	}
	if u.reply = reply; reply.Failed {
		u.reply.Message, u.halted = wire.Abridge(reply.Message), u.runner.terms.Halt
	}
	err := u.peer.Send(u.tick.Frame, u.fill)
	if err != nil && !reply.Failed {
		return u.fail(err)
	}
	return err
}

func (u *unit) fail(err error) error { return u.send(outcome{Failed: true, Message: err.Error()}) }

func (u *unit) appendOutput(batch []byte, index []int) (_ []byte, err error) {
	add := func(p *port, v values) {
		if err == nil && p != nil && v.count > 0 {
			batch, err = u.appendUp(batch, index, p, v, u.tick.Frame)
		}
	}
	add(u.words, valuesOf(u.runner.timers...))
	add(u.words, valuesOf(u.runner.states...))
	for i, out := range u.runner.Outlets {
		for _, part := range out.Parts {
			if !u.reply.Failed {
				add(u.outlets[i], u.outlets[i].values(part.Batch(u.tick.Frame)))
			}
		}
	}
	if u.reply != (outcome{}) {
		add(u.outcomes, valuesOf(u.reply))
	}
	return batch, err
}

// saveIfDue sends a checkpoint, once the ticks that the server keeps in its place have become a burden.
// It follows a reply, so that no frame waits for it.
func (u *unit) saveIfDue(ctx context.Context) error {
	const fewestTicks, mostTicks, bytesToATick, mostBytes = 256, 4096, 1 << 10, maxLogBytes / 4
	u.ticksSince, u.bytesSince = u.ticksSince+1, u.bytesSince+len(u.tick.Body)
	if u.ticksSince < min(max(u.lastSize/bytesToATick, fewestTicks), mostTicks) && u.bytesSince < mostBytes {
		return nil
	}
	var note saved
	err := u.runner.Save(&u.checkpoint)
	if err == nil {
		note.Checkpoint, err = u.checkpoint.MarshalBinary()
	}
	u.ticksSince, u.bytesSince, u.lastSize = 0, 0, len(note.Checkpoint)
	if err := u.peer.AwaitRoom(ctx); err != nil {
		return err
	}
	fill := func(batch []byte, index []int) ([]byte, error) {
		return u.appendUp(batch, index, u.saves, valuesOf(note), u.tick.Frame)
	}
	if err == nil {
		if err = u.peer.Send(u.tick.Frame, fill); err == nil {
			return nil
		}
	}
	note = saved{Error: wire.Abridge(err.Error())}
	return u.peer.Send(u.tick.Frame, fill)
}

// goBack obeys a rewind. A unit that cannot must not carry on from the state that it has.
func (u *unit) goBack() error {
	u.feed()
	to, err := &u.start, u.damage
	if err == nil && u.rewind.Checkpoint != nil {
		to, err = &u.checkpoint, u.checkpoint.UnmarshalBinary(u.rewind.Checkpoint)
	}
	if err == nil {
		err = u.runner.Restore(to)
	}
	u.rewind.Checkpoint, u.halted, u.ticksSince, u.bytesSince = nil, false, 0, 0
	if err != nil {
		err = fmt.Errorf("remote: unit %q cannot take the state that the server kept: %w", u.peer.ID, err)
		return errors.Join(err, u.fail(err))
	}
	return u.peer.Send(u.tick.Frame, nothing)
}
