package solver

import (
	"math/bits"

	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/stage/geom"
)

// ContactImpulses are what a contact applied in its last substep: at each point, then by friction and against
// rolling. Carrying them over is what lets a stack stand.
type ContactImpulses [4]float32

// Manifold is a contact as the kernels read it. It is fixed to the bodies, so
// it stays valid while they move a little.
type Manifold struct {
	Normal                geom.Vec // in A's frame
	Friction, Restitution float32
	Points                [2]Point
	Gaps                  [2]float32 // when OnA and OnB coincide
	Rolling               float32    // the lever at which the load resists turning
	Conveyor              float32    // the speed of sliding that friction aims for
}

const manifoldBytes = 64

// A Point is one place as seen from each body's centre of mass, in its frame.
type Point struct{ OnA, OnB geom.Vec }

// traits say which of the optional passes a contact needs.
type traits uint8

const (
	bouncy traits = 1 << iota
	rolling
)

func (st *strip) count(t traits, change int) {
	st.bouncy += int(t&bouncy) * change
	st.rolling += int(t&rolling/rolling) * change
}

func (s *Solver) contactAt(slot Slot) (*contact, int) {
	return s.strips[slot.strip].contacts[slot.kind-Contact].at(slot)
}

// Reserve readies the memory for so many contacts, from the next [Solver.ShareContacts] on.
func (s *Solver) Reserve(contacts int) {
	if blocks := contacts / width; blocks > len(s.slab) {
		s.slab = cache.Warm[block[contact, contactWork]](blocks + blocks/2)
	}
}

// ShareContacts divides the memory for contacts among strips that are empty, given how many each expects. The strips'
// needs shift from one layout to the next far more than their sum does. One that outgrows its share allocates.
func (s *Solver) ShareContacts(expected []int) {
	const partlyFilled = 8 * width // about a block of each colour
	var total int
	for _, n := range expected {
		total += n + partlyFilled*min(n, 1)
	}
	s.Reserve(total)
	strips, start := s.strips[:cap(s.strips)], 0 // a copy may bring back those beyond the end
	for i := range strips {
		end := start
		if i < len(expected) && expected[i] > 0 {
			end += int(int64(len(s.slab)) * int64(expected[i]+partlyFilled) / int64(total))
		}
		strips[i].contacts[0].blocks, start = s.slab[start:start:end], end
	}
}

// AddContact adds a Contact, a Mover or a Wall.
func (s *Solver) AddContact(kind Kind, strip int, a, b int32) Slot { return s.add(kind, strip, a, b) }

// SetManifold tells a contact where its manifold is, which must not be 0. Call it again if the material changes.
func (s *Solver) SetManifold(slot *Slot, manifolds []Manifold, index int32) {
	c, lane := s.contactAt(*slot)
	c.manifold[lane] = index * manifoldBytes
	st := &s.strips[slot.strip]
	st.count(slot.traits, -1)
	if slot.traits = 0; manifolds[index].Restitution > 0 {
		slot.traits = bouncy
	}
	if manifolds[index].Rolling > 0 {
		slot.traits |= rolling
	} else {
		c.rollImpulse[lane] = 0
	}
	st.count(slot.traits, 1)
}

// FetchContact readies the cache for [Solver.RemoveContact].
func (s *Solver) FetchContact(slot Slot) {
	b := &s.strips[slot.strip].contacts[slot.kind-Contact].blocks[slot.index/width]
	cache.Fetch(&b.rows[0], &b.rows[1])
	cache.Fetch(&b.invMass[0], &b.invMass[1])
	cache.Fetch(&b.invInertia[0], &b.invInertia[1])
	cache.Fetch(&b.data.manifold, &b.data.slideImpulse)
	cache.Fetch(&b.data.impulse[0], &b.data.impulse[1])
}

// RemoveContact empties the slot.
func (s *Solver) RemoveContact(slot *Slot) {
	s.strips[slot.strip].count(slot.traits, -1)
	c, lane := s.contactAt(*slot)
	c.manifold[lane] = 0
	s.SetContactImpulses(*slot, ContactImpulses{})
	s.remove(slot)
}

// ContactImpulses returns what a contact last applied.
func (s *Solver) ContactImpulses(slot Slot) ContactImpulses {
	c, lane := s.contactAt(slot)
	return ContactImpulses{c.impulse[0][lane], c.impulse[1][lane], c.slideImpulse[lane], c.rollImpulse[lane]}
}

// SetContactImpulses replaces what [Solver.ContactImpulses] returns.
func (s *Solver) SetContactImpulses(slot Slot, to ContactImpulses) {
	c, lane := s.contactAt(slot)
	c.impulse[0][lane], c.impulse[1][lane], c.slideImpulse[lane], c.rollImpulse[lane] = to[0], to[1], to[2], to[3]
}

// A Hit is a contact point that the last step stopped.
type Hit struct {
	Manifold, Point int32
	Speed           float32
}

// Hits appends the strip's contacts that closed faster than speed.
func (s *Solver) Hits(strip int, speed float32, hits []Hit) []Hit {
	st := &s.strips[strip]
	for kind := range st.contacts {
		p := &st.contacts[kind]
		if p.count == 0 {
			continue
		}
		zeroed(&st.hits, int32(len(p.blocks)))
		findHits(st.hits, p.blocks, p.lanes(), speed)
		for i, lanes := range st.hits {
			c := &p.blocks[i].work
			for ; lanes != 0; lanes &= lanes - 1 {
				lane := bits.TrailingZeros16(lanes)
				var point int32
				if c.gap[1][lane] < s.shared.margin && (c.gap[0][lane] >= s.shared.margin || c.approach[1][lane] < c.approach[0][lane]) {
					point = 1
				}
				if closing := -c.approach[point][lane]; closing > speed {
					hits = append(hits, Hit{p.blocks[i].data.manifold[lane] / manifoldBytes, point, closing})
				}
			}
		}
	}
	return hits
}
