package physics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// A field is a world with things strewn at random over a square.
type field struct {
	*rig
	rng  *rand.Rand
	side float32
}

// newField has room for n bodies, at the given area each.
func newField(b testing.TB, config physics.Config, n int, area float32) *field {
	return &field{newRig(b, config), rand.New(rand.NewPCG(1, 2)), sqrt(float32(n) * area)}
}

func (f *field) place() geom.Vec { return geom.V(f.rng.Float32(), f.rng.Float32()).Scale(f.side) }

func (f *field) heading(length float32) geom.Vec {
	return geom.Angle(2 * math.Pi * f.rng.Float32()).Apply(geom.V(length, 0))
}

func (f *field) fence() {
	f.add(fixed(0, 0), physics.Loop(geom.V(-9, -9), geom.V(f.side+9, -9), geom.V(f.side+9, f.side+9), geom.V(-9, f.side+9)))
}

func (f *field) obstacles(n int) {
	for range n {
		f.add(physics.BodyDef{Kind: physics.Static, Position: f.place(), Angle: f.rng.Float32()}, physics.Box(1, 1))
	}
}

func (f *field) step() { f.ok(f.Step(nil, dt)) }

// scenarios each build a world of about n bodies, and return one step of it.
var scenarios = []struct {
	name  string
	build func(b *testing.B, n int) (step func())
}{
	{"gas", func(b *testing.B, n int) func() {
		f := newField(b, space, n, 8)
		f.fence()
		for range n {
			f.add(physics.BodyDef{Position: f.place(), Velocity: f.heading(5)}, physics.Circle(0.5).WithRestitution(1).WithFriction(0))
		}
		return f.step
	}},
	{"mixed-sizes", func(b *testing.B, n int) func() {
		f := newField(b, space, n, 8)
		f.fence()
		for i := range n {
			size := 0.1 / sqrt(max(f.rng.Float32(), 1e-4)) // 0.1 to 10 m
			shape := [...]physics.Shape{
				physics.Circle(size), physics.Box(2*size, size), physics.Capsule(geom.V(-size, 0), geom.V(size, 0), size/2),
				physics.Polygon(geom.V(-size, 0), geom.V(size, 0), geom.V(size, size), geom.V(0, 2*size), geom.V(-size, size)),
			}[i%4]
			f.add(physics.BodyDef{Position: f.place(), Velocity: f.heading(3), Spin: 1}, shape)
		}
		return f.step
	}},
	{"asleep-but-100", func(b *testing.B, n int) func() { // which hop in turn, and so wake and sleep
		f := newField(b, earth, n, 0)
		f.add(fixed(0, -1), physics.Box(4000, 2))
		bodies := make([]physics.Body, n)
		for i := range bodies {
			if i%1000 == 0 {
				f.add(fixed(0, float32(i/100)-0.5), physics.Box(4000, 1))
			}
			bodies[i] = f.add(at(float32(i%1000)*2-1000, float32(i/1000*10)+0.5), physics.Box(1, 1))
		}
		return func() {
			f.ok(f.SetVelocity(bodies[f.rng.IntN(n)], geom.V(0, 5)))
			f.step()
		}
	}},
	{"level-and-200", func(b *testing.B, n int) func() {
		f := newField(b, space, n, 16)
		f.fence()
		f.obstacles(n)
		for range 200 {
			f.add(physics.BodyDef{Position: f.place(), Velocity: f.heading(10)}, physics.Circle(0.3).WithRestitution(1).WithFriction(0))
		}
		return f.step
	}},
	{"a-tenth-replaced", func(b *testing.B, n int) func() {
		f, next := newField(b, space, n, 8), 0
		bodies, shapes := make([]physics.Body, n), []physics.Shape{physics.Box(0.5, 0.5)}
		return func() {
			for range n / 10 {
				if f.Contains(bodies[next]) {
					f.ok(f.Remove(bodies[next]))
				}
				body, err := f.Add(physics.BodyDef{Position: f.place(), Velocity: f.heading(3), Shapes: shapes})
				f.ok(err)
				bodies[next], next = body, (next+1)%n
			}
			f.step()
		}
	}},
	{"bullets", func(b *testing.B, n int) func() {
		f := newField(b, space, n, 100)
		f.fence()
		f.obstacles(n)
		shot := physics.Circle(0.05).WithRestitution(1).WithFriction(0).WithFilter(physics.Filter{Category: 2, Ignore: 2})
		for range n {
			f.add(physics.BodyDef{Position: f.place(), Velocity: f.heading(300), Bullet: true}, shot)
		}
		return f.step
	}},
	{"kinematic", func(b *testing.B, n int) func() {
		f := newField(b, space, n, 8)
		for range n {
			f.add(physics.BodyDef{Kind: physics.Kinematic, Position: f.place(), Velocity: f.heading(3)}, physics.Box(1, 1))
		}
		return f.step
	}},
}

var benchSizes = []int{10, 1000, 10_000, 100_000}

// BenchmarkStep times serial steps of scenes that are unlike the standard ones.
func BenchmarkStep(b *testing.B) {
	for _, scenario := range scenarios {
		for _, n := range benchSizes {
			b.Run(fmt.Sprint(scenario.name, "/", n), func(b *testing.B) {
				step := scenario.build(b, n)
				for range 48 {
					step()
				}
				for b.Loop() {
					step()
				}
			})
		}
	}
}

// BenchmarkSearch times searches of a level with one box to 16 m².
func BenchmarkSearch(b *testing.B) {
	for _, n := range benchSizes {
		f := newField(b, space, n, 16)
		f.obstacles(n)
		f.step()
		var all physics.Query
		parts, hits, ball := make([]physics.Part, 0, 256), make([]physics.RayHit, 0, 1024), physics.Circle(1)
		var probes [1 << 14]struct{ at, heading geom.Vec }
		for i := range probes {
			probes[i].at, probes[i].heading = f.place(), f.heading(1)
		}
		run := func(name string, search func(at, heading geom.Vec) error) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					f.ok(search(probes[i%len(probes)].at, probes[i%len(probes)].heading))
				}
			})
		}
		for _, length := range []float32{10, 1000} {
			run(fmt.Sprint("CastRay-", length, "m"), func(at, heading geom.Vec) error {
				_, err := f.CastRay(at, at.Add(heading.Scale(length)), all)
				return err
			})
		}
		run("CastRayAll-100m", func(at, heading geom.Vec) error {
			_, err := f.CastRayAll(hits, at, at.Add(heading.Scale(100)), all)
			return err
		})
		run("CastShape-100m", func(at, heading geom.Vec) error {
			_, err := f.CastShape(ball, geom.Transform{Pos: at, Rot: geom.Rot{Cos: 1}}, heading.Scale(100), all)
			return err
		})
		run("AtPoint", func(at, _ geom.Vec) error {
			_, err := f.AtPoint(parts, at, all)
			return err
		})
		run("InBox-20m", func(at, _ geom.Vec) error {
			_, err := f.InBox(parts, geom.Rect{Min: at, Max: at.Add(geom.V(20, 20))}, all)
			return err
		})
		run("Overlapping", func(at, _ geom.Vec) error {
			_, err := f.Overlapping(parts, ball, geom.Transform{Pos: at, Rot: geom.Rot{Cos: 1}}, all)
			return err
		})
	}
}
