package physics_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// threads runs a loop on that many goroutines, each from its last chunk to its first.
type threads int

func (t threads) For(n, grain int, body func(stage.Chunk)) {
	var wg sync.WaitGroup
	for thread := range int(t) {
		wg.Go(func() {
			for i := (n+grain-1)/grain - 1 - thread; i >= 0; i -= int(t) {
				body(stage.Chunk{Index: i, Lo: i * grain, Hi: min(n, (i+1)*grain)})
			}
		})
	}
	wg.Wait()
}

// chaos is a random world under random changes.
type chaos struct {
	*rig
	rng     *rand.Rand
	width   float32
	bodies  []physics.Body
	joints  []physics.Joint
	open    map[[2]physics.Part]int // begins less ends
	digest  uint64                  // of the events, in order
	lenient bool                    // any command may fail
}

func newChaos(t testing.TB, seed uint64, bodies int) *chaos {
	c := &chaos{rig: newRig(t, earth), rng: rand.New(rand.NewPCG(seed, 1)), width: 3 + float32(bodies)/8, open: map[[2]physics.Part]int{}}
	c.add(fixed(0, 0), physics.Loop(geom.V(-c.width-2, 0), geom.V(0, -0.5), geom.V(c.width+2, 0), geom.V(c.width+2, 30), geom.V(-c.width-2, 30)))
	c.SetContactRule(func(contact physics.Contact, m physics.Material) (physics.Material, bool) {
		m.Restitution = float32(contact.A.Body.Index % 2)
		return m, contact.Normal.X < 0.5
	})
	for range bodies {
		c.do(physics.Spawn(c.bodyDef()))
	}
	return c
}

func (c *chaos) reseed(seed uint64) { c.rng = rand.New(rand.NewPCG(seed, 2)) }

func (c *chaos) between(lo, hi float32) float32 { return lo + (hi-lo)*c.rng.Float32() }
func (c *chaos) oneIn(n int) bool               { return c.rng.IntN(n) == 0 }
func (c *chaos) vec(size float32) geom.Vec {
	return geom.V(c.between(-size, size), c.between(-size, size))
}
func (c *chaos) place() geom.Vec { return geom.V(c.between(-c.width, c.width), c.between(1, 7)) }

func (c *chaos) shape() physics.Shape {
	s := []physics.Shape{
		physics.Circle(c.between(0.1, 0.5)), physics.Box(c.between(0.2, 1), c.between(0.2, 1)),
		physics.Capsule(c.vec(0.4), c.vec(0.4), c.between(0.1, 0.3)), solids["polygon"], solids["rounded box"],
	}[c.rng.IntN(5)].At(c.vec(0.2), c.between(-3, 3))
	if s.Sensor = c.oneIn(20); c.oneIn(10) {
		s.Restitution, s.Filter = 0.4, physics.Filter{Category: 2, Ignore: 2}
	} else if c.oneIn(10) {
		s.Restitution, s.Rolling, s.Conveyor, s.Decide = 0.7, 0.1, c.between(-1, 1), c.oneIn(2)
	}
	return s
}

func (c *chaos) bodyDef() physics.BodyDef {
	def := physics.BodyDef{Position: c.place(), Angle: c.between(-3, 3), Bullet: c.oneIn(4), SpinDamping: 3, Damping: 1, Shapes: []physics.Shape{c.shape()}}
	if c.oneIn(15) {
		def.Kind = physics.Kind(1 + c.rng.IntN(2))
	}
	def.Asleep, def.Tag = c.oneIn(10), c.rng.Uint64N(2)*c.rng.Uint64N(500)
	if c.oneIn(8) {
		def.Shapes = append(def.Shapes, c.shape())
	}
	return def
}

func (c *chaos) do(command physics.Command) {
	body, joint, err := c.Do(&command)
	switch {
	case errors.Is(err, physics.ErrStale) || err != nil && c.lenient:
	case err != nil:
		c.t.Fatal(err)
	case body != physics.Body{}:
		c.bodies = append(c.bodies, body)
	case joint != physics.Joint{}:
		c.joints = append(c.joints, joint)
	}
}

func (c *chaos) joinNeighbour(b physics.State) {
	p := b.Transform.Pos
	near, err := c.InBox(nil, geom.Rect{Min: p.Sub(geom.V(2, 2)), Max: p.Add(geom.V(2, 2))}, physics.Query{Skip: b.Body})
	if c.expect(err == nil || c.lenient, "InBox: %v", err); len(near) == 0 {
		return
	}
	other := near[len(near)-1].Body
	def := []physics.JointDef{
		physics.Revolute(b.Body, other, p), physics.Weld(b.Body, other, p),
		physics.Prismatic(b.Body, other, p, c.vec(1)), physics.Distance(b.Body, other, p, p.Add(c.vec(1))),
		physics.Wheel(b.Body, other, p, c.vec(1)), physics.Drag(b.Body, other, p, 50),
	}[c.rng.IntN(6)]
	def.MaxLoad.Force = float32(c.rng.IntN(3))
	if def.Collide = c.oneIn(2); def.Kind != physics.WeldJoint && c.oneIn(2) {
		def.Limit, def.Motor, def.Spring = physics.Limit{Enabled: true, Upper: 1}, physics.Motor{MaxForce: 1}, physics.Spring{Hertz: 2, Damping: 1}
	}
	c.do(physics.Join(def))
}

func (c *chaos) change() {
	b, err := c.State(c.bodies[c.rng.IntN(len(c.bodies))])
	switch op := c.rng.IntN(18); {
	case err != nil || op == 0:
		c.do(physics.Spawn(c.bodyDef()))
	case op == 1:
		c.do(physics.Despawn(b.Body))
	case op == 2:
		c.do(physics.Teleport(b.Body, c.place(), 1))
	case op == 3 && b.Kind != physics.Static:
		c.do(physics.SetVelocity(b.Body, c.vec(float32(c.rng.IntN(2)))))
	case op == 4:
		c.do(physics.Impulse(b.Body, c.vec(20)))
	case op == 5:
		c.do(physics.AddShape(b.Body, c.shape()))
	case op == 6:
		c.do(physics.RemoveShape(physics.Part{Body: b.Body, Shape: c.rng.IntN(2)}))
	case op == 7:
		c.do(physics.SetFilter(physics.Part{Body: b.Body}, physics.Filter{Ignore: 2 * c.rng.Uint32N(2)}))
	case op == 8 && len(c.joints) > 0:
		c.do(physics.Unjoin(c.joints[c.rng.IntN(len(c.joints))]))
	case op == 9 || op == 10:
		s := physics.Settings{Damping: 1, SpinDamping: 3, Disabled: c.oneIn(3), FixedX: c.oneIn(5), FixedRotation: c.oneIn(5)}
		if c.oneIn(4) {
			s.Kind, s.Mass = physics.Kind(c.rng.IntN(3)), physics.Mass{Mass: 1, Inertia: 1, Center: c.vec(0.1)}
		}
		c.do(physics.Configure(b.Body, s))
	case op == 11:
		c.do(physics.SetShape(physics.Part{Body: b.Body}, c.shape()))
	case op == 12:
		c.do(physics.SetMaterial(physics.Part{Body: b.Body}, physics.Material{Friction: 0.3, Restitution: c.between(0, 0.6)}))
	case op == 13 && b.Kind == physics.Kinematic:
		c.do(physics.MoveTo(b.Body, c.place(), 1, 0.3))
	case op == 15:
		c.do(physics.DropThrough(b.Body))
	case op == 14:
		c.do(physics.Explode(physics.Explosion{Center: c.place(), Radius: 1, Falloff: 1, Impulse: 2}))
	default:
		c.joinNeighbour(b)
	}
}

func (c *chaos) count(a, b physics.Part, change int) {
	c.digest = c.digest*31 + uint64(a.Body.Index)<<32 + uint64(b.Body.Index)
	if c.open == nil {
		return
	}
	if c.open[[2]physics.Part{a, b}] += change; c.open[[2]physics.Part{a, b}] < 0 {
		c.t.Fatalf("%v and %v ended a contact that had not begun", a, b)
	}
}

func (c *chaos) step(par stage.Parallel, changes int) {
	for range changes {
		c.change()
	}
	c.ok(c.Step(par, dt))
	events := c.Events()
	for _, e := range events.Ends {
		c.count(e.A, e.B, -1)
	}
	for _, e := range events.Exits {
		c.count(e.Sensor, e.Visitor, -1)
	}
	for _, e := range events.Begins {
		c.count(e.A, e.B, 1)
	}
	for _, e := range events.Enters {
		c.count(e.Sensor, e.Visitor, 1)
	}
	for _, e := range events.Overloads {
		c.digest = c.digest*31 + uint64(e.Joint.Index)
	}
	for _, e := range events.Hits {
		c.count(e.A, e.B, 0)
	}
}

func TestBookkeepingSurvivesRandomChanges(t *testing.T) {
	sizes := []int{5, 10, 20, 20, 40, 40, 80, 700}
	if testing.Short() {
		sizes = sizes[:5]
	}
	for seed, size := range sizes {
		c := newChaos(t, uint64(seed), size)
		for step := range 400 {
			changes := 0
			if step%200 < 50 || step%32 == 0 { // with lulls, in which islands sleep
				changes = 1 + size/50
			}
			if step%130 == 30 {
				c.ShrinkSoon()
			}
			if c.step(nil, changes); size > 100 && step%40 != 0 {
				continue
			}
			if err := c.Audit(); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
		}
		for b := range c.Bodies() {
			c.ok(c.Remove(b.Body))
		}
		c.step(nil, 0)
		c.expect(c.Stats() == physics.Stats{Strips: c.Stats().Strips}, "an empty world has %+v", c.Stats())
		for parts, open := range c.open {
			c.expect(open == 0, "the contact of %v never ended", parts)
		}
	}
}

func runChaos(t *testing.T, par stage.Parallel, bodies, steps int) (hashes [2]uint64, strips int) {
	c := newChaos(t, 42, bodies)
	for range steps {
		c.step(par, 8)
	}
	return [2]uint64{c.Hash(), c.digest}, c.Stats().Strips
}

func TestEveryThreadCountGivesTheSameBits(t *testing.T) {
	bodies, steps := 2800, 40
	if testing.Short() {
		bodies = 700
	}
	want, strips := runChaos(t, nil, bodies, steps)
	if strips < 4 {
		t.Fatalf("the scene has only %d strips", strips)
	}
	for _, n := range []threads{1, 2, 3, 8} {
		if got, _ := runChaos(t, n, bodies, steps); got != want {
			t.Errorf("%d threads gave %x, want %x", n, got, want)
		}
	}
}

func TestEveryFormGivesTheSameBits(t *testing.T) {
	var hashes [][2]uint64
	simdtest.Each(t, func(t *testing.T) {
		hash, _ := runChaos(t, nil, 200, 80)
		hashes = append(hashes, hash)
	})
	if len(slices.Compact(hashes)) != 1 {
		t.Errorf("the forms disagree: %x", hashes)
	}
}
