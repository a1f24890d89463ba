package debugger_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/bench/debugger"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func openBuilt(t *testing.T, path string, build func(*pipeline.Pipeline) error) *debugger.Session {
	s, err := debugger.Open(path, config, build)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

type pad struct{ Push int }

// addTug adds a game in which a cheat gains a point in frame 100. The stage before it follows a frame later.
func addTug(p *pipeline.Pipeline, cheat bool) {
	var rope struct{ At, Players, Points int }
	p.Add("commentary", stage.New(func(s *stage.Setup) stage.Func {
		said := 0
		s.State("said", &said)
		return func(*stage.Frame) error { said = rope.Points; return nil }
	}), stage.Uses(&rope))
	p.Add("rules", stage.New(func(s *stage.Setup) stage.Func {
		s.State("rope", &rope)
		inputs := stage.Read[netplay.Input[pad]](s)
		return func(f *stage.Frame) error {
			rope.Players = len(inputs.Events())
			for _, in := range inputs.Events() {
				rope.At += in.Value.Push
			}
			if cheat && f.Number == 100 {
				rope.Points++
			}
			return nil
		}
	}), stage.Mutates(&rope))
}

func TestANetplayMatchAndItsDesync(t *testing.T) {
	dir, h := t.TempDir(), netplay.NewHarness(1)
	peer := func(name string) *pipeline.Pipeline {
		p := pipeline.New(pipeline.Config{Rate: config.Rate, Logger: config.Logger})
		p.Record(filepath.Join(dir, name), pipeline.RecordOptions{})
		addTug(p, name == "guest")
		return p
	}
	host := peer("host")
	invite := netplay.Host[pad](host, h.Listener(), netplay.HostOptions{}).Invite()
	must(t, h.Run(time.Second/2))
	desyncs := make(chan netplay.Desync, 8)
	link, err := h.Dial(invite, netplay.DialOptions{Evidence: dir, Conditions: netplay.Conditions{Lag: 80 * time.Millisecond}, OnDesync: func(d netplay.Desync) { desyncs <- d }})
	must(t, err)
	guest := netplay.Join[pad](peer("guest"), link)
	guest.Set(pad{Push: 1})
	must(t, h.Run(4*time.Second))
	host.Stop()
	must(t, errors.Join(h.Run(2*time.Second), h.Close()))
	if len(desyncs) != 1 {
		t.Fatalf("there were %d desyncs", len(desyncs))
	}
	evidence := (<-desyncs).Evidence

	solo := func(p *pipeline.Pipeline) error {
		addTug(p, false)
		netplay.Solo[pad](p)
		return nil
	}
	hosts, guests := openBuilt(t, filepath.Join(dir, "host"), solo), openBuilt(t, filepath.Join(dir, "guest"), solo)
	for _, s := range []*debugger.Session{hosts, guests} {
		question := fmt.Sprintf("compare %q", evidence)
		expect(t, s, question, `{"frame":100,"summary":"The guest first differed from the host in frame 100`)
		expect(t, s, question, `"names":["guest","host"],"differences":[{"path":"rules:rope.Points","first":1,"second":0},{"path":"commentary:said","first":1,"second":0}]`)
		expect(t, s, "frame 90", `"from":"(inputs)","events":[{"Player":0,"Value":{"Push":0}},{"Player":1,"Value":{"Push":1}}]`)
		expect(t, s, "who 90 rope.At", `"stage":"rules"`)
		expect(t, s, "state 200 rope", ask(t, hosts, "state 200 rope"))
	}
	expect(t, hosts, "next 0 rope.Players == 2", `"before":1,"after":2`)
	expect(t, hosts, "divergence", "null")
	expect(t, guests, "divergence", `{"frame":100,`)
	expect(t, hosts, fmt.Sprintf("compare %q", filepath.Join(dir, "guest")), `{"frame":100,`)
}

// Level 1 is loaded for frames 21 to 60, and level 2 under the same name from frame 81.
func TestGroupsThatComeAndGo(t *testing.T) {
	build := func(p *pipeline.Pipeline) error {
		pipeline.Define(p, "level", func(g *pipeline.Group, number int) error {
			g.Add("rules", stage.New(func(s *stage.Setup) stage.Func {
				level := struct{ Number, Age int }{Number: number}
				s.State("level", &level)
				payouts := stage.Write[payout](s)
				return func(*stage.Frame) error {
					if level.Age++; level.Age == 5 {
						payouts.Emit(payout{number})
					}
					return nil
				}
			}))
			g.Add("painter", stage.New(func(s *stage.Setup) stage.Func { render.Record(s, "main"); return nil }), stage.Presentation())
			g.Add("view", render.NewView(render.ViewConfig{Lists: []string{"main"}, Width: number, Height: 1}))
			return nil
		})
		p.Add("director", stage.New(func(s *stage.Setup) stage.Func {
			changes := stage.Write[pipeline.Change](s)
			script := map[uint64]pipeline.Change{20: pipeline.Load("level", 1), 60: pipeline.Unload("level"), 80: pipeline.Load("level", 2)}
			return func(f *stage.Frame) error {
				if change, ok := script[f.Number]; ok {
					changes.Emit(change)
				}
				return nil
			}
		}), stage.Stateless())
		return nil
	}
	path := filepath.Join(t.TempDir(), "run.journal")
	synctest.Test(t, func(t *testing.T) {
		p := pipeline.New(pipeline.Config{Rate: config.Rate, Threads: 1, Logger: config.Logger})
		p.Record(path, pipeline.RecordOptions{})
		must(t, build(p))
		for range 120 {
			must(t, p.Step())
			synctest.Wait() // for the load
			time.Sleep(time.Millisecond)
		}
		must(t, p.Close())
	})
	loaded, err := openBuilt(t, path, build).Next(t.Context(), debugger.Position{}, "level")
	must(t, err)
	if loaded == nil || loaded.Stage != debugger.Inputs || loaded.Before != nil {
		t.Fatalf("the load was found as %+v", loaded)
	}
	first := loaded.At.Frame
	for _, c := range [][2]string{
		{"state 110 level.Number", "2"},
		{"state 40 level.Age", fmt.Sprint(41 - first)},
		{"state 70", "{}"},
		{"who 70 level.Age", `{"frame":61,"step":1},"stage":"(inputs)"`},
		{"next 0 level.Number == 2", fmt.Sprintf(`{"frame":%d,"step":1}`, first+60)},
		{"frame 61", `"changes":[{"path":"level/rules:level","first":{"Number":1,`},
		{"previous end event payout", `"event":{"Amount":2}`},
		{"plot 59-62 level.Number", `"points":[{"frame":59,"value":1},{"frame":60,"value":1}]`},
		{"plot 0-70 level.Number", `{"frame":60,"value":1}]`},
		{"divergence", "null"},
	} {
		expect(t, openBuilt(t, path, build), c[0], c[1]) // which has seen no plan but the first
	}
	s := openBuilt(t, path, build)
	for _, c := range [][2]int{{100, 2}, {70, 0}, {30, 1}, {5, 0}, {int(first) + 61, 2}} {
		picture, err := s.Picture(t.Context(), uint64(c[0]))
		if must(t, err); picture == nil && c[1] != 0 || picture != nil && picture.Rect.Dx() != c[1] {
			t.Errorf("the picture of frame %d is %v", c[0], picture)
		}
	}
	cut := filepath.Join(t.TempDir(), "cut.journal")
	must(t, s.Cut(t.Context(), debugger.Range{First: 50, Last: 100}, cut))
	expect(t, openBuilt(t, cut, build), "state 100 level.Number", "2")
	expect(t, openBuilt(t, cut, build), "divergence", "null")
}

func TestWhatThePipelineKeepsIsShown(t *testing.T) {
	type weather struct{ Wind int }
	s := recordAndOpen(t, 40, func(p *pipeline.Pipeline) error {
		p.Add("sky", stage.New(func(s *stage.Setup) stage.Func {
			timers, forecast := stage.Timers[bid](s), stage.Publish[weather](s)
			return func(f *stage.Frame) error {
				if f.Number == 10 {
					timers.After(time.Second/4, bid{"late"})
					forecast.Next().Wind = 7
				}
				return nil
			}
		}), stage.Stateless())
		p.Add("sail", stage.New(func(s *stage.Setup) stage.Func { stage.Latest[weather](s); return nil }), stage.Stateless())
		world, err := physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)})
		if err != nil {
			return err
		}
		var bodies [3]physics.Body
		for i, kind := range []physics.Kind{physics.Static, physics.Dynamic, physics.Dynamic} {
			if bodies[i], err = world.Add(physics.BodyDef{Kind: kind, Position: geom.V(0, float32(i*i)), Shapes: []physics.Shape{physics.Box(1, 1)}}); err != nil {
				return err
			}
		}
		_, err = world.AddJoint(physics.JointDef{Kind: physics.RevoluteJoint, A: bodies[0], B: bodies[2], AnchorA: geom.V(0, 4), AnchorB: geom.V(0, 4)})
		p.Add("physics", physics.NewStage(world))
		return err
	})
	const timers, snapshot = "(timers of debugger_test.bid)", "(snapshot debugger_test.weather)"
	expect(t, s, "state 12 "+timers+"[0].Value.event.Name", `"late"`)
	expect(t, s, "who 20 "+timers, `{"frame":10,"step":2},"stage":"sky"`)
	expect(t, s, "state 30 "+timers, "[]")
	expect(t, s, "state 9 "+snapshot, "null")
	expect(t, s, "who end "+snapshot+".Wind", `{"frame":10,"step":2},"stage":"sky"`)
	expect(t, s, "frame 10", `"emitted":[{"topic":"debugger_test.weather","snapshot":true,"events":[{"Wind":7}]}]`)
	expect(t, s, "state 30 world.joints[1].State.AnchorA", `{"X":0,"Y":4}`)
	expect(t, s, "state 30 world.contacts", `"Force":`)
	expect(t, s, "who 30 world.contacts", `"stage":"physics"`)
}

// Padding and unsaved fields are no part of a flat value, and its copy does not follow the program's memory.
func TestFlatStateChangesOnlyWhereItDoes(t *testing.T) {
	type unit struct {
		Alive   bool
		Name    string
		scratch int `framerail:"-"`
		Path    [2]struct {
			Kind uint8
			At   float64
		}
	}
	s := recordAndOpen(t, 10, func(p *pipeline.Pipeline) error {
		p.Add("army", stage.New(func(s *stage.Setup) stage.Func {
			units := make([]unit, 3)
			s.State("units", &units)
			return func(f *stage.Frame) error {
				units[0].scratch++
				units[1].Name, units[2].Path[1].At = fmt.Sprint("rank ", f.Number/4), float64(f.Number/6)
				return nil
			}
		}))
		return nil
	})
	expect(t, s, "frame 3", `"changes":[],`)
	expect(t, s, "frame 4", `"changes":[{"path":"army:units[1].Name","first":"rank 0","second":"rank 1"}],`)
	expect(t, s, "frame 6", `"changes":[{"path":"army:units[2].Path[1].At","first":0,"second":1}],`)
	expect(t, s, "frame 5", `"changes":[],`)
	expect(t, s, "who end units[0]", "null")
	expect(t, s, "search 9 RANK", `"paths":["army:units[1].Name"]`)
}

func TestAPauseIsNoLateFrame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	synctest.Test(t, func(t *testing.T) {
		p := pipeline.New(pipeline.Config{Rate: config.Rate, Threads: 1, Frames: 120, Logger: config.Logger})
		p.Record(path, pipeline.RecordOptions{})
		must(t, new(game).build(p))
		go func() {
			time.Sleep(time.Second)
			p.Pause()
			time.Sleep(time.Minute)
			p.Resume()
		}()
		must(t, p.Run(t.Context()))
	})
	late, err := game{}.open(t, path).Late(t.Context(), frames)
	if must(t, err); !slices.Equal(late, []debugger.LateFrame{{Frame: slowFrame, Took: 90 * time.Millisecond}}) {
		t.Errorf("the late frames are %v", late)
	}
}

func TestTheDebuggerStartsNoSoundOutput(t *testing.T) {
	var mixed []bool
	s := recordAndOpen(t, 5, func(p *pipeline.Pipeline) error {
		p.Add("audio", audio.NewStage(audio.Config{Bank: new(audio.Bank)}, audio.Sink(func([]float32) error {
			mixed = append(mixed, p.Replaying())
			return nil
		})))
		return nil
	})
	must(t, s.Rerun(t.Context(), s.Frames()[0], func(*pipeline.Pipeline) {}))
	if !slices.Contains(mixed, false) || slices.Contains(mixed, true) {
		t.Errorf("whether each mix was in the debugger: %v", mixed)
	}
}
