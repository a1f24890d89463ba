package bench_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// match is a room of 100 frames at 100 Hz, whose stage "save" stalls in the given frames.
func match(stalls ...uint64) *pipeline.Pipeline {
	p := pipeline.New(pipeline.Config{Rate: 100, Frames: 100})
	p.Add("move", stage.Func(func(*stage.Frame) error { time.Sleep(time.Millisecond); return nil }))
	if stalls != nil {
		p.Add("first", stage.Func(func(*stage.Frame) error { return nil }), stage.Inline())
		p.Add("save", stage.Func(func(f *stage.Frame) error {
			if slices.Contains(stalls, f.Number) {
				time.Sleep(12 * time.Millisecond)
			}
			return nil
		}), stage.After("move"), stage.Budget(5*time.Millisecond))
	}
	return p
}

func TestRoomsAreSummedAndTheWorstExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter := bench.NewRooms(bench.Options{Warmup: bench.NoWarmup})
		var running errgroup.Group
		open := func(name string, p *pipeline.Pipeline) {
			meter.Add(name, p)
			running.Go(func() error { return p.Run(t.Context()) })
			synctest.Wait()
		}
		for i := range 30 {
			open(fmt.Sprint("calm ", i), match())
		}
		open("bad", match(20))
		open("worse", match(30, 60, 90))
		time.Sleep(500 * time.Millisecond)
		if midway := meter.Summary(); midway.Rooms.Open != 32 || midway.Missed != 2 || midway.Rooms.Worst[0].Closed {
			t.Errorf("midway %d frames were missed, in %+v", midway.Missed, midway.Rooms)
		}
		if err := running.Wait(); err != nil {
			t.Fatal(err)
		}
		var saved, table bytes.Buffer
		if err := meter.Report().WriteJSON(&saved); err != nil {
			t.Fatal(err)
		}
		run, err := report.Read(&saved)
		if err != nil {
			t.Fatal(err)
		}
		save := report.Blame{Cause: report.Work, Stage: "save"}
		worst := report.Room{Name: "worse", Closed: true, Frames: 100, Missed: 3, Worst: 13 * time.Millisecond, Blame: save}
		if r := run.Rooms; run.Frames != 3200 || run.Missed != 4 || r.Open != 0 || r.Opened != 32 || len(r.Worst) != 10 || r.Worst[0] != worst || r.Worst[1].Name != "bad" {
			t.Errorf("%d of %d frames were missed, in %+v", run.Missed, run.Frames, r)
		}
		if len(run.Causes) != 1 || run.Causes[0].Blame != save || run.Causes[0].Frames != 4 {
			t.Errorf("the causes are %+v", run.Causes)
		}
		spike := run.Spikes[0]
		if s := run.Stages[spike.Path[len(spike.Path)-1]]; s.Name != "save" || s.Overruns != 4 || s.Wall.Count != 200 || spike.RoomFrame%10 != 0 || spike.Room == run.Spikes[1].Room {
			t.Errorf("the worst frame is %+v, and its path ends with %+v", spike, s)
		}
		if err := run.WriteText(&table); err != nil || !strings.Contains(table.String(), "32 rooms") || !strings.Contains(table.String(), "Worst rooms") {
			t.Errorf("%v:\n%s", err, &table)
		}
	})
}

func TestRoomsFollowAPlanThatChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter, p := bench.NewRooms(bench.Options{Warmup: bench.NoWarmup}), pipeline.New(pipeline.Config{Rate: 100})
		changes := pipeline.NewInbox[pipeline.Change](p, "changes")
		p.Add("base", stage.Func(func(*stage.Frame) error { return nil }))
		pipeline.Define(p, "level", func(g *pipeline.Group, _ int) error {
			g.Add("slow", stage.Func(func(*stage.Frame) error { time.Sleep(20 * time.Millisecond); return nil }), stage.Budget(time.Millisecond))
			return nil
		})
		meter.Add("room", p)
		defer p.Close()
		var overruns uint64
		for _, change := range []pipeline.Change{pipeline.Load("level", 1), pipeline.Unload("level"), pipeline.Load("level", 2), pipeline.Unload("level")} {
			err := changes.Post(change)
			for range 5 {
				err = errors.Join(err, p.Step())
				synctest.Wait()
				for _, s := range meter.Summary().Stages[1:] {
					if s.Overruns < overruns {
						t.Errorf("the overruns fell from %d to %d", overruns, s.Overruns)
					}
					overruns = s.Overruns
				}
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		run := meter.Report()
		if slow := run.Stages[1]; len(run.Stages) != 2 || run.Missed < 6 || slow.Wall.Count != run.Missed || slow.Overruns != run.Missed || run.Causes[0].Stage != "level/slow" {
			t.Errorf("%d were missed, for %+v, with stages %+v", run.Missed, run.Causes, run.Stages)
		}
	})
}

func TestRoomsKeepABoundedNumberOfNames(t *testing.T) {
	meter := bench.NewRooms(bench.Options{Warmup: bench.NoWarmup})
	for i := range 100 {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 1})
		pipeline.NewInbox[int](p, fmt.Sprint("client ", i))
		p.Add(fmt.Sprint("player ", i), stage.New(func(s *stage.Setup) stage.Func {
			stage.Read[int](s)
			return func(*stage.Frame) error { return nil }
		}))
		if meter.Add(fmt.Sprint(i), p); p.Run(t.Context()) != nil {
			t.Fatal("the room failed")
		}
	}
	if run := meter.Report(); len(run.Stages) != 64 || len(run.Inboxes) != 64 || run.Stages[63].Wall.Count != 37 {
		t.Errorf("there are %d stages and %d inboxes, the last %+v", len(run.Stages), len(run.Inboxes), run.Stages[len(run.Stages)-1])
	}
}

// BenchmarkRoomMemory reports the heap and stacks that an open room keeps, with three stages and an inbox.
func BenchmarkRoomMemory(b *testing.B) {
	const rooms = 300
	used := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	shared := bench.NewRooms(bench.Options{})
	for _, c := range []struct {
		name  string
		equip func(p *pipeline.Pipeline, name string)
	}{
		{"plain", func(*pipeline.Pipeline, string) {}},
		{"Rooms", func(p *pipeline.Pipeline, name string) { shared.Add(name, p) }},
		{"Meter", func(p *pipeline.Pipeline, _ string) { bench.NewMeter(p, bench.Options{}) }},
		{"recording", func(p *pipeline.Pipeline, name string) { p.Record(name, pipeline.RecordOptions{}) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			ctx, cancel := context.WithCancel(b.Context())
			var running errgroup.Group
			dir, before := b.TempDir(), used()
			for i := range rooms {
				p := pipeline.New(pipeline.Config{Rate: 30})
				pipeline.NewInbox[int](p, "players")
				for _, name := range []string{"input", "simulate", "send"} {
					p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
						stage.Read[int](s)
						return func(*stage.Frame) error { return nil }
					}))
				}
				c.equip(p, fmt.Sprint(dir, "/", i))
				running.Go(func() error { return p.Run(ctx) })
			}
			time.Sleep(2 * time.Second)
			b.ReportMetric((used()-before)/rooms/1000, "kB/room")
			b.ReportMetric(0, "ns/op")
			if cancel(); running.Wait() != nil {
				b.Fatal(running.Wait())
			}
		})
	}
}
