package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// A pulse is emitted by each Tick of a phase's stage.
type pulse struct {
	Phase string
	Delta time.Duration
	Sum   int
}

// addPhase fills a phase. Above depth 0 it has sub-steps, and phases and recipes of its own.
func addPhase(g *pipeline.Group, depth int) error {
	g.ShareAllTopics()
	loop := g.Group("loop", stage.Substeps(1+depth))
	loop.ShareAllTopics()
	loop.Add("pulse", stage.New(func(s *stage.Setup) stage.Func {
		in, out, alarms, sum := stage.Read[pulse](s), stage.Write[pulse](s), stage.Read[int](s), 0
		s.State("sum", &sum)
		stage.Timers[int](s).Every(25*time.Millisecond, depth)
		random := s.Rand()
		return func(f *stage.Frame) error {
			for _, p := range in.Events() {
				sum = (sum*31 + p.Sum) % 1009
			}
			sum += len(alarms.Events()) + random.IntN(5)
			out.Emit(pulse{g.Name(), f.Delta, sum})
			return nil
		}
	}))
	if depth == 0 {
		return nil
	}
	return addPhases(g, depth-1)
}

func addPhases(in pipeline.Scope, depth int) error {
	phases := in.Phases("p")
	pipeline.Define(phases, "c", func(g *pipeline.Group, _ int) error { return addPhase(g, depth) })
	return errors.Join(addPhase(phases.Group("a"), depth), addPhase(phases.Group("b"), depth))
}

// randomChanges returns a frame's changes, which often are bad.
func randomChanges(seed, frame uint64) (list []pipeline.Change) {
	r := rand.New(rand.NewPCG(seed, frame))
	pick := func(names ...string) string { return names[r.IntN(len(names))] }
	for range r.IntN(3) {
		scope := "p/"
		for range r.IntN(2) {
			scope += pick("a", "b", "c", "d") + "/p/"
		}
		load, name := pipeline.Load(scope+"c", r.IntN(2)), pick("c", "d")
		list = append(list, [][]pipeline.Change{
			{pipeline.Enable(scope + pick("a", "b", "c", "d"))}, {load.As(name)}, {load.As(name), pipeline.Enable(scope + name)},
			{pipeline.Unload(scope + name)}, {pipeline.Unload(scope + name), load.As(name)},
		}[r.IntN(5)]...)
	}
	return list
}

// newPhased returns a pipeline that changes at random. It fails unless, in each frame, one phase runs at each depth and for
// the whole frame, and the Changed events have said that it does.
func newPhased(t *testing.T, seed uint64) *pipeline.Pipeline {
	p := open(t, pipeline.Config{Rate: 100, Threads: 1 + int(seed%2)})
	must(t, addPhases(p, 1))
	p.Add("director", stage.New(func(s *stage.Setup) stage.Func {
		changes, told, pulses := stage.Write[pipeline.Change](s), stage.Read[pipeline.Changed](s), stage.Read[pulse](s)
		entered := map[string]string{} // by Phases group
		s.State("entered", &entered)
		return func(f *stage.Frame) error {
			for _, c := range told.Events() {
				if c.Op == pipeline.OpEnable && c.Error == "" {
					entered[c.Name[:strings.LastIndexByte(c.Name, '/')]] = c.Name
				}
			}
			ran := map[string]time.Duration{}
			for _, p := range pulses.Events() {
				ran[p.Phase] += p.Delta
			}
			if outer := entered["p"]; len(ran) != 2 || ran[outer] != f.Delta || ran[entered[outer+"/p"]] != f.Delta {
				return fmt.Errorf("seed %d: %v ran, and %v were entered", seed, ran, entered)
			}
			changes.EmitAll(randomChanges(seed, f.Number))
			return nil
		}
	}), stage.After("p"))
	p.HashRun()
	return p
}

func TestRandomChangesKeepOnePhaseAndSurviveRestoresAndReplays(t *testing.T) {
	const frames = 60
	for seed := range uint64(sized(8, 500)) {
		path, r := filepath.Join(t.TempDir(), "run.journal"), rand.New(rand.NewPCG(seed, 0))
		var hashes []uint64
		var saved [frames]pipeline.Checkpoint
		p := newPhased(t, seed)
		p.Record(path, pipeline.RecordOptions{})
		step := func(p *pipeline.Pipeline) uint64 {
			p.AwaitLoads()
			must(t, p.Step())
			return p.RunHash()
		}
		for frame := range frames {
			must(t, p.Save(&saved[frame]))
			hashes = append(hashes, step(p))
		}
		for _, into := range []*pipeline.Pipeline{p, newPhased(t, seed), p, p} {
			from := r.IntN(frames - 10)
			must(t, into.Restore(&saved[from]))
			for frame := from; frame < from+10; frame++ {
				same(t, fmt.Sprintf("seed %d: frame %d after a restore at %d", seed, frame, from), step(into), hashes[frame])
			}
		}
		must(t, p.Close())
		again, numbers := newPhased(t, seed), []uint64{}
		again.Replay(path, pipeline.ReplayOptions{})
		again.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { numbers = append(numbers, r.Number) })
		must(t, again.Run(t.Context()))
		same(t, "the replay's hash, and the frames of its last ten records", []uint64{again.RunHash(), numbers[len(numbers)-10] + 9}, []uint64{p.RunHash(), slices.Max(numbers[len(numbers)-9:])})
	}
}
