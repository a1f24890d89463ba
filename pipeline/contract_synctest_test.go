package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// inBubbles runs test on testing/synctest's clock, at several thread counts.
func inBubbles(t *testing.T, test func(t *testing.T, threads int)) {
	for _, threads := range []int{0, 1, 3} {
		synctest.Test(t, func(t *testing.T) { test(t, threads) })
	}
}

func TestStepWorksOnAFakeClock(t *testing.T) {
	inBubbles(t, func(t *testing.T, threads int) {
		p := open(t, pipeline.Config{Threads: threads})
		var got []int
		p.Add("numbers", numbers())
		p.Add("other", do(func() { time.Sleep(time.Millisecond) }))
		p.Add("slow", reading(func(_ *stage.Frame, batch []int) {
			time.Sleep(time.Second)
			got = append(got, batch...)
		}), stage.Async(stage.Conserve))
		steps(t, p, 5)
		time.Sleep(time.Minute)
		synctest.Wait()
		same(t, "events", got, upTo(5))
	})
}

func TestRunKeepsExactTimeOnAFakeClock(t *testing.T) {
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.Spaced} {
		inBubbles(t, func(t *testing.T, threads int) {
			p := open(t, pipeline.Config{Rate: 100, Pace: pace, Threads: threads})
			start := time.Now()
			p.Add("punctual", stage.Func(func(f *stage.Frame) error {
				if at := time.Since(start); at != f.Time {
					t.Errorf("frame %d started at %v", f.Number, at)
				}
				return nil
			}), stage.Main())
			for _, name := range []string{"a", "b"} {
				p.Add(name, do(func() { time.Sleep(time.Millisecond) }), stage.After("punctual"))
			}
			ctx, cancel := context.WithTimeout(t.Context(), 195*time.Millisecond)
			defer cancel()
			must(t, p.Run(ctx))
			same(t, "frames", p.Stats().Frames, 20)
			same(t, "missed", p.Stats().Missed, 0)
		})
	}
}

func TestOnEventAndWallClockTimersWorkOnAFakeClock(t *testing.T) {
	inBubbles(t, func(t *testing.T, threads int) {
		p := open(t, pipeline.Config{Pace: pipeline.OnEvent, Threads: threads})
		inbox := pipeline.NewInbox[int](p, "in")
		var got []int
		p.Add("reader", collect(&got))
		wait := background(t, p)
		scheduler := timer.NewScheduler()
		timer.PostEvery(scheduler, time.Hour, inbox, 7)
		time.Sleep(3*time.Hour + time.Minute)
		must(t, scheduler.Close())
		p.Stop()
		must(t, wait())
		same(t, "events", got, []int{7, 7, 7})
		same(t, "frames", p.Stats().Frames, 3)
	})
}

func TestTheWatchdogWorksOnAFakeClock(t *testing.T) {
	inBubbles(t, func(t *testing.T, threads int) {
		p := open(t, pipeline.Config{Threads: threads})
		p.Add("stuck", do(func() { <-t.Context().Done() }))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := p.Run(ctx); !errors.Is(err, pipeline.ErrHung) {
			t.Errorf("Run returned %v", err)
		}
	})
}

func TestAPipelineFromOutsideTheBubbleIsRefused(t *testing.T) {
	p := open(t, pipeline.Config{})
	synctest.Test(t, func(t *testing.T) { mentions(t, p.Step(), "call New inside the bubble") })
}
