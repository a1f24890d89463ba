package peers

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/jakecoffman/cp/v2"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// One operation is one step. A scene changes as it runs, so every contestant
// repeats the same stretch of it; -benchtime 500x times that stretch once.
const (
	physicsWarmUp  = 20
	physicsStretch = 500
)

func BenchmarkPyramid(b *testing.B)      { physicsCompare(b, scenes.Pyramid(100), 1) }
func BenchmarkTumbler(b *testing.B)      { physicsCompare(b, scenes.Tumbler(45), 0.25) }
func BenchmarkJointGrid(b *testing.B)    { physicsCompare(b, scenes.JointGrid(100), 0.8) }
func BenchmarkSmallPyramid(b *testing.B) { physicsCompare(b, scenes.Small(), 1) }

// BenchmarkPhysicsScaling steps 1, 10 and 100 pyramids of 496 boxes, and
// reports the memory that the world holds for each body.
func BenchmarkPhysicsScaling(b *testing.B) {
	for _, copies := range []int{1, 10, 100} {
		scene := scenes.Pyramid(31).Repeat(copies, 90)
		b.Run(fmt.Sprint(len(scene.Bodies), "/framerail"), func(b *testing.B) {
			var world *physics.World
			before := physicsHeap()
			physicsRun(b, physicsOurs(scene, 2, func(w *physics.World) stage.Stage {
				world = w
				return physicsStepOnly(w)
			}))
			b.ReportMetric((physicsHeap()-before)/float64(world.Len()), "B/body")
			runtime.KeepAlive(world)
		})
	}
}

func physicsHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// physicsCompare takes the size of a body, by which cp's spatial hash is tuned.
func physicsCompare(b *testing.B, scene scenes.Scene, size float64) {
	b.Run("framerail", func(b *testing.B) { physicsRun(b, physicsOurs(scene, 2, physicsStepOnly)) })
	b.Run("framerail-serial", func(b *testing.B) { physicsRun(b, physicsOurs(scene, 1, physicsStepOnly)) })
	b.Run("framerail-stage", func(b *testing.B) {
		physicsRun(b, physicsOurs(scene, 2, func(w *physics.World) stage.Stage { return physics.NewStage(w) }))
	})
	b.Run("cp", func(b *testing.B) { physicsRun(b, physicsCP(scene, 0)) })
	b.Run("cp-hash", func(b *testing.B) { physicsRun(b, physicsCP(scene, size)) })
}

// A physicsContestant builds its scene afresh.
type physicsContestant func(*testing.B) (step, stop func())

func physicsRun(b *testing.B, start physicsContestant) {
	b.ReportAllocs()
	step, stop := func() {}, func() {}
	for i := 0; b.Loop(); i++ {
		if i%physicsStretch == 0 {
			b.StopTimer()
			stop()
			step, stop = start(b)
			for range physicsWarmUp {
				step()
			}
			b.StartTimer()
		}
		step()
	}
	stop()
}

// physicsStepOnly does what cp does: it emits no events and copies no snapshot.
func physicsStepOnly(w *physics.World) stage.Stage {
	return stage.Func(func(f *stage.Frame) error { return w.Step(f, scenes.Dt) })
}

func physicsOurs(scene scenes.Scene, threads int, wrap func(*physics.World) stage.Stage) physicsContestant {
	return func(b *testing.B) (step, stop func()) {
		check := func(err error) {
			if err != nil {
				b.Fatal(err)
			}
		}
		w, err := scene.World()
		check(err)
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Threads: threads})
		p.Add("physics", wrap(w))
		return func() { check(p.Step()) }, func() { check(p.Close()) }
	}
}

func physicsVector(v geom.Vec) cp.Vector { return cp.Vector{X: float64(v.X), Y: float64(v.Y)} }

// physicsCP loads a scene into cp: with its tree, or with its spatial hash if cell is not 0.
func physicsCP(scene scenes.Scene, cell float64) physicsContestant {
	return func(*testing.B) (step, stop func()) {
		space := cp.NewSpace()
		space.Iterations = 10
		space.SetGravity(physicsVector(scene.Config.Gravity))
		if cell > 0 {
			space.UseSpatialHash(cell*1.5, 10*len(scene.Bodies))
		}
		bodies := make([]*cp.Body, len(scene.Bodies))
		for i, def := range scene.Bodies {
			bodies[i] = physicsCPBody(space, def)
		}
		for _, def := range scene.Joints {
			a, b := bodies[def.A.Tag-1], bodies[def.B.Tag-1]
			if a.GetType() == cp.BODY_DYNAMIC || b.GetType() == cp.BODY_DYNAMIC {
				space.AddConstraint(cp.NewPivotJoint(a, b, physicsVector(def.AnchorA)))
			}
		}
		return func() { space.Step(scenes.Dt) }, func() {}
	}
}

func physicsCPBody(space *cp.Space, def physics.BodyDef) *cp.Body {
	body := cp.NewBody(0, 0)
	switch def.Kind {
	case physics.Static:
		body = cp.NewStaticBody()
	case physics.Kinematic:
		body = cp.NewKinematicBody()
	}
	body.SetPosition(physicsVector(def.Position))
	body.SetAngularVelocity(float64(def.Spin))
	space.AddBody(body)
	for _, s := range def.Shapes {
		center, half := physicsVector(s.Offset), physicsVector(s.Size.Scale(0.5))
		shape := cp.NewCircle(body, float64(s.Radius), center)
		if s.Form == physics.BoxForm {
			shape = cp.NewBox2(body, cp.NewBBForExtents(center, half.X, half.Y), 0)
		}
		shape.SetFriction(math.Sqrt(float64(s.Friction))) // cp multiplies the two
		shape.SetFilter(cp.NewShapeFilter(cp.NO_GROUP, uint(max(s.Filter.Category, 1)), ^uint(s.Filter.Ignore)))
		space.AddShape(shape)
		if def.Kind == physics.Dynamic {
			shape.SetDensity(float64(s.Density))
		}
	}
	return body
}
