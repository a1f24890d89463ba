package steer_test

import (
	"image"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

const frame = time.Second / 60

func flock(p stage.Parallel, x *steer.Index, agents []steer.Agent) {
	x.Update(p, agents)
	for i := range agents {
		a := &agents[i]
		a.Move(a.Flock(x.Neighbors(i), steer.Weights{Separate: 1, Align: 1.1, Cohere: 0.3}), frame)
	}
}

func TestSeekFleeAndLimits(t *testing.T) {
	a := steer.Agent{MaxSpeed: 5, MaxAccel: 1}
	if seek, flee := a.Seek(geom.V(0, 8)), a.Flee(geom.V(8, 0)); seek != geom.V(0, 5) || flee != geom.V(-5, 0) || a.Seek(a.Pos) != (geom.Vec{}) {
		t.Errorf("seek %v, flee %v", seek, flee)
	}
	for second := 1; second < 8; second++ {
		if a.Move(geom.V(64, 0), time.Second); a.Vel != geom.V(float32(min(second, 5)), 0) {
			t.Fatalf("velocity %v after %d s", a.Vel, second)
		}
	}
}

func TestArriveStopsOnTarget(t *testing.T) {
	a, target := steer.Agent{MaxSpeed: 5, MaxAccel: 20}, geom.V(10, 0)
	for range 600 {
		if a.Move(a.Arrive(target, 2), frame); a.Pos.X > 10.001 {
			t.Fatalf("overshot to %v", a.Pos)
		}
	}
	if a.Pos.Sub(target).Len() > 0.01 || a.Vel.Len() > 0.01 {
		t.Errorf("ended as %+v", a)
	}
}

func TestFollowKeepsToACorridor(t *testing.T) {
	for _, smooth := range []bool{false, true} {
		for _, g := range []*ai.Grid{aitest.Maze(21, 1, 1), aitest.Maze(21, 3, 1)} {
			goal := image.Pt(20, 20)
			path, _ := ai.NewPathfinder(g).Find(image.Point{}, goal)
			if smooth {
				g.Smooth(&path)
			}
			var route steer.Route
			route.SetCells(path.Points, 1)
			a := steer.Agent{Pos: geom.V(0.1, 0.9), MaxSpeed: 4, MaxAccel: 60}
			for range int(path.Length*20) + 60 {
				if a.Move(a.Follow(&route, 0.2), frame); g.At(ai.CellAt(a.Pos)) == ai.Blocked {
					t.Fatalf("smooth %v: hit a wall at %v", smooth, a.Pos)
				}
			}
			if !route.Done() || a.Pos.Sub(ai.Center(goal)).Len() > 0.01 {
				t.Errorf("smooth %v: ended at %v", smooth, a.Pos)
			}
		}
	}
	if a := (steer.Agent{MaxSpeed: 1}); a.Follow(&steer.Route{}, 1) != (geom.Vec{}) {
		t.Error("an empty route gives a velocity")
	}
}

func TestAgentsOnOneSpotSeparate(t *testing.T) {
	x, agents := steer.NewIndex(2, 1), crowd(30, geom.Rect{})
	for i := range agents {
		agents[i].Vel = geom.Vec{}
	}
	for range 300 {
		x.Update(nil, agents)
		for i := range agents {
			agents[i].Move(agents[i].Separate(x.Neighbors(i)), frame)
		}
	}
	for i, a := range agents {
		if near := x.Near(nil, a.Pos, 0.9); len(near) != 1 {
			t.Fatalf("agent %d is still crowded by %v", i, near)
		}
	}
}

func TestAFlockAlignsAndHoldsTogether(t *testing.T) {
	x, agents := steer.NewIndex(4, 1), crowd(40, square(7))
	for range 900 {
		flock(nil, x, agents)
	}
	for i, a := range agents {
		if n := x.Neighbors(i); n.Count < 3 || a.Vel.Unit().Dot(agents[0].Vel.Unit()) < 0.9 {
			t.Fatalf("agent %d strays: %+v with %+v", i, a, *n)
		}
	}
}

func TestAgentsArriveAtAnySpeedAndRate(t *testing.T) {
	g, goal := aitest.Maze(15, 1, 1), image.Pt(14, 14)
	path, _ := ai.NewPathfinder(g).Find(image.Point{}, goal)
	for _, rate := range []time.Duration{5, 20, 60, 240} {
		for _, speed := range []float32{2, 20, 300} {
			for _, accel := range []float32{0, 4, 50, 3000} {
				for _, points := range [][]image.Point{path.Points, slices.Collect(path.Cells())} {
					var route steer.Route
					route.SetCells(points, 1)
					a := steer.Agent{Pos: geom.V(0.5, 0.5), MaxSpeed: speed, MaxAccel: accel, Step: time.Second / rate}
					b := steer.Agent{Vel: geom.V(0, min(speed, 20)), MaxSpeed: speed, MaxAccel: accel}
					for range 150 * rate {
						b.Move(b.Arrive(geom.V(7, 0), 0.5), time.Second/rate)
						if a.Move(a.Follow(&route, 0.2), time.Second/rate); g.At(ai.CellAt(a.Pos)) == ai.Blocked {
							t.Fatalf("it ran into a wall: %+v", a)
						}
					}
					if !route.Done() || a.Pos.Sub(ai.Center(goal)).Len()+a.Vel.Len() > 0.01 || b.Pos.Sub(geom.V(7, 0)).Len()+b.Vel.Len() > 0.01 {
						t.Errorf("following ended as %+v, and arriving as %+v", a, b)
					}
				}
			}
		}
	}
}
