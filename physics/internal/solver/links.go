package solver

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/stage/geom"
)

// A Kind says what a constraint holds.
type Kind uint8

// The kinds of constraint. Those from Pin on are links, of which joints are made.
const (
	Contact Kind = iota + 1 // two dynamic bodies apart
	Mover                   // a body out of a kinematic one
	Wall                    // a body out of a static one
	Pin                     // the two anchors together
	Hinge                   // a Pin and an Angle
	Tow                     // the two anchors together, by a spring and a motor of limited strength
	Angle                   // B's angle from A's
	Slide                   // the offset between the anchors along Direction
	Length                  // the distance between the anchors
)

// Unlimited is a limit that is never reached, yet is safe in arithmetic.
const Unlimited = 1e12

// A Link is one constraint of a joint. A Pin uses only the anchors and the stiffness.
type Link struct {
	Kind      Kind
	Locked    bool // rigidly at Target
	Anchors   Point
	Direction geom.Vec // in A's frame; for a Tow, the velocity of its motor

	Stiffness, StiffDamping float32 // of what is rigid, in hertz; 0 is as stiff as can be

	Target, Hertz, Damping, SpringForce float32
	Lower, Upper, TopSpeed              float32
	MotorSpeed, MotorForce              float32

	Reference geom.Rot // of B from A, at an angle of 0
	Angle     float32  // the present one, to within half a turn
}

// LinkImpulses are what a link applied in its last substep.
type LinkImpulses struct {
	Linear, LinearMotor         geom.Vec // at the anchors
	Spring, Motor, Lower, Upper float32  // on its coordinate
}

// AddLink takes a lane for a link.
func (s *Solver) AddLink(kind Kind, strip int, a, b int32) Slot { return s.add(kind, strip, a, b) }

// SetLink fills a link's lane.
func (s *Solver) SetLink(slot Slot, link *Link, warm *LinkImpulses) {
	switch st := &s.strips[slot.strip]; slot.kind {
	case Pin:
		p, lane := st.pins.at(slot)
		p.set(lane, link, warm)
	case Hinge:
		h, lane := st.hinges.at(slot)
		h.pin.set(lane, link, warm)
		h.control.set(lane, link, warm)
	case Tow:
		t, lane := st.tows.at(slot)
		t.set(lane, link, warm)
		setVec(&t.motorImpulse, lane, warm.LinearMotor)
		setVec(&t.localVelocity, lane, link.Direction)
		t.rigidOmega[lane], t.rigidDamping[lane] = 2*math.Pi*link.Hertz, link.Damping
		t.springForce[lane], t.motorForce[lane] = link.SpringForce, link.MotorForce
	default:
		x, lane := st.axes.at(slot)
		x.anchors.set(lane, link)
		x.control.set(lane, link, warm)
		setVec(&x.localDirection, lane, link.Direction)
		x.angular[lane], x.radial[lane] = flag(link.Kind == Angle), flag(link.Kind == Length)
	}
}

func (a *anchors) set(lane int, link *Link) {
	setVec(&a.localA, lane, link.Anchors.OnA)
	setVec(&a.localB, lane, link.Anchors.OnB)
	if a.rigidOmega[lane], a.rigidDamping[lane] = Unlimited, jointDamping; link.Stiffness > 0 {
		a.rigidOmega[lane], a.rigidDamping[lane] = 2*math.Pi*link.Stiffness, link.StiffDamping
	}
}

func (p *pin) set(lane int, link *Link, warm *LinkImpulses) {
	p.anchors.set(lane, link)
	setVec(&p.impulse, lane, warm.Linear)
}

func (c *control) set(lane int, link *Link, warm *LinkImpulses) {
	setVec(&c.limit, lane, geom.V(link.Lower, link.Upper))
	setVec(&c.reference, lane, geom.V(link.Reference.Cos, link.Reference.Sin))
	c.locked[lane], c.angle[lane], c.topSpeed[lane] = flag(link.Locked), link.Angle, link.TopSpeed
	c.omega[lane], c.damping[lane], c.target[lane] = 2*math.Pi*link.Hertz, link.Damping, link.Target
	c.springForce[lane], c.motorSpeed[lane], c.motorForce[lane] = link.SpringForce, link.MotorSpeed, link.MotorForce
	c.springImpulse[lane], c.motorImpulse[lane] = warm.Spring, warm.Motor
	setVec(&c.limitImpulse, lane, geom.V(warm.Lower, warm.Upper))
}

// RemoveLink empties the slot.
func (s *Solver) RemoveLink(slot *Slot) {
	s.SetLink(*slot, &Link{}, &LinkImpulses{})
	s.remove(slot)
}

// LinkState returns what a link last applied, and the angle that it last measured.
func (s *Solver) LinkState(slot Slot) (last LinkImpulses, angle float32) {
	var c *control
	lane := int(slot.index % width)
	switch st := &s.strips[slot.strip]; slot.kind {
	case Pin:
		p, _ := st.pins.at(slot)
		return LinkImpulses{Linear: vecOf(&p.impulse, lane)}, 0
	case Tow:
		t, _ := st.tows.at(slot)
		return LinkImpulses{Linear: vecOf(&t.impulse, lane), LinearMotor: vecOf(&t.motorImpulse, lane)}, 0
	case Hinge:
		h, _ := st.hinges.at(slot)
		c, last.Linear = &h.control, vecOf(&h.impulse, lane)
	default:
		x, _ := st.axes.at(slot)
		c = &x.control
	}
	last.Spring, last.Motor, last.Lower, last.Upper = c.springImpulse[lane], c.motorImpulse[lane], c.limitImpulse[0][lane], c.limitImpulse[1][lane]
	return last, c.angle[lane]
}

// Strained appends the bodies of each pin or hinge whose tension, in the last step, swung one of them about it too
// fast. Swing is the square of the most radians of that oscillation in a substep.
func (s *Solver) Strained(strip int, swing float32, bodies []int32) []int32 {
	st, rate := &s.strips[strip], swing*s.shared.invH
	bodies = st.pins.strained(findStrainedPins, s, &st.hits, rate, bodies)
	return st.hinges.strained(findStrainedHinges, s, &st.hits, rate, bodies)
}

func (p *pool[Data, Work]) strained(kernel func([]uint16, []block[Data, Work], int, float32), s *Solver, found *[]uint16, rate float32, bodies []int32) []int32 {
	if p.count == 0 {
		return bodies
	}
	zeroed(found, int32(len(p.blocks)))
	kernel(*found, p.blocks, p.lanes(), rate)
	for i, lanes := range *found {
		for ; lanes != 0; lanes &= lanes - 1 {
			for side := range 2 {
				if body := s.Owner[p.blocks[i].rows[side][bits.TrailingZeros16(lanes)%width]/rowBytes]; body > 0 {
					bodies = append(bodies, body)
				}
			}
		}
	}
	return bodies
}

func setVec(field *[2]floats, lane int, v geom.Vec) { field[0][lane], field[1][lane] = v.X, v.Y }
func vecOf(field *[2]floats, lane int) geom.Vec     { return geom.V(field[0][lane], field[1][lane]) }

func flag(on bool) float32 {
	if on {
		return 1
	}
	return 0
}
