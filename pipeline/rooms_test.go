package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// openRooms runs pipelines until the test ends. Each checks that its frames come one at a time, in order.
func openRooms(t *testing.T, n int, config pipeline.Config, stages ...stage.Stage) (rooms []*pipeline.Pipeline) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for range n {
		p, next := pipeline.New(config), uint64(0)
		p.Add("count", stage.Func(func(f *stage.Frame) error {
			if next++; f.Number != next-1 {
				return fmt.Errorf("frame %d came in the place of %d", f.Number, next-1)
			}
			return nil
		}))
		for i, s := range stages {
			p.Add(fmt.Sprint(i), s)
		}
		rooms = append(rooms, p)
		running.Go(func() {
			if err := p.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	return rooms
}

// ticking waits until every room has run some more frames.
func ticking(t *testing.T, rooms []*pipeline.Pipeline, frames uint64) {
	t.Helper()
	goals := make([]uint64, len(rooms))
	for i, p := range rooms {
		goals[i] = p.Stats().Frames + frames
	}
	for i, p := range rooms {
		eventually(t, "a room's frames", func() bool { return p.Stats().Frames >= goals[i] })
	}
}

func TestRoomsOfEveryKindRunSideBySide(t *testing.T) {
	var rooms []*pipeline.Pipeline
	work := do(func() { burn(20_000) })
	for _, config := range []pipeline.Config{
		{Rate: 200}, {Rate: 200, KeepGOMAXPROCS: true}, {Rate: 200, Pace: pipeline.Spaced}, {Pace: pipeline.Free}, {Rate: 200, Threads: 2}, {Rate: 200, Threads: 1},
	} {
		rooms = append(rooms, openRooms(t, 2*runtime.NumCPU()+1, config, work, work)...)
	}
	for range 3 {
		ticking(t, rooms, 3)
		for _, p := range rooms {
			p.Pause()
			p.Resume()
		}
	}
}

func TestRoomsThatBlockOrSpinForEverDelayOnlyThemselves(t *testing.T) {
	var over atomic.Bool
	defer over.Store(true)
	rooms, each := openRooms(t, 20, pipeline.Config{Rate: 200}), int32(runtime.NumCPU()+1)
	var held atomic.Int32
	for _, wait := range []func(){func() { time.Sleep(10 * time.Millisecond) }, func() { burn(1000) }} {
		openRooms(t, int(each), pipeline.Config{Rate: 200}, failIn(1, func() error {
			for held.Inc(); !over.Load(); {
				wait()
			}
			return nil
		}))
	}
	eventually(t, "more rooms to hang than there are workers", func() bool { return held.Load() == 2*each })
	ticking(t, rooms, 5)
}

func TestAHeavyPipelineAmongLightOnesGetsHelp(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("there is nobody to help")
	}
	ticking(t, openRooms(t, 50, pipeline.Config{Rate: 30}), 1)
	p := open(t, pipeline.Config{Rate: 30})
	p.Add("heavy", stage.Func(func(f *stage.Frame) error {
		f.For(64, 1, func(stage.Chunk) { burn(100_000 * runtime.NumCPU()) })
		return nil
	}))
	var helped atomic.Bool
	p.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
		for _, span := range r.Spans {
			helped.CompareAndSwap(false, span.Thread != r.Stages[0].Thread)
		}
	})
	wait := background(t, p)
	eventually(t, "a chunk on another thread", helped.Load)
	p.Stop()
	must(t, wait())
}

func TestAPipelineCanRunAnotherInATick(t *testing.T) {
	inner := stage.Func(func(f *stage.Frame) error {
		p := pipeline.New(pipeline.Config{Rate: 1000, Frames: 2})
		return p.Run(f.Context())
	})
	ticking(t, openRooms(t, runtime.NumCPU()+1, pipeline.Config{Rate: 100}, inner), 3)
}

func TestRunReturnsFromAnyHangAfterACancel(t *testing.T) {
	for name, hanging := range map[string]func(hang func()) (stage.Stage, stage.Option){
		"Init": func(hang func()) (stage.Stage, stage.Option) {
			return declaring(func(*stage.Setup) { hang() }), stage.Every(1)
		},
		"async Init": func(hang func()) (stage.Stage, stage.Option) {
			return declaring(func(*stage.Setup) { hang() }), stage.Async(stage.Drop)
		},
		"inline": func(hang func()) (stage.Stage, stage.Option) { return do(hang), stage.Inline() },
		"handler": func(hang func()) (stage.Stage, stage.Option) {
			return declaring(func(s *stage.Setup) {
				stage.On(s, func(*stage.Frame, int) error { hang(); return nil })
			}), stage.Every(1)
		},
	} {
		for _, exits := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ",Goexit=", exits), func(t *testing.T) {
				p := open(t, pipeline.Config{Watchdog: 20 * time.Millisecond})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var log []string
				p.Add("file", &closer{name: "file", log: &log})
				p.Add("numbers", numbers())
				s, option := hanging(func() {
					if exits {
						runtime.Goexit()
					}
					cancel()
					<-t.Context().Done()
				})
				p.Add("stuck", s, option)
				err := p.Run(ctx)
				mentions(t, err, `"stuck"`)
				same(t, "whether it was given up on", errors.Is(err, pipeline.ErrHung), !exits)
				same(t, "closed", log, []string{"file", "file cleanup"})
			})
		}
	}
}

func TestFramesWithNoDeadlineAreMissedIfTheyOutlastThePeriod(t *testing.T) {
	for pace, want := range map[pipeline.Pace]uint64{pipeline.Timed: 1, pipeline.OnEvent: 1, pipeline.Free: 0} {
		synctest.Test(t, func(t *testing.T) {
			p := open(t, pipeline.Config{Rate: 100, Pace: pace})
			p.Add("stall", stallIn(1, 11*time.Millisecond))
			for range 3 {
				steps(t, p, 1)
				time.Sleep(time.Second)
			}
			same(t, "missed", p.Stats().Missed, want)
		})
	}
}

// Rooms of every kind come and go, and are disturbed in every way, on the same workers.
func TestStressRoomsComeAndGo(t *testing.T) {
	var lobbies sync.WaitGroup
	for lobby := range uint64(12) {
		lobbies.Go(func() {
			random := rand.New(rand.NewPCG(lobby, 1))
			for range sized(8, 1000) {
				if err := disturbedRoom(t.Context(), random); err != nil {
					t.Error(err)
				}
			}
		})
	}
	lobbies.Wait()
}

func disturbedRoom(ctx context.Context, random *rand.Rand) error {
	const frames, chunks = 12, 16
	p := pipeline.New(pipeline.Config{
		Rate: float64(500 + random.IntN(5000)), Frames: frames, Threads: random.IntN(4),
		Pace: []pipeline.Pace{pipeline.Timed, pipeline.Timed, pipeline.Spaced, pipeline.Free}[random.IntN(4)],
	})
	var ran atomic.Int64
	work, trouble, when := random.IntN(30_000), random.IntN(8), random.Uint64N(frames)
	body := func(stage.Chunk) { burn(work); ran.Inc() }
	loops := []stage.Loop{{N: chunks / 2, Grain: 1, Body: body}, {N: chunks / 2, Grain: 1, Body: body}}
	for i := range 3 {
		p.Add(fmt.Sprint(i), stage.Func(func(f *stage.Frame) error {
			f.Chain(loops)
			if i == 1 && f.Number == when && trouble < 4 {
				[]func(){runtime.Goexit, func() { time.Sleep(10 * time.Millisecond) }, func() { burn(5e6) }, func() {
					p.Pause()
					time.AfterFunc(time.Millisecond, p.Resume)
				}}[trouble]()
			}
			return nil
		}))
	}
	if trouble == 4 {
		defer time.AfterFunc(time.Duration(when)*time.Millisecond, p.Stop).Stop()
	}
	err := p.Run(ctx)
	begun := int64(p.Stats().Frames)
	switch {
	case trouble == 0 && err != nil:
		return nil
	case trouble == 0 || err != nil || ran.Load() != 3*chunks*begun || trouble != 4 && begun != frames:
		return errors.Join(err, fmt.Errorf("with trouble %d, %d chunks ran in %d frames", trouble, ran.Load(), begun))
	}
	return nil
}

func TestRoomsThatComeAndGoDoNotStopTheWorld(t *testing.T) {
	const rooms = 200
	pauses := func() (count uint64) {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(sample)
		for _, n := range sample[0].Value.Float64Histogram().Counts {
			count += n
		}
		return count
	}
	ticking(t, openRooms(t, runtime.NumCPU(), pipeline.Config{Rate: 100}), 1)
	before := pauses()
	for range rooms {
		must(t, pipeline.New(pipeline.Config{Rate: 10_000, Frames: 2}).Run(t.Context()))
	}
	// On a busy machine a few workers may have been replaced.
	if stops := pauses() - before; stops > uint64(2*runtime.NumCPU()+2) {
		t.Errorf("%d rooms stopped the world %d times", rooms, stops)
	}
}
