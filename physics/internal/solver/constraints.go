package solver

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/stage/geom"
)

// Impulses are what a constraint applied in its last substep. Carrying them
// over is what lets a stack stand.
type Impulses [4]float32

// Manifold is a contact as the kernels read it. It is fixed to the bodies, so
// it stays valid while they move a little.
type Manifold struct {
	Normal                geom.Vec // in A's frame
	Friction, Restitution float32
	Points                [2]Point
	Gaps                  [2]float32 // when OnA and OnB coincide
	_                     [2]float32
}

const manifoldBytes = 64

// A Point is one place as seen from each body's centre of mass, in its frame.
type Point struct{ OnA, OnB geom.Vec }

// AddContact adds the manifold with the given index, which must not be 0.
func (s *Solver) AddContact(strip int, a, b, manifold int32, bouncy bool, warm Impulses) Slot {
	st := &s.strips[strip]
	slot := st.contacts.add(s, strip, a, b)
	if slot.bouncy = bouncy; bouncy {
		st.bouncy++
	}
	c, lane := st.contacts.at(slot)
	c.manifold[lane] = manifold * manifoldBytes
	s.SetContactImpulses(slot, warm)
	return slot
}

// RemoveContact empties the slot.
func (s *Solver) RemoveContact(slot *Slot) {
	st := &s.strips[slot.strip]
	if slot.bouncy {
		st.bouncy--
	}
	c, lane := st.contacts.at(*slot)
	c.manifold[lane] = 0
	s.SetContactImpulses(*slot, Impulses{})
	st.contacts.remove(s, slot)
}

// ContactImpulses returns the impulse at each point, then that of friction.
func (s *Solver) ContactImpulses(slot Slot) Impulses {
	c, lane := s.strips[slot.strip].contacts.at(slot)
	return Impulses{c.impulse[0][lane], c.impulse[1][lane], c.slideImpulse[lane]}
}

// SetContactImpulses replaces what [Solver.ContactImpulses] returns.
func (s *Solver) SetContactImpulses(slot Slot, to Impulses) {
	c, lane := s.strips[slot.strip].contacts.at(slot)
	c.impulse[0][lane], c.impulse[1][lane], c.slideImpulse[lane] = to[0], to[1], to[2]
}

// A Hit is a contact point that the last step stopped.
type Hit struct {
	Manifold, Point int32
	Speed           float32
}

// Hits appends the strip's contacts that closed faster than speed.
func (s *Solver) Hits(strip int, speed float32, hits []Hit) []Hit {
	st := &s.strips[strip]
	if st.contacts.count == 0 {
		return hits
	}
	zeroed(&st.hits, int32(len(st.contacts.blocks)))
	findHits(st.hits, st.contacts.blocks, st.contacts.lanes(), speed)
	for i, lanes := range st.hits {
		c := &st.contacts.blocks[i].data
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros16(lanes)
			var point int32
			if c.gap[1][lane] < s.shared.margin && (c.gap[0][lane] >= s.shared.margin || c.approach[1][lane] < c.approach[0][lane]) {
				point = 1
			}
			if closing := -c.approach[point][lane]; closing > speed {
				hits = append(hits, Hit{c.manifold[lane] / manifoldBytes, point, closing})
			}
		}
	}
	return hits
}

// A Kind says what a [Link] holds.
type Kind uint8

// The kinds of link.
const (
	Pin    Kind = iota // the two anchors together
	Angle              // B's angle from A's
	Slide              // the offset between the anchors along Direction
	Length             // the distance between the anchors
)

// Unlimited is a limit that is never reached, yet is safe in arithmetic.
const Unlimited = 1e12

// A Link is one constraint of a joint. A Pin uses only the anchors.
type Link struct {
	Kind      Kind
	Locked    bool // rigidly at Target
	Anchors   Point
	Direction geom.Vec // in A's frame

	Target, Hertz, Damping float32
	Lower, Upper           float32
	MotorSpeed, MaxForce   float32
}

// AddLink adds a link. An Angle needs [Solver.SetAngle] before every step.
func (s *Solver) AddLink(strip int, a, b int32, link *Link, warm Impulses) Slot {
	st := &s.strips[strip]
	if link.Kind == Pin {
		slot := st.pins.add(s, strip, a, b)
		p, lane := st.pins.at(slot)
		setVec(&p.localA, lane, link.Anchors.OnA)
		setVec(&p.localB, lane, link.Anchors.OnB)
		setVec(&p.impulse, lane, geom.V(warm[0], warm[1]))
		return slot
	}
	slot := st.axes.add(s, strip, a, b)
	x, lane := st.axes.at(slot)
	x.set(lane, link, warm)
	return slot
}

func (x *axis) set(lane int, link *Link, warm Impulses) {
	setVec(&x.localA, lane, link.Anchors.OnA)
	setVec(&x.localB, lane, link.Anchors.OnB)
	setVec(&x.localDirection, lane, link.Direction)
	setVec(&x.limit, lane, geom.V(link.Lower, link.Upper))
	x.angular[lane], x.radial[lane], x.locked[lane] = flag(link.Kind == Angle), flag(link.Kind == Length), flag(link.Locked)
	x.omega[lane], x.damping[lane], x.target[lane] = 2*math.Pi*link.Hertz, link.Damping, link.Target
	x.motorSpeed[lane], x.maxForce[lane] = link.MotorSpeed, link.MaxForce
	x.springImpulse[lane], x.motorImpulse[lane] = warm[0], warm[1]
	setVec(&x.limitImpulse, lane, geom.V(warm[2], warm[3]))
}

// RemoveLink empties the slot.
func (s *Solver) RemoveLink(kind Kind, slot *Slot) {
	st := &s.strips[slot.strip]
	if kind == Pin {
		p, lane := st.pins.at(*slot)
		setVec(&p.impulse, lane, geom.Vec{})
		st.pins.remove(s, slot)
		return
	}
	x, lane := st.axes.at(*slot)
	x.set(lane, &Link{}, Impulses{})
	st.axes.remove(s, slot)
}

// LinkImpulses returns a Pin's x and y, or the impulses of another link's
// spring or lock, motor, lower limit and upper limit.
func (s *Solver) LinkImpulses(kind Kind, slot Slot) Impulses {
	st := &s.strips[slot.strip]
	if kind == Pin {
		p, lane := st.pins.at(slot)
		return Impulses{p.impulse[0][lane], p.impulse[1][lane]}
	}
	x, lane := st.axes.at(slot)
	return Impulses{x.springImpulse[lane], x.motorImpulse[lane], x.limitImpulse[0][lane], x.limitImpulse[1][lane]}
}

// SetAngle tells an Angle link its present value.
func (s *Solver) SetAngle(slot Slot, angle float32) {
	x, lane := s.strips[slot.strip].axes.at(slot)
	x.angle[lane] = angle
}

func setVec(field *[2]floats, lane int, v geom.Vec) { field[0][lane], field[1][lane] = v.X, v.Y }

func flag(on bool) float32 {
	if on {
		return 1
	}
	return 0
}
