package remote_test

// This file has the stages, and the server around them, that the tests share.

import (
	"fmt"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

type (
	Number struct{ N uint64 }
	Echo   struct{ N uint64 }
	Total  struct{ Sum uint64 }
	Alarm  struct{ Name string }
	Note   struct{ Text string }
)

// counter emits the frame's number, and publishes the sum so far in every third frame.
func counter() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		out, totals, sum := stage.Write[Number](s), stage.Publish[Total](s), uint64(0)
		s.State("sum", &sum)
		return func(f *stage.Frame) error {
			out.Emit(Number{f.Number})
			if sum += f.Number; f.Number%3 == 0 {
				totals.Next().Sum = sum
			}
			return nil
		}
	})
}

// echo answers each Number, after calling before if that is not nil.
func echo(before func(*stage.Frame) error) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[Number](s), stage.Write[Echo](s)
		return func(f *stage.Frame) error {
			for _, n := range in.Events() {
				out.Emit(Echo(n))
			}
			if before == nil {
				return nil
			}
			return before(f)
		}
	})
}

// versatile uses most of what a stage can, and puts all that it sees in its output.
func versatile() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		numbers, totals, random := stage.Read[Number](s), stage.Latest[Total](s), s.Rand()
		own, echoes, notes := stage.Read[Echo](s), stage.Write[Echo](s), stage.Write[Note](s)
		mine, last := stage.Publish[Note](s), stage.Latest[Note](s)
		timers, alarms := stage.Timers[Alarm](s), stage.Read[Alarm](s)
		timers.Every(50*time.Millisecond, Alarm{"tick"})
		stage.On(s, func(_ *stage.Frame, a Alarm) error { notes.Emit(Note{"handled " + a.Name}); return nil })
		chunk := func(c stage.Chunk) { echoes.In(c).Emit(Echo{uint64(c.Lo)}) }
		return func(f *stage.Frame) error {
			f.For(4, 1, chunk)
			before, after := totals.Times()
			notes.Emit(Note{fmt.Sprint(f.Number, f.Time, f.Delta, numbers.Events(), own.Events(), alarms.Events(), totals.Get(), before, after, last.Get(), random.Uint64())})
			mine.Next().Text = fmt.Sprint(f.Number)
			return nil
		}
	})
}

var patient = remote.Unit{Deadline: rig.Patience}

type bench struct {
	*pipeline.Pipeline
	server   *remote.Server
	echoes   *rig.Seen[Echo]
	statuses *rig.Seen[remote.Status]
}

// newBench returns a server, not started, with a counter and a seat for an echo unit.
func newBench(t *testing.T, config remote.Config, unit remote.Unit, opts ...stage.Option) *bench {
	return newBenchFor(t, echo(nil), config, unit, opts...)
}

func newBenchFor(t *testing.T, s stage.Stage, config remote.Config, unit remote.Unit, opts ...stage.Option) *bench {
	p := rig.Pipeline(t, pipeline.Config{})
	b := &bench{Pipeline: p, server: rig.Server(p, config)}
	p.Add("counter", counter(), stage.Inline())
	b.server.Add("echo", s, unit, opts...)
	b.echoes, b.statuses = rig.Watch[Echo](p, "echoes", stage.After("echo")), rig.Watch[remote.Status](p, "statuses")
	return b
}

func (b *bench) join(t *testing.T, s stage.Stage) (stop func() error) {
	rig.Start(t, b.Pipeline)
	return rig.Unit(t, rig.At(b.server.URL(), "game.units.echo"), s)
}

func requireCounting(t *testing.T, echoes []Echo) {
	t.Helper()
	for i, e := range echoes {
		if e.N != echoes[0].N+uint64(i) {
			t.Fatalf("event %d is %d, after %v", i, e.N, echoes[max(i-5, 0):i])
		}
	}
}

// holdAt makes a unit hang in one frame, until release is called.
func holdAt(frame uint64) (before func(*stage.Frame) error, held <-chan struct{}, release func()) {
	entered, gate := make(chan struct{}), make(chan struct{})
	return func(f *stage.Frame) error {
		if f.Number == frame {
			close(entered)
			select {
			case <-gate:
			case <-f.Context().Done():
			}
		}
		return nil
	}, entered, func() { close(gate) }
}
