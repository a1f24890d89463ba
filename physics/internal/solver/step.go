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

// The stiffness of constraints. A spring much faster than a quarter of the
// substep rate would ring.
const (
	contactShare, contactDamping = 1. / 6, 10
	jointShare, jointDamping     = 0.27, 2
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
	if s.loops == nil {
		s.wire()
	}
	h := set.Duration / float32(set.Substeps)
	s.shared = shared{
		arrays{&s.Vel[0], &s.free[0], &s.Moved[0], &s.Pose[0], &manifolds[0]},
		tuning{h: h, invH: 1 / h, contactPushback: -maxPushSpeed, wallDepth: wallDepth, bounceSpeed: set.BounceSpeed, margin: set.Margin},
	}
	s.shared.contactRate, s.shared.contactScale = soften(contactShare/h, contactDamping, h)
	s.shared.jointOmega = 2 * math.Pi * jointShare / h

	s.loops = s.loops[:0]
	s.addPass(prepare)
	for range set.Substeps {
		s.addPass(push)
		s.addPass(relax)
	}
	for i := range s.strips {
		if s.strips[i].bouncy > 0 {
			s.addPass(bounce)
			break
		}
	}
	if s.Strips() == 1 {
		par = nil
	}
	stage.Chain(par, s.loops)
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

// wire makes the three tasks of each pass: for the even strips, the odd ones and the spanning one.
func (s *Solver) wire() {
	for p := range bounce + 1 {
		s.tasks[p] = [...]func(stage.Chunk){
			func(c stage.Chunk) {
				// In the first half of a pass the next strip's bodies are this task's too.
				if s.integrate(&s.strips[2*c.Index], p); 2*c.Index+1 < s.Strips() {
					s.integrate(&s.strips[2*c.Index+1], p)
				}
				s.solve(&s.strips[2*c.Index], p)
			},
			func(c stage.Chunk) { s.solve(&s.strips[2*c.Index+1], p) },
			func(stage.Chunk) { s.solve(&s.strips[s.Strips()], p) },
		}
	}
}

func (s *Solver) addPass(p phase) {
	strips := s.Strips()
	for i, n := range [...]int{(strips + 1) / 2, strips / 2, min(s.strips[strips].constraints(), 1)} {
		if n > 0 {
			s.loops = append(s.loops, stage.Loop{N: n, Grain: 1, Body: s.tasks[p][i]})
		}
	}
}

func (s *Solver) integrate(st *strip, p phase) {
	lo, hi := st.first, st.used
	floats := int(hi-lo) * rowBytes / 4
	switch p {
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
func (s *Solver) solve(st *strip, p phase) {
	switch p {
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
		st.hinges.run(pushHinges, s) // a second time, since a light hip between heavy limbs settles slowly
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
