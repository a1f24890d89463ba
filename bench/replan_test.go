package bench_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestAMeterFollowsAPlanThatChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pipeline.New(pipeline.Config{Rate: 100, Frames: 100, Threads: 1})
		takes := func(d time.Duration) stage.Func {
			return func(*stage.Frame) error { time.Sleep(d); return nil }
		}
		pipeline.Define(p, "level", func(g *pipeline.Group, d time.Duration) error {
			pipeline.NewInbox[int](g, "door")
			g.Add("boss", takes(d))
			return nil
		})
		p.Add("director", stage.New(func(s *stage.Setup) stage.Func {
			changes := stage.Write[pipeline.Change](s)
			return func(f *stage.Frame) error {
				changes.EmitAll(map[uint64][]pipeline.Change{
					20: {pipeline.Load("level", 12*time.Millisecond).As("cave")},
					26: {pipeline.Unload("cave"), pipeline.Load("level", 2*time.Millisecond)},
				}[f.Number])
				return nil
			}
		}))
		p.Add("view", takes(time.Millisecond), stage.After("level"))
		meter := bench.NewMeter(p, bench.Options{})
		if err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		var saved, picture bytes.Buffer
		if err := errors.Join(meter.Report().WriteJSON(&saved), meter.Report().WriteDOT(&picture)); err != nil {
			t.Fatal(err)
		}
		run, err := report.Read(&saved)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, s := range run.Stages {
			got += fmt.Sprint(s.Name, s.After, s.Wall.Max.Round(time.Millisecond), "; ")
		}
		if want := "director[] 0s; level/boss[] 2ms; view[1] 1ms; cave/boss[] 12ms; "; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if spike := run.Spikes[0]; spike.Stage != "cave/boss" || run.Stages[spike.Path[0]].Name != "cave/boss" || !strings.Contains(picture.String(), `label="cave"`) {
			t.Errorf("the worst frame is %+v, and the picture\n%s", spike, &picture)
		}
	})
}

// levels loads 100 levels, each under a name of its own, with two in the plan at a time. A level's
// "flaky" fails once, its other stages take 1 ms, and "loop" has two sub-steps.
func levels() *pipeline.Pipeline {
	p := pipeline.New(pipeline.Config{Rate: 10, Frames: 310, Threads: 1, Logger: slog.New(slog.DiscardHandler)})
	work := stage.Func(func(f *stage.Frame) error {
		defer f.Zone("work").End()
		time.Sleep(time.Millisecond)
		return nil
	})
	pipeline.Define(p, "level", func(g *pipeline.Group, _ int) error {
		pipeline.NewInbox[int](g, "door")
		g.Add("flaky", stage.Func(func(*stage.Frame) error { return io.EOF }), stage.OnFailure(stage.DisableStage))
		g.Add("boss", work)
		loop := g.Group("loop", stage.Substeps(2))
		loop.Add("a", work)
		loop.Add("b", work)
		return nil
	})
	p.Add("director", stage.New(func(s *stage.Setup) stage.Func {
		changes := stage.Write[pipeline.Change](s)
		return func(f *stage.Frame) error {
			if n := f.Number / 3; f.Number%3 == 0 && n < 100 {
				if changes.Emit(pipeline.Load("level", 0).As(fmt.Sprint("cave ", n))); n >= 2 {
					changes.Emit(pipeline.Unload(fmt.Sprint("cave ", n-2)))
				}
			}
			return nil
		}
	}))
	return p
}

func TestGroupsAreFoldedHoweverManyAreLoaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, options := levels(), bench.Options{Warmup: bench.NoWarmup}
		meter, rooms := bench.NewMeter(p, options), bench.NewRooms(options)
		rooms.Add("room", p)
		p.Observe(pipeline.FrameTimes, func(*pipeline.Record) { meter.Summary(); rooms.Summary() })
		if err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		for names, run := range map[int]*report.Run{8 + 2: meter.Report(), 2: rooms.Report()} {
			var failures uint64
			for _, s := range run.Stages {
				failures += s.Failures
			}
			last := run.Groups[len(run.Groups)-2]
			got := fmt.Sprint(len(run.Stages), len(run.Groups), len(run.Inboxes), failures, last.Name, last.Wall.Max)
			if want := fmt.Sprint(1+4*names, 2*names, names, 100, "level#2", 5*time.Millisecond); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}

		var table, trace bytes.Buffer
		if err := errors.Join(meter.Report().WriteText(&table), meter.Report().WriteTrace(&trace)); err != nil {
			t.Fatal(err)
		}
		for _, row := range []string{` level/ +5\.0+ ms`, `   loop/ +4\.0+ ms`, `     b +2\.0+ ms`, ` cave 0/ \(4 stages\) +5\.0+ ms`} {
			if !regexp.MustCompile(row).Match(table.Bytes()) {
				t.Errorf("no row matches %s in\n%s", row, &table)
			}
		}
		checkNesting(t, trace.Bytes(), "level > level/boss > work", "level > level/loop > work")
	})
}

// checkNesting checks that no two slices of a trace's lane overlap in part, and that there are the given stacks.
func checkNesting(t *testing.T, trace []byte, want ...string) {
	t.Helper()
	type slice struct {
		Name, Ph string
		Tid      int
		Ts, Dur  float64
	}
	var file struct{ TraceEvents []slice }
	if err := json.Unmarshal(trace, &file); err != nil {
		t.Fatal(err)
	}
	lanes := map[int][]slice{}
	for _, e := range slices.DeleteFunc(file.TraceEvents, func(e slice) bool { return e.Ph != "X" }) {
		open := slices.DeleteFunc(lanes[e.Tid], func(outer slice) bool { return outer.Ts+outer.Dur <= e.Ts })
		stack := ""
		for _, outer := range open {
			if stack += outer.Name + " > "; outer.Ts+outer.Dur < e.Ts+e.Dur {
				t.Fatalf("%v reaches out of %v", e, outer)
			}
		}
		lanes[e.Tid], want = append(open, e), slices.DeleteFunc(want, func(s string) bool { return s == stack+e.Name })
	}
	if len(want) > 0 {
		t.Errorf("the trace lacks %q", want)
	}
}
