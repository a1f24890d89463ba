package ai_test

import (
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// wander changes and searches a grid, and returns all that it saw.
func wander(g *ai.Grid, f *ai.Pathfinder, field *ai.FlowField, seed uint64) (seen string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	point := func() image.Point { return image.Pt(rng.IntN(g.Bounds().Dx()), rng.IntN(g.Bounds().Dy())) }
	for range 12 {
		seen += fmt.Sprintln(field.Cost(point()), field.Direction(ai.Center(point())))
		for range rng.IntN(6) {
			g.Set(point(), []ai.Cost{0, 1, 1, 0, 7}[rng.IntN(3+int(seed%3))])
		}
		if rng.IntN(4) == 0 {
			field.Aim(point())
		} else if rng.IntN(4) == 0 {
			field.Update()
		}
		for range 4 {
			path, _ := f.Find(point(), point())
			seen += fmt.Sprintln(path, f.Work())
		}
		seen += fmt.Sprintln(g.Settle(rng.IntN(100)), g.Hash())
	}
	return seen
}

func load(t testing.TB, from interface{ MarshalBinary() ([]byte, error) }, into interface{ UnmarshalBinary([]byte) error }) {
	t.Helper()
	data, err := from.MarshalBinary()
	if err == nil {
		err = into.UnmarshalBinary(data)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestGoingBackGivesTheSamePathsForTheSameWork(t *testing.T) {
	eachKind(t, 48, func(t *testing.T, g *ai.Grid) {
		f, field := ai.NewPathfinder(g), ai.NewFlowField(g, image.Pt(1, 1))
		var saved ai.Grid
		var savedField ai.FlowField
		for seed := range uint64(scaled(9, 3)) {
			saved.CopyFrom(g)
			savedField.CopyFrom(field)
			want := wander(g, f, field, seed)

			other := ai.NewGrid(1, 1)
			load(t, &saved, other)
			otherField := ai.NewFlowField(other)
			load(t, &savedField, otherField)
			if wander(other, ai.NewPathfinder(other), otherField, seed) != want {
				t.Fatalf("round %d differs after loading", seed)
			}
			wander(g, f, field, seed+100)
			g.CopyFrom(&saved)
			field.CopyFrom(&savedField)
			if wander(g, f, field, seed) != want {
				t.Fatalf("round %d differs after copying back", seed)
			}
		}
	})
}

func TestSavingAChangingGridAllocatesNothing(t *testing.T) {
	g, saved, cost := aitest.Scatter(32, 0.2, 1), new(ai.Grid), ai.Open
	ai.NewPathfinder(g)
	frame := func() {
		cost = 1 - cost
		g.Set(image.Pt(9, 9), cost)
		saved.CopyFrom(g)
	}
	for range 400 {
		frame()
	}
	if allocs := alloctest.PerRun(50, frame); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func FuzzLoadGrid(f *testing.F) {
	for seed := range uint64(3) {
		g := aitest.Scatter(6, 0.2, seed)
		wander(g, ai.NewPathfinder(g), ai.NewFlowField(g), seed)
		data, err := g.MarshalBinary()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		g := ai.NewGrid(2, 2)
		if before := g.Hash(); g.UnmarshalBinary(data) != nil && g.Hash() != before {
			t.Error("a failed load changed the grid")
		}
		wander(g, ai.NewPathfinder(g), ai.NewFlowField(g), 1)
	})
}

func TestAPlannerGoesBackWithItsBacklog(t *testing.T) {
	for name, opts := range map[string][]stage.Option{"in the frame": nil, "async": {stage.Async(stage.Conserve), stage.LandAfter(2)}} {
		var heard []string
		build := func(threads int) *pipeline.Pipeline {
			g, p := aitest.Scatter(32, 0.2, 1), pipeline.New(pipeline.Config{Threads: threads})
			t.Cleanup(func() { p.Close() })
			p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
				requests, changes, results := stage.Write[ai.PathRequest](s), stage.Write[ai.SetCell](s), stage.Read[ai.PathResult](s)
				random := s.Rand()
				point := func() image.Point { return image.Pt(random.IntN(32), random.IntN(32)) }
				return func(f *stage.Frame) error {
					heard = append(heard, fmt.Sprint(f.Number, results.Events()))
					changes.Emit(ai.SetCell{Cell: point(), Cost: ai.Cost(random.IntN(3))})
					requests.EmitAll([]ai.PathRequest{{From: point(), To: point()}, {From: point(), To: point()}})
					return nil
				}
			}), stage.Stateless())
			p.Add("planner", ai.NewPlanner(g, ai.PlannerConfig{Work: 40, Lanes: 3}), opts...)
			return p
		}
		run := func(p *pipeline.Pipeline, from *pipeline.Checkpoint) (_ []string, err error) {
			if heard = nil; from != nil {
				err = p.Restore(from)
			}
			for i := 0; i < 30 && err == nil; i++ {
				err = p.Step()
			}
			return heard, err
		}
		p := build(1)
		var saved, read pipeline.Checkpoint
		_, err := run(p, nil)
		if err := errors.Join(err, p.Save(&saved)); err != nil {
			t.Fatal(err)
		}
		load(t, &saved, &read)
		want, badFirst := run(p, nil)
		here, badHere := run(p, &saved)
		there, badThere := run(build(4), &read)
		if err := errors.Join(badFirst, badHere, badThere); err != nil || !slices.Equal(here, want) || !slices.Equal(there, want) {
			t.Errorf("%s: it answered otherwise after going back (error: %v)", name, err)
		}
	}
}

func TestADamagedGridIsRefusedOrStillWorks(t *testing.T) {
	source := aitest.Scatter(5, 0.2, 1)
	wander(source, ai.NewPathfinder(source), ai.NewFlowField(source), 2)
	data, err := source.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	refused, rng := 0, rand.New(rand.NewPCG(1, 2))
	for range scaled(600, 100) {
		damaged, g := slices.Clone(data), new(ai.Grid)
		if damaged[rng.IntN(len(data))] ^= 1 << rng.IntN(8); g.UnmarshalBinary(damaged) != nil {
			refused++
			continue
		}
		wander(g, ai.NewPathfinder(g), ai.NewFlowField(g), 1)
	}
	if refused == 0 {
		t.Error("none was refused")
	}
}
