package remote_test

// These tests are of units that declare their state.

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

// ledger keeps all that a stage can: state, a random source, timers and the snapshots that it views.
func ledger(timed bool) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		numbers, totals, out, random := stage.Read[Number](s), stage.Latest[Total](s), stage.Write[Echo](s), s.Rand()
		alarms, sum := stage.Read[Alarm](s), new(uint64)
		if s.State("sum", sum); timed {
			stage.Timers[Alarm](s).Every(110*time.Millisecond, Alarm{})
		}
		return func(f *stage.Frame) error {
			*sum = *sum*31 + numbers.Events()[0].N + uint64(len(alarms.Events())) + random.Uint64N(100)
			if previous, latest, _ := totals.Between(f.Time); latest != nil {
				*sum += previous.Sum ^ latest.Sum
			}
			out.Emit(Echo{*sum})
			return nil
		}
	})
}

// books is a pipeline with a ledger, in this process or as a unit.
type books struct {
	*pipeline.Pipeline
	t      *testing.T
	server *remote.Server
	timed  bool
	echoes map[uint64][]Echo // by frame, as last run
}

func newBooks(t *testing.T, away bool, unit remote.Unit, options ...stage.Option) *books {
	p := rig.Pipeline(t, pipeline.Config{Seed: 3, Watchdog: rig.Patience})
	b := &books{Pipeline: p, t: t, timed: len(options) < 2, echoes: map[uint64][]Echo{}}
	p.HashRun()
	p.Add("counter", counter(), stage.Inline())
	if away {
		b.server = rig.Server(p, remote.Config{})
		b.server.Add("ledger", ledger(b.timed), unit, options...)
	} else {
		p.Add("ledger", ledger(b.timed), options...)
	}
	p.Add("echoes", stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[Echo](s)
		return func(f *stage.Frame) error {
			b.echoes[f.Number] = slices.Clone(in.Events())
			return nil
		}
	}), stage.Stateless())
	return b
}

func (b *books) join() (stop func() error) {
	rig.Start(b.t, b.Pipeline)
	return rig.Unit(b.t, rig.At(b.server.URL(), "game.units.ledger"), ledger(b.timed))
}

func (b *books) requireSameAs(here *books, from uint64) {
	b.t.Helper()
	for frame := from; frame < uint64(len(here.echoes)); frame++ {
		if !slices.Equal(b.echoes[frame], here.echoes[frame]) {
			b.t.Fatalf("frame %d has %v, and in one process %v", frame, b.echoes[frame], here.echoes[frame])
		}
	}
	if b.RunHash() != here.RunHash() {
		b.t.Errorf("the RunHash is %x, and in one process %x", b.RunHash(), here.RunHash())
	}
}

var ledgerModes = map[string][]stage.Option{
	"tick-synchronous": nil, "inline": {stage.Inline()}, "async": {stage.Async(stage.Conserve), stage.LandAfter(2)},
}

// The checkpoints are from before the unit's first own, and after.
func TestAUnitGoesBackWithItsServer(t *testing.T) {
	for name, mode := range ledgerModes {
		for _, at := range []int{0, 20, 300} {
			t.Run(fmt.Sprint(name, " from ", at), func(t *testing.T) {
				const frames = 330
				here, away := newBooks(t, false, patient, mode...), newBooks(t, true, patient, mode...)
				rig.Steps(t, here.Pipeline, frames)
				away.join()
				var saved, read pipeline.Checkpoint
				rig.Steps(t, away.Pipeline, at)
				must(t, away.Save(&saved))
				for range 2 {
					rig.Steps(t, away.Pipeline, frames-at)
					away.requireSameAs(here, uint64(at))
					must(t, away.Restore(&saved))
					clear(away.echoes)
				}

				data, err := saved.MarshalBinary()
				must(t, errors.Join(err, read.UnmarshalBinary(data)))
				elsewhere := newBooks(t, true, patient, mode...)
				elsewhere.join()
				must(t, elsewhere.Restore(&read))
				rig.Steps(t, elsewhere.Pipeline, frames-at)
				elsewhere.requireSameAs(here, uint64(at))
			})
		}
	}
}

func TestARestartedUnitContinuesExactly(t *testing.T) {
	here, away := newBooks(t, false, patient), newBooks(t, true, patient)
	rig.Steps(t, here.Pipeline, 800)
	stop := away.join()
	for _, frames := range []int{10, 290, 300} {
		rig.Steps(t, away.Pipeline, frames)
		must(t, stop())
		ctx, cancel := context.WithCancel(t.Context())
		served := make(chan error, 1)
		time.AfterFunc(5*time.Millisecond, func() { // the next frame is waiting by then
			served <- remote.Serve(ctx, rig.At(away.server.URL(), "game.units.ledger"), ledger(true), remote.ServeOptions{Logger: rig.Quiet})
		})
		stop = func() error { cancel(); return <-served }
	}
	rig.Steps(t, away.Pipeline, 200)
	away.requireSameAs(here, 0)
	must(t, stop())
}

func TestARestartedUnitRunsTheTicksThatCameWithoutIt(t *testing.T) {
	for name, mode := range map[string][]stage.Option{"late": nil, "async": {stage.Async(stage.Conserve), stage.Limit(64)}} {
		t.Run(name, func(t *testing.T) {
			all := func(b *books) (echoes []Echo) {
				for frame := range uint64(len(b.echoes)) {
					echoes = append(echoes, b.echoes[frame]...)
				}
				return echoes
			}
			here, away := newBooks(t, false, patient, mode...), newBooks(t, true, remote.Unit{Deadline: time.Millisecond}, mode...)
			rig.Until(t, "one process", func() bool { rig.Steps(t, here.Pipeline, 50); return len(all(here)) >= 900 })
			for range 3 {
				stop := away.join()
				rig.Steps(t, away.Pipeline, 200)
				must(t, stop())
				rig.Steps(t, away.Pipeline, 100)
			}
			away.join()
			rig.Until(t, "every result", func() bool { return len(all(away)) >= 900 }, away.Pipeline)
			if must(t, away.Close()); !slices.Equal(all(away)[:900], all(here)[:900]) {
				t.Error("the results differ from those of one process")
			}
		})
	}
}

func TestARunWithAUnitIsReplayedAndRecovered(t *testing.T) {
	for name, mode := range ledgerModes {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "journal")
			here, first := newBooks(t, false, patient, mode...), newBooks(t, true, patient, mode...)
			first.Recover(path, pipeline.RecordOptions{Events: true})
			first.join()
			rig.Steps(t, here.Pipeline, 300)
			rig.Steps(t, first.Pipeline, 300)
			must(t, first.Close())

			replayed := newBooks(t, true, patient, mode...)
			replayed.Replay(path, pipeline.ReplayOptions{})
			must(t, replayed.Run(t.Context()))
			replayed.requireSameAs(here, 0)

			second := newBooks(t, true, patient, mode...)
			second.Recover(path, pipeline.RecordOptions{})
			second.join()
			rig.Steps(t, here.Pipeline, 20)
			rig.Steps(t, second.Pipeline, 20)
			second.requireSameAs(here, 300)
		})
	}
}

func TestAUnitThatDeclaresNothingKeepsThePlanFromBeingSaved(t *testing.T) {
	for _, mode := range []stage.Option{stage.Every(1), stage.Inline(), stage.Async(stage.Drop)} {
		p := rig.Pipeline(t, pipeline.Config{})
		rig.Server(p, remote.Config{}).Add("echo", echo(nil), patient, mode)
		rig.Watch[Echo](p, "echoes", stage.Stateless())
		rig.Contains(t, p.Save(new(pipeline.Checkpoint)), "cannot be saved", `"echo"`)
	}
}

func TestClientsGetTheSnapshotsOfARestoredServer(t *testing.T) {
	p := rig.Pipeline(t, pipeline.Config{})
	server, posts := rig.Server(p, remote.Config{}), pipeline.NewInbox[Total](p, "totals")
	server.Admit(players)
	p.Add("publish", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[Total](s), stage.Publish[Total](s)
		return func(*stage.Frame) error {
			for _, total := range in.Events() {
				*out.Next() = total
			}
			return nil
		}
	}), stage.Stateless())
	var start pipeline.Checkpoint
	must(t, p.Save(&start))
	alice := newClient(t, server.URL(), "alice", players)
	for _, sum := range []uint64{1, 2} { // both are of frame 0
		must(t, errors.Join(p.Restore(&start), posts.Post(Total{sum}), p.Step()))
		rig.Until(t, "the snapshot", func() bool { return slices.Contains(alice.totals.All(), Total{sum}) }, alice.Pipeline)
	}
}

func TestTheFirstFrameWaitsForUnitsAndSaysForWhom(t *testing.T) {
	var log logLines
	p := rig.Pipeline(t, pipeline.Config{Frames: 3, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	server := remote.NewServer(p, remote.Config{Broker: remote.BrokerConfig{Key: rig.Key}})
	p.Add("counter", counter(), stage.Inline())
	server.Add("echo", echo(nil), patient)
	echoes, ran := rig.Watch[Echo](p, "echoes", stage.After("echo")), make(chan error)
	rig.Start(t, p)
	go func() { ran <- p.Run(t.Context()) }()
	rig.Until(t, "the log", func() bool { return strings.Contains(fmt.Sprint(log.All()), "waiting for units.echo to join") })
	rig.Unit(t, rig.At(server.URL(), "game.units.echo"), echo(nil))
	if must(t, <-ran); !slices.Equal(echoes.All(), []Echo{{0}, {1}, {2}}) {
		t.Errorf("got %v", echoes.All())
	}

	p = rig.Pipeline(t, pipeline.Config{})
	remote.NewServer(p, remote.Config{Broker: remote.BrokerConfig{Key: rig.Key}, Listening: func(string) { time.AfterFunc(time.Millisecond, p.Stop) }}).Add("echo", echo(nil), patient)
	must(t, p.Run(t.Context()))
}

func TestAUnitsTimersStartWhenItJoinsAndWaitWhileItIsDisabled(t *testing.T) {
	heart := func() stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			if s.Context().Err() == nil {
				stage.Timers[Echo](s).Every(time.Second/6, Echo{})
			}
			return nil
		})
	}
	b := newBenchFor(t, heart(), remote.Config{}, patient)
	rig.Steps(t, b.Pipeline, 1000)
	b.join(t, heart())
	rig.Steps(t, b.Pipeline, 15)
	must(t, b.Disable("echo"))
	rig.Steps(t, b.Pipeline, 100)
	must(t, b.Enable("echo"))
	if rig.Steps(t, b.Pipeline, 10); !slices.Equal(b.echoes.Frames(), []uint64{1010, 1120}) {
		t.Errorf("they fired in frames %v", b.echoes.Frames())
	}
}

func TestAnotherStagesFailureSkipsNoSender(t *testing.T) {
	failing := stage.Func(func(*stage.Frame) error { return errors.New("the disk is full") })
	for _, mode := range []stage.Option{stage.Every(1), stage.Inline()} {
		p := rig.Pipeline(t, pipeline.Config{})
		server := rig.Server(p, remote.Config{})
		server.Admit(players)
		p.Add("counter", counter(), stage.Inline())
		p.Add("autosave", failing, mode, stage.OnFailure(stage.SkipFrame))
		heard := new(rig.Seen[Note])
		p.Add("hear", stage.New(func(s *stage.Setup) stage.Func {
			stage.On(s, func(_ *stage.Frame, n remote.From[Note]) error { heard.Add(0, n.Event); return nil })
			return nil
		}))
		rig.Start(t, p)
		alice := buildClient(t, pipeline.Config{}, rig.At(server.URL(), "game.players.alice"), players)
		alice.Add("autosave", failing, stage.OnFailure(stage.SkipFrame))
		alice.say("hello")
		rig.Until(t, "both directions", func() bool { return alice.numbers.AtLeast(20)() && heard.AtLeast(1)() }, alice.Pipeline, p)
	}
}
