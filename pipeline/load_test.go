package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type counted struct {
	stage.Func
	init   func(*stage.Setup) error
	closed *atomic.Int64
}

func (c counted) Init(s *stage.Setup) error { return c.init(s) }

func (c counted) Close() error {
	c.closed.Inc()
	return nil
}

func TestABadChangeLeavesThePlanAsItWas(t *testing.T) {
	h := newStagehand(t, pipeline.Config{})
	var opened, closed atomic.Int64
	pipeline.Define(h, "level", func(g *pipeline.Group, fault string) error {
		g.Add("good", counted{init: func(*stage.Setup) error { opened.Inc(); return nil }, closed: &closed})
		g.Add("bad", stage.New(func(s *stage.Setup) stage.Func {
			switch fault {
			case "init":
				s.Fail(errors.New("no such map"))
			case "exit":
				runtime.Goexit()
			case "cycle":
				s.Apply(stage.After("told"), stage.Before("told"))
			case "main":
				s.Apply(stage.Main())
			}
			return nil
		}))
		if fault == "panic" {
			panic("out of luck")
		}
		return nil
	})
	pipeline.Define(h, "typed", func(*pipeline.Group, struct{ Level int }) error { return nil })
	before, err := h.Plan()
	must(t, err)
	for want, change := range map[string]pipeline.Change{
		`no "/" in it`: pipeline.Load("level", "").As("/a"), `unknown field "Lvl"`: pipeline.Load("typed", struct{ Lvl int }{1}),
		`did you mean "level"`: pipeline.Load("lewel", ""), "is not a string": pipeline.Load("level", 3), "not plain": pipeline.Load("level", struct{ n int }{1}),
		"no such map": pipeline.Load("level", "init"), "Goexit": pipeline.Load("level", "exit"), "cycle": pipeline.Load("level", "cycle"),
		"is Main": pipeline.Load("level", "main"), "out of luck": pipeline.Load("level", "panic"), "name of another": pipeline.Load("level", "").As("told"),
		"no load made": pipeline.Unload("told"), `did you mean "told"`: pipeline.Enable("tolled"), "has no Op": {},
	} {
		mentions(t, h.change(pipeline.Disable("told"), change), want, "disable told")
	}
	after, err := h.Plan()
	must(t, errors.Join(err, h.Close()))
	same(t, "the plan", after.Stages, before.Stages)
	same(t, "stages closed", closed.Load(), opened.Load())
}

func TestASlowLoadMakesNoFrameLateAndLaterChangesKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newStagehand(t, pipeline.Config{Frames: 120})
		var closed atomic.Int64
		pipeline.Define(h, "level", func(g *pipeline.Group, wait time.Duration) error {
			g.Add("slow", counted{closed: &closed, init: func(s *stage.Setup) error {
				select {
				case <-time.After(wait):
				case <-s.Context().Done():
				}
				return nil
			}})
			return nil
		})
		h.Add("other", numbers())
		result := background(t, h.Pipeline)
		for _, change := range []pipeline.Change{pipeline.Load("level", time.Second), pipeline.Unload("level"), pipeline.Disable("other"), pipeline.Load("level", time.Hour)} {
			must(t, h.changes.Post(change))
			time.Sleep(100 * time.Millisecond)
		}
		must(t, result())
		same(t, "what happened", fmt.Sprint(h.told[0].Op, h.told[1].Op, h.told[2].Op, len(h.told), h.Stats().Missed, closed.Load()), "disable load unload 3 0 2")
	})
}

func TestLoadsRecordReplayAndRestore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	build := func() (*stagehand, *[]string, *atomic.Pointer[pipeline.Inbox[int]]) {
		h, got, inbox := newStagehand(t, pipeline.Config{}), new([]string), new(atomic.Pointer[pipeline.Inbox[int]])
		h.Add("reader", stage.New(func(s *stage.Setup) stage.Func {
			s.State("got", got)
			in := stage.Read[string](s)
			return do(func() { *got = append(*got, in.Events()...) })
		}), stage.After("shop"))
		pipeline.Define(h, "shop", func(g *pipeline.Group, factor int) error {
			inbox.Store(pipeline.NewInbox[int](g, "door"))
			pipeline.Define(g, "annex", addExchange)
			return addExchange(g, factor)
		})
		h.HashRun()
		return h, got, inbox
	}
	h, got, inbox := build()
	h.Record(path, pipeline.RecordOptions{})
	var c pipeline.Checkpoint
	h.change(pipeline.Load("shop", 2))
	must(t, inbox.Load().Post(500))
	h.change(pipeline.Load("shop/annex", 3))
	must(t, h.Save(&c))
	saved := slices.Clone(*got)
	same(t, "unloading", h.change(pipeline.Unload("shop")), "unload shop;")
	same(t, "a post to its inbox", inbox.Load().Post(1), eventbus.ErrClosed)
	must(t, h.Restore(&c))
	same(t, "restored", *got, saved)
	must(t, errors.Join(inbox.Load().Post(700), h.Step(), h.Close()))
	mentions(t, *got, "shop=1000/2", "shop=1400/2", "shop/annex=12/1")

	again, replayed, _ := build()
	again.Replay(path, pipeline.ReplayOptions{})
	must(t, again.Run(t.Context()))
	same(t, "the replay", []any{*replayed, again.RunHash()}, []any{*got, h.RunHash()})
	_, err := pipeline.Check(t.Context(), func() (*pipeline.Pipeline, error) { h, _, _ := build(); return h.Pipeline, nil }, pipeline.CheckOptions{Journal: path, Repeats: 2})
	must(t, err)
}

func TestUnloadedGroupsLeaveNothingBehind(t *testing.T) {
	h := newStagehand(t, pipeline.Config{Threads: 2, Pace: pipeline.Free})
	var closed atomic.Int64
	pipeline.Define(h, "level", func(g *pipeline.Group, _ int) error {
		pipeline.NewInbox[int](g, "door")
		g.Add("clock", counted{closed: &closed, init: func(s *stage.Setup) error {
			s.State("map", new([1000]int))
			stage.Timers[int](s).Every(time.Millisecond, 1)
			stage.Publish[ledger](s)
			return nil
		}})
		g.Add("job", reading(func(*stage.Frame, []int) {}), stage.Async(stage.Drop), stage.Stateless())
		return nil
	})
	loads := int64(0)
	measure := func(n int) (heap uint64, goroutines int) {
		for range n {
			loads++
			name := fmt.Sprint("level ", loads)
			h.change(pipeline.Load("level", 0).As(name))
			h.change(pipeline.Unload(name))
		}
		eventually(t, "the closes", func() bool { return closed.Load() == loads && !someStackHas("closeParts") })
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return m.HeapAlloc, runtime.NumGoroutine()
	}
	heap, goroutines := measure(100)
	later, laterGoroutines := measure(10_000)
	if later > heap+96<<10 || laterGoroutines > goroutines+2 {
		t.Errorf("from %d bytes and %d goroutines to %d and %d", heap, goroutines, later, laterGoroutines)
	}
}

func TestALoadThatTheRunCannotRecordFailsAndTheRunGoesOn(t *testing.T) {
	h := newStagehand(t, pipeline.Config{})
	h.Recover(filepath.Join(t.TempDir(), "run.journal"), pipeline.RecordOptions{})
	h.Add("reader", collect(new([]int)), stage.Stateless())
	faults := map[string]func(*pipeline.Group){
		"do not declare their state": func(g *pipeline.Group) { g.Add("a", numbers()) },
		"is Presentation":            func(g *pipeline.Group) { g.Add("a", numbers(), stage.Presentation()) },
		`func() of "level/door"`:     func(g *pipeline.Group) { pipeline.NewInbox[func()](g, "door") },
		`chan int of "level/a"`: func(g *pipeline.Group) {
			g.Add("a", stage.New(func(s *stage.Setup) stage.Func { stage.Write[chan int](s); return nil }), stage.External())
		},
		`error of "level/a"`: func(g *pipeline.Group) {
			g.Add("a", stage.New(func(s *stage.Setup) stage.Func { s.Hash("last", new(error)); return nil }), stage.Stateless())
		},
	}
	pipeline.Define(h, "level", func(g *pipeline.Group, fault string) error {
		g.ShareAllTopics()
		faults[fault](g)
		return nil
	})
	for fault := range faults {
		mentions(t, h.change(pipeline.Load("level", fault)), fault)
	}
	must(t, errors.Join(h.Save(new(pipeline.Checkpoint)), h.Close()))
}

func TestALoadWaitsForTheClosesBeforeItButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release := newStagehand(t, pipeline.Config{}), make(chan struct{})
		defer close(release)
		var port atomic.Bool
		pipeline.Define(h, "server", func(g *pipeline.Group, hangs bool) error {
			g.Add("listener", stage.New(func(s *stage.Setup) stage.Func {
				if port.Swap(!hangs) {
					s.Fail(errors.New("the port is in use"))
				}
				s.Cleanup(func() error {
					if time.Sleep(time.Second); hangs {
						<-release
					} else {
						port.Store(false)
					}
					return nil
				})
				return nil
			}))
			return nil
		})
		for _, hangs := range []bool{false, true, false} {
			same(t, "answers", h.change(pipeline.Load("server", hangs))+h.change(pipeline.Unload("server")), "load server;unload server;")
		}
		if err := h.Close(); !errors.Is(err, pipeline.ErrHung) {
			t.Errorf("Close returned %v", err)
		}
	})
}

func TestARecoveredRunAnswersTheSaveAndLandsTheLoadThatWereInProgress(t *testing.T) {
	dir := t.TempDir()
	life := func(live func(*stagehand)) (done []pipeline.FileDone) {
		h := newStagehand(t, pipeline.Config{})
		h.Recover(filepath.Join(dir, "run.journal"), pipeline.RecordOptions{})
		h.Add("done", collect(&done), stage.Stateless())
		h.Add("saver", stage.New(func(s *stage.Setup) stage.Func {
			saves := stage.Write[pipeline.SaveFile](s)
			return func(f *stage.Frame) error {
				if f.Number == 0 {
					saves.Emit(pipeline.SaveFile{Path: filepath.Join(dir, "game")})
				}
				return nil
			}
		}), stage.Stateless())
		pipeline.Define(h, "level", addExchange)
		live(h)
		must(t, h.Close())
		return done
	}
	life(func(h *stagehand) { must(t, errors.Join(h.changes.Post(pipeline.Load("level", 1)), h.Step())) })
	life(func(h *stagehand) { _, err := h.Plan(); must(t, err) }) // it adds only a keyframe
	done := life(func(h *stagehand) { same(t, "answers", h.change(), "load level;") })
	if len(done) != 1 || done[0].Error == "" {
		t.Errorf("the save's answers are %v", done)
	}
}

// Its header names the inbox of a group that only its keyframe loads, and a kill may come before that, or before any frame.
func TestAJournalThatStartsWithALoadedGroupOpensWhereverItIsCut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	build := func() *stagehand {
		h := newStagehand(t, pipeline.Config{Threads: 1})
		pipeline.Define(h, "level", func(g *pipeline.Group, _ int) error {
			pipeline.NewInbox[int](g, "hints")
			g.Add("reader", collect(new([]int)), stage.Stateless())
			return nil
		})
		return h
	}
	first := build()
	first.change(pipeline.Load("level", 1))
	must(t, errors.Join(first.StartRecording(path, pipeline.RecordOptions{}), first.StopRecording()))
	whole, err := os.ReadFile(path)
	must(t, err)
	for size := len(whole); size > 0; size -= 41 {
		must(t, os.WriteFile(path, whole[:size], 0o600))
		replayed, recovered := build(), build()
		replayed.Replay(path, pipeline.ReplayOptions{})
		if err := replayed.Run(t.Context()); err != nil && !errors.Is(err, journal.ErrCut) {
			t.Fatalf("a replay of %d of %d bytes: %v", size, len(whole), err)
		}
		recovered.Recover(path, pipeline.RecordOptions{})
		if size == len(whole) {
			same(t, "the recovered run's answers", recovered.change(pipeline.Unload("level")), "unload level;")
		}
		must(t, errors.Join(recovered.Step(), recovered.Close()))
		again := build()
		again.Replay(path, pipeline.ReplayOptions{})
		must(t, again.Run(t.Context()))
		same(t, "the hash of the recovered run's replay", again.RunHash(), recovered.RunHash())
	}
}
