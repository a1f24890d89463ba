package physics

import (
	"math"
	"slices"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// A layout deals the awake bodies into strips across the longer side of the
// scene. Bodies keep their strips as they move, until the layout is worn.
type layout struct {
	layoutState
	cuts []float32 // where each strip but the first begins

	// These hold all that is filed or waits to be, and whatever else has been since the last plan.
	pairs, joints ids.Set
}

type layoutState struct {
	broken  bool
	axis    geom.Vec
	step    uint64        // when it was planned
	bodies  int           // awake then
	load    solver.Census // a step later
	peak    int           // the most constraints since
	watched int           // the most pairs since
}

func (l *layout) copyFrom(src *layout, pairs, joints ids.Changes) {
	l.layoutState, l.cuts = src.layoutState, append(l.cuts[:0], src.cuts...)
	l.pairs.CopyFrom(src.pairs, pairs)
	l.joints.CopyFrom(src.joints, joints)
}

const (
	mostStrips = 128
	unfiled    = math.MaxUint8 // the strip of a pair or a joint that is in none
	spareRows  = 256           // in each strip, besides as many as it needs at first
)

// stripsFor is 1 for a scene too small to repay a barrier. Otherwise it is a
// power of two, so that each half of a pass divides evenly among threads.
func stripsFor(bodies int) int {
	const serial, perStrip = 512, 300
	if bodies < serial {
		return 1
	}
	strips := 4
	for strips < mostStrips && bodies >= 2*strips*perStrip {
		strips *= 2
	}
	return strips
}

func (l *layout) stripAt(p geom.Vec) int {
	strip, _ := slices.BinarySearch(l.cuts, p.Dot(l.axis))
	return strip
}

// layoutWorn reports whether a new layout would repay its cost.
func (d *dynamics) layoutWorn() bool {
	const minAge = 16
	l, load, strips := &d.layout, d.solver.Census(), d.solver.Strips()
	if d.steps == l.step+1 {
		l.load = load
	}
	watched := d.watched()
	if l.peak, l.watched = max(l.peak, load.Constraints), max(l.watched, watched); d.steps < l.step+minAge {
		return false
	}
	excess := func(load solver.Census) int { return load.Busiest*strips - load.Constraints }
	return stripsFor(d.awake) != strips && (4*d.awake > 5*l.bodies || 4*d.awake < 3*l.bodies) ||
		load.Spanning > l.load.Spanning+load.Constraints/50+16 ||
		excess(load) > excess(l.load)+load.Constraints/2+256 ||
		load.Constraints+64 < l.peak*2/3 || watched+256 < l.watched/4
}

func (d *dynamics) watched() (pairs int) {
	for i := range d.strips {
		pairs += len(d.strips[i].watches.Owners)
	}
	return pairs
}
