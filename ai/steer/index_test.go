package steer_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func crowd(n int, area geom.Rect) []steer.Agent {
	rng, agents := rand.New(rand.NewPCG(uint64(n), 1)), make([]steer.Agent, n)
	for i := range agents {
		pos := area.Min.Add(geom.V(rng.Float32()*area.Size().X, rng.Float32()*area.Size().Y))
		agents[i] = steer.Agent{Pos: pos, Vel: geom.V(rng.Float32()-0.5, rng.Float32()-0.5), MaxSpeed: 2, MaxAccel: 20}
	}
	return agents
}

func square(side float32) geom.Rect {
	return geom.Rect{Min: geom.V(-side/2, -side/2), Max: geom.V(side/2, side/2)}
}

func TestIndexMatchesEveryPair(t *testing.T) {
	const radius, space = 3, 1
	lost := crowd(100, square(10))
	lost[3].Pos.X, lost[4].Pos.Y, lost[5].Pos.X, lost[6].Pos = float32(math.NaN()), float32(math.Inf(1)), 1e30, geom.V(-3e38, 3e38)
	x := steer.NewIndex(radius, space)
	for name, agents := range map[string][]steer.Agent{
		"none": nil, "one": crowd(1, square(1)), "few": crowd(20, square(12)), "dense": crowd(700, square(8)),
		"even": crowd(900, square(60)), "sparse": crowd(900, square(700)), "lost": lost,
		"row":    crowd(500, geom.Rect{Max: geom.V(900, 2)}),
		"column": crowd(500, geom.Rect{Min: geom.V(5000, 0), Max: geom.V(5002, 900)}),
	} {
		x.Update(nil, agents)
		for i, a := range agents {
			var want steer.Neighbors
			var near []int
			reach := float32(i % 40)
			for j, b := range agents {
				d := b.Pos.Sub(a.Pos)
				if d.LenSq() <= reach*reach {
					near = append(near, j)
				}
				if i != j && d.LenSq() <= radius*radius {
					want.Count++
					want.Vel, want.Pull = want.Vel.Add(b.Vel), want.Pull.Add(d.Scale(1.0/radius))
					want.Push = want.Push.Sub(d.Scale(max(space*space/d.LenSq()-1, 0) / space))
				}
			}
			got, share := x.Neighbors(i), 1/float32(max(want.Count, 1))
			off := got.Vel.Sub(want.Vel.Scale(share)).Len() + got.Pull.Sub(want.Pull.Scale(share)).Len() + got.Push.Sub(want.Push).Len()
			if got.Count != want.Count || !(off < 1e-3) {
				t.Fatalf("%s: agent %d has %+v, want the sums %+v", name, i, *got, want)
			}
			found := x.Near(nil, a.Pos, reach)
			if slices.Sort(found); !slices.Equal(found, near) {
				t.Fatalf("%s: within %v of agent %d: got %v, want %v", name, reach, i, found, near)
			}
		}
	}
}

func TestNearWithoutLimitFindsAll(t *testing.T) {
	x := steer.NewIndex(1, 1)
	x.Update(nil, crowd(50, square(1e4)))
	if n := len(x.Near(nil, geom.Vec{}, float32(math.Inf(1)))); n != 50 {
		t.Errorf("found %d of 50", n)
	}
}

func TestPileUpIsSampledFairly(t *testing.T) {
	x, agents := steer.NewIndex(3, 1), crowd(5000, geom.Rect{Max: geom.V(2, 2)})
	x.Update(nil, agents)
	for i, a := range agents {
		if n := x.Neighbors(i); n.Count < 4900 || n.Count > 5100 || a.Pos.Add(n.Pull.Scale(3)).Sub(geom.V(1, 1)).Len() > 0.1 {
			t.Fatalf("agent %d at %v has %+v", i, a.Pos, *n)
		}
	}
}

// goroutines runs each chunk on a goroutine of its own.
type goroutines struct{}

func (goroutines) For(n, grain int, body func(stage.Chunk)) {
	var wg sync.WaitGroup
	stage.For(nil, n, grain, func(c stage.Chunk) { wg.Go(func() { body(c) }) })
	wg.Wait()
}

func TestFlockingIsTheSameInParallelAndDoesNotAllocate(t *testing.T) {
	x, serial, parallel := steer.NewIndex(3, 1), crowd(2000, square(80)), crowd(2000, square(80))
	for range 10 {
		flock(nil, x, serial)
		flock(goroutines{}, x, parallel)
	}
	if !slices.Equal(serial, parallel) {
		t.Error("the flocks differ")
	}
	if n := alloctest.PerRun(5, func() { flock(nil, x, serial) }); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}

func TestNearFindsAllWhenItsSquaresWrapRoundTheBuckets(t *testing.T) {
	x, agents := steer.NewIndex(1, 1), crowd(30, square(10))
	x.Update(nil, agents)
	for _, a := range agents {
		for reach := float32(1); reach < 8; reach += 0.25 {
			outside := func(b steer.Agent) bool { return b.Pos.Sub(a.Pos).LenSq() > reach*reach }
			if got, want := len(x.Near(nil, a.Pos, reach)), len(slices.DeleteFunc(slices.Clone(agents), outside)); got != want {
				t.Fatalf("found %d of the %d within %v of %v", got, want, reach, a.Pos)
			}
		}
	}
}

func TestAgentsSpawnedInTurnOnAFewSpotsPart(t *testing.T) {
	x, agents := steer.NewIndex(10, 1), make([]steer.Agent, 9)
	for i := range agents {
		agents[i] = steer.Agent{Pos: geom.V(float32(2+3*(i%3)), 5), MaxSpeed: 2}
	}
	for range 120 {
		x.Update(nil, agents)
		for i := range agents {
			agents[i].Move(agents[i].Separate(x.Neighbors(i)), time.Second/60)
		}
	}
	x.Update(nil, agents)
	for i, a := range agents {
		if near := x.Near(nil, a.Pos, 0.5); len(near) != 1 {
			t.Errorf("agent %d is still among %v", i, near)
		}
	}
}
