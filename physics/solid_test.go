package physics_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/stage/geom"
)

func TestNothingIsPressedThroughAThinFloor(t *testing.T) {
	left, right := geom.V(-30, 0), geom.V(30, 0)
	small := map[string]physics.Shape{"ball": physics.Circle(0.08), "box": physics.Box(0.2, 0.1), "pill": physics.Capsule(geom.V(-0.1, 0), geom.V(0.1, 0), 0.05)}
	for floorName, floor := range map[string]physics.Shape{
		"chain": physics.Chain(left, right), "segment": physics.Segment(left, right), "sheet": physics.Box(60, 0.02).At(geom.V(0, -0.01), 0),
		"trough": physics.Chain(geom.V(-30, 9), geom.V(0, 0), geom.V(30, 9)),
	} {
		for name, shape := range small {
			for load := range 5 {
				r := newRig(t, earth)
				r.add(fixed(0, 0), floor)
				body := r.add(at(0.01, 0.12), shape)
				switch load {
				case 0, 1:
					r.add(thrown(0.3, 3, 0, -20*float32(load)), physics.Box(4, 4).WithDensity(10))
				case 2, 3: // a press, which nothing stops
					r.add(physics.BodyDef{Kind: physics.Kinematic, Position: geom.V(0, 3), Velocity: geom.V(0, [...]float32{2: -2, 3: -60}[load])}, physics.Box(8, 4))
				default:
					r.join(physics.Distance(body, r.add(at(0, -3), physics.Box(3, 3).WithDensity(10)), r.pos(body), geom.V(0, -3)))
				}
				for step := range 150 {
					if r.run(1); r.pos(body).Y < -0.02 && max(r.pos(body).X, -r.pos(body).X) < 29 {
						t.Errorf("load %d pressed a %s through a %s in step %d", load, name, floorName, step)
						break
					}
					if max(r.pos(body).X, -r.pos(body).X) > 29 {
						break
					}
				}
			}
		}
	}
}

func TestAPaddleDoesNotWorkABodyThroughTheFloor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for try := range 300 {
		r := newRig(t, earth)
		r.add(fixed(0, 0), physics.Loop(geom.V(-5, 0), geom.V(0, -1), geom.V(5, 0), geom.V(5, 9), geom.V(-5, 9)))
		r.add(physics.BodyDef{Kind: physics.Kinematic, Position: geom.V(0, 2), Spin: 2 + 4*rng.Float32()}, physics.Box(6, 0.4))
		r.add(at(4, 8), physics.Circle(0.05)) // beside which even a slow paddle is swept
		def := physics.BodyDef{Position: geom.V(-1-2*rng.Float32(), 0.3), Angle: 6 * rng.Float32()}
		body := r.add(def, solids[[...]string{"polygon", "rounded box", "box"}[try%3]])
		for step := range 90 {
			if r.run(1); r.pos(body).Y < -1 {
				t.Errorf("try %d: it went through the floor in step %d", try, step)
				break
			}
		}
	}
}

func TestRagDollsKeepToTheirLimits(t *testing.T) {
	r, rng := newRig(t, earth), rand.New(rand.NewPCG(1, 2))
	r.floor()
	limits := map[physics.Joint]physics.Limit{}
	for i := range 12 {
		bodies, hinges := scenes.RagDoll(geom.V(3*float32(i), 2+38*rng.Float32()), uint64(100*i+1), 1)
		for _, def := range bodies {
			r.add(def, def.Shapes...)
		}
		for _, def := range hinges {
			limits[r.join(def)] = def.Limit
		}
	}
	r.run(20) // the elbows start past their limits
	var worst float32
	for range 240 {
		r.run(1)
		for joint, limit := range limits {
			position := r.jointState(joint).Position
			worst = max(worst, limit.Lower-position, position-limit.Upper)
		}
	}
	r.near("the most degrees past a limit", worst*180/math.Pi, 0, 9)
}

func TestALoadedNetDoesNotJitter(t *testing.T) {
	w, err := scenes.JointGrid(40).World()
	r := &rig{World: w, t: t}
	r.ok(err)
	hinges, err := r.Joints(nil, physics.Tagged(17*40+1)) // the first body that holds it up
	r.ok(err)
	r.run(100)
	var last, before float32
	for step := range 200 {
		r.run(1)
		state := r.jointState(hinges[0])
		gap := state.AnchorB.Sub(state.AnchorA).Len()
		if step >= 2 {
			r.near("the change in the gap's rate", gap-2*last+before, 0, 0.005)
		}
		last, before = gap, last
	}
}

func TestWheelsKeepTheirSpeedAtAnyRate(t *testing.T) {
	const radius, speed = 0.3, 40
	for _, rate := range []int{10, 20, 60} {
		for _, axles := range []int{0, 2} {
			r := newRig(t, earth)
			r.add(fixed(0, -1), physics.Box(1000, 2))
			wheel := func(x float32) physics.Body {
				return r.add(physics.BodyDef{Position: geom.V(x, radius), Velocity: geom.V(speed, 0), Spin: -speed / radius}, physics.Circle(radius), physics.Box(0.2, 0.2))
			}
			lone, cart := wheel(-9), r.add(thrown(0, 0.8, speed, 0), physics.Box(2, 0.3).WithFilter(physics.Filter{Ignore: 1}))
			for i := range axles {
				hub := geom.V(float32(2*i-1), radius)
				r.join(physics.Wheel(cart, wheel(hub.X), hub, geom.V(0, 1)))
				lone = cart
			}
			for range 5 * rate {
				r.ok(r.Step(nil, 1/float32(rate)))
			}
			r.near("the speed", r.state(lone).Velocity.X, speed, 0.02*speed)
		}
	}
}

// energy returns that of the dynamic bodies, under a gravity toward -Y.
func (r *rig) energy(gravity float32) (sum float32) {
	for b := range r.Bodies() {
		m := r.mass(b.Body)
		sum += m.Mass*(b.Velocity.LenSq()/2+gravity*b.Transform.Apply(m.Center).Y) + m.Inertia*b.Spin*b.Spin/2
	}
	return sum
}

func TestElasticBodiesKeepTheirEnergyOnAFloor(t *testing.T) {
	for name, shape := range map[string]physics.Shape{"ball": solids["circle"], "marble": physics.Circle(0.05), "box": solids["box"], "capsule": solids["capsule"]} {
		for _, angle := range []float32{0, 0.3} {
			r := newRig(t, physics.Config{Gravity: earth.Gravity, BounceSpeed: 0.01})
			r.floor()
			r.add(physics.BodyDef{Position: geom.V(0, 5), Angle: angle}, shape.WithRestitution(1).WithFriction(0))
			before := r.energy(10)
			r.run(60 * 60)
			r.near(name+": share of the energy left", r.energy(10)/before, 1, 0.1)
		}
	}
}

func TestAnImpactPassesThroughARowOfAnyShape(t *testing.T) {
	for _, name := range []string{"box", "rounded box", "capsule"} {
		r, shape := newRig(t, space), solids[name].WithRestitution(1).WithFriction(0)
		width := map[bool]float32{true: 1.6, false: 1}[name == "capsule"]
		var last physics.Body
		for i := range 5 {
			last = r.add(at(width*float32(i), 0), shape)
		}
		r.add(thrown(-4, 0, 6, 0), shape)
		before := r.energy(0)
		r.run(60)
		r.near(name+": the last one's speed", r.state(last).Velocity.X, 6, 0.05)
		r.near(name+": share of the energy left", r.energy(0)/before, 1, 0.01)
	}
}

func TestAGasOfAnyShapesKeepsItsEnergy(t *testing.T) {
	r := newRig(t, physics.Config{BounceSpeed: 0.01})
	r.add(fixed(0, 0), physics.Loop(geom.V(-6, -6), geom.V(6, -6), geom.V(6, 6), geom.V(-6, 6)))
	for i, name := range []string{"circle", "box", "capsule", "polygon", "rounded box", "box", "circle", "polygon", "capsule"} {
		velocity := geom.Angle(float32(i)).Apply(geom.V(5, 0))
		r.add(thrown(float32(i%3*3-3), float32(i/3*3-3), velocity.X, velocity.Y), solids[name].WithRestitution(1).WithFriction(0))
	}
	before := r.energy(0)
	r.run(1200)
	r.expect(len(r.log.Hits) > 150, "only %d hits", len(r.log.Hits))
	r.near("share of the energy left", r.energy(0)/before, 1, 0.03)
}

func TestSegmentsDoNotPassThroughEachOther(t *testing.T) {
	for _, speed := range []float32{1, 10, 200} {
		for name, other := range map[string]physics.BodyDef{"static": fixed(0, 0), "resting": at(0, 0), "oncoming": thrown(0, 0, 0, speed)} {
			for _, tilt := range []float32{0, 0.2} {
				r, rod := newRig(t, space), physics.Segment(geom.V(-1, 0), geom.V(1, 0))
				lower, upper := r.add(other, rod), r.add(thrown(0.1, 1, 0, -speed), rod.At(geom.Vec{}, tilt))
				r.run(90)
				r.expect(r.pos(upper).Y > r.pos(lower).Y, "at %v m/s and %v rad, one passed a %s one", speed, tilt, name)
			}
		}
	}
}

func TestBulletsStrikeEachOther(t *testing.T) {
	r := newRig(t, space)
	a := r.add(physics.BodyDef{Position: geom.V(-20, 0), Velocity: geom.V(500, 0), Bullet: true}, physics.Circle(0.05))
	b := r.add(physics.BodyDef{Position: geom.V(20, 0), Velocity: geom.V(-300, 0), Bullet: true}, physics.Circle(0.05))
	r.run(10)
	r.expect(r.pos(a).X < r.pos(b).X, "they passed")
	r.near("their speed together", r.state(b).Velocity.X, 100, 1)
}

func TestACrowdAtOnePointIsRefusedInLittleMemory(t *testing.T) {
	r := newRig(t, earth)
	for range 2000 {
		r.add(at(0, 0), solids["circle"])
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := r.Step(nil, dt)
	runtime.ReadMemStats(&after)
	r.expect(err != nil && strings.Contains(err.Error(), "MaxPairs"), "the error is %v", err)
	r.expect(after.TotalAlloc-before.TotalAlloc < 32<<20, "it took %d bytes", after.TotalAlloc-before.TotalAlloc)
}

func TestSensorsSeeEveryCrossing(t *testing.T) {
	moving := func(kind physics.Kind, x, y, vx, vy float32) physics.BodyDef {
		return physics.BodyDef{Kind: kind, Position: geom.V(x, y), Velocity: geom.V(vx, vy)}
	}
	for _, kind := range []physics.Kind{physics.Dynamic, physics.Kinematic} {
		for i, other := range []physics.BodyDef{
			fixed(0, 0), at(0, 0), moving(physics.Kinematic, 0, 0, 0, 0), moving(physics.Dynamic, 22, 0, -600, 0), moving(physics.Kinematic, 0, -22, 0, 600),
		} {
			for _, fastSenses := range []bool{false, true} {
				r := newRig(t, space)
				fast, slow := physics.Circle(0.2), physics.Box(0.1, 1)
				fast.Sensor, slow.Sensor = fastSenses, !fastSenses
				r.add(moving(kind, -22, 0, 600, 0), fast)
				r.add(other, slow)
				r.run(8)
				r.expect(len(r.log.Enters) == 1 && len(r.log.Exits) == 1, "kind %d, case %d, %v: %d enters and %d exits", kind, i, fastSenses, len(r.log.Enters), len(r.log.Exits))
			}
		}
	}
}

func TestOneWayPlatforms(t *testing.T) {
	const ledge = 2
	feet := func(def physics.BodyDef, shape physics.Shape, then func(r *rig, body physics.Body)) float32 {
		r := newRig(t, earth)
		r.floor()
		r.add(fixed(0, ledge), physics.Chain(geom.V(-3, 0), geom.V(-1, 0), geom.V(1, 0), geom.V(3, 0)).WithFriction(0))
		def.FixedRotation = true
		body := r.add(def, shape)
		if r.run(90); then != nil {
			then(r, body)
		}
		r.run(60)
		return r.pos(body).Y - 0.8
	}
	jump := func(x, vx, height float32) physics.BodyDef { return thrown(x, 0.8, vx, sqrt(20*height)) }
	r := newRig(t, earth)
	for name, shape := range map[string]physics.Shape{"box": physics.Box(0.8, 1.6), "capsule": physics.Capsule(geom.V(0, -0.4), geom.V(0, 0.4), 0.4)} {
		r.near(name+": after a good jump", feet(jump(0, 0, ledge+0.1), shape, nil), ledge, 0.01)
		r.near(name+": after a short jump", feet(jump(0, 0, ledge-0.1), shape, nil), 0, 0.01)
		r.near(name+": after a short jump across links", feet(jump(-2.5, 3.5, ledge-0.3), shape, nil), 0, 0.01)
		r.near(name+": after coming from the side", feet(thrown(-3.6, ledge+0.4, 4, 0), shape, nil), 0, 0.01)
		r.near(name+": after dropping through", feet(at(1, ledge+1), shape, func(r *rig, body physics.Body) { r.ok(r.DropThrough(body)) }), 0, 0.01)
		r.near(name+": after starting a little inside", feet(at(0, ledge+0.7), shape, nil), ledge, 0.01)
	}
	r.near("at the very edge", feet(at(3.38, ledge+1), physics.Box(0.8, 1.6), nil), ledge, 0.01)
}
