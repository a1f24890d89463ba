package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type checkedValue struct{ N int64 }

// checkedProgram puts a suspect between honest stages. Its faults start in frame 3.
func checkedProgram(suspect func(s *stage.Setup, shared *int64) func(*stage.Frame) int64) func() (*pipeline.Pipeline, error) {
	return func() (*pipeline.Pipeline, error) {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 60, Pin: pipeline.PinNever, Logger: slog.New(slog.DiscardHandler)})
		var shared, total int64
		p.Add("counter", stage.Func(func(f *stage.Frame) error { shared = int64(f.Number); return nil }), stage.Mutates(&shared))
		p.Add("suspect", stage.New(func(s *stage.Setup) stage.Func {
			out, value := stage.Write[checkedValue](s), suspect(s, &shared)
			return func(f *stage.Frame) error {
				if out.Emit(checkedValue{}); f.Number >= 3 {
					out.Emit(checkedValue{value(f)})
				}
				return nil
			}
		}))
		p.Add("total", stage.New(func(s *stage.Setup) stage.Func {
			in, calls := stage.Read[checkedValue](s), stage.Write[func()](s) // which can only be counted
			s.Hash("total", func() uint64 { return uint64(total) })
			return func(*stage.Frame) error {
				for _, event := range in.Events() {
					total += event.N
				}
				calls.Emit(func() {})
				return nil
			}
		}), stage.After("suspect"))
		return p, nil
	}
}

func TestCheckNamesPlantedFaults(t *testing.T) {
	for name, fault := range map[string]struct {
		hint    string
		suspect func(*stage.Setup, *int64) func(*stage.Frame) int64
	}{
		"map order": {"map iteration", func(*stage.Setup, *int64) func(*stage.Frame) int64 {
			units := map[int64]bool{}
			for id := range int64(100) {
				units[id] = true
			}
			return func(*stage.Frame) (order int64) {
				for id := range units {
					order = order*31 + id
				}
				return order
			}
		}},
		"wall clock": {"wall clock", func(*stage.Setup, *int64) func(*stage.Frame) int64 {
			return func(*stage.Frame) int64 { return time.Now().UnixNano() }
		}},
		// Found on one thread, before it can be a data race.
		"undeclared shared state": {"without Uses and Mutates", func(_ *stage.Setup, shared *int64) func(*stage.Frame) int64 {
			return func(*stage.Frame) int64 { return *shared }
		}},
		"chunks that share": {"chunks of a For", func(*stage.Setup, *int64) func(*stage.Frame) int64 {
			return func(f *stage.Frame) (last int64) {
				f.For(8, 1, func(c stage.Chunk) { last = int64(c.Index) })
				return last
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := pipeline.Check(t.Context(), checkedProgram(fault.suspect), pipeline.CheckOptions{})
			d, ok := errors.AsType[*pipeline.Divergence](err)
			if !ok || d.Stage != "suspect" || d.Frame < 3 || d.Topic != "pipeline_test.checkedValue" || d.Index != 1 || d.Recorded == d.Replayed {
				t.Fatalf("got %v", err)
			}
			wantReplayError(t, err, `recorded: {"N":`, `replayed: {"N":`, fault.hint)
		})
	}
}

func TestCheckPassesAnHonestProgram(t *testing.T) {
	build := checkedProgram(func(s *stage.Setup, shared *int64) func(*stage.Frame) int64 {
		s.Apply(stage.Uses(shared))
		random := s.Rand()
		return func(*stage.Frame) int64 { return *shared + random.Int64() }
	})
	var runs int
	hash, err := pipeline.Check(t.Context(), build, pipeline.CheckOptions{Threads: []int{1, 2, 8}, Progress: func(string) { runs++ }})
	p, _ := build()
	p.HashRun()
	if err := errors.Join(err, p.Run(t.Context())); err != nil || hash != p.RunHash() || runs != 10 {
		t.Errorf("%d runs, %x and %x, %v", runs, hash, p.RunHash(), err)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pipeline.Check(cancelled, build, pipeline.CheckOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	_, err = pipeline.Check(t.Context(), func() (*pipeline.Pipeline, error) { return p, nil }, pipeline.CheckOptions{})
	wantReplayError(t, err, "a new pipeline each time")
}

func TestCheckFromAJournal(t *testing.T) {
	path, recorded := recordReplayGame(t, pipeline.RecordOptions{}, func(g *replayGame) { g.steadyPlanner = true })
	speed := 1
	check := func() (uint64, error) {
		return pipeline.Check(t.Context(), func() (*pipeline.Pipeline, error) {
			g := newReplayGame(pipeline.Config{})
			g.speed, g.steadyPlanner = speed, true
			return g.Pipeline, nil
		}, pipeline.CheckOptions{Journal: path})
	}
	if hash, err := check(); err != nil || hash != recorded.RunHash() {
		t.Errorf("got %x, %v; want %x", hash, err, recorded.RunHash())
	}
	speed = 2
	_, err := check()
	wantReplayError(t, err, `stage "rules" diverged in frame 5`, "changed since the recording")
}

func TestCyclesCannotBeHashed(t *testing.T) {
	type ring struct{ Next *ring }
	loop := new(ring)
	loop.Next = loop
	var logs strings.Builder
	p := pipeline.New(pipeline.Config{Logger: slog.New(slog.NewTextHandler(&logs, nil))})
	p.Add("knot", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[*ring](s)
		s.Hash("ring", loop)
		return func(*stage.Frame) error { out.Emit(loop); return nil }
	}))
	p.HashRun()
	wantReplayError(t, p.Run(t.Context()), `stage "knot" cannot hash its state "ring"`, "cycle")
	if !strings.Contains(logs.String(), "only the number of these events") {
		t.Errorf("logged %q", &logs)
	}
}

func TestCheckOfNoFramesIsNoPass(t *testing.T) {
	path := filepath.Join(t.TempDir(), "empty.journal")
	w, err := journal.Create(path, journal.Header{Rate: 60}, false)
	if err != nil || w.Close(journal.Ending{}) != nil {
		t.Fatal(err)
	}
	build := func() (*pipeline.Pipeline, error) { return newReplayGame(pipeline.Config{}).Pipeline, nil }
	_, err = pipeline.Check(t.Context(), build, pipeline.CheckOptions{Journal: path})
	wantReplayError(t, err, "no frames")
}

func checking(t *testing.T, log *logBook, fill func(p *pipeline.Pipeline, run int)) error {
	runs := 0
	_, err := pipeline.Check(t.Context(), func() (*pipeline.Pipeline, error) {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 12, Logger: log.logger()})
		runs++
		fill(p, runs)
		return p, nil
	}, pipeline.CheckOptions{Threads: []int{1}})
	return err
}

type forgetful struct{ kept, lost int }

func (f *forgetful) Init(s *stage.Setup) error { s.State("kept", &f.kept); return nil }
func (f *forgetful) Tick(*stage.Frame) error   { f.lost++; f.kept += f.lost; return nil }

func TestCheckSeesAllThatAFrameMakes(t *testing.T) {
	type player struct{ Score int }
	making := func(init func(*stage.Setup) func(frame int)) stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			tick := init(s)
			return func(f *stage.Frame) error { tick(int(f.Number)); return nil }
		})
	}
	for want, fill := range map[string]func(*pipeline.Pipeline, int){
		"nothing to compare": func(p *pipeline.Pipeline, _ int) { p.Add("idle", stage.Func(nil)) },
		`"view" diverged in frame 0|snapshot pipeline_test.player.Value.Score`: func(p *pipeline.Pipeline, run int) {
			p.Add("view", making(func(s *stage.Setup) func(int) {
				out := stage.Publish[player](s)
				return func(int) { out.Next().Score = run }
			}), stage.Presentation())
		},
		`"job" diverged in frame 2|Score: 1, then 2`: func(p *pipeline.Pipeline, run int) {
			p.Add("job", making(func(s *stage.Setup) func(int) {
				out := stage.Write[player](s)
				return func(int) { out.Emit(player{run}) }
			}), stage.Async(stage.Conserve), stage.LandAfter(2))
		},
		`"phase" diverged in frame 1|calls of Enable`: func(p *pipeline.Pipeline, run int) {
			p.Add("numbers", numbers())
			p.Add("phase", making(func(*stage.Setup) func(int) {
				return func(frame int) {
					if frame == run {
						_ = p.Disable("numbers")
					}
				}
			}))
		},
		`"bonus" diverged in frame 7|players[3].Score: 38|state that stage "scores" offers`: func(p *pipeline.Pipeline, run int) {
			players := make([]player, 5)
			p.Add("scores", making(func(s *stage.Setup) func(int) {
				s.Hash("players", &players)
				return func(int) { players[1].Score++ }
			}), stage.Mutates(&players))
			p.Add("bonus", making(func(*stage.Setup) func(int) {
				return func(frame int) { players[3].Score = frame / 7 * (380 + run) }
			}), stage.Mutates(&players))
			p.Add("later", do(func() { players[4].Score = players[3].Score }), stage.Mutates(&players))
		},
		`"lender" diverged in frame 1|was changed after it was emitted|Score: 0, then 1`: func(p *pipeline.Pipeline, _ int) {
			p.Add("lender", making(func(s *stage.Setup) func(int) {
				out, mine := stage.Write[*player](s), new(player)
				return func(frame int) { mine.Score = frame; out.Emit(mine) }
			}))
		},
		`"scores" diverged in frame 1|snapshot []int was changed after it was published`: func(p *pipeline.Pipeline, _ int) {
			p.Add("scores", making(func(s *stage.Setup) func(int) {
				out, mine := stage.Publish[[]int](s), []int{0}
				return func(frame int) { mine[0] = frame; *out.Next() = mine }
			}))
		},
		"with a pause. Look for the wall clock": func(p *pipeline.Pipeline, _ int) {
			p.Add("uptime", making(func(s *stage.Setup) func(int) {
				out, start := stage.Write[int](s), time.Now()
				return func(int) { out.Emit(int(time.Since(start).Seconds())) }
			}))
		},
		"wall clock": func(p *pipeline.Pipeline, _ int) {
			p.Add("calendar", making(func(s *stage.Setup) func(int) {
				s.Hash("day", new(time.Now().Unix()))
				return func(int) {}
			}))
		},
		`from a checkpoint|has not declared|forgetful.lost of stage "sum"`: func(p *pipeline.Pipeline, _ int) { p.Add("sum", new(forgetful)) },
	} {
		synctest.Test(t, func(t *testing.T) { mentions(t, checking(t, new(logBook), fill), strings.Split(want, "|")...) })
	}
}

func TestCheckSaysWhatItCouldNotCompare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBook
		must(t, checking(t, &log, func(p *pipeline.Pipeline, _ int) {
			p.Add("numbers", numbers())
			p.Add("hidden", stage.Func(nil))
			p.Add("db", numbers(), stage.Async(stage.Drop))
		}))
		mentions(t, &log, "stages=hidden", "stages=db", "does not try restores")
	})
}

// One try in 600 misses, so four in 20 never do.
func TestCheckFindsOneIterationOfATwoKeyMap(t *testing.T) {
	found := 0
	for range 20 {
		synctest.Test(t, func(t *testing.T) {
			err := checking(t, new(logBook), func(p *pipeline.Pipeline, _ int) {
				p.Add("tie", stage.New(func(s *stage.Setup) stage.Func {
					last := 0
					s.Hash("last", &last)
					for key := range map[int]bool{1: true, 2: true} {
						last = key
					}
					return nil
				}))
			})
			if err != nil {
				found++
				mentions(t, err, "map iteration")
			}
		})
	}
	if found < 17 {
		t.Errorf("found in %d of 20", found)
	}
}
