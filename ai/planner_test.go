package ai_test

import (
	"context"
	"image"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type answer struct {
	frame uint64
	last  ai.PathResult
	path  ai.Path
}

// ask sends the requests in frame 0, and runs until all are answered.
func ask(t *testing.T, config pipeline.Config, planner *ai.Planner, requests []ai.PathRequest, opts ...stage.Option) (answers []answer) {
	t.Helper()
	p := pipeline.New(config)
	inbox := pipeline.NewInbox[ai.PathRequest](p, "requests")
	for _, r := range requests {
		if err := inbox.Post(r); err != nil {
			t.Fatal(err)
		}
	}
	p.Add("planner", planner, opts...)
	p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
		results := stage.Read[ai.PathResult](s)
		var path ai.Path
		return func(f *stage.Frame) error {
			for _, r := range results.Events() {
				if r.Into(&path) {
					answers, path = append(answers, answer{f.Number, r, path}), ai.Path{}
				}
			}
			if len(answers) >= len(requests) {
				f.Stop()
			}
			return nil
		}
	}))
	if err := p.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	return answers
}

func errands(g *ai.Grid, n int) (requests []ai.PathRequest) {
	ends := append(aitest.OpenCells(g, n, 1), image.Pt(-1, -1))
	for i := range n {
		requests = append(requests, ai.PathRequest{ID: i, From: ends[i], To: ends[i+1], Smooth: i%3 == 0})
	}
	return requests
}

func checkAnswers(t *testing.T, g *ai.Grid, requests []ai.PathRequest, answers []answer) {
	t.Helper()
	finder := ai.NewPathfinder(g)
	slices.SortFunc(answers, func(a, b answer) int { return a.last.ID - b.last.ID })
	for i, r := range requests {
		want, ok := finder.Find(r.From, r.To)
		if r.Smooth {
			g.Smooth(&want)
		}
		if got := answers[i]; got.last.PathRequest != r || got.last.Found != ok || !reflect.DeepEqual(got.path, want) {
			t.Fatalf("%+v: got %+v, want %+v", r, got, want)
		}
	}
}

func TestPlannerRationsTheSameOnAnyThreads(t *testing.T) {
	g := aitest.Maze(61, 1, 1)
	requests := errands(g, 200)
	var first []answer
	for _, config := range []pipeline.Config{
		{Threads: 1, Pace: pipeline.Free}, {Threads: 2, Pace: pipeline.Free}, {Threads: 8, Pace: pipeline.Free}, {Pace: pipeline.OnEvent},
	} {
		answers := ask(t, config, ai.NewPlanner(g, ai.PlannerConfig{Work: 800}), requests)
		if first == nil {
			first = answers
		}
		if !reflect.DeepEqual(answers, first) {
			t.Fatalf("%+v answers differently", config)
		}
	}
	finder, work := ai.NewPathfinder(g), 0
	for _, r := range requests {
		finder.Find(r.From, r.To)
		work += finder.Work()
	}
	if frames := int(first[len(first)-1].frame); frames < work/800*8/10 || frames > 2*work/800 {
		t.Errorf("%d work took %d frames at 800 a frame", work, frames)
	}
	checkAnswers(t, g, requests, first)
}

func TestPlannerAsync(t *testing.T) {
	g := aitest.Cave(48, 1)
	for _, backlog := range []stage.Backlog{stage.Conserve, stage.Combine} {
		requests := errands(g, 100)
		planner := ai.NewPlanner(g, ai.PlannerConfig{Work: 500})
		checkAnswers(t, g, requests, ask(t, pipeline.Config{Pace: pipeline.Free}, planner, requests, stage.Async(backlog)))
	}
}

func TestPlannerRefusesPastItsQueue(t *testing.T) {
	g := ai.NewGrid(4, 4)
	planner := ai.NewPlanner(g, ai.PlannerConfig{Work: 1, Lanes: 1, Queue: 3})
	for _, a := range ask(t, pipeline.Config{Pace: pipeline.Free}, planner, errands(g, 10)) {
		if a.last.Refused != (a.last.ID > 3) || a.last.Found == a.last.Refused {
			t.Errorf("got %+v", a.last)
		}
	}
}

// A door shuts in frame 0, and a client asks in every frame until the planner says that it is shut.
func TestPlannerFollowsCellChanges(t *testing.T) {
	door := image.Pt(3, 0)
	for name, c := range map[string]struct {
		snapshots bool
		opts      []stage.Option
	}{
		"events":             {false, nil},
		"events, combined":   {false, []stage.Option{stage.Async(stage.Combine)}},
		"snapshots":          {true, nil},
		"snapshots, dropped": {true, []stage.Option{stage.Async(stage.Drop)}},
	} {
		g, p := readGrid(t, courtyard), pipeline.New(pipeline.Config{Pace: pipeline.Free})
		p.Add("planner", ai.NewPlanner(g, ai.PlannerConfig{}), c.opts...)
		p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
			requests, results := stage.Write[ai.PathRequest](s), stage.Read[ai.PathResult](s)
			var shut func()
			if c.snapshots {
				terrain := stage.Publish[ai.Terrain](s)
				shut = func() { g.Set(door, ai.Blocked); g.Snapshot(terrain.Next()) }
			} else {
				changes := stage.Write[ai.SetCell](s)
				shut = func() { changes.Emit(ai.SetCell{Cell: door, Cost: ai.Blocked}) }
			}
			return func(f *stage.Frame) error {
				if f.Number == 0 {
					shut()
				}
				requests.Emit(ai.PathRequest{To: image.Pt(5, 3)})
				for _, r := range results.Events() {
					if f.Stop(); r.Found {
						t.Errorf("%s: a path leads through the shut door", name)
					}
				}
				return nil
			}
		}))
		if err := p.Run(context.Background()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Frame 1 shuts a door and frame 2 opens it, frame 4 shuts it again, and Drop skips all three.
func TestPlannerKeepsTheCellChangesOfDroppedTicks(t *testing.T) {
	door, found := image.Pt(1, 0), []bool(nil)
	changes := map[uint64]ai.Cost{1: ai.Blocked, 2: ai.Open, 4: ai.Blocked}
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 13})
	p.Add("planner", ai.NewPlanner(ai.NewGrid(3, 1), ai.PlannerConfig{}), stage.Async(stage.Drop), stage.LandAfter(3))
	p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
		cells, requests, results := stage.Write[ai.SetCell](s), stage.Write[ai.PathRequest](s), stage.Read[ai.PathResult](s)
		return func(f *stage.Frame) error {
			if cost, ok := changes[f.Number]; ok {
				cells.Emit(ai.SetCell{Cell: door, Cost: cost})
			}
			requests.Emit(ai.PathRequest{To: image.Pt(2, 0)})
			for _, r := range results.Events() {
				found = append(found, r.Found)
			}
			return nil
		}
	}))
	if err := p.Run(context.Background()); err != nil || !slices.Equal(found, []bool{true, true, false, false}) {
		t.Errorf("got %v, and the answers %v", err, found)
	}
}

func TestPlannerExplainsMistakes(t *testing.T) {
	g := ai.NewGrid(4, 4)
	for want, planner := range map[string]*ai.Planner{
		"Lanes is at most 256":  ai.NewPlanner(ai.NewGrid(1, 1), ai.PlannerConfig{Lanes: 257}),
		"has no grid":           ai.NewPlanner(nil, ai.PlannerConfig{}),
		"Work -1":               ai.NewPlanner(g, ai.PlannerConfig{Work: -1}),
		"Terrain of size (2,3)": ai.NewPlanner(g, ai.PlannerConfig{}),
	} {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 3})
		p.Add("planner", planner)
		p.Add("world", stage.New(func(s *stage.Setup) stage.Func {
			terrain := stage.Publish[ai.Terrain](s)
			return func(*stage.Frame) error { ai.NewGrid(2, 3).Snapshot(terrain.Next()); return nil }
		}))
		if err := p.Run(context.Background()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPlannerFrameDoesNotAllocate(t *testing.T) {
	g, p := aitest.Cave(64, 1), pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	requests := errands(g, 50)
	p.Add("planner", ai.NewPlanner(g, ai.PlannerConfig{}))
	p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[ai.PathRequest](s)
		stage.Read[ai.PathResult](s)
		return func(*stage.Frame) error {
			for _, r := range requests {
				out.Emit(r)
			}
			return nil
		}
	}))
	step := func() {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	for range 10 {
		step()
	}
	if n := alloctest.PerRun(20, step); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}
