package physics

import (
	"cmp"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// Settings are the fields of a [BodyDef] that can be changed later, other than the body's motion and shapes.
type Settings struct {
	Kind                          Kind
	Mass                          Mass
	Damping, SpinDamping          float32
	GravityScale                  float32
	NoGravity                     bool
	FixedRotation, FixedX, FixedY bool
	NoSleep                       bool
	SleepSpeed                    float32
	Bullet                        bool
	Disabled                      bool
}

func (def *BodyDef) settings() Settings {
	return Settings{
		def.Kind, def.Mass, def.Damping, def.SpinDamping, def.GravityScale, def.NoGravity,
		def.FixedRotation, def.FixedX, def.FixedY, def.NoSleep, def.SleepSpeed, def.Bullet, def.Disabled,
	}
}

func (s *Settings) check(c *checker) {
	c.that(s.Kind <= Kinematic, "Kind is unknown; use Dynamic, Static or Kinematic")
	c.amount("Damping", s.Damping)
	c.amount("SpinDamping", s.SpinDamping)
	c.number("GravityScale", s.GravityScale)
	c.within("SleepSpeed", s.SleepSpeed, 0, maxLength)
	if s.Mass != (Mass{}) {
		c.within("Mass.Mass", s.Mass.Mass, minMass, maxNumber)
		c.amount("Mass.Inertia", s.Mass.Inertia)
		c.position("Mass.Center", s.Mass.Center)
	}
}

// noRotation is a lock that the solver need not know of, since the body has no inertia.
const noRotation solver.Lock = 1 << 7

// apply writes settings to a body that is out of the solver. It must be weighed next.
func (g *graph) apply(id int32, s *Settings) {
	b := g.bodies.edit(id)
	b.kind, b.damping, b.spinDamping, b.gravityScale = s.Kind, s.Damping, s.SpinDamping, cmp.Or(s.GravityScale, 1)
	b.bullet, b.disabled = s.Bullet, s.Disabled
	if b.restSpeed, b.lock = cmp.Or(s.SleepSpeed, restSpeed), 0; s.NoGravity {
		b.gravityScale = 0
	}
	if s.NoSleep {
		b.restSpeed = -b.restSpeed
	}
	if s.FixedRotation {
		b.lock |= noRotation
	}
	if s.FixedX {
		b.lock |= solver.LockX
	}
	if s.FixedY {
		b.lock |= solver.LockY
	}
	if s.Mass != g.givenMass(id) {
		g.masses = append(g.masses, make([]Mass, max(int(id)+1-len(g.masses), 0))...)
		g.masses[id] = s.Mass
	}
}

func (g *graph) givenMass(id int32) Mass {
	if int(id) < len(g.masses) {
		return g.masses[id]
	}
	return Mass{}
}

func (g *graph) settings(id int32) Settings {
	b := g.body(id)
	return Settings{
		b.kind, g.givenMass(id), b.damping, b.spinDamping, b.gravityScale, b.gravityScale == 0,
		b.lock&noRotation != 0, b.lock&solver.LockX != 0, b.lock&solver.LockY != 0, b.restSpeed < 0, max(b.restSpeed, -b.restSpeed), b.bullet, b.disabled,
	}
}

// Settings returns a body's settings, to be changed and given to [World.Configure].
func (w *World) Settings(h Body) (Settings, error) {
	id, _, err := w.find("Settings", h)
	if err != nil {
		return Settings{}, err
	}
	return w.settings(id), nil
}

// Configure replaces a body's settings. The body keeps its velocity unless it becomes static. If its kind changes or
// it is disabled, its contacts end.
func (w *World) Configure(h Body, s Settings) error {
	var c checker
	s.check(&c)
	id, b, err := w.checked("Configure", h, &c)
	if err != nil || s == w.settings(id) {
		return err
	}
	for _, shape := range w.shapesOf(b) {
		c.that(!shape.hull.OneSided || s.Kind != Dynamic, dynamicChain)
	}
	if c.err != nil {
		return c.result("Configure")
	}
	remade, eta := s.Kind != b.kind || s.Disabled != b.disabled, b.eta
	if remade {
		w.withdraw(id)
	}
	w.unfileAll(b)
	w.apply(id, &s)
	w.weigh(id)
	if b.kind == Static {
		b.velocity, b.spin = geom.Vec{}, 0
	}
	if remade {
		for shape := range w.shapesOf(b) {
			w.index(shape)
		}
		w.refit()
	}
	if w.setMotion(id, b.velocity, b.spin); b.kind == Kinematic && eta != 0 {
		b.eta, w.aiming = eta, true
	}
	w.disturb(id)
	w.braceLink(id)
	return nil
}

// withdraw takes a body out of the simulation, but for its velocity and its place in the graph.
func (sp *space) withdraw(id int32) {
	b := sp.body(id)
	for b.pairs.first != 0 {
		sp.breakPair(b.pairs.first.owner())
	}
	sp.neighbours(b, sp.wake)
	sp.unfileAll(b)
	for shape := range sp.shapesOf(b) {
		sp.unindex(shape)
	}
	velocity, spin := b.velocity, b.spin
	sp.deactivate(id)
	b.velocity, b.spin, b.force, b.torque, b.forced = velocity, spin, geom.Vec{}, 0, false
}
