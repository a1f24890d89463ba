// Package solver turns forces, contacts and joints into motion.
//
// The method is Catto's soft step: several substeps, each with one pass that
// pushes errors out through stiff damped springs and one that takes the added
// speed back. Three things make it fast.
//
// Constraints stay in vector lanes from step to step. A graph colouring keeps a
// body from appearing twice in a block, so a block is solved all at once.
//
// Only the first substep visits constraints to warm start. Afterwards their
// whole effect on a body is its velocity less its free velocity, which is
// repeated body by body.
//
// Bodies are dealt into strips, slices of space that each fit in a cache. A
// constraint within a strip, or between a strip and the next, belongs to that
// strip, so a pass needs two barriers however many colours there are:
//
//	bodies   | 0 | 1 | 2 | 3 | 4 | 5 |
//	first    [ 0     ][ 2    ][ 4    ]   in parallel
//	second       [ 1     ][ 3    ][ 5 ]  in parallel
//	last     constraints that span more  serially; usually none
//
// Invariants:
//   - Strips depend on the bodies alone, never on the threads or the vector
//     width, so neither changes a bit of the result.
//   - A static or kinematic body is never shared. Each of its constraints has
//     a ghost, a row of its own with no mass.
//   - Walls have the last word before bodies move, and past a small depth they
//     do not give. So no load presses a body through one.
//   - Between steps, different goroutines may add and remove the constraints
//     and rows of different strips.
package solver

import (
	"slices"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// A Row is four floats about one body, which is the unit that kernels move.
type Row struct {
	Linear     geom.Vec
	Angular, _ float32
}

// A pose is a row too. The alias lets generated code name it.
type pose = geom.Transform

// None is the row of a body that has none, and the owner of an unused row.
const None = -1

const (
	rowBytes = 16
	// Unused lanes point at idle rows. There are several, so that one vector's
	// stores do not hold up the next one's loads.
	idleRows = 8
)

// Solver holds the bodies that are awake and the constraints between them.
// The slices are indexed by row.
type Solver struct {
	Vel     []Row
	Moved   []Row            // by the last step
	Accel   []Row            // from gravity and forces
	Drag    []Row            // the damping of each component
	Pose    []geom.Transform // of the centre of mass
	Inverse []Inverse
	Owner   []int32 // a body; [Ghost] of one; or None

	parking parking
	locks   []Lock
	free    []Row // the velocity without this substep's constraints
	stripOf []uint8
	colours [][roles]uint32
	slab    []block[contact, contactWork] // from which the strips take their blocks of the kind Contact
	strips  []strip                       // the last has the constraints that span strips, and no bodies

	shared shared
	loops  []stage.Loop
	tasks  [bounce + 1][3]func(stage.Chunk)
}

// Inverse holds the reciprocals of a body's mass and moment of inertia.
type Inverse struct{ Mass, Inertia float32 }

type strip struct {
	first, used, end int32 // rows from used to end have never been given out
	spare            []int32
	contacts         [3]pool[contact, contactWork] // of the kinds Contact, Mover and Wall
	pins             pool[pin, pinWork]
	hinges           pool[hinge, hingeWork]
	tows             pool[tow, towWork]
	axes             pool[axis, axisWork]
	hits             []uint16
	bouncy, rolling  int      // contacts that have the trait
	locked           int      // rows with a Lock
	_                [64]byte // keeps neighbours off each other's cache lines
}

// pool returns the pool of a kind. Each from Contact to Angle has its own.
func (st *strip) pool(kind Kind) anyPool {
	switch kind {
	case Contact, Mover, Wall:
		return &st.contacts[kind-Contact]
	case Pin:
		return &st.pins
	case Hinge:
		return &st.hinges
	case Tow:
		return &st.tows
	}
	return &st.axes
}

func (st *strip) constraints() int {
	return st.contacts[0].count + st.contacts[1].count + st.contacts[2].count + st.pins.count + st.hinges.count + st.tows.count + st.axes.count
}

// A Lock has a bit for each of the world's axes along which a row may not move.
type Lock uint8

// The locks.
const (
	LockX Lock = 1 << iota
	LockY
)

// SetLock changes a row's lock.
func (s *Solver) SetLock(row int32, lock Lock) {
	if old := s.locks[row]; old != lock {
		s.strips[s.stripOf[row]].locked += int(min(lock, 1)) - int(min(old, 1))
		s.locks[row] = lock
	}
}

// Ghost converts a body to the owner of one of its ghosts, and back.
func Ghost(body int32) int32 { return None - 1 - body }

// Reset drops everything, and makes a strip with room for each count of rows.
func (s *Solver) Reset(capacities []int) {
	Resize(&s.strips, len(capacities)+1)
	s.parking.reset()
	var rows int32
	for i := range s.strips {
		st, size := &s.strips[i], idleRows
		if i < len(capacities) {
			size += capacities[i]
		}
		st.first, st.used, st.spare = rows, rows+idleRows, st.spare[:0]
		st.bouncy, st.rolling, st.locked = 0, 0, 0
		rows += int32(size+width-1) &^ (width - 1)
		st.end = rows
		for kind := Contact; kind <= Angle; kind++ {
			st.pool(kind).reset()
		}
	}
	s.resizeRows(int(rows))
	for i := range s.strips {
		st := &s.strips[i]
		for row := st.first; row < st.end; row++ {
			s.Owner[row], s.stripOf[row] = None, uint8(i)
		}
		for row := st.first; row < st.used; row++ {
			s.blank(row)
		}
	}
}

// resizeRows leaves rubbish in every row.
func (s *Solver) resizeRows(rows int) {
	for _, array := range [...]*[]Row{&s.Vel, &s.Moved, &s.Accel, &s.Drag, &s.free} {
		Renew(array, rows)
	}
	Renew(&s.Pose, rows)
	Renew(&s.Inverse, rows)
	Renew(&s.Owner, rows)
	Renew(&s.stripOf, rows)
	Renew(&s.colours, rows)
	Renew(&s.locks, rows)
}

func (s *Solver) blank(row int32) {
	s.Vel[row], s.Accel[row], s.Drag[row], s.Pose[row] = Row{}, Row{}, Row{}, geom.Transform{}
	s.Inverse[row], s.colours[row], s.locks[row] = Inverse{}, [roles]uint32{}, 0
}

// Resize changes a slice's length. Items that come back into it are as they were left, buffers and all.
func Resize[T any](array *[]T, n int) {
	*array = slices.Grow((*array)[:cap(*array)], max(n-cap(*array), 0))[:n]
}

// Renew is [Resize] for a slice whose items are not needed. Memory that is never touched costs nothing, so it takes
// plenty, and copies nothing into it.
func Renew[T any](array *[]T, n int) {
	if cap(*array) < n {
		*array = make([]T, n, n+n/2)
	}
	*array = (*array)[:n]
}

func zeroed[T any](array *[]T, n int32) {
	Renew(array, int(n))
	clear(*array)
}

// Strips returns the number of strips with bodies. That number itself names
// the strip of the constraints that span.
func (s *Solver) Strips() int { return len(s.strips) - 1 }

// Rows returns the range that holds a strip's rows.
func (s *Solver) Rows(strip int) (lo, hi int32) {
	return s.strips[strip].first + idleRows, s.strips[strip].used
}

// AddRow returns a zeroed row of the strip, or None if it is full.
func (s *Solver) AddRow(strip int, owner int32) (row int32) {
	st := &s.strips[strip]
	switch last := len(st.spare) - 1; {
	case last >= 0:
		row, st.spare = st.spare[last], st.spare[:last]
	case st.used < st.end:
		row = st.used
		st.used++
	default:
		return None
	}
	s.blank(row)
	s.Owner[row] = owner
	return row
}

// RemoveRow frees a row that no constraint uses.
func (s *Solver) RemoveRow(row int32) {
	s.Vel[row], s.Accel[row], s.Owner[row] = Row{}, Row{}, None
	s.SetLock(row, 0)
	st := &s.strips[s.stripOf[row]]
	st.spare = append(st.spare, row)
}

// Home returns the strip of a constraint between two rows, one of which may be None.
func (s *Solver) Home(a, b int32) int {
	if a == None || b == None {
		return int(s.stripOf[max(a, b)])
	}
	return s.Between(int(s.stripOf[a]), int(s.stripOf[b]))
}

// Between returns the strip of a constraint between bodies of two strips.
func (s *Solver) Between(a, b int) int {
	if max(a-b, b-a) > 1 {
		return s.Strips()
	}
	return min(a, b)
}

// A Census describes how well the constraints suit the strips.
type Census struct {
	Constraints int
	Spanning    int // constraints that run serially
	Busiest     int // constraints in the fullest strip
}

// Census counts the present constraints.
func (s *Solver) Census() (load Census) {
	for i := range s.strips {
		count := s.strips[i].constraints()
		load.Constraints += count
		load.Spanning, load.Busiest = count, max(load.Busiest, count)
	}
	return load
}

// CopyFrom makes s what src is between steps. It copies only the rows that have been given out.
func (s *Solver) CopyFrom(src *Solver) {
	rows := len(src.Owner)
	s.resizeRows(rows)
	s.Pose = append(s.Pose, src.Pose[rows:]...)
	copy(s.Owner, src.Owner)
	copy(s.stripOf, src.stripOf)
	s.parking.copyFrom(&src.parking)
	Resize(&s.strips, len(src.strips))
	for i := range src.strips {
		to, from := &s.strips[i], &src.strips[i]
		lo, hi := from.first, from.used
		copy(s.Vel[lo:hi], src.Vel[lo:hi])
		copy(s.Accel[lo:hi], src.Accel[lo:hi])
		copy(s.Drag[lo:hi], src.Drag[lo:hi])
		copy(s.Pose[lo:hi], src.Pose[lo:hi])
		copy(s.Inverse[lo:hi], src.Inverse[lo:hi])
		copy(s.colours[lo:hi], src.colours[lo:hi])
		copy(s.locks[lo:hi], src.locks[lo:hi])
		to.first, to.used, to.end, to.spare = from.first, from.used, from.end, append(to.spare[:0], from.spare...)
		to.bouncy, to.rolling, to.locked = from.bouncy, from.rolling, from.locked
		for kind := range to.contacts {
			to.contacts[kind].copyFrom(&from.contacts[kind])
		}
		to.pins.copyFrom(&from.pins)
		to.hinges.copyFrom(&from.hinges)
		to.tows.copyFrom(&from.tows)
		to.axes.copyFrom(&from.axes)
	}
}
