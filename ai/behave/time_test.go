package behave_test

import (
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/ai/behave"
)

type timed struct {
	memory behave.Memory
	mode   behave.Mode
	count  int
}

func count(a *timed, _ behave.Tick) { a.count++ }

func timedMemory(a *timed) *behave.Memory { return &a.memory }

func TestTimesDoNotDriftAtAnyRate(t *testing.T) {
	for _, rate := range []time.Duration{30, 60, 90, 144} {
		tick := behave.Tick{Delta: time.Second / rate}
		for _, period := range []time.Duration{time.Second, time.Second / 4} {
			machine, err := behave.NewMachine(func(a *timed) *behave.Mode { return &a.mode },
				behave.State[timed]{Name: "a", Exit: count, Transitions: []behave.Transition[timed]{{To: "a", After: period}}})
			if err != nil {
				t.Fatal(err)
			}
			var a timed
			for range 100*rate + 1 {
				machine.Tick(&a, tick)
			}
			if want := int(100 * time.Second / period); a.count != want {
				t.Errorf("%d Hz: %d states of %v in 100 s", rate, a.count, period)
			}
		}
		for name, node := range map[string]behave.Node[timed]{
			"Wait":     behave.Sequence(behave.Wait[timed](time.Second), behave.Do(count), behave.Do(count)),
			"Cooldown": behave.Cooldown(time.Second, behave.Do(count)),
		} {
			tree, a, frames := behave.NewTree(timedMemory, node), timed{}, time.Duration(0)
			for tree.Tick(&a, tick); a.count < 2; frames++ {
				tree.Tick(&a, tick)
			}
			if frames != rate {
				t.Errorf("%d Hz: a %s of one second took %d frames", rate, name, frames)
			}
		}
	}
}

func TestACopiedAgentGoesOnByItself(t *testing.T) {
	for _, width := range []int{2, 40} {
		tree := behave.NewTree(timedMemory, behave.All(slices.Repeat([]behave.Node[timed]{behave.Repeat(5, behave.Do(count))}, width)...))
		var a timed
		tree.Tick(&a, behave.Tick{})
		twin := a
		for _, agent := range []*timed{&a, &twin} {
			for status := behave.Running; status == behave.Running; {
				status = tree.Step(agent, behave.Tick{})
			}
			if agent.count != 5*width {
				t.Errorf("%d wide: it acted %d times, want %d", width, agent.count, 5*width)
			}
		}
	}
}
