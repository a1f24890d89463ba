package pipeline_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime/metrics"
	"testing"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

var stress = flag.Bool("stress", false, "run the stress tests at full size")

func sized[T any](small, full T) T {
	if *stress {
		return full
	}
	return small
}

// serial is one of a producer's events, which it numbers from 0.
type serial struct{ producer, n int }

// audit fails on an event that is lost, doubled or out of order.
type audit struct {
	next  map[int]int // by producer
	total atomic.Int64
}

func (a *audit) check(_ *stage.Frame, event serial) error {
	if a.next == nil {
		a.next = map[int]int{}
	}
	if want := a.next[event.producer]; event.n != want {
		return fmt.Errorf("producer %d's event %d came in the place of %d", event.producer, event.n, want)
	}
	a.next[event.producer]++
	a.total.Inc()
	return nil
}

func (a *audit) reader() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[serial](s)
		return func(f *stage.Frame) error {
			for _, event := range in.Events() {
				if err := a.check(f, event); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// auditors read every serial, in each way that a stage can.
type auditors map[string]*audit

func addAuditors(p *pipeline.Pipeline) auditors {
	all := auditors{"handler": new(audit)}
	p.Add("handler", declaring(func(s *stage.Setup) { stage.On(s, all["handler"].check) }))
	for _, kind := range []struct {
		name  string
		where stage.Option
	}{
		{"sync", stage.Every(1)}, {"third", stage.Every(3)}, {"inline", stage.Inline()},
		{"conserve", stage.Async(stage.Conserve)}, {"combine", stage.Async(stage.Combine)},
	} {
		all[kind.name] = new(audit)
		p.Add(kind.name, all[kind.name].reader(), kind.where)
	}
	return all
}

// fewest returns the count of the auditor that is furthest behind.
func (all auditors) fewest() int {
	fewest := math.MaxInt
	for _, a := range all {
		fewest = min(fewest, int(a.total.Load()))
	}
	return fewest
}

// engine uses every part of a frame: a parallel loop, timers, snapshots, an
// inbox, handlers and async stages. Its stages fail if anything goes missing.
type engine struct {
	*pipeline.Pipeline
	auditors
}

// What the engine produces in a frame: a timed event, a post and the loop's events.
const loopEvents, engineEvents = 4, loopEvents + 2

// newEngine returns an engine whose chunks each do spin turns of busy work.
func newEngine(config pipeline.Config, spin int) *engine {
	e := &engine{Pipeline: pipeline.New(config)}
	inbox := pipeline.NewInbox[serial](e.Pipeline, "in")
	e.Add("producer", stage.New(func(s *stage.Setup) stage.Func {
		out, timers, state := stage.Write[serial](s), stage.Timers[serial](s), stage.Publish[[8]uint64](s)
		frame := 0
		body := func(c stage.Chunk) {
			burn(spin)
			out.In(c).Emit(serial{0, frame*loopEvents + c.Index})
		}
		return func(f *stage.Frame) error {
			frame = int(f.Number)
			f.For(loopEvents, 1, body)
			timers.After(0, serial{1, frame})
			state.Next()[7] = f.Number
			return inbox.Post(serial{2, frame})
		}
	}))
	e.Add("viewer", stage.New(func(s *stage.Setup) stage.Func {
		view := stage.Latest[[8]uint64](s)
		return func(f *stage.Frame) error {
			burn(spin)
			if f.Number > 0 && view.Get()[7] != f.Number-1 {
				return fmt.Errorf("saw frame %d's snapshot", view.Get()[7])
			}
			return nil
		}
	}))
	e.auditors = addAuditors(e.Pipeline)
	return e
}

// burnt keeps burn's work from being optimised away.
var burnt atomic.Uint64

func burn(turns int) {
	var x uint64
	for i := range turns {
		x = x*31 + uint64(i)
	}
	burnt.Store(x)
}

// verify checks that a closed engine delivered all but what its last frames left in flight.
func (e *engine) verify() error {
	frames := int(e.Stats().Frames)
	if got := e.fewest(); got < (frames-3)*engineEvents {
		return fmt.Errorf("a reader got %d events in %d frames of %d", got, frames, engineEvents)
	}
	return nil
}

func TestStressLongRunHasFlatMemory(t *testing.T) {
	frames := sized[uint64](5000, 10_000_000)
	e := newEngine(pipeline.Config{Pace: pipeline.Free, Frames: frames}, 0)
	var heaps []int
	e.Add("gauge", stage.Func(func(f *stage.Frame) error {
		if f.Number%(frames/5) == frames/5-1 {
			heaps = append(heaps, liveHeap())
		}
		return nil
	}))
	start := time.Now()
	must(t, e.Run(t.Context()))
	must(t, e.verify())
	same(t, "frames", e.Stats().Frames, frames)
	t.Logf("%d frames in %v; live heap at each fifth: %v", frames, time.Since(start), heaps)
	// Backlogs come and go, and this is what the deepest can hold.
	if grown := heaps[4] - heaps[0]; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes: %v", grown, heaps)
	}
}

func TestStressFloodsOnEveryInbox(t *testing.T) {
	each := sized(2000, 200_000)
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.Free, pipeline.OnEvent, pipeline.Spaced} {
		t.Run(pace.String(), func(t *testing.T) {
			p := open(t, pipeline.Config{Rate: 20_000, Pace: pace})
			inboxes := []*pipeline.Inbox[serial]{
				pipeline.NewInbox[serial](p, "input"),
				pipeline.NewInbox[serial](p, "network", pipeline.Network()),
				pipeline.NewInbox[serial](p, "narrow", pipeline.Capacity(100), pipeline.Share(50)),
			}
			all := addAuditors(p)
			group, ctx := errgroup.WithContext(t.Context())
			group.Go(func() error { return p.Run(ctx) })
			producers := 0
			for _, inbox := range inboxes {
				for _, post := range waysToPost(ctx, inbox) {
					producer := producers
					producers++
					group.Go(func() error { return flood(producer, each, post) })
				}
			}
			for ctx.Err() == nil && all.fewest() < producers*each {
				before := all.fewest()
				eventually(t, "more events", func() bool { return ctx.Err() != nil || all.fewest() > before || before == producers*each })
			}
			p.Stop()
			must(t, group.Wait())
			for name, a := range all {
				same(t, name, int(a.total.Load()), producers*each)
			}
			t.Logf("%d events from %d producers in %d frames", producers*each, producers, p.Stats().Frames)
		})
	}
}

// poster posts the first of the events, or more, and returns how many.
type poster func([]serial) (int, error)

func waysToPost(ctx context.Context, inbox *pipeline.Inbox[serial]) []poster {
	singly := func(post func(serial) error) poster {
		return func(events []serial) (int, error) {
			if err := post(events[0]); err != nil {
				return 0, err
			}
			return 1, nil
		}
	}
	waiting := singly(func(event serial) error { return inbox.PostWait(ctx, event) })
	return []poster{singly(inbox.Post), singly(inbox.Sender().Post), inbox.PostAll, waiting, waiting}
}

func flood(producer, events int, post poster) error {
	var batch [37]serial
	for next := 0; next < events; {
		unsent := batch[:min(len(batch), events-next)]
		for i := range unsent {
			unsent[i] = serial{producer, next + i}
		}
		for len(unsent) > 0 {
			n, err := post(unsent)
			if errors.Is(err, eventbus.ErrFull) {
				time.Sleep(20 * time.Microsecond)
			} else if err != nil {
				return err
			}
			unsent, next = unsent[n:], next+n
		}
	}
	return nil
}

func TestStressHeavyGarbage(t *testing.T) {
	const size = 1 << 20
	frames := sized[uint64](60, 20_000)
	e := newEngine(pipeline.Config{Rate: 2000, Frames: frames}, 5000)
	// The collector runs all the while, so what an event points to shows whether it was kept alive.
	e.Add("litterer", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[[]*uint64](s)
		return func(f *stage.Frame) error {
			litter := make([]*uint64, size/8)
			litter[len(litter)-1] = new(f.Number)
			out.Emit(litter)
			return nil
		}
	}))
	var seen uint64
	e.Add("collector", reading(func(_ *stage.Frame, batch [][]*uint64) {
		for _, litter := range batch {
			if *litter[len(litter)-1] == seen {
				seen++
			}
		}
	}), stage.Async(stage.Conserve), stage.Limit(8))
	cycles := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(cycles)
	before := cycles[0].Value.Uint64()
	must(t, e.Run(t.Context()))
	must(t, e.verify())
	same(t, "intact events", seen, frames)
	metrics.Read(cycles)
	t.Logf("%d MiB of garbage, %d collections, %d of %d frames missed", frames, cycles[0].Value.Uint64()-before, e.Stats().Missed, frames)
}
