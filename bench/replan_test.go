package bench_test

import (
	"bytes"
	"errors"
	"fmt"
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
