package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// crashyRun runs a random graph whose Ticks and chunks fail now and then, and returns a digest of what
// each stage read. Off thread 0 they fail by Goexit too, which there would end the run.
func crashyRun(t *testing.T, seed uint64, threads int, shuffle uint64, traced bool) []uint64 {
	p := open(t, pipeline.Config{Threads: threads})
	p.ShuffleSchedule(shuffle)
	if traced {
		p.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
			for i, s := range r.Stages {
				if s.Ran && (s.End < s.Start || s.Start < r.Gathered-1e6 || s.End > r.End+1e6) {
					t.Errorf("frame %d ran from %v to %v, and its stage %d from %v to %v", r.Number, r.Gathered, r.End, i, s.Start, s.End)
				}
			}
		})
	}
	rng, digests := rand.New(rand.NewPCG(seed, 0)), make([]uint64, 40)
	for i := range digests {
		options := []stage.Option{stage.OnFailure(stage.SkipFrame), stage.Every(1 + rng.IntN(5)/4)}
		for range min(i, rng.IntN(3)) {
			options = append(options, stage.After(fmt.Sprint(rng.IntN(i))))
		}
		reads, writes, loops := stage.Topic(fmt.Sprint(rng.IntN(4))), stage.Topic(fmt.Sprint(rng.IntN(4))), rng.IntN(4) == 0
		p.Add(fmt.Sprint(i), stage.New(func(s *stage.Setup) stage.Func {
			in, out, random := stage.Read[*uint64](s, reads), stage.Write[*uint64](s, writes), s.Rand()
			return func(f *stage.Frame) error {
				for _, event := range in.Events() {
					digests[i] = digests[i]*31 + *event
				}
				out.Emit(new(digests[i] + f.Number))
				fate := random.IntN(200)
				if burn(2000); loops {
					f.For(12, 1, func(c stage.Chunk) {
						burn(500)
						if out.In(c).Emit(new(uint64(c.Index))); c.Index > fate {
							crash(c.Index%2 == 0)
						}
					})
				}
				if fate > 190 {
					crash(fate > 195)
				} else if fate > 187 {
					return errors.New("no")
				}
				return nil
			}
		}), options...)
	}
	steps(t, p, sized(30, 300))
	must(t, p.Close())
	return digests
}

func crash(exit bool) {
	var stack [4096]byte
	if exit && bytes.Contains(stack[:runtime.Stack(stack[:], false)], []byte("(*Thread).assist(")) {
		runtime.Goexit()
	}
	panic("boom")
}

func TestStressCrashesGiveTheSameResultOnAnyThreads(t *testing.T) {
	for seed := range sized[uint64](1, 12) {
		want := crashyRun(t, seed, 1, 0, false)
		for i, threads := range sized([]int{3, 8}, []int{2, 3, 5, 8, 17, 64}) {
			for shuffle := range uint64(2) {
				traced := (seed+shuffle+uint64(i))%2 == 0
				same(t, fmt.Sprintf("seed %d on %d threads, shuffle %d", seed, threads, shuffle), crashyRun(t, seed, threads, shuffle, traced), want)
			}
		}
	}
}
