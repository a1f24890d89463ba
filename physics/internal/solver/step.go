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
	maxPushSpeed                 = 3 // m/s, at which overlapping bodies part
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
		tuning{h: h, invH: 1 / h, contactPushback: -maxPushSpeed, jointPushback: -Unlimited, bounceSpeed: set.BounceSpeed, margin: set.Margin},
	}
	s.shared.contactRate, s.shared.contactScale = soften(contactShare/h, contactDamping, h)
	s.shared.jointRate, s.shared.jointScale = soften(jointShare/h, jointDamping, h)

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
}

// soften turns a damped spring into the rate at which a constraint removes its
// error, and the share of the rigid impulse that it applies.
func soften(hertz, damping, h float32) (rate, scale float32) {
	omega := 2 * math.Pi * hertz
	lag := 2*damping + h*omega
	stiffness := h * omega * lag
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
	case relax:
		advance(&s.Moved[lo], &s.Vel[lo], floats, s.shared.h)
	}
}

// solve runs contacts last, since the last word is the most exact and an
// overlap shows more than a stretched joint.
func (s *Solver) solve(st *strip) {
	switch s.phase {
	case prepare:
		st.axes.run(prepareAxes, s)
		st.pins.run(preparePins, s)
		st.contacts.run(prepareContacts, s)
	case push:
		st.axes.run(pushAxes, s)
		st.pins.run(pushPins, s)
		st.contacts.run(pushContacts, s)
	case relax:
		st.axes.run(relaxAxes, s)
		st.pins.run(relaxPins, s)
		st.contacts.run(relaxContacts, s)
	case bounce:
		if st.bouncy > 0 {
			st.contacts.run(bounceContacts, s)
		}
	}
}

func (p *pool[T]) run(kernel func([]block[T], int, *shared), s *Solver) {
	if p.count > 0 {
		kernel(p.blocks, p.lanes(), &s.shared)
	}
}
