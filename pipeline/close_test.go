package pipeline_test

import (
	"context"
	"errors"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type closer struct {
	name              string
	log               *[]string
	initErr, closeErr error
}

func (c *closer) Init(s *stage.Setup) error {
	s.Cleanup(func() error {
		*c.log = append(*c.log, c.name+" cleanup")
		return nil
	})
	return c.initErr
}

func (*closer) Tick(*stage.Frame) error { return nil }

func (c *closer) Close() error {
	*c.log = append(*c.log, c.name)
	return c.closeErr
}

func TestStagesWhoseInitSucceededCloseInReverse(t *testing.T) {
	var log []string
	p := open(t, pipeline.Config{})
	p.Add("a", &closer{name: "a", log: &log, closeErr: errors.New("flush failed")})
	p.Add("b", &closer{name: "b", log: &log, initErr: errors.New("no device")})
	p.Add("c", &closer{name: "c", log: &log}, stage.Async(stage.Drop))
	mentions(t, p.Run(t.Context()), `"b" failed in Init: no device`, `"a" failed in Close: flush failed`)
	same(t, "order", log, []string{"c", "c cleanup", "b cleanup", "a", "a cleanup"})
	must(t, p.Close())
	same(t, "a second Run", p.Run(t.Context()), pipeline.ErrStopped)
}

func TestAStopOrCancelMakesTheFrameTheLast(t *testing.T) {
	for how := range 3 {
		p := open(t, pipeline.Config{Pace: pipeline.Free})
		ctx, cancel := context.WithCancel(t.Context())
		var got []int
		p.Add("stopper", stage.Func(func(f *stage.Frame) error {
			if f.Number == 2 {
				[]func(){f.Stop, p.Stop, cancel}[how]()
			}
			return nil
		}))
		p.Add("numbers", numbers(), stage.After("stopper"))
		p.Add("reader", collect(&got), stage.After("numbers"))
		must(t, p.Run(ctx))
		same(t, "frames", got, upTo(3))
		cancel()
	}
}

// The next frame is minutes away, so a missed wake-up hangs the test.
func TestAStopWakesASleepingThread0(t *testing.T) {
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.Spaced, pipeline.OnEvent} {
		for _, stop := range []func(*pipeline.Pipeline){(*pipeline.Pipeline).Stop, func(p *pipeline.Pipeline) { must(t, p.Close()) }} {
			p := open(t, pipeline.Config{Rate: pipeline.MinRate, Pace: pace})
			must(t, pipeline.NewInbox[int](p, "in").Post(0))
			wait := background(t, p)
			eventually(t, "the first frame", func() bool { return p.Stats().Frames == 1 })
			stop(p)
			must(t, wait())
		}
	}
}

func TestStepHonoursTheFrameLimitAndRefusesReentry(t *testing.T) {
	p := open(t, pipeline.Config{Frames: 2})
	var inner error
	p.Add("reenters", do(func() { inner = p.Step() }))
	steps(t, p, 2)
	mentions(t, inner, "already in progress")
	same(t, "past the limit", p.Step(), pipeline.ErrStopped)
}
