package pipeline_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/alloctest"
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
	if allocs := alloctest.PerRun(100, frame); allocs != 0 {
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

func TestASlowDiskIsAReportedWait(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the disk is a pipe under /dev/fd")
	}
	disk, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close()
	p, waited := pipeline.New(pipeline.Config{Pace: pipeline.Free, Threads: 1}), make(chan struct{})
	p.Add("noise", stage.New(func(s *stage.Setup) stage.Func {
		out, noise := stage.Write[[]byte](s), make([]byte, 300<<10)
		_, _ = rand.Read(noise) // It never fails.
		return func(*stage.Frame) error { out.Emit(noise); return nil }
	}))
	p.Record(fmt.Sprint("/dev/fd/", pipe.Fd()), pipeline.RecordOptions{Overwrite: true, Events: true})
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
		if r.JournalWait > 0 {
			p.Stop()
			close(waited)
		}
	})
	result := make(chan error, 1)
	go func() { result <- errors.Join(p.Run(t.Context()), pipe.Close()) }()

	reader, err := journal.NewReader(disk)
	for err == nil {
		select {
		case <-waited:
		case <-time.After(20 * time.Millisecond): // the disk's slowness
		}
		_, err = reader.Next()
	}
	if runErr := <-result; runErr != nil || !errors.Is(err, io.EOF) || reader.Ending().Frames != p.Stats().Frames {
		t.Errorf("got %v and %v", runErr, err)
	}
}

// BenchmarkHashRun is a frame that only hashes four states of 256 KiB.
func BenchmarkHashRun(b *testing.B) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			p := pipeline.New(pipeline.Config{Threads: threads, Pace: pipeline.Free, Frames: uint64(b.N)})
			for i := range 4 {
				p.Add(fmt.Sprint(i), stage.New(func(s *stage.Setup) stage.Func { s.Hash("grid", new([1 << 16]float32)); return nil }))
			}
			p.HashRun()
			if err := p.Run(b.Context()); err != nil {
				b.Fatal(err)
			}
		})
	}
}
