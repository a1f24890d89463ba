package debugger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/debugger"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

func expect(t *testing.T, s *debugger.Session, question, want string) {
	t.Helper()
	if got := ask(t, s, question); !strings.Contains(got, want) || !strings.ContainsAny(want, `":`) && !strings.Contains(want, " ") && got != want {
		t.Errorf("%s\n got %s\nwant %s", question, got, want)
	}
}

func TestQuestions(t *testing.T) {
	for _, g := range []game{{}, {unsaveable: true}} {
		path := g.record(t, nil)
		s := g.open(t, path)
		if g.unsaveable {
			expect(t, s, "cut 5-9 "+path+"2", "cannot be saved")
		}
		for _, c := range [][2]string{
			{"info", `"frames":[{"first":0,"last":299}]`},
			{"state end table.players", `[{"Score":300,"name":"ann"},{"Score":450,"name":"bob"}]`},
			{"state 0", `{"scores:table":{"players":[{"Score":1,"name":"ann"},{"Score":0,"name":"bob"}],"offers":{},"busy":false,"speed":0,"self":{`},
			{"state 150:2 table.players[1].Score", "50"},
			{"  State  150:3   scores:table.players[ 1 ].Score ", "200"},
			{"state 7:2 table.busy", "true"},
			{"frame 50:3", `{"stage":"scores","emitted":[{"topic":"debugger_test.payout","events":[{"Amount":50}]}]},{"stage":"bonus","read":[{"topic":"debugger_test.payout","events":[{"Amount":50}]}]}]`},
			{"frame 50:3", `"changes":[{"path":"scores:table.players[1].Score","first":0,"second":50},{"path":"scores:table.busy","first":true,"second":false}`},
			{"frame 70", `{"stage":"(inputs)","emitted":[{"topic":"debugger_test.bid","from":"bids","events":[{"Name":"two words"}]}]},{"stage":"scores","handlers":true,"read":[{"topic":"debugger_test.bid"`},
			{"search 99 TWO", `"paths":["scores:table.offers[\"two words\"]"`},
			{"who 249 table.players[1].Score", `{"at":{"frame":150,"step":3},"stage":"bonus","path":"scores:table.players[1].Score","before":50,"after":200}`},
			{"who 150:3 table.players[1]", `"frame":150,`},
			{"previous 150:3 table.players[1]", `"frame":50,`},
			{"who 150:2 table.players[1]", `"frame":50,`},
			{"who 49 table.players[1]", "null"},
			{"who end table.busy", `{"frame":299,"step":3},"stage":"bonus"`},
			{`who end table.offers["two words"]`, `{"frame":70,"step":2},"stage":"scores","handlers":true`},
			{"next 0 table.players[0].Score>=200", `{"frame":199,"step":2}`},
			{"next 199:2 table.players[0].Score >= 200", "null"},
			{"next 0 table.speed == 1.1", `"frame":11,`},
			{"next 3 table.busy == true", `{"frame":4,"step":2}`},
			{"next 50 event payout", `{"at":{"frame":150,"step":2},"stage":"scores","topic":"debugger_test.payout","event":{"Amount":150}}`},
			{"next 0 event payout 250", `"frame":250,`},
			{"previous end event bid", `{"frame":70,"step":1},"stage":"(inputs)"`},
			{"plot 149-150 table.players[1].Score", `"points":[{"frame":149,"value":50},{"frame":150,"value":200}]`},
			{"late", `{"frame":40,"took":`},
			{"divergence", "null"},
			{"compare " + strconv.Quote(path), "null"},

			{"", "is not a question"},
			{"who 5", "the question goes: who AT PATH"},
			{"state 300", "the journal has frames 0 to 299"},
			{"state 5:9", "frame 5 has no step 9; it has 3"},
			{"state -1", "is not a frame"},
			{"state 5 tabel", `did you mean "table"`},
			{"state 5 table.scratch", `has no "scratch"; it has ["players" "offers" "busy" "speed" "self"]`},
			{"state 5 table.players[", "a path cannot go on"},
			{"who 20 table.players[0].Scor", `did you mean "Score"`},
			{"next 290 table.players[2]", "its length is 2"},
			{"next 290 event payot", `did you mean "payout"`},
			{"next 0 table.speed > fast", "needs a number"},
			{"next 290 table.speed > 1 && table.busy", "has one comparison"},
			{"next 290 table.speed == fast", "cannot be compared by == fast"},
			{"next 290 table.speed > 1s", "cannot be compared by > 1s"},
			{"next 290 table.busy != False", "cannot be compared by != False"},
			{"next 290 table.players[0].name > 3", `is "ann", which cannot be compared`},
			{"next 290 table.players[0] == 3", "cannot be compared by == 3"},
			{"next 290 table.players[0].name == eve", "null"},
			{"plot all table.players", "is not a number"},
			{"plot 9-5 table.speed", "ends before it starts"},
		} {
			expect(t, s, c[0], c[1])
		}
	}
}

func TestConditionsTakeDurationsAndEitherQuotes(t *testing.T) {
	s := recordAndOpen(t, 30, func(p *pipeline.Pipeline) error {
		p.Add("clock", stage.New(func(s *stage.Setup) stage.Func {
			var age time.Duration
			var word string
			s.State("age", &age)
			s.State("word", &word)
			return func(f *stage.Frame) error {
				age, word = time.Duration(f.Number)*100*time.Millisecond, fmt.Sprint("frame ", f.Number)
				return nil
			}
		}))
		return nil
	})
	for _, condition := range []string{"age >= 1.5s", "age == 1500ms", "age > 14e8", `word == "frame 15"`, "word == 'frame 15'", "word == frame 15"} {
		expect(t, s, "next 0 "+condition, `"frame":15,`)
	}
}

func TestAnyWalkSeesTheSameState(t *testing.T) {
	s, random := game{}.open(t, game{}.record(t, nil)), rand.New(rand.NewPCG(1, 2))
	for i, frame := 0, 0; i < 400; i++ {
		if frame += random.IntN(4) - 2; frame < 0 || frame >= frames || i%40 == 0 {
			frame = random.IntN(frames)
		}
		expect(t, s, fmt.Sprintf("state %d table.players[0].Score", frame), strconv.Itoa(frame+1))
	}
}

// The run goes back from frame 100 to 60, so the bid of its first frame 70 is not in the history.
func TestHistoryLeavesOutWhatARestoreUndid(t *testing.T) {
	var c pipeline.Checkpoint
	path := game{}.record(t, func(p *pipeline.Pipeline, step int) {
		switch step {
		case 60:
			must(t, p.Save(&c))
		case 100:
			must(t, p.Restore(&c))
		}
	})
	s := game{}.open(t, path)
	expect(t, s, "info", `"frames":[{"first":0,"last":259}]`)
	expect(t, s, "next 0 event bid", "null")
	expect(t, s, "who end table.offers", "null")
	expect(t, s, "divergence", "null")
	for frame := 65; frame > 55; frame-- {
		expect(t, s, fmt.Sprintf("state %d table.players[0].Score", frame), strconv.Itoa(frame+1))
	}
	expect(t, s, "state 70 table.offers", "{}")
}

// The saved game is of a run in which bob lost a point in frame 10, and is loaded in frame 100.
func TestALoadedGameIsNamedForWhatItChanged(t *testing.T) {
	for _, frame := range []int{60, 100, 140} {
		var c pipeline.Checkpoint
		game{bugIn: func(frame uint64) bool { return frame == 10 }}.record(t, func(p *pipeline.Pipeline, step int) {
			if step == frame {
				must(t, p.Save(&c))
			}
		})
		s := game{}.open(t, game{}.record(t, func(p *pipeline.Pipeline, step int) {
			if step == 100 {
				must(t, p.Restore(&c))
			}
		}))
		want := fmt.Sprintf(`{"at":{"frame":%d,"step":1},"stage":"(restore)","path":"scores:table.players[1].Score","before":50,"after":49}`, frame)
		for _, question := range []string{"who 149", "next 51", fmt.Sprint("who ", frame), fmt.Sprintf("who %d:1", frame)} {
			expect(t, s, question+" table.players[1].Score", want)
		}
		expect(t, s, "previous end table.players[1].Score == 49", want)
		expect(t, s, fmt.Sprintf("previous %d:1 table.players[1].Score", frame), `"frame":50,`)
		expect(t, s, "who 59 table.players[1].Score", `"frame":50,`)
		expect(t, s, "who end table.players[1].name", "null")
	}
}

func TestAFailedFrameCanBeVisited(t *testing.T) {
	g := game{failIn: 90}
	s := g.open(t, g.record(t, nil))
	expect(t, s, "frame end", "out of chips")
	expect(t, s, "state 89 table.players[0].Score", "90")
	expect(t, s, "who end table.players[0]", `{"frame":90,"step":2}`)
}

func TestDivergenceShowsBothSides(t *testing.T) {
	changed := game{bugIn: func(frame uint64) bool { return frame == 0 }}
	s := changed.open(t, game{}.record(t, nil))
	c, err := s.Divergence(t.Context())
	must(t, err)
	if c == nil || c.Frame != 0 || len(c.Differences) == 0 {
		t.Fatalf("got %+v", c)
	}
	d := c.Differences[0]
	recorded, _ := d.First.Float()
	if replayed, _ := d.Second.Float(); d.Path != "scores:table.players[1].Score" || replayed != recorded-1 {
		t.Errorf("the first difference is %s: %v and %v", d.Path, d.First, d.Second)
	}
	expect(t, s, "frame 0", "diverged in frame 0")
	expect(t, s, "state 1 table.players[1].Score", "-1")
}

// The keyframe that follows the slow frame has the same state on both sides, since a restore lies before it.
func TestARestoreDoesNotPassForAgreement(t *testing.T) {
	path := game{}.record(t, func(p *pipeline.Pipeline, step int) {
		if step == 2 {
			var c pipeline.Checkpoint
			must(t, errors.Join(p.Save(&c), p.Restore(&c)))
		}
	})
	s := game{bugIn: func(frame uint64) bool { return frame == 1 }}.open(t, path)
	expect(t, s, "divergence", "No keyframe lies between it and the restore before frame 2")
}

func TestADivergenceIsSeenAfterASeek(t *testing.T) {
	s := game{bugIn: func(frame uint64) bool { return frame == 200 }}.open(t, game{}.record(t, nil))
	expect(t, s, "frame 200", "diverged in frame 200")
	cut := filepath.Join(t.TempDir(), "cut.journal")
	must(t, game{}.open(t, game{}.record(t, nil)).Cut(t.Context(), debugger.Range{First: 190, Last: 210}, cut))
	expect(t, game{bugIn: func(frame uint64) bool { return frame == 200 }}.open(t, cut), "divergence", `{"frame":200,`)
}

func TestCompareTwoPeers(t *testing.T) {
	dir := t.TempDir()
	saveAs := func(name string) func(*pipeline.Pipeline, int) {
		return func(p *pipeline.Pipeline, step int) {
			var c pipeline.Checkpoint
			if step == 200 {
				must(t, p.Save(&c))
				must(t, c.WriteFile(filepath.Join(dir, name)))
			}
		}
	}
	ours := game{}.record(t, saveAs("guest.save"))
	theirs := game{bugIn: func(frame uint64) bool { return frame == 123 }}.record(t, saveAs("host.save"))
	s := game{}.open(t, ours)
	const difference = `"differences":[{"path":"scores:table.players[1].Score","first":200,"second":199}`
	expect(t, s, fmt.Sprintf("compare %q %q", filepath.Join(dir, "guest.save"), filepath.Join(dir, "host.save")), difference)
	expect(t, s, fmt.Sprintf("compare %q", filepath.Join(dir, "host.save")), difference)
	expect(t, s, fmt.Sprintf("compare %q", filepath.Join(dir, "guest.save")), "null")
	expect(t, s, fmt.Sprintf("compare %q", dir), difference)
	expect(t, s, fmt.Sprintf("compare %q", theirs), `{"frame":123,`)
	expect(t, s, "state 5 table.players[0].Score", "6")
}

func TestCutReplaysAlone(t *testing.T) {
	s, cut := game{}.open(t, game{}.record(t, nil)), filepath.Join(t.TempDir(), "cut.journal")
	must(t, s.Cut(t.Context(), debugger.Range{First: 30, Last: 80}, cut))
	if err := s.Cut(t.Context(), debugger.Range{First: 1, Last: 2}, cut); !errors.Is(err, os.ErrExist) {
		t.Errorf("cutting over a file gave %v", err)
	}
	var g game
	p := pipeline.New(config)
	p.Replay(cut, pipeline.ReplayOptions{})
	must(t, g.build(p))
	must(t, p.Run(t.Context()))
	if g.table.players[0].Score != 81 || g.table.offers["two words"] != 1 {
		t.Errorf("the cut ended with %+v", *g.table)
	}
	part := game{}.open(t, cut)
	expect(t, part, "info", `"frames":[{"first":30,"last":80}]`)
	expect(t, part, "state 30 table.players[0].Score", "31")
	expect(t, part, "who 49 table.players[1]", "null")
	late, err := part.Late(t.Context(), frames)
	must(t, err)
	if !slices.ContainsFunc(late, func(l debugger.LateFrame) bool { return l.Frame == slowFrame && l.Took >= 90*time.Millisecond }) {
		t.Errorf("the cut lost the recorded times: %v", late)
	}
}

func TestRerunShowsObserversOnlyTheRange(t *testing.T) {
	s := game{}.open(t, game{}.record(t, nil))
	var seen []uint64
	must(t, s.Rerun(t.Context(), debugger.Range{First: 99, Last: 100}, func(p *pipeline.Pipeline) {
		p.Observe(pipeline.StageTimes, func(r *pipeline.Record) { seen = append(seen, r.Number) })
	}))
	if !slices.Equal(seen, []uint64{99, 100}) {
		t.Errorf("observed %v", seen)
	}
}

func TestALongSearchReportsAndCanBeCancelled(t *testing.T) {
	s := game{}.open(t, game{}.record(t, nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ctx = debugger.WithProgress(ctx, func(done, total uint64) {
		if done > 100 && total == frames {
			cancel()
		}
	})
	if _, err := s.Next(ctx, debugger.Position{}, "table.speed < 0"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expect(t, s, "state 5 table.players[0].Score", "6")
}

func recordAndOpen(t testing.TB, frames uint64, build func(*pipeline.Pipeline) error) *debugger.Session {
	path, config := filepath.Join(t.TempDir(), "run.journal"), config
	config.Frames = frames
	p := pipeline.New(config)
	p.Record(path, pipeline.RecordOptions{})
	must(t, build(p))
	must(t, p.Run(t.Context()))
	s, err := debugger.Open(path, config, build)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestALongPlotKeepsItsPeaks(t *testing.T) {
	s := recordAndOpen(t, 10_000, func(p *pipeline.Pipeline) error {
		p.Add("wave", stage.New(func(s *stage.Setup) stage.Func {
			height := 0
			s.State("height", &height)
			return func(f *stage.Frame) error {
				height = int(f.Number%7) + map[uint64]int{4321: 100, 4325: -100}[f.Number]
				return nil
			}
		}))
		return nil
	})
	plot, err := s.Plot(t.Context(), "height", s.Frames()[0], false)
	must(t, err)
	if len(plot.Points) > 2000 || !slices.Contains(plot.Points, debugger.Point{Frame: 4321, Value: 102}) || !slices.Contains(plot.Points, debugger.Point{Frame: 4325, Value: -94}) ||
		!slices.IsSortedFunc(plot.Points, func(a, b debugger.Point) int { return int(a.Frame) - int(b.Frame) }) {
		t.Errorf("the plot has %d points, and lacks a peak or is out of order", len(plot.Points))
	}
}

func TestReadyMadePartsAreReadable(t *testing.T) {
	s := recordAndOpen(t, 10, func(p *pipeline.Pipeline) error {
		world := entity.NewWorld()
		door, err := world.SpawnNamed("door")
		if err != nil {
			return err
		}
		bodies, err := physics.NewWorld(physics.Config{})
		if err != nil {
			return err
		}
		_, err = bodies.Add(physics.BodyDef{Kind: physics.Kinematic, Spin: 2})
		p.Add("entities", entity.NewStage(world))
		p.Add("physics", physics.NewStage(bodies))
		p.Add("painter", stage.New(func(s *stage.Setup) stage.Func {
			render.Record(s, "main")
			return nil
		}), stage.Presentation())
		p.Add("view", render.NewView(render.ViewConfig{Lists: []string{"main"}, Width: 8, Height: 4}))
		players := entity.NewStore[player](world)
		p.Add("owner", stage.New(func(s *stage.Setup) stage.Func {
			s.State("players", players)
			return nil
		}))
		return errors.Join(err, players.Set(door, player{Score: 7}))
	})
	expect(t, s, `state 3 stores.door["debugger_test.player"].Score`, "7")
	expect(t, s, "state 3 world", `"Spin":2`)
	expect(t, s, "who 3 world[1].Transform", `"stage":"physics"`)
	expect(t, s, "state 3 players", `{"door":{"Score":7,`)
	expect(t, s, "plot 3-3 players.door.Score", `"value":7`)
	expect(t, s, "state 3 world[1].Spin", "2")
	expect(t, s, "who 3 world[2]", `has no "2"`)
	expect(t, s, `plot 3-3 stores.door["debugger_test.player"].Score`, `"value":7`)
	expect(t, s, "who 3 stores.dor", `did you mean "door"`)
	if picture, err := s.Picture(t.Context(), 3); err != nil || picture == nil || picture.Rect.Dx() != 8 {
		t.Errorf("the picture is %v, with the error %v", picture, err)
	}
}

func BenchmarkStepBackInALargeState(b *testing.B) {
	s := recordAndOpen(b, frames, func(p *pipeline.Pipeline) error {
		p.Add("drift", stage.New(func(s *stage.Setup) stage.Func {
			motes := make([]struct{ X, Y, Speed, Age float32 }, 100_000)
			s.State("motes", &motes)
			return func(*stage.Frame) error {
				for i := range motes {
					motes[i].Age++
				}
				return nil
			}
		}))
		return nil
	})
	for i := uint64(0); b.Loop(); i++ {
		_, err := s.Look(b.Context(), debugger.Position{Frame: frames - 1 - i%frames})
		must(b, err)
	}
}
