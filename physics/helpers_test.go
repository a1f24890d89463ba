package physics_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

const dt = 1. / 60

var (
	earth = physics.Config{Gravity: geom.V(0, -10)}
	space = physics.Config{}
)

// rig is a world whose errors fail the test, and which keeps its events.
type rig struct {
	*physics.World
	t   testing.TB
	log physics.Events
}

func newRig(t testing.TB, config physics.Config) *rig {
	w, err := physics.NewWorld(config)
	r := &rig{World: w, t: t}
	r.ok(err)
	return r
}

func (r *rig) ok(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *rig) add(def physics.BodyDef, shapes ...physics.Shape) physics.Body {
	r.t.Helper()
	def.Shapes = shapes
	body, err := r.Add(def)
	r.ok(err)
	return body
}

func at(x, y float32) physics.BodyDef { return physics.BodyDef{Position: geom.V(x, y)} }

func thrown(x, y, vx, vy float32) physics.BodyDef {
	return physics.BodyDef{Position: geom.V(x, y), Velocity: geom.V(vx, vy)}
}

func fixed(x, y float32) physics.BodyDef {
	return physics.BodyDef{Kind: physics.Static, Position: geom.V(x, y)}
}

// floor adds ground whose top is at y = 0.
func (r *rig) floor() physics.Body { return r.add(fixed(0, -1), physics.Box(400, 2)) }

func (r *rig) join(def physics.JointDef) physics.Joint {
	r.t.Helper()
	joint, err := r.AddJoint(def)
	r.ok(err)
	return joint
}

func (r *rig) run(steps int) {
	for range steps {
		r.ok(r.Step(nil, dt))
		e := r.Events()
		r.log = physics.Events{
			Begins: append(r.log.Begins, e.Begins...), Ends: append(r.log.Ends, e.Ends...), Hits: append(r.log.Hits, e.Hits...),
			Enters: append(r.log.Enters, e.Enters...), Exits: append(r.log.Exits, e.Exits...),
		}
	}
}

func (r *rig) state(body physics.Body) physics.State {
	r.t.Helper()
	state, err := r.State(body)
	r.ok(err)
	return state
}

func (r *rig) pos(body physics.Body) geom.Vec { return r.state(body).Transform.Pos }

func (r *rig) mass(body physics.Body) physics.Mass {
	mass, err := r.Mass(body)
	r.ok(err)
	return mass
}

func (r *rig) jointState(joint physics.Joint) physics.JointState {
	state, err := r.JointState(joint)
	r.ok(err)
	return state
}

func (r *rig) near(what string, got, want, tolerance float32) {
	r.t.Helper()
	if ok := math.Abs(float64(got-want)) <= float64(tolerance); !ok {
		r.t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func (r *rig) expect(ok bool, format string, args ...any) {
	if !ok {
		r.t.Helper()
		r.t.Errorf(format, args...)
	}
}

// period returns the mean time between the moments when value rises through zero.
func (r *rig) period(steps int, value func() float32) float32 {
	var crossings []float32
	for step, last := 0, value(); step < steps; step++ {
		r.run(1)
		now := value()
		if last < 0 && now >= 0 {
			crossings = append(crossings, (float32(step)+last/(last-now))*dt)
		}
		last = now
	}
	if len(crossings) < 2 {
		r.t.Fatalf("only %d swings", len(crossings))
	}
	return (crossings[len(crossings)-1] - crossings[0]) / float32(len(crossings)-1)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// solids are about 1 m across, with their lowest points at y = -0.5.
var solids = map[string]physics.Shape{
	"circle":      physics.Circle(0.5),
	"box":         physics.Box(1, 1),
	"capsule":     physics.Capsule(geom.V(-0.3, 0), geom.V(0.3, 0), 0.5),
	"polygon":     physics.Polygon(geom.V(-0.5, -0.5), geom.V(0.5, -0.5), geom.V(0.6, 0), geom.V(0, 0.5), geom.V(-0.6, 0)),
	"rounded box": {Form: physics.BoxForm, Size: geom.V(0.8, 0.8), Radius: 0.1, Density: 1, Friction: 0.6},
}
