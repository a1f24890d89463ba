package pipeline_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestChunksAndTheirEventsAreTheSameOnAnyThreads(t *testing.T) {
	sizes := [][2]int{{0, 1}, {1, 1}, {5, 100}, {1000, 7}, {1000, 1}, {64, 32}, {3, math.MaxInt}}
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p := build(pipeline.Config{})
		var got, want []stage.Chunk
		for _, name := range []string{"a", "b"} {
			p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[stage.Chunk](s)
				return func(f *stage.Frame) error {
					for _, size := range sizes {
						f.For(size[0], size[1], func(c stage.Chunk) { out.In(c).Emit(c) })
					}
					return nil
				}
			}))
			for _, size := range sizes {
				for i, lo := 0, 0; lo < size[0]; i, lo = i+1, lo+size[1] {
					want = append(want, stage.Chunk{Index: i, Lo: lo, Hi: min(lo+size[1], size[0])})
				}
			}
		}
		p.Add("reader", collect(&got), stage.After("a", "b"))
		for range 10 {
			got = nil
			steps(t, p, 1)
			same(t, "chunks", got, want)
		}
	})
}

// Each party waits for the other, so the frame ends only if they run at once.
func TestStagesAndChunksRunInParallel(t *testing.T) {
	meeting := func() func() {
		var arrived sync.WaitGroup
		arrived.Add(2)
		return func() {
			arrived.Done()
			arrived.Wait()
		}
	}
	p := open(t, pipeline.Config{Threads: 2})
	stagesMeet, chunksMeet := meeting(), meeting()
	p.Add("a", do(stagesMeet))
	p.Add("b", do(stagesMeet))
	p.Add("loop", stage.Func(func(f *stage.Frame) error {
		f.For(2, 1, func(stage.Chunk) { chunksMeet() })
		return nil
	}), stage.After("a", "b"))
	var threads []int
	p.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
		threads = []int{r.Stages[0].Thread + r.Stages[1].Thread, r.Spans[0].Thread + r.Spans[1].Thread}
	})
	steps(t, p, 1)
	same(t, "sums of the stages' and the chunks' threads", threads, []int{1, 1})
}

func TestTheFirstChunkToPanicIsTheStagesPanic(t *testing.T) {
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		p := build(pipeline.Config{})
		p.Add("loop", stage.Func(func(f *stage.Frame) error {
			f.For(100, 1, panicFromChunk40)
			return errors.New("went on after the panic")
		}))
		var failure *pipeline.StageError
		if err := p.Step(); !errors.As(err, &failure) {
			t.Fatal(err)
		}
		mentions(t, failure, `"loop"`, "panic: chunk 40")
		mentions(t, string(failure.Stack), "panicFromChunk40")
	})
}

func panicFromChunk40(c stage.Chunk) {
	if c.Index >= 40 {
		panic(fmt.Sprint("chunk ", c.Index))
	}
}

func TestMisusedLoopsFailTheStage(t *testing.T) {
	var once sync.Once
	for want, tick := range map[string]func(*stage.Frame, *stage.Writer[int]){
		"does not nest": func(f *stage.Frame, _ *stage.Writer[int]) {
			f.For(4, 1, func(stage.Chunk) { f.For(4, 1, func(stage.Chunk) {}) })
		},
		"grain of 0": func(f *stage.Frame, _ *stage.Writer[int]) { f.For(4, 0, func(stage.Chunk) {}) },
		"use In(chunk).Emit": func(f *stage.Frame, out *stage.Writer[int]) {
			f.For(4, 1, func(stage.Chunk) { once.Do(func() { out.Emit(1) }) })
		},
	} {
		p := open(t, pipeline.Config{Threads: 2})
		p.Add("loop", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[int](s)
			return func(f *stage.Frame) error {
				tick(f, out)
				return nil
			}
		}))
		mentions(t, p.Step(), want)
	}
}

func TestAZeroFrameRunsChunksInOrder(t *testing.T) {
	var f stage.Frame
	var got []int
	for _, parallel := range []stage.Parallel{&f, nil} {
		stage.For(parallel, 5, 2, func(c stage.Chunk) { got = append(got, c.Lo) })
	}
	same(t, "starts", got, []int{0, 2, 4, 0, 2, 4})
	f.Stop()
	f.Zone("nothing").End()
	must(t, f.Context().Err())
}

// Only the Writer that Write returns has a core.Writer behind it.
func TestAZeroWriterReadsNothingPastItself(t *testing.T) {
	var fenced struct {
		out   stage.Writer[int]
		after [512]bool
	}
	for i := range fenced.after {
		fenced.after[i] = true
	}
	if fenced.out.In(stage.Chunk{Index: 3}) != &fenced.out {
		t.Error("it took what follows it for its chunks' writers")
	}
}

// Each loop needs all of the one before it, and serial steps size the loops after them.
func TestAChainIsAForForEachLoop(t *testing.T) {
	run := func(p *pipeline.Pipeline, chained bool) (events []int) {
		p.Add("chain", stage.New(func(s *stage.Setup) stage.Func {
			out, random := stage.Write[int](s), s.Rand()
			var cells [2][300]int
			loops := make([]stage.Loop, 12)
			for i := range loops {
				from, to := &cells[i%2], &cells[1-i%2]
				loops[i] = stage.Loop{N: 300, Grain: 1 + 5*i, Body: func(c stage.Chunk) {
					for j := c.Lo; j < c.Hi; j++ {
						to[j] = from[(j+150)%300]*31 + from[299-j] + j
					}
					burn(2000)
					out.In(c).Emit(to[c.Lo])
				}}
				if i%4 == 1 {
					loops[i] = stage.Loop{N: 1, Grain: 1, Body: func(stage.Chunk) {
						loops[i+1].N = random.IntN(4) * 100
						out.Emit(-i)
					}}
				}
			}
			return func(f *stage.Frame) error {
				if part := loops[f.Number%3 : 12-f.Number%5]; chained {
					stage.Chain(f, part)
				} else {
					stage.Chain(nil, part)
				}
				return nil
			}
		}))
		p.Add("reader", collect(&events), stage.After("chain"))
		steps(t, p, 30)
		return events
	}
	want := run(open(t, pipeline.Config{Threads: 1}), false)
	atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
		same(t, "events", run(build(pipeline.Config{}), true), want)
	})
	wide := open(t, pipeline.Config{Threads: 20}) // enough for reports to add up in two levels
	wide.ShuffleSchedule(1)
	same(t, "events on 20 threads", run(wide, true), want)
}

func TestAFailureEndsAChain(t *testing.T) {
	idle := func(stage.Chunk) { burn(1000) }
	// A helper that takes the slow last chunk meets the failure while the stage's own thread sleeps.
	uneven := stage.Loop{N: 4, Grain: 1, Body: func(c stage.Chunk) { time.Sleep(time.Duration(1+c.Index*c.Index) * time.Millisecond) }}
	for want, bad := range map[string]stage.Loop{
		"panic: chunk 40": {N: 100, Grain: 1, Body: panicFromChunk40},
		"panic: a step":   {N: 1, Grain: 1, Body: func(stage.Chunk) { panic("a step") }},
		"runtime.Goexit":  {N: 1, Grain: 1, Body: func(stage.Chunk) { runtime.Goexit() }},
		"Goexit, as":      {N: 9, Grain: 1, Body: func(stage.Chunk) { runtime.Goexit() }},
		"grain of 0":      {N: 9, Body: idle},
	} {
		atThreadCounts(t, func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline) {
			for _, first := range []stage.Loop{{N: 50, Grain: 1, Body: idle}, uneven} {
				p := build(pipeline.Config{})
				p.Add("keeps thread 0 busy", do(func() { time.Sleep(time.Millisecond) }))
				loops := []stage.Loop{first, bad, {N: 9, Grain: 1, Body: func(stage.Chunk) { t.Error("the chain went on") }}}
				p.Add("chain", stage.Func(func(f *stage.Frame) error {
					f.Chain(loops)
					return nil
				}))
				mentions(t, p.Run(t.Context()), `"chain"`, want)
			}
		})
	}
}
