package pipeline_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestEveryKindOfBurstIsGivenBack(t *testing.T) {
	const burst, lag = 8 << 20, 128
	type big [1024]byte
	inFrame := func(number uint64, work func(*stage.Frame)) stage.Func {
		return func(f *stage.Frame) error {
			if f.Number == number {
				work(f)
			}
			return nil
		}
	}
	// lagging adds an async reader that falls behind once, by lag frames.
	lagging := func(p *pipeline.Pipeline, declare func(*stage.Setup)) {
		gate := make(chan struct{})
		p.Add("gate", inFrame(lag, func(*stage.Frame) { close(gate) }))
		ticked := make(chan struct{}, 2*lag)
		p.Add("lagging", stage.New(func(s *stage.Setup) stage.Func {
			declare(s)
			return do(func() {
				<-gate
				ticked <- struct{}{}
			})
		}), stage.Async(stage.Conserve))
		behind := 0
		p.Add("waiter", stage.Func(func(f *stage.Frame) error {
			for ; f.Number > lag && behind > 0; behind-- {
				<-ticked
			}
			behind++
			return nil
		}))
	}
	for name, build := range map[string]func(*pipeline.Pipeline){
		"what posts point to": func(p *pipeline.Pipeline) {
			inbox := pipeline.NewInbox[[]byte](p, "in")
			p.Add("poster", inFrame(1, func(*stage.Frame) { _ = inbox.Post(make([]byte, burst)) }))
		},
		"what timed events point to": func(p *pipeline.Pipeline) {
			p.Add("timer", stage.New(func(s *stage.Setup) stage.Func {
				timers := stage.Timers[[]byte](s)
				return inFrame(1, func(*stage.Frame) { timers.After(0, make([]byte, burst)) })
			}))
		},
		"timers": func(p *pipeline.Pipeline) {
			p.Add("timer", stage.New(func(s *stage.Setup) stage.Func {
				timers := stage.Timers[big](s)
				return inFrame(1, func(*stage.Frame) {
					for range burst / 1024 {
						timers.After(0, big{})
					}
				})
			}))
		},
		"a stage that was then disabled": func(p *pipeline.Pipeline) {
			p.Add("emitter", stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[big](s)
				return inFrame(1, func(*stage.Frame) {
					out.EmitAll(make([]big, burst/1024))
					_ = p.Disable("emitter")
				})
			}))
		},
		"chunks": func(p *pipeline.Pipeline) {
			p.ShuffleSchedule(1)
			p.Add("loop", stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Write[big](s)
				return inFrame(1, func(f *stage.Frame) { f.For(burst/1024, 1, func(c stage.Chunk) { out.In(c).Emit(big{}) }) })
			}))
		},
		"a backlog's batches": func(p *pipeline.Pipeline) {
			p.Add("emitter", stage.New(func(s *stage.Setup) stage.Func {
				out, batch := stage.Write[big](s), make([]big, burst/1024/lag)
				return do(func() { out.EmitAll(batch) })
			}))
			lagging(p, func(s *stage.Setup) { stage.Read[big](s) })
		},
		"a backlog's snapshots": func(p *pipeline.Pipeline) {
			p.Add("publisher", stage.New(func(s *stage.Setup) stage.Func {
				out := stage.Publish[[burst / lag]byte](s)
				return do(func() { out.Next() })
			}))
			lagging(p, func(s *stage.Setup) { stage.Latest[[burst / lag]byte](s) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t, pipeline.Config{Threads: 1, Pace: pipeline.Free})
			build(p)
			steps(t, p, 1)
			before := liveHeap()
			steps(t, p, 3200)
			if kept := liveHeap() - before; kept > burst/4 {
				t.Errorf("%d bytes are still held", kept)
			}
		})
	}
}

func TestTimersKeepTimeAfterABurstIsGivenBack(t *testing.T) {
	const later = 3000
	p := open(t, pipeline.Config{Rate: 1, Threads: 1})
	var firedIn []uint64
	p.Add("timer", stage.New(func(s *stage.Setup) stage.Func {
		timers := stage.Timers[bool](s)
		var old stage.Timer
		for range 10_000 {
			old = timers.After(0, false)
		}
		stage.On(s, func(f *stage.Frame, wanted bool) error {
			if wanted {
				firedIn = append(firedIn, f.Number)
			}
			return nil
		})
		return func(f *stage.Frame) error {
			if f.Number == later {
				timers.After(5*time.Second, true)
				old.Stop()
			}
			return nil
		}
	}))
	steps(t, p, later+10)
	same(t, "frames", firedIn, []uint64{later + 5})
}
