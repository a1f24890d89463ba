package peers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/behave"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

type aiBird struct {
	memory behave.Memory
	body   *steer.Agent
	home   geom.Vec
	want   geom.Vec
}

// aiFlock is birds that flee a circling hawk, return when far from home, and otherwise cruise and
// glide by turns, flocking all the while.
type aiFlock struct {
	bodies []steer.Agent
	birds  []aiBird
	index  *steer.Index
	runner *behave.Runner[aiBird]
	hawk   geom.Vec
}

const aiFlockRadius = 3

// newAIFlock spreads n birds so that each starts with about the given number of neighbours.
func newAIFlock(n int, neighbors float64) *aiFlock {
	side := float32(math.Sqrt(float64(n) * math.Pi * aiFlockRadius * aiFlockRadius / neighbors))
	f := &aiFlock{
		bodies: make([]steer.Agent, n), birds: make([]aiBird, n),
		index: steer.NewIndex(aiFlockRadius, 1), hawk: geom.V(side/3, 0),
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		pos := geom.V(rng.Float32()-0.5, rng.Float32()-0.5).Scale(side)
		f.bodies[i] = steer.Agent{Pos: pos, Vel: geom.V(rng.Float32()-0.5, rng.Float32()-0.5), MaxSpeed: 5, MaxAccel: 20}
		f.birds[i] = aiBird{body: &f.bodies[i], home: pos}
	}
	steady := func(want func(*aiBird) geom.Vec) behave.Node[aiBird] {
		return behave.Action(func(b *aiBird, _ behave.Tick) behave.Status {
			b.want = want(b)
			return behave.Running
		})
	}
	decide := behave.Priority(
		behave.While(func(b *aiBird) bool { return b.body.Pos.Sub(f.hawk).LenSq() < 100 },
			steady(func(b *aiBird) geom.Vec { return b.body.Flee(f.hawk) })),
		behave.While(func(b *aiBird) bool { return b.body.Pos.Sub(b.home).LenSq() > 400 },
			steady(func(b *aiBird) geom.Vec { return b.body.Arrive(b.home, 5) })),
		behave.Retry(-1, behave.Selector(
			behave.Timeout(2*time.Second, steady(func(b *aiBird) geom.Vec { return b.body.Vel.Unit() })),
			behave.Timeout(time.Second, steady(func(*aiBird) geom.Vec { return geom.Vec{} })),
		)),
	)
	move := behave.Do(func(b *aiBird, t behave.Tick) {
		b.body.Move(b.want.Add(b.body.Flock(f.index.Neighbors(t.Index), steer.Weights{Separate: 1, Align: 0.8, Cohere: 0.3})), t.Delta)
	})
	tree := behave.NewTree(func(b *aiBird) *behave.Memory { return &b.memory }, behave.All(decide, behave.Repeat(-1, move)))
	f.runner = behave.NewRunner(tree)
	return f
}

func (f *aiFlock) step(p stage.Parallel) {
	f.hawk = geom.Angle(0.005).Apply(f.hawk)
	f.index.Update(p, f.bodies)
	f.runner.Run(p, f.birds, time.Second/60)
}

// aiFrames times frames of a pipeline, on one thread and on two, after some that warm it up.
func aiFrames(b *testing.B, warmUp int, build func(*pipeline.Pipeline)) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprintf("%d_threads/framerail", threads), func(b *testing.B) {
			p := pipeline.New(pipeline.Config{Threads: threads})
			defer p.Close()
			build(p)
			step := func() {
				if err := p.Step(); err != nil {
					b.Fatal(err)
				}
			}
			for range warmUp {
				step()
			}
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}

// BenchmarkFlock times one frame of flocking and behaviour trees, once flocks have formed.
func BenchmarkFlock(b *testing.B) {
	for _, c := range [][2]int{{100, 10}, {10_000, 10}, {10_000, 100}, {100_000, 10}} {
		b.Run(fmt.Sprintf("%d_agents_%d_near", c[0], c[1]), func(b *testing.B) {
			aiFrames(b, min(300, 3_000_000/c[0]), func(p *pipeline.Pipeline) {
				flock := newAIFlock(c[0], float64(c[1]))
				p.Add("flock", stage.Func(func(f *stage.Frame) error {
					flock.step(f)
					return nil
				}))
			})
		})
	}
}

// BenchmarkPlanner times a frame in which the planner stage answers 200 requests, and a client reads them.
func BenchmarkPlanner(b *testing.B) {
	aiEachMap(b, func(b *testing.B, g *ai.Grid, queries []aiQuery) {
		aiFrames(b, 10, func(p *pipeline.Pipeline) {
			p.Add("client", stage.New(func(s *stage.Setup) stage.Func {
				requests, results := stage.Write[ai.PathRequest](s), stage.Read[ai.PathResult](s)
				var path ai.Path
				return func(f *stage.Frame) error {
					for _, result := range results.Events() {
						result.Into(&path)
					}
					for i := range 200 {
						q := queries[(int(f.Number)*200+i)%len(queries)]
						requests.Emit(ai.PathRequest{ID: i, From: q.from, To: q.to})
					}
					return nil
				}
			}))
			p.Add("planner", ai.NewPlanner(g, ai.PlannerConfig{Work: 1 << 30}))
		})
	})
}
