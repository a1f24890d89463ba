package pipeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type fired struct {
	Frame uint64
	Name  string
}

func addFiredLog(p *pipeline.Pipeline) *[]fired {
	log := new([]fired)
	p.Add("log", reading(func(f *stage.Frame, batch []string) {
		for _, name := range batch {
			*log = append(*log, fired{f.Number, name})
		}
	}))
	return log
}

func TestARepeatFiresForEachPeriodWhateverTheInboxHolds(t *testing.T) {
	for _, flood := range []int{0, 4096} {
		p := open(t, pipeline.Config{Rate: 1})
		in := pipeline.NewInbox[int](p, "packets")
		var counts []int
		p.Add("timers", stage.New(func(s *stage.Setup) stage.Func {
			stage.Timers[string](s).Every(50*time.Millisecond, "tick")
			return nil
		}))
		p.Add("counter", reading(func(_ *stage.Frame, batch []string) { counts = append(counts, len(batch)) }))
		for range 4 {
			_, err := in.PostAll(make([]int, flood))
			must(t, err)
			steps(t, p, 1)
		}
		same(t, "firings by frame", counts, []int{0, 20, 20, 20})
	}
}

func TestAPeriodTooShortForAFrameFailsItsStage(t *testing.T) {
	p := open(t, pipeline.Config{})
	p.Add("eager", stage.New(func(s *stage.Setup) stage.Func {
		stage.Timers[string](s).Every(100, "tick")
		return nil
	}))
	if err := p.Step(); err == nil || !strings.Contains(err.Error(), `"eager"`) || !strings.Contains(err.Error(), "below 255ns") {
		t.Errorf("the error is %v", err)
	}
}

func TestTimersCanBeStoppedAndReset(t *testing.T) {
	p := open(t, pipeline.Config{Rate: 10})
	p.Add("timers", stage.New(func(s *stage.Setup) stage.Func {
		timers := stage.Timers[string](s)
		stopped, moved := timers.After(200*time.Millisecond, "stopped"), timers.After(200*time.Millisecond, "moved")
		return func(f *stage.Frame) error {
			if f.Number == 1 {
				stopped.Stop()
				moved.Reset(250 * time.Millisecond)
				timers.After(0, "at once")
			}
			return nil
		}
	}))
	log := addFiredLog(p)
	steps(t, p, 6)
	same(t, "firings", *log, []fired{{2, "at once"}, {4, "moved"}})
}

func TestTriggersFireWhenTheirConditionTurnsTrue(t *testing.T) {
	p := open(t, pipeline.Config{})
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		low := false
		stage.When(s, func() bool { return low }, "low")
		kills := stage.Count(s, 3, "wave cleared")
		return func(f *stage.Frame) error {
			low = f.Number == 1 || f.Number == 2 || f.Number == 5
			kills.Add(1)
			return nil
		}
	}))
	log := addFiredLog(p)
	steps(t, p, 8)
	same(t, "firings", *log, []fired{{2, "low"}, {3, "wave cleared"}, {6, "low"}})
}
