package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type (
	farmer struct {
		Name   string
		Coins  int
		Friend *farmer
		fuse   stage.Timer
	}
	sow     struct{ Farmer int }
	harvest struct{ Farmers []int }
	wealthy struct{}
	quote   struct{ Price int }
	ledger  struct{ Total int }
)

// A farm keeps something in each of the places that a checkpoint covers.
type farm struct {
	*pipeline.Pipeline
	log     logBook
	orders  *pipeline.Inbox[sow]
	first   *farmer
	farmers []*farmer
	market  struct{ Demand int }
	income  map[string]int
	shown   []uint64 // frames in which the view was told of a jump
	tick    func()   // of the market
}

func newFarm(config pipeline.Config) *farm {
	g := &farm{income: map[string]int{}, tick: func() {}}
	config.Rate, config.Logger = 100, g.log.logger()
	g.Pipeline = pipeline.New(config)
	g.orders = pipeline.NewInbox[sow](g, "orders")
	g.Add("fields", stage.New(func(s *stage.Setup) stage.Func {
		g.first = &farmer{Name: "first"}
		g.farmers = []*farmer{g.first}
		s.State("farmers", &g.farmers)
		orders, prices, ripe, random := stage.Read[sow](s), stage.Read[quote](s), stage.Read[harvest](s), s.Rand()
		timers, rich, ledgers := stage.Timers[harvest](s), stage.Count(s, 300, wealthy{}), stage.Publish[ledger](s)
		return func(f *stage.Frame) error {
			for _, order := range orders.Events() {
				g.farmers = append(g.farmers, &farmer{Name: fmt.Sprint("farmer ", f.Number), Friend: g.farmers[order.Farmer%len(g.farmers)]})
			}
			i := random.IntN(len(g.farmers))
			g.farmers[i].fuse.Stop()
			g.farmers[i].fuse = timers.After(time.Duration(random.IntN(90))*time.Millisecond, harvest{[]int{i, 0}})
			for _, h := range ripe.Events() {
				rich.Add(20)
				g.farmers[h.Farmers[0]].Coins++
			}
			for _, q := range prices.Events() {
				g.first.Coins += q.Price
			}
			if f.Number%4 == 0 {
				ledgers.Next().Total = g.first.Coins
			}
			return nil
		}
	}))
	g.Add("market", stage.New(func(s *stage.Setup) stage.Func {
		s.State("market", &g.market)
		ripe, ledgers, out := stage.Read[harvest](s), stage.Latest[ledger](s), stage.Write[quote](s)
		return func(*stage.Frame) error {
			g.tick()
			g.market.Demand += len(ripe.Events()) + ledgers.Get().Total%3
			out.Emit(quote{g.market.Demand % 7})
			return nil
		}
	}), stage.Async(stage.Combine), stage.LandAfter(3))
	g.Add("taxes", stage.New(func(s *stage.Setup) stage.Func {
		s.State("income", &g.income)
		ripe, rich, ledgers := stage.Read[harvest](s), stage.Read[wealthy](s), stage.Latest[ledger](s)
		return func(f *stage.Frame) error {
			if previous, latest, _ := ledgers.Between(0); latest != nil {
				g.income[fmt.Sprint(f.Number%3)] += len(ripe.Events()) + 1000*len(rich.Events()) + latest.Total - previous.Total + int(f.Delta/time.Millisecond)
			}
			return nil
		}
	}), stage.Every(5))
	g.Add("view", stage.Func(func(f *stage.Frame) error {
		if f.Jumped() {
			g.shown = append(g.shown, f.Number)
		}
		return nil
	}), stage.Presentation())
	g.HashRun()
	return g
}

func openFarm(t *testing.T, config pipeline.Config) *farm {
	g := newFarm(config)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// play runs frames from one up to another, with the same orders every time.
func (g *farm) play(t *testing.T, from, to int) {
	t.Helper()
	for frame := from; frame < to; frame++ {
		if frame%6 == 1 {
			must(t, g.orders.Post(sow{frame}))
		}
		must(t, g.Step())
	}
}

func (g *farm) summary() string { return fmt.Sprintf("%x %d %v", g.RunHash(), g.first.Coins, g.income) }

func written(t *testing.T, c *pipeline.Checkpoint) []byte {
	t.Helper()
	data, err := c.MarshalBinary()
	must(t, err)
	return data
}

func TestARestoredRunIsTheSameFromEveryFrame(t *testing.T) {
	const frames = 60
	g, ring := openFarm(t, pipeline.Config{Seed: 5}), make([]pipeline.Checkpoint, frames)
	for frame := range frames {
		must(t, g.Save(&ring[frame]))
		g.play(t, frame, frame+1)
	}
	want := g.summary()
	for frame := range frames {
		var read pipeline.Checkpoint
		must(t, read.UnmarshalBinary(written(t, &ring[frame])))
		for way, c := range []*pipeline.Checkpoint{&ring[frame], &read, &ring[frame], &read} {
			into := g
			if way > 1 {
				into = newFarm(pipeline.Config{Threads: 1 + frame%3})
				into.play(t, 0, frame%4)
			}
			must(t, into.Restore(c))
			into.play(t, int(c.Frame()), frames)
			same(t, fmt.Sprintf("from frame %d, way %d", frame, way), into.summary(), want)
			same(t, "the pointer from Init", into.farmers[0] == into.first, true)
			if way > 1 {
				must(t, into.Close())
				same(t, "jumps", into.shown, []uint64{uint64(frame)})
			}
		}
	}
}

func TestSavingIntoARingAllocatesNothing(t *testing.T) {
	p, ring, frame := open(t, pipeline.Config{}), make([]pipeline.Checkpoint, 4), 0
	cells, names := make([]float32, 1<<18), map[int]string{1: "a"}
	p.Add("numbers", numbers(), stage.Stateless())
	p.Group("world").Add("life", stage.New(func(s *stage.Setup) stage.Func {
		s.State("cells", &cells)
		s.State("names", &names)
		stage.Timers[string](s).Every(time.Millisecond, "tick")
		ledgers, random := stage.Publish[ledger](s), s.Rand()
		return do(func() { ledgers.Next().Total = random.Int() })
	}))
	p.Add("reader", reading(func(*stage.Frame, []int) {}), stage.Stateless(), stage.Every(3))
	round := func() {
		frame++
		must(t, errors.Join(p.Step(), p.Save(&ring[frame%4]), p.Step(), p.Restore(&ring[frame%4])))
	}
	for range 50 {
		round()
	}
	same(t, "allocations", alloctest.PerRun(100, round), 0.0)
}

type moody struct{ Cross bool }

func (m *moody) CanSave() error {
	if m.Cross {
		return errors.New("door.lua:3: it keeps a local")
	}
	return nil
}

func keeping(pointer any) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.State("it", pointer)
		return nil
	})
}

func TestSaveSaysWhatStandsInItsWay(t *testing.T) {
	var shared struct{ A, B int }
	for want, add := range map[string]func(*pipeline.Pipeline){
		`do not declare their state: "a", "g/b"`: func(p *pipeline.Pipeline) { p.Add("a", numbers()); p.Group("g").Add("b", numbers()) },
		`"menu" is Presentation, but the simulation reads its int`: func(p *pipeline.Pipeline) {
			p.Add("menu", numbers(), stage.Presentation())
			p.Add("game", collect(new([]int)), stage.Stateless())
		},
		`"db" is Async and declares neither`: func(p *pipeline.Pipeline) {
			p.Add("db", numbers(), stage.Async(stage.Drop))
			p.Add("game", collect(new([]int)), stage.Stateless())
		},
		`"view" is Presentation, but Mutates a *int that stage "game"`: func(p *pipeline.Pipeline) {
			p.Add("game", keeping(&shared))
			p.Add("view", stage.Func(nil), stage.Presentation(), stage.Mutates(&shared.B))
		},
		".Done is a chan bool": func(p *pipeline.Pipeline) { p.Add("game", keeping(new(struct{ Done chan bool }))) },
	} {
		p := open(t, pipeline.Config{})
		add(p)
		plan, err := p.Plan()
		must(t, errors.Join(err, p.Step()))
		mentions(t, plan.Unsaveable, want)
		same(t, "Save's error", errors.Is(p.Save(new(pipeline.Checkpoint)), pipeline.ErrUnsaveable), true)
	}

	p, mood, c := open(t, pipeline.Config{}), new(moody), new(pipeline.Checkpoint)
	handlers := struct{ OnHit func() }{func() {}}
	p.Add("scripts", keeping(mood))
	p.Add("entities", keeping(&handlers))
	p.Add("eager", stage.Func(func(*stage.Frame) error { return p.Save(c) }), stage.Stateless())
	mentions(t, p.Restore(c), "is empty")
	must(t, p.Save(c))
	_, err := c.MarshalBinary()
	mentions(t, err, "OnHit holds a function that has not been registered")
	mood.Cross = true
	mentions(t, p.Save(c), `stage "scripts": door.lua:3`)
	mentions(t, p.Step(), "Save was called from a stage")
}

func TestAWriterOutsideTheSimulationGetsNoTickTwiceAndItsOldResultsNeverLand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := open(t, pipeline.Config{}), make(chan struct{})
		var ticks, landed []int
		p.Add("db", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[int](s)
			return func(f *stage.Frame) error {
				<-release
				ticks = append(ticks, int(f.Number))
				out.Emit(int(f.Number))
				return nil
			}
		}), stage.Async(stage.Conserve))
		p.Add("view", collect(&landed), stage.Presentation())
		var c pipeline.Checkpoint
		steps(t, p, 3)
		must(t, errors.Join(p.Save(&c), p.Restore(&c), p.Step()))
		close(release)
		synctest.Wait()
		must(t, errors.Join(p.Step(), p.Close()))
		same(t, "ticks and results", [][]int{ticks, landed}, [][]int{upTo(5), {3}})
	})
}

func TestWhatAnAsyncInitEmitsArrivesOnceWhereverARunIsRestored(t *testing.T) {
	const frames = 6
	var total int
	open := func() *pipeline.Pipeline {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free})
		t.Cleanup(func() { must(t, p.Close()) })
		p.Add("planner", stage.New(func(s *stage.Setup) stage.Func {
			s.State("nothing", new(int))
			stage.Write[quote](s).Emit(quote{7})
			return func(*stage.Frame) error { return nil }
		}), stage.Async(stage.Combine), stage.LandAfter(2))
		p.Add("sum", stage.New(func(s *stage.Setup) stage.Func {
			total = 0
			s.State("total", &total)
			quotes := stage.Read[quote](s)
			return func(*stage.Frame) error {
				for _, q := range quotes.Events() {
					total += q.Price
				}
				return nil
			}
		}))
		return p
	}
	var saved [frames]pipeline.Checkpoint
	first := open()
	for i := range saved {
		must(t, first.Save(&saved[i]))
		must(t, first.Step())
	}
	for i := range saved {
		for _, p := range []*pipeline.Pipeline{first, open()} {
			must(t, p.Restore(&saved[i]))
			for range frames {
				must(t, p.Step())
			}
			same(t, fmt.Sprint("the total after going to frame ", i), total, 7)
		}
	}
}

func TestSaveDoesNotWaitForAPlannerAndRestoreGivesUpOnOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, release, c := openFarm(t, pipeline.Config{}), make(chan struct{}), new(pipeline.Checkpoint)
		g.tick = func() { <-release }
		g.play(t, 0, 2)
		synctest.Wait()
		must(t, g.Save(c))
		mentions(t, g.Restore(c), `stage "market" has been in one Tick for 5s`)
		close(release)
		must(t, g.Restore(c))
	})
}

func TestOtherGoroutinesAndObserversSaveARunningPipeline(t *testing.T) {
	for _, pace := range []pipeline.Pace{pipeline.Timed, pipeline.Free, pipeline.OnEvent} {
		g := newFarm(pipeline.Config{Pace: pace})
		var outside, seen, last pipeline.Checkpoint
		g.Observe(pipeline.StageTimes, func(r *pipeline.Record) {
			if err := g.Save(&seen); err != nil || seen.Frame() != r.Number+1 {
				t.Errorf("after frame %d: frame %d, %v", r.Number, seen.Frame(), err)
			}
		})
		g.ObserveRun(func(pipeline.Plan) error { return nil }, func() { _ = g.Save(&last) })
		result := background(t, g.Pipeline)
		eventually(t, "frames", func() bool { return g.orders.Post(sow{}) == nil && g.Stats().Frames > 2 })
		must(t, g.Save(&outside))
		eventually(t, "more frames", func() bool { return g.orders.Post(sow{}) == nil && g.Stats().Frames > outside.Frame()+2 })
		g.Pause()
		must(t, g.Restore(&outside))
		g.Stop()
		must(t, result())
		same(t, "the last frame", last.Frame(), outside.Frame())
		same(t, "a Save after the end", g.Save(&last), pipeline.ErrStopped)
	}
}

func TestEventsSaveAndLoadFiles(t *testing.T) {
	g, path := newFarm(pipeline.Config{}), filepath.Join(t.TempDir(), "quick.save")
	journal := path + ".journal"
	var done []pipeline.FileDone
	build := func(g *farm) (*pipeline.Inbox[pipeline.SaveFile], *pipeline.Inbox[pipeline.LoadFile]) {
		g.Add("menu", collect(&done), stage.Presentation())
		return pipeline.NewInbox[pipeline.SaveFile](g, "saves"), pipeline.NewInbox[pipeline.LoadFile](g, "loads")
	}
	saves, loads := build(g)
	g.Record(journal, pipeline.RecordOptions{})
	for i, post := range []func() error{
		func() error { return loads.Post(pipeline.LoadFile{Path: path}) },
		func() error { return saves.Post(pipeline.SaveFile{Path: path}) },
		func() error { return saves.Post(pipeline.SaveFile{Path: filepath.Join(path, "inside")}) },
		func() error { return loads.Post(pipeline.LoadFile{Path: path}) },
	} {
		must(t, post())
		eventually(t, "an answer", func() bool { steps(t, g.Pipeline, 1); return len(done) > i })
	}
	mentions(t, done[0].Error+done[2].Error, "quick.save", "inside")
	same(t, "the load", done[3], pipeline.FileDone{Path: path, Loaded: true, Frame: done[1].Frame})
	same(t, "jumps", g.shown, []uint64{done[1].Frame})
	must(t, errors.Join(g.Close(), os.Remove(path)))

	again, answers := newFarm(pipeline.Config{}), done
	done = nil
	build(again)
	again.Replay(journal, pipeline.ReplayOptions{})
	must(t, again.Run(t.Context()))
	same(t, "the replay", []any{again.summary(), done}, []any{g.summary(), answers})
	_, err := os.Stat(path)
	same(t, "the replay saved nothing", errors.Is(err, os.ErrNotExist), true)
}

func TestASnapshotThatInitMadeIsPublishedOnceWhereverARunIsRestored(t *testing.T) {
	type level struct{ Number int }
	build := func() (*pipeline.Pipeline, *int) {
		p, seen := open(t, pipeline.Config{}), new(int)
		p.Add("levels", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Publish[level](s)
			out.Next().Number = 1
			return func(f *stage.Frame) error {
				if f.Number == 2 {
					out.Next().Number = 2
				}
				return nil
			}
		}), stage.Stateless())
		p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
			in := stage.Latest[level](s)
			s.State("seen", seen)
			return func(*stage.Frame) error { *seen = *seen*10 + in.Get().Number; return nil }
		}), stage.After("levels"))
		return p, seen
	}
	var saved [5]pipeline.Checkpoint
	first, seenFirst := build()
	for i := range saved {
		must(t, errors.Join(first.Save(&saved[i]), first.Step()))
	}
	for i := range saved {
		fresh, seen := build()
		must(t, errors.Join(first.Restore(&saved[i]), fresh.Restore(&saved[i])))
		steps(t, first, len(saved)-i)
		steps(t, fresh, len(saved)-i)
		same(t, fmt.Sprint("the levels seen from frame ", i), []int{*seenFirst, *seen}, []int{11222, 11222})
	}
}
