package remote_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

func TestAStageDoesTheSameInAThreadAndAsAUnit(t *testing.T) {
	for name, mode := range map[string][]stage.Option{
		"tick-synchronous": {stage.After("counter")},
		"synchronous":      {stage.Inline()},
		"every":            {stage.After("counter"), stage.Every(2)},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(away bool) []Note {
				p := rig.Pipeline(t, pipeline.Config{Rate: 100, Seed: 7})
				p.Add("counter", counter())
				notes := rig.Watch[Note](p, "notes", stage.After("work"))
				if away {
					server := rig.Server(p, remote.Config{})
					server.Add("work", versatile(), patient, mode...)
					rig.Start(t, p)
					rig.Unit(t, rig.At(server.URL(), "game.units.work"), versatile())
				} else {
					p.Add("work", versatile(), mode...)
				}
				rig.Steps(t, p, 21)
				return notes.All()
			}
			here, away := run(false), run(true)
			if name == "every" { // a unit's timers are looked at only when it ticks
				here, away = here[:3], away[:3]
			}
			if len(here) < 3 || !slices.Equal(here, away) {
				t.Errorf("in a thread:\n%q\nas a unit:\n%q", here, away)
			}
		})
	}
}

func TestBacklogPolicies(t *testing.T) {
	for _, c := range []struct {
		name    string
		backlog stage.Backlog
	}{{"conserve", stage.Conserve}, {"drop", stage.Drop}, {"combine", stage.Combine}} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t, remote.Config{}, remote.Unit{}, stage.Async(c.backlog))
			hold, held, release := holdAt(0)
			var deltas rig.Seen[time.Duration]
			b.join(t, echo(func(f *stage.Frame) error {
				if want := time.Duration(f.Number) * time.Second / 60; (f.Time - want).Abs() > 1 {
					t.Errorf("frame %d has the Time %v, want %v", f.Number, f.Time, want)
				}
				deltas.Add(f.Number, f.Delta)
				return hold(f)
			}))
			rig.Steps(t, b.Pipeline, 1)
			<-held
			rig.Steps(t, b.Pipeline, 200) // none of them waits
			release()
			rig.Until(t, "the backlog", func() bool { all := b.echoes.All(); return len(all) > 0 && all[len(all)-1].N >= 200 }, b.Pipeline)
			rig.Steps(t, b.Pipeline, 1)

			echoes, ticks := b.echoes.All(), deltas.All()
			newest := echoes[len(echoes)-1].N
			if c.backlog == stage.Drop {
				dropped := uint64(0)
				for _, s := range b.statuses.All() {
					if s.Change == remote.Dropped {
						dropped += s.Count
					}
				}
				if dropped == 0 || dropped+uint64(len(echoes)) < 201 || dropped+uint64(len(echoes)) > b.Stats().Frames {
					t.Errorf("%d ticks ran and %d were reported dropped, up to frame %d", len(echoes), dropped, newest)
				}
				return
			}
			requireCounting(t, echoes)
			covered := time.Duration(0)
			for i, delta := range ticks {
				if covered += delta; covered != time.Duration(deltas.Frames()[i]+1)*(time.Second/60) {
					t.Fatalf("the Deltas up to frame %d add up to %v", deltas.Frames()[i], covered)
				}
			}
			if combined := slices.Max(ticks) > time.Second/60; combined != (c.backlog == stage.Combine) || echoes[0].N != 0 {
				t.Errorf("the longest Delta is %v, and the first event %d", slices.Max(ticks), echoes[0].N)
			}
		})
	}
}

func TestDropPassesKeptEventsOn(t *testing.T) {
	hold, held, release := holdAt(0)
	keeper := stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.ReadKept[Number](s), stage.Write[Echo](s)
		return func(f *stage.Frame) error {
			for _, n := range in.Events() {
				out.Emit(Echo(n))
			}
			return hold(f)
		}
	})
	b := newBenchFor(t, keeper, remote.Config{}, remote.Unit{}, stage.Async(stage.Drop))
	b.join(t, keeper)
	rig.Steps(t, b.Pipeline, 1)
	<-held
	rig.Steps(t, b.Pipeline, 200)
	release()
	rig.Until(t, "the backlog", b.echoes.AtLeast(201), b.Pipeline)
	requireCounting(t, b.echoes.All())
}

func TestAHungUnitCostsOneDeadlineAndLosesNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, remote.Config{}, remote.Unit{Deadline: 100 * time.Millisecond})
	hold, _, release := holdAt(0)
	b.join(t, echo(hold))
	rig.Steps(t, b.Pipeline, 900) // 90 s if each waited
	release()
	rig.Await(t, b.statuses, "units.echo", remote.CaughtUp, b.Pipeline)
	if echoes := b.echoes.All(); len(echoes) < 900 || echoes[0].N != 0 {
		t.Fatalf("got %d events", len(echoes))
	}
	requireCounting(t, b.echoes.All())
	if late := rig.Await(t, b.statuses, "units.echo", remote.Late); late.Detail != "frame 0 went on without it after 100ms" {
		t.Errorf("got %v", late)
	}
}

func TestAUnitJoinsLateFromItsOwnLastSnapshot(t *testing.T) {
	resumer := func() stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			last, next, out := stage.Latest[Echo](s), stage.Publish[Echo](s), stage.Write[Echo](s)
			return func(*stage.Frame) error {
				state := Echo{}
				if saved := last.Get(); saved != nil {
					state.N = saved.N + 1
				}
				*next.Next() = state
				out.Emit(state)
				return nil
			}
		})
	}
	p := rig.Pipeline(t, pipeline.Config{})
	server := rig.Server(p, remote.Config{})
	server.Add("echo", resumer(), patient)
	echoes, statuses := rig.Watch[Echo](p, "echoes", stage.After("echo")), rig.Watch[remote.Status](p, "statuses")
	rig.Steps(t, p, 3)
	for range 2 {
		stop := rig.Unit(t, rig.At(server.URL(), "game.units.echo"), resumer())
		rig.Steps(t, p, 5)
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		rig.Until(t, "the goodbye", func() bool { return server.About().Units[0].Joined == 0 })
		rig.Steps(t, p, 4)
	}
	requireCounting(t, echoes.All())
	const peer = "units.echo"
	want := []remote.Status{{Peer: peer, Change: remote.Joined, Count: 3}, {Peer: peer, Change: remote.Left}, {Peer: peer, Change: remote.Joined, Count: 4}, {Peer: peer, Change: remote.Left}}
	if len(echoes.All()) != 10 || !slices.Equal(statuses.All(), want) {
		t.Errorf("got %v and %v", echoes.All(), statuses.All())
	}
}

func TestAUnitsFailureAndStopReachTheServer(t *testing.T) {
	work := func(f *stage.Frame) error {
		switch f.Number {
		case 1:
			return errors.New("out of fuel")
		case 2:
			panic("worse")
		case 4:
			f.Stop()
		}
		return nil
	}
	b := newBench(t, remote.Config{}, patient, stage.OnFailure(stage.SkipFrame))
	b.join(t, echo(work))
	rig.Steps(t, b.Pipeline, 5)
	if err := b.Step(); !errors.Is(err, pipeline.ErrStopped) || !slices.Equal(b.echoes.All(), []Echo{{0}, {3}, {4}}) {
		t.Errorf("got %v and %v", err, b.echoes.All())
	}

	b = newBench(t, remote.Config{}, patient)
	b.join(t, echo(work))
	rig.Steps(t, b.Pipeline, 1)
	rig.Contains(t, b.Step(), `stage "echo" failed in frame 1`, "out of fuel")
}

func TestANetworkedRunReplaysInOneProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	build := func() (*bench, *rig.Seen[remote.From[Note]]) {
		b := newBench(t, remote.Config{}, remote.Unit{Deadline: 20 * time.Millisecond})
		b.server.Add("planner", echo(nil), remote.Unit{}, stage.Async(stage.Combine))
		b.server.Admit(players)
		return b, rig.Watch[remote.From[Note]](b.Pipeline, "notes")
	}
	live, liveNotes := build()
	live.Record(path, pipeline.RecordOptions{})
	hold, _, release := holdAt(3)
	live.join(t, echo(hold))
	rig.Unit(t, rig.At(live.server.URL(), "game.units.planner"), echo(nil))
	alice := newClient(t, live.server.URL(), "alice", players)
	alice.say("hello")
	rig.Until(t, "the note", liveNotes.AtLeast(1), live.Pipeline, alice.Pipeline)
	rig.Steps(t, live.Pipeline, 6)
	release()
	rig.Await(t, live.statuses, "units.echo", remote.CaughtUp, live.Pipeline)
	if err := live.Close(); err != nil {
		t.Fatal(err)
	}

	again, notes := build()
	again.Replay(path, pipeline.ReplayOptions{})
	if err := again.Run(context.Background()); err != nil || again.server.URL() != "" {
		t.Fatalf("got %v, listening at %q", err, again.server.URL())
	}
	if !slices.Equal(again.echoes.All(), live.echoes.All()) || !slices.Equal(again.echoes.Frames(), live.echoes.Frames()) ||
		!slices.Equal(again.statuses.All(), live.statuses.All()) || !slices.Equal(notes.All(), liveNotes.All()) {
		t.Errorf("live: %v %v\nreplayed: %v %v", live.echoes.All(), live.statuses.All(), again.echoes.All(), again.statuses.All())
	}
}

func TestAMismatchedUnitIsRefusedByName(t *testing.T) {
	b := newBench(t, remote.Config{}, patient)
	rig.Start(t, b.Pipeline)
	type Number struct{ N float32 }
	declare := func(d func(*stage.Setup)) stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func { d(s); return nil })
	}
	for want, s := range map[string]stage.Stage{
		"remote_test.Number differs":                  declare(func(s *stage.Setup) { stage.Read[Number](s) }),
		`may not read the topic "remote_test.Note"`:   declare(func(s *stage.Setup) { stage.Read[Note](s) }),
		`may not write the topic "remote_test.Alarm"`: declare(func(s *stage.Setup) { stage.Write[Alarm](s) }),
		"does not read the topic remote_test.Number":  declare(func(s *stage.Setup) { stage.Write[Echo](s) }),
	} {
		err := remote.Serve(t.Context(), rig.At(b.server.URL(), "game.units.echo"), s, remote.ServeOptions{Logger: rig.Quiet})
		if rig.Contains(t, err, want); !errors.Is(err, remote.ErrRefused) {
			t.Errorf("%v is not ErrRefused", err)
		}
	}
	rig.Await(t, b.statuses, "units.echo", remote.Refused, b.Pipeline)
}

// Each unit's Tick ends only once all have begun, which they could not if they were called in turn.
func TestUnitsOverlapOnFewerThreads(t *testing.T) {
	for _, threads := range []int{1, 2} {
		t.Run(fmt.Sprint(threads), func(t *testing.T) { overlapUnits(t, threads) })
	}
}

func overlapUnits(t *testing.T, threads int) {
	p := rig.Pipeline(t, pipeline.Config{Threads: threads})
	server, names := rig.Server(p, remote.Config{}), []string{"a", "b", "c"}
	for _, name := range names {
		server.Add(name, echo(nil), remote.Unit{Deadline: 10 * time.Second})
	}
	p.Add("counter", counter(), stage.Before(names...))
	echoes := rig.Watch[Echo](p, "echoes", stage.After(names...))
	rig.Start(t, p)
	var begun sync.WaitGroup
	begun.Add(len(names))
	for _, name := range names {
		rig.Unit(t, rig.At(server.URL(), "game.units."+name), echo(func(*stage.Frame) error { begun.Done(); begun.Wait(); return nil }))
	}
	if rig.Steps(t, p, 1); len(echoes.All()) != len(names) {
		t.Errorf("got %v", echoes.All())
	}
}

func TestADisabledUnitGetsNoTicks(t *testing.T) {
	for _, mode := range []stage.Option{stage.Every(1), stage.Inline(), stage.Async(stage.Conserve)} {
		b := newBench(t, remote.Config{}, patient, mode, stage.Disabled())
		b.join(t, echo(nil))
		rig.Steps(t, b.Pipeline, 5)
		must(t, b.Enable("echo"))
		if rig.Until(t, "an echo", b.echoes.AtLeast(1), b.Pipeline); b.echoes.All()[0].N != 5 {
			t.Errorf("got %v", b.echoes.All())
		}
	}
}

func TestALateResultStartsAFrameOfAPipelineThatWaitsForEvents(t *testing.T) {
	p := rig.Pipeline(t, pipeline.Config{Pace: pipeline.OnEvent})
	server, numbers := rig.Server(p, remote.Config{}), pipeline.NewInbox[Number](p, "numbers")
	server.Add("echo", echo(nil), remote.Unit{Deadline: time.Millisecond})
	echoes, statuses := rig.Watch[Echo](p, "echoes"), rig.Watch[remote.Status](p, "statuses")
	rig.Start(t, p)
	hold, _, release := holdAt(0)
	rig.Unit(t, rig.At(server.URL(), "game.units.echo"), echo(hold))
	must(t, numbers.Post(Number{7}))
	ran := make(chan error)
	go func() { ran <- p.Run(t.Context()) }()
	rig.Await(t, statuses, "units.echo", remote.Late)
	release()
	rig.Until(t, "the echo", echoes.AtLeast(1))
	p.Stop()
	must(t, <-ran)
}

func TestCoherenceNamesTheUnitThatDrifted(t *testing.T) {
	replica := func(slipsIn uint64) stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			in, sum := stage.Read[Number](s), uint64(0)
			s.Hash("sum", &sum)
			return func(f *stage.Frame) error {
				if sum += in.Events()[0].N; f.Number == slipsIn {
					sum++
				}
				return nil
			}
		})
	}
	p := rig.Pipeline(t, pipeline.Config{})
	server := rig.Server(p, remote.Config{})
	p.Add("counter", counter(), stage.Inline())
	slips := map[string]uint64{"a": 99, "b": 5, "c": 99}
	for name := range slips {
		server.Add(name, replica(0), remote.Unit{Deadline: rig.Patience, Compare: "sum"})
	}
	p.Add("coherence", remote.Coherence(2))
	drifts := rig.Watch[remote.Drift](p, "drifts")
	rig.Start(t, p)
	for name, frame := range slips {
		rig.Unit(t, rig.At(server.URL(), "game.units."+name), replica(frame))
	}
	rig.Steps(t, p, 20)
	if d := drifts.All(); len(d) != 1 || d[0].Peer != "units.b" || d[0].Frame != 5 || d[0].Disputed {
		t.Errorf("got %+v", d)
	}
}
