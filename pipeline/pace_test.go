package pipeline_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func recordFrames(p *pipeline.Pipeline) *[]pipeline.Record {
	records := new([]pipeline.Record)
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { *records = append(*records, *r) })
	return records
}

func stallIn(frame uint64, d time.Duration) stage.Func {
	return failIn(frame, func() error {
		time.Sleep(d)
		return nil
	})
}

func TestTimedFramesKeepToTheClockAndCountTheSlip(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 1000, Frames: 40})
	records := recordFrames(p)
	p.Add("stall", stallIn(5, 100*time.Millisecond))
	must(t, p.Run(t.Context()))
	var slip time.Duration
	for i, r := range *records {
		same(t, "deadline", r.Due, (*records)[0].Due+time.Duration(i)*time.Millisecond+slip)
		same(t, "whether it started early", r.Start < r.Due, false)
		slip += r.Slip
	}
	stats := p.Stats()
	if stats.Slip != slip || slip < 75*time.Millisecond || stats.Missed < 2 || !(*records)[5].Missed {
		t.Errorf("slipped %v in the records, with %+v", slip, stats)
	}
}

func TestSpacedFramesNeverCatchUp(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 1000, Pace: pipeline.Spaced, Frames: 10})
	records := recordFrames(p)
	p.Add("stall", stallIn(2, 10*time.Millisecond))
	must(t, p.Run(t.Context()))
	for i, r := range (*records)[1:] {
		if gap := r.Due - (*records)[i].Due; gap < time.Millisecond || r.Number == 3 && gap < 10*time.Millisecond {
			t.Errorf("frame %d started %v after the last", r.Number, gap)
		}
	}
}

func idle(t *testing.T, p *pipeline.Pipeline, frames uint64) {
	t.Helper()
	eventually(t, "thread 0 to be idle", func() bool {
		return p.Stats().Frames >= frames && someStackHas("[chan receive", "(*pacing).runIf")
	})
	same(t, "frames", p.Stats().Frames, frames)
}

func TestOnEventRunsOnlyWhileSomethingWaits(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 1000, Pace: pipeline.OnEvent})
	in := pipeline.NewInbox[int](p, "in")
	p.Add("server", stage.New(func(s *stage.Setup) stage.Func {
		requests, replies, timers := stage.Read[int](s), stage.Write[string](s), stage.Timers[string](s)
		return do(func() {
			for _, delay := range requests.Events() {
				if delay == 0 {
					replies.Emit("reply")
				} else {
					timers.After(time.Duration(delay)*time.Millisecond, "timer")
				}
			}
		})
	}))
	log := addFiredLog(p)
	wait := background(t, p)
	idle(t, p, 0)
	must(t, in.Post(0))
	idle(t, p, 2) // the post, then the reply that was not yet delivered
	must(t, in.Post(3))
	idle(t, p, 6)
	p.Stop()
	must(t, wait())
	same(t, "deliveries", *log, []fired{{1, "reply"}, {5, "timer"}})
}

func TestOnEventComesToRestWithAnAsyncStage(t *testing.T) {
	for frames, opts := range map[uint64][]stage.Option{2: nil, 4: {stage.LandAfter(3)}} {
		p := open(t, pipeline.Config{Pace: pipeline.OnEvent})
		in := pipeline.NewInbox[int](p, "in")
		answers := make(chan string, 1)
		p.Add("job", stage.New(func(s *stage.Setup) stage.Func {
			requests, out := stage.Read[int](s), stage.Write[string](s)
			return do(func() {
				for range requests.Events() {
					out.Emit("answer")
				}
			})
		}), append(opts, stage.Async(stage.Conserve))...)
		p.Add("reader", reading(func(_ *stage.Frame, batch []string) {
			for _, answer := range batch {
				answers <- answer
			}
		}))
		wait := background(t, p)
		must(t, in.Post(1))
		<-answers
		idle(t, p, frames)
		p.Stop()
		must(t, wait())
	}
}

func TestPauseSingleStepAndResume(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 1000, Frames: 5})
	p.Pause()
	wait := background(t, p)
	idle(t, p, 0)
	p.SingleStep()
	p.SingleStep()
	idle(t, p, 2)
	p.Resume()
	must(t, wait())
	same(t, "frames", p.Stats().Frames, 5)
}

func TestTimeScaleChangesTheClockAndNotTheSimulation(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 1, Frames: 3, CatchUp: time.Hour})
	records := recordFrames(p)
	var delta time.Duration
	p.Add("clock", stage.Func(func(f *stage.Frame) error {
		delta = f.Delta
		return nil
	}))
	mentions(t, p.SetTimeScale(math.NaN()), "time scale is NaN")
	must(t, p.SetTimeScale(1000))
	must(t, p.Run(t.Context()))
	same(t, "period and delta", [2]time.Duration{(*records)[2].Due - (*records)[1].Due, delta}, [2]time.Duration{time.Millisecond, time.Second})
}

func TestAdvanceRunsTheRightNumberOfFrames(t *testing.T) {
	const period = time.Second / 60
	advance := func(p *pipeline.Pipeline, elapsed time.Duration) int {
		frames, err := p.Advance(elapsed)
		must(t, err)
		return frames
	}
	for seed := range uint64(20) {
		p, r := open(t, pipeline.Config{Threads: 1}), rand.New(rand.NewPCG(seed, 0))
		var lastJitter time.Duration
		for range 600 {
			jitter := time.Duration(r.Int64N(8e6)) - 4e6
			same(t, "frames at a matched rate with ±4 ms of jitter", advance(p, period+jitter-lastJitter), 1)
			lastJitter = jitter
		}
	}
	for _, hostRate := range []int{24, 30, 59, 61, 75, 144, 1000} {
		p, total := open(t, pipeline.Config{Threads: 1}), 0
		for range 10 * hostRate {
			total += advance(p, time.Second/time.Duration(hostRate))
		}
		if total < 599 || total > 601 {
			t.Errorf("a host at %d Hz got %d frames in 10 s", hostRate, total)
		}
	}
	p := open(t, pipeline.Config{Threads: 1})
	same(t, "frames in a quarter of one", advance(p, period/4), 0)
	same(t, "remainder", math.Round(100*p.Remainder()), 25)
	same(t, "frames after a stall of 1 s", advance(p, time.Second), 5)
	same(t, "slip in frames", int((p.Stats().Slip+period/2)/period), 55)
	p.Pause()
	same(t, "frames while paused", advance(p, period), 0)
}

func TestALateStartWaitsForItsTime(t *testing.T) {
	p := open(t, pipeline.Config{Threads: 1})
	must(t, p.StepBefore(time.Now()))
	done := make(chan error)
	go func() { done <- p.StepBefore(time.Now().Add(time.Hour)) }()
	eventually(t, "the wait", func() bool { return someStackHas("(*Sleeper).Until") })
	p.Stop()
	same(t, "a stop during the wait", <-done, pipeline.ErrStopped)
	same(t, "frames", p.Stats().Frames, 1)
}

func TestAStreamOfRequestsDoesNotHoldFramesOff(t *testing.T) {
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.Free} {
		p := open(t, pipeline.Config{Rate: 2000, Pace: pace, Frames: 20})
		p.Add("work", do(func() { burn(300_000) }))
		p.RequestForEver()
		wait := background(t, p)
		eventually(t, "the frames", func() bool { return p.Stats().Frames == 20 })
		must(t, wait())
	}
}
