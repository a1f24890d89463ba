package physics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

const walkerHalf = 0.7 // of its height

// walker is a character in a world of its own, with a gravity of 20.
type walker struct {
	physics.Mover
	t     testing.TB
	world *physics.World
	body  physics.Body
	def   physics.BodyDef
	rate  int
	aloft int // steps spent off the ground
}

func newWalker(t testing.TB, rate int, kind physics.Kind, shape physics.Shape) *walker {
	w := &walker{t: t, rate: rate, def: physics.BodyDef{Kind: kind, Shapes: []physics.Shape{shape}}}
	w.Acceleration, w.JumpSpeed = 60, 10
	var err error
	w.world, err = physics.NewWorld(physics.Config{Gravity: geom.V(0, -20)})
	w.must(err)
	return w
}

// eachWalker runs a test for several builds of character, at several rates.
func eachWalker(t *testing.T, test func(*testing.T, *walker)) {
	shapes := []physics.Shape{physics.Box(0.8, 2*walkerHalf), physics.Capsule(geom.V(0, -0.3), geom.V(0, 0.3), 0.4)}
	for i, shape := range shapes {
		for _, c := range []struct {
			rate int
			kind physics.Kind
		}{{60, physics.Dynamic}, {20, physics.Dynamic}, {240, physics.Dynamic}, {60, physics.Kinematic}} {
			t.Run(fmt.Sprint([]string{"box", "capsule"}[i], c), func(t *testing.T) { test(t, newWalker(t, c.rate, c.kind, shape)) })
		}
	}
}

func (w *walker) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *walker) put(kind physics.Kind, x, y float32, shapes ...physics.Shape) physics.Body {
	body, err := w.world.Add(physics.BodyDef{Kind: kind, Position: geom.V(x, y), Shapes: shapes})
	w.must(err)
	return body
}

// block adds a static box from left to right, with the given top.
func (w *walker) block(left, right, top float32) {
	w.put(physics.Static, (left+right)/2, top-5, physics.Box(right-left, 10))
}

func (w *walker) start(x, feet float32) {
	w.def.Position = geom.V(x, feet+walkerHalf)
	var err error
	w.body, err = w.world.Add(w.def)
	w.must(err)
}

func (w *walker) tick() {
	w.t.Helper()
	w.must(w.world.Move(w.body, &w.Mover, 1/float32(w.rate)))
	w.must(w.world.Step(nil, 1/float32(w.rate)))
	if !w.OnGround() {
		w.aloft++
	}
}

// play walks for a time, and returns the highest that the feet came.
func (w *walker) play(speed, seconds float32) (top float32) {
	w.t.Helper()
	w.Walk, w.aloft, top = speed, 0, w.feet().Y
	for range int(math.Round(float64(seconds) * float64(w.rate))) {
		w.tick()
		top = max(top, w.feet().Y)
	}
	return top
}

func (w *walker) at(body physics.Body) geom.Vec {
	at, _ := w.world.Transform(body)
	return at.Pos
}

func (w *walker) feet() geom.Vec { return w.at(w.body).Sub(geom.V(0, walkerHalf)) }

func (w *walker) want(what string, got, want, within float32) {
	w.t.Helper()
	if !(got >= want-within && got <= want+within) {
		w.t.Errorf("%s: got %v, want %v within %v (the feet are at %v)", what, got, want, within, w.feet())
	}
}

func (w *walker) wantGrounded(what string) {
	w.t.Helper()
	w.want("steps in the air "+what, float32(w.aloft), 0, 0)
}

func TestMoverCrossesSeamsAndStopsAtAWall(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		for x := range 20 {
			w.block(float32(x), float32(x+1), 0)
		}
		w.block(15, 16, 0.6)
		w.start(1, 0)
		w.play(6, 0.5)
		from := w.feet().X
		w.want("the highest", w.play(6, 1.5), 0, 0.01)
		w.want("the distance", w.feet().X-from, 9, 0.01)
		w.play(6, 1)
		w.want("at the wall", w.feet().X, 14.6, 0.01)
		w.want("the speed there", w.Velocity.Len(), 0, 0.01)
		w.wantGrounded("in all")
	})
}

func TestMoverOnSlopes(t *testing.T) {
	for name, hill := range map[string]func(rise float32) physics.Shape{
		"polygon": func(rise float32) physics.Shape { return physics.Polygon(geom.V(0, 0), geom.V(4, rise), geom.V(8, 0)) },
		"chain": func(rise float32) physics.Shape {
			return physics.Chain(geom.V(-2, 0), geom.V(0, 0), geom.V(4, rise), geom.V(8, 0), geom.V(10, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWalker(t, func(_ *testing.T, w *walker) {
				w.block(-10, 50, 0)
				w.put(physics.Static, 0, 0, hill(4))
				w.put(physics.Static, 20, 0, hill(7))
				w.start(-1, 0)
				w.play(5, 0.8)
				w.wantGrounded("going up")
				w.play(0, 0.2)
				stood := w.feet()
				w.play(0, 2)
				w.want("the drift on 45°", w.feet().Sub(stood).Len(), 0, 0.005)
				w.want("the crest", w.play(8, 2), 3.9, 0.3)
				w.wantGrounded("over the crest")
				w.want("the climb of 60°", w.play(8, 3), 0, 0.05)
				w.Jump()
				w.want("a jump at 60°", w.play(8, 3), 2.5, 0.1)
				w.want("after sliding back", w.feet().Y, 0, 0.05)
			})
		})
	}
}

func TestMoverTakesStairs(t *testing.T) {
	for _, speed := range []float32{0.7, 7} {
		eachWalker(t, func(_ *testing.T, w *walker) {
			w.block(-10, 10, 0)
			for i := range 5 {
				w.block(float32(i)*0.5, 10, 0.3*float32(i+1))
			}
			w.start(-1, 0)
			w.play(speed, 6/speed)
			w.want("at the top", w.feet().Y, 1.5, 0.01)
			w.wantGrounded("going up")
			w.play(-speed, 7/speed)
			w.want("at the bottom", w.feet().Y, 0, 0.01)
			if speed < 1 || w.rate > 20 {
				w.wantGrounded("going down")
			}
			w.StepHeight = -1
			w.want("with steps off", w.play(speed, 6/speed), 0, 0.01)
		})
	}
}

func TestMoverRidesAndIsPushed(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		platform := w.put(physics.Kinematic, 0, -0.25, physics.Box(4, 0.5))
		w.start(0, 0)
		for _, velocity := range []geom.Vec{{}, {X: 3}, {X: -5, Y: 4}, {}, {Y: -6}, {X: 4}} {
			w.must(w.world.SetVelocity(platform, velocity))
			w.play(0, 1)
			w.want(fmt.Sprint("the slip at ", velocity), w.feet().Sub(w.at(platform)).Sub(geom.V(0, 0.25)).Len(), 0, 0.02)
			w.wantGrounded("riding")
		}
		w.Jump()
		w.play(0, 1.5)
		w.want("the slip after a jump", w.feet().X-w.at(platform).X, 0, 0.02)

		w.must(w.world.SetVelocity(platform, geom.Vec{}))
		ram := w.put(physics.Kinematic, w.feet().X-1.5, w.feet().Y+1, physics.Box(1, 1.5))
		w.must(w.world.SetVelocity(ram, geom.V(2, 0)))
		w.play(-3, 1)
		w.want("the lead on a ram", w.feet().X-w.at(ram).X, 0.9, 0.02)
	})
}

func TestMoverStopsWithALiftThatReachesItsTarget(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		lift := w.put(physics.Kinematic, 0, -0.25, physics.Box(4, 0.5))
		w.start(0, 0)
		w.play(0, 0.2)
		for i, to := range []geom.Vec{{X: 3, Y: 4}, {X: 6, Y: 4}, {}, {X: 2, Y: 5}} {
			w.must(w.world.MoveTo(lift, geom.At(to, 0), 1+0.013*float32(i)))
			var slip float32
			for range 2 * w.rate {
				w.tick()
				slip = max(slip, w.feet().Sub(w.at(lift)).Sub(geom.V(0, 0.25)).Len())
			}
			w.want(fmt.Sprint("the slip on the way to ", to), slip, 0, 0.01)
		}
		w.wantGrounded("riding")
	})
}

func TestACrushedMoverStaysInItsRoom(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		if w.def.Kind != physics.Dynamic {
			return
		}
		w.put(physics.Static, 0, 0, physics.Loop(geom.V(-9, 0), geom.V(2, 0), geom.V(2, 9), geom.V(-9, 9)))
		w.put(physics.Dynamic, -8, 0.05, physics.Circle(0.05))
		ram := w.put(physics.Kinematic, -4, 1.6, physics.Box(4, 3))
		w.start(0, 0)
		for try := range 30 {
			w.must(w.world.SetTransform(ram, geom.At(geom.V(-4, 1.6), 0)))
			w.must(w.world.SetTransform(w.body, geom.At(geom.V(0, walkerHalf), 0)))
			w.must(w.world.MoveTo(ram, geom.At(geom.V(-0.2, 1.6), 0), 0.2+float32(try)/50))
			if w.play(0, 1); w.feet().X > 2 || w.feet().Y < -walkerHalf {
				w.t.Fatalf("ram %d pushed it out, to %v", try, w.feet())
			}
		}
	})
}

func TestMoverJumpsThroughTerrainOnlyIfItClearsIt(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		w.block(-30, 30, 0)
		w.put(physics.Static, 0, 2, physics.Chain(geom.V(-3, 0), geom.V(-1, 0), geom.V(0.1, 0), geom.V(3, 0)))
		w.start(0, 0)
		w.play(0, 0.1)
		for _, c := range []struct{ speed, height float32 }{{8.4, 0}, {10, 2}} { // they rise 1.76 and 2.5 m
			w.JumpSpeed = c.speed
			w.Jump()
			w.play(0, 1.5)
			w.want(fmt.Sprint("the height after a jump at ", c.speed), w.feet().Y, c.height, 0.01)
		}
	})
}

func TestADisabledMoverWaits(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		w.start(0, 0)
		crate := w.put(physics.Dynamic, 0.7, walkerHalf, physics.Box(0.5, 0.5))
		w.must(w.world.Configure(crate, physics.Settings{NoGravity: true}))
		w.must(w.world.Configure(w.body, physics.Settings{Kind: w.def.Kind, Disabled: true}))
		w.play(5, 3)
		w.want("the way that it went", w.feet().Len(), 0, 0)
		w.want("the crate", w.at(crate).X, 0.7, 0)
		w.must(w.world.Configure(w.body, physics.Settings{Kind: w.def.Kind}))
		w.play(0, 0.5)
		w.want("half a second's fall", w.feet().Y, -2.5, 0.1)
	})
}

func TestMoverFollowsConveyorsAndContactRules(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		belt, curtain := physics.Box(40, 1), physics.Box(1, 9)
		belt.Conveyor, curtain.Decide = 2, true
		w.put(physics.Static, 0, -0.5, belt)
		w.put(physics.Static, 3, 0, curtain)
		w.world.SetContactRule(func(_ physics.Contact, m physics.Material) (physics.Material, bool) { return m, false })
		w.start(0, 0)
		w.play(0, 3)
		w.want("carried", w.feet().X, 6, 0.15)
	})
}

func TestMoverPushesWhatItsMassAllows(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		w.block(-30, 30, 0)
		light := w.put(physics.Dynamic, 2, 0.5, physics.Box(1.5, 1).WithDensity(0.5))
		heavy := w.put(physics.Dynamic, -2, 1, physics.Box(2, 2).WithDensity(100))
		w.start(0, 0)
		w.play(-4, 2)
		w.want("the heavy crate", w.at(heavy).X, -2, 0.1)
		w.Jump()
		w.JumpSpeed = 6
		w.want("a jump against it", w.play(-4, 1), 0.9, 0.1)
		w.play(4, 3)
		w.want("the light crate", w.at(light).X, 10.5, 2.5)
		w.want("behind it", w.at(light).X-w.feet().X, 1.15, 0.1)
	})
}

func TestMoverWeighsAndAnswersBlows(t *testing.T) {
	w := newWalker(t, 60, physics.Dynamic, physics.Box(0.8, 2*walkerHalf))
	w.block(-30, 30, 0)
	w.put(physics.Static, 0, 0.5, physics.Circle(0.5))
	plank := w.put(physics.Dynamic, 0, 1.1, physics.Box(8, 0.2))
	w.start(3, 1.2)
	w.play(0, 3)
	state, _ := w.world.State(plank)
	w.want("the seesaw's angle", state.Transform.Rot.Radians(), -0.26, 0.05)
	w.play(5, 1)
	w.play(0, 0.5)
	w.must(w.world.ApplyImpulse(w.body, geom.V(0, 10*0.8*2*walkerHalf)))
	w.want("the height of a blow", w.play(0, 1.5), 2.5, 0.05)

	w.put(physics.Static, w.feet().X, 0.5, physics.Box(2, 0.2).WithRestitution(1))
	w.must(w.world.SetTransform(w.body, geom.At(geom.V(w.feet().X, 5+walkerHalf), 0)))
	w.play(0, 0.8)
	w.want("the rebound", w.play(0, 1), 5, 0.25)
}

func TestMoverFallsFreelyDownAWall(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		for y := range 20 {
			w.put(physics.Static, 0.9, float32(y), physics.Box(1, 1))
		}
		w.start(0, 15)
		w.play(7, 1)
		w.want("the height", w.feet().Y, 5, 0.02)
	})
}

func TestMoverKeepsItsJumpPastAnEdge(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		w.block(-10, 10, 0)
		w.block(0.41, 10, 1)
		w.start(0, 0)
		w.play(0, 0.1)
		w.Jump()
		w.want("the top of the jump", w.play(5, 1), 2.5, 0.03)
	})
}

func TestCoyoteTimeAndJumpBuffer(t *testing.T) {
	for seconds, jumps := range map[float32]bool{0.05: true, 0.2: false} {
		eachWalker(t, func(_ *testing.T, w *walker) {
			w.block(-10, 0, 0)
			w.block(-10, 50, -5)
			w.start(-1, 0)
			for w.play(5, 0.1); w.OnGround(); {
				w.tick()
			}
			w.play(5, seconds)
			w.Jump()
			if top := w.play(0, 3); top > 1 != jumps {
				w.t.Errorf("a jump %v s after the ledge came to %v", seconds, top)
			}
			w.Jump()
			w.want("the height of a jump", w.play(0, 1-seconds), -2.5, 0.02)
			w.Jump()
			if w.play(0, 0.5); w.OnGround() == jumps {
				w.t.Errorf("after a jump %v s before landing, it is at %v", seconds, w.feet())
			}
			w.play(0, 1)
			w.Jump()
			w.play(0, 0.1)
			w.EndJump()
			w.want("the height of a short jump", w.play(0, 1), -3.7, 0.05)
		})
	}
}

func TestMoverOnOneWayPlatforms(t *testing.T) {
	eachWalker(t, func(_ *testing.T, w *walker) {
		w.put(physics.Static, 0, 0, physics.Chain(geom.V(-30, 0), geom.V(0, 0), geom.V(30, 0)))
		ledge := physics.Chain(geom.V(-2, 0), geom.V(2, 0))
		w.put(physics.Static, 0, 2, ledge)
		w.put(physics.Static, 0, 2.6, ledge)
		w.put(physics.Static, 8, 0.5, ledge)
		w.put(physics.Static, 14, 1, ledge)
		w.start(0, 0)
		for _, c := range []struct{ speed, lands float32 }{{7.5, 0}, {8.7, 0}, {9.3, 2}} {
			w.JumpSpeed = c.speed
			w.Jump()
			w.want("the top of a jump", w.play(0, 1.5), c.speed*c.speed/40, 0.02)
			w.want("after it", w.feet().Y, c.lands, 0.01)
		}
		w.Drop()
		w.play(0, 1)
		w.want("after dropping", w.feet().Y, 0, 0.01)
		w.Drop()
		w.play(0, 1)
		w.want("after dropping on terrain", w.feet().Y, 0, 0.01)
		w.want("the highest, walking through two", w.play(6, 3), 0, 0.01)
		w.want("the distance", w.feet().X, 17.7, 0.2)

		w.play(0, 0.5)
		edge := float32(2.38)
		if w.def.Shapes[0].Form == physics.CapsuleForm {
			edge = 2.2
		}
		w.must(w.world.SetTransform(w.body, geom.At(geom.V(edge, 6), 0)))
		w.play(0, 2)
		w.want("on the very edge", w.feet().Sub(geom.V(edge, 2.6)).Len(), 0, 0.07)
	})
}

func TestMoverStaysOutOfRandomRubble(t *testing.T) {
	seed := uint64(0)
	eachWalker(t, func(t *testing.T, w *walker) {
		seed++
		random := rand.New(rand.NewPCG(seed, 0))
		between := func(lo, hi float32) float32 { return lo + (hi-lo)*random.Float32() }
		w.put(physics.Static, 0, 0, physics.Loop(geom.V(-10, 0), geom.V(10, 0), geom.V(10, 14), geom.V(-10, 14)))
		for range 25 {
			shape := []physics.Shape{physics.Box(between(0.1, 3), between(0.1, 1)), physics.Circle(between(0.1, 1))}[random.IntN(2)]
			w.put(physics.Static, between(-10, 10), between(0, 6), shape.At(geom.Vec{}, between(0, 3)))
		}
		w.start(0, 10)
		core, travelled := w.def.Shapes[0], float32(0)
		core.Size, core.Radius = core.Size.Sub(geom.V(0.04, 0.04)), max(core.Radius-0.02, 0)
		for i := range 30 * w.rate {
			if i%(w.rate/2) == 0 {
				w.Walk = between(-15, 15)
				w.Jump()
			}
			from := w.feet()
			w.tick()
			travelled += w.feet().Sub(from).Len()
			inside, err := w.world.Overlapping(nil, core, geom.At(w.at(w.body), 0), physics.Query{Skip: w.body})
			if w.must(err); len(inside) > 0 || w.feet().Y < -0.1 || w.feet().Sub(from).Len() > 30/float32(w.rate)+0.8 {
				t.Fatalf("step %d went from %v to %v, into %v", i, from, w.feet(), inside)
			}
		}
		if travelled < 15 {
			t.Errorf("it stuck after %v m, at %v", travelled, w.feet())
		}
	})
}

func TestSlide(t *testing.T) {
	w := newWalker(t, 60, physics.Dynamic, physics.Circle(1))
	w.block(-10, 10, 0)
	w.block(5, 10, 5)
	for _, c := range []struct{ from, move, want geom.Vec }{
		{geom.V(0, 3), geom.V(1, -1), geom.V(1, 2)},
		{geom.V(0, 3), geom.V(3, -9), geom.V(3, 1)},
		{geom.V(0, 3), geom.V(900, -900), geom.V(4, 1)},
		{geom.V(0, 0.5), geom.V(-1, 0), geom.V(-1, 1)},
	} {
		got, err := w.world.Slide(physics.Circle(1), geom.At(c.from, 0), c.move, physics.Query{})
		if err != nil || got.Sub(c.want).Len() > 0.01 {
			t.Errorf("from %v by %v: got %v, %v; want %v", c.from, c.move, got, err, c.want)
		}
	}
}

func TestMoveRefusesWhatItCannotMove(t *testing.T) {
	w := newWalker(t, 60, physics.Dynamic, physics.Circle(1))
	w.start(0, 0)
	for name, err := range map[string]error{
		"static":   w.world.Move(w.put(physics.Static, 9, 0, physics.Circle(1)), &physics.Mover{}, 0.1),
		"no shape": w.world.Move(w.put(physics.Dynamic, 5, 0), &physics.Mover{}, 0.1),
		"no time":  w.world.Move(w.body, &physics.Mover{}, 0),
		"NaN":      w.world.Move(w.body, &physics.Mover{Walk: float32(math.NaN())}, 0.1),
		"stale":    w.world.Move(physics.Body{Index: 99}, &physics.Mover{}, 0.1),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func BenchmarkMove(b *testing.B) {
	w := newWalker(b, 60, physics.Dynamic, physics.Capsule(geom.V(0, -0.3), geom.V(0, 0.3), 0.4))
	for x := range 100 {
		w.block(float32(x), float32(x+1), 0)
	}
	w.start(50, 0)
	w.play(6, 1)
	b.ReportAllocs()
	for b.Loop() {
		w.must(w.world.Move(w.body, &w.Mover, 1.0/60))
	}
}
