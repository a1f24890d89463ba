package solver

import (
	"math"

	"github.com/framerail/framerail/stage"
)

// Settings describe a step.
type Settings struct {
	Duration    float32
	Substeps    int
	BounceSpeed float32 // slower impacts do not bounce
	Margin      float32 // points farther apart neither bounce nor hit
}

// The stiffness of constraints. A spring faster than a quarter of the substep
// rate would ring, so that is the ceiling.
const (
	contactShare, contactDamping = 1. / 6, 10
	jointShare, jointDamping     = 1. / 4, 2
	maxPushSpeed                 = 3      // m/s, at which overlapping bodies part
	wallDepth                    = 0.0025 // m, past which a wall is rigid
)

type phase uint8

const (
	prepare phase = iota
	push
	relax
	bounce
)

// Step fills Moved and updates Vel. Manifold 0 must be zero: unused lanes read it.
func (s *Solver) Step(par stage.Parallel, manifolds []Manifold, set Settings) {
	if s.task == nil {
		s.task = s.runStrip
	}
	h := set.Duration / float32(set.Substeps)
	s.shared = shared{
		arrays{&s.Vel[0], &s.free[0], &s.Moved[0], &s.Pose[0], &manifolds[0]},
		tuning{h: h, invH: 1 / h, contactPushback: -maxPushSpeed, wallDepth: wallDepth, bounceSpeed: set.BounceSpeed, margin: set.Margin},
	}
	s.shared.contactRate, s.shared.contactScale = soften(contactShare/h, contactDamping, h)
	s.shared.jointOmega = 2 * math.Pi * jointShare / h

	s.run(par, prepare)
	for range set.Substeps {
		s.run(par, push)
		s.run(par, relax)
	}
	for i := range s.strips {
		if s.strips[i].bouncy > 0 {
			s.run(par, bounce)
			break
		}
	}
	for i := range s.strips {
		s.lock(&s.strips[i])
	}
}

// soften turns a damped spring into the rate at which a constraint removes its
// error, and the share of the rigid impulse that it applies.
func soften(hertz, damping, h float32) (rate, scale float32) {
	omega := 2 * math.Pi * hertz
	lag := float32(2*damping) + float32(h*omega)
	stiffness := float32(h * omega * lag)
	return omega / lag, stiffness / (stiffness + 1)
}

func (s *Solver) run(par stage.Parallel, p phase) {
	s.phase = p
	strips := s.Strips()
	if strips == 1 {
		par = nil
	}
	for s.parity = range min(strips, 2) {
		stage.For(par, (strips+1-s.parity)/2, 1, s.task)
	}
	s.solve(&s.strips[strips])
}

func (s *Solver) runStrip(c stage.Chunk) {
	index := 2*c.Index + s.parity
	if s.parity == 0 {
		// In the first half of a pass the next strip's bodies are this task's too.
		s.integrate(&s.strips[index])
		if index+1 < s.Strips() {
			s.integrate(&s.strips[index+1])
		}
	}
	s.solve(&s.strips[index])
}

func (s *Solver) integrate(st *strip) {
	lo, hi := st.first, st.used
	floats := int(hi-lo) * rowBytes / 4
	switch s.phase {
	case prepare:
		copy(s.free[lo:hi], s.Vel[lo:hi])
		clear(s.Moved[lo:hi])
	case push:
		accelerate(&s.Vel[lo], &s.free[lo], &s.Accel[lo], &s.Drag[lo], floats, s.shared.h)
		s.lock(st)
	case relax:
		// Every other constraint on these bodies has pushed by now, whichever strip it is in.
		st.contacts[Mover-Contact].run(pushWalls, s)
		st.contacts[Wall-Contact].run(pushWalls, s)
		s.lock(st)
		advance(&s.Moved[lo], &s.Vel[lo], floats, s.shared.h)
	}
}

func (s *Solver) lock(st *strip) {
	for row := st.first; row < st.used && st.locked > 0; row++ {
		if s.locks[row]&LockX != 0 {
			s.Vel[row].Linear.X = 0
		}
		if s.locks[row]&LockY != 0 {
			s.Vel[row].Linear.Y = 0
		}
	}
}

// solve runs contacts last, since the last word is the most exact and an
// overlap shows more than a stretched joint.
func (s *Solver) solve(st *strip) {
	switch s.phase {
	case prepare:
		st.tows.run(prepareTows, s)
		st.axes.run(prepareAxes, s)
		st.hinges.run(prepareHinges, s)
		st.pins.run(preparePins, s)
		st.runContacts(prepareContacts, s)
		if st.rolling > 0 {
			st.runContacts(prepareRolling, s)
		}
	case push:
		st.tows.run(pushTows, s)
		st.axes.run(pushAxes, s)
		st.hinges.run(pushHinges, s)
		st.pins.run(pushPins, s)
		st.contacts[0].run(pushContacts, s)
	case relax:
		st.tows.run(relaxTows, s)
		st.axes.run(relaxAxes, s)
		st.hinges.run(relaxHinges, s)
		st.pins.run(relaxPins, s)
		if st.rolling > 0 {
			st.runContacts(resistRolling, s)
		}
		st.contacts[0].run(relaxContacts, s)
		st.contacts[Mover-Contact].run(relaxWalls, s)
		st.contacts[Wall-Contact].run(relaxWalls, s)
	case bounce:
		if st.bouncy > 0 {
			st.runContacts(bounceContacts, s)
		}
	}
}

func (st *strip) runContacts(kernel func([]block[contact, contactWork], int, *shared), s *Solver) {
	for kind := range st.contacts {
		st.contacts[kind].run(kernel, s)
	}
}

func (p *pool[Data, Work]) run(kernel func([]block[Data, Work], int, *shared), s *Solver) {
	if p.count > 0 {
		kernel(p.blocks, p.lanes(), &s.shared)
	}
}
