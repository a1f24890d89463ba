package pipeline_test

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// recordedInput is 32 bytes, with padding.
type recordedInput struct {
	Tick   uint64
	Player uint16
	X, Y   float32
	Fire   bool
	Aim    float64
}

// recordingStep returns a function that runs one frame with 1,000 outside events, recorded unless path is "".
func recordingStep(tb testing.TB, path string) (post, step func()) {
	p := pipeline.New(pipeline.Config{Threads: 1})
	inbox, events := pipeline.NewInbox[recordedInput](p, "input"), make([]recordedInput, 1000)
	for i := range events {
		events[i] = recordedInput{Player: uint16(i), X: float32(i) / 7, Aim: float64(i % 360)}
	}
	p.Add("count", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[recordedInput](s), stage.Write[int](s)
		return func(*stage.Frame) error { out.Emit(len(in.Events())); return nil }
	}))
	if path != "" {
		p.Record(path, pipeline.RecordOptions{Overwrite: true})
	}
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	tb.Cleanup(func() { must(p.Close()) })
	return func() { _, err := inbox.PostAll(events); must(err) }, func() { must(p.Step()) }
}

func TestRecordingAllocatesNothing(t *testing.T) {
	post, step := recordingStep(t, os.DevNull)
	frame := func() { post(); step() }
	for range 20 {
		frame()
	}
	if allocs := testing.AllocsPerRun(100, frame); allocs != 0 {
		t.Errorf("%v allocations a frame", allocs)
	}
}

func TestAFullDiskFailsTheRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/full")
	}
	p := pipeline.New(pipeline.Config{})
	p.Add("idle", stage.Func(nil))
	p.Record("/dev/full", pipeline.RecordOptions{Overwrite: true})
	if err := p.Run(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkRecord times thread 0 alone. Frames are 100 µs apart, so that the disk keeps up.
func BenchmarkRecord(b *testing.B) {
	for _, name := range []string{"off", "on"} {
		b.Run(name, func(b *testing.B) {
			post, step := recordingStep(b, map[string]string{"on": b.TempDir() + "/run.journal"}[name])
			var spent time.Duration
			for b.Loop() {
				post()
				start := pipeline.Clock()
				step()
				for spent += pipeline.Clock() - start; pipeline.Clock() < start+100*time.Microsecond; {
					continue
				}
			}
			b.ReportMetric(float64(spent)/float64(b.N)/1000, "ns/event")
		})
	}
}
