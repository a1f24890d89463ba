package solver

import (
	"github.com/framerail/framerail/physics/internal/cache"
	"github.com/framerail/framerail/stage/geom"
)

// Watches tell when two bodies have drifted, one as seen from the other, by
// more than a budget. They are numbered densely. The zero value is empty.
type Watches struct {
	blocks []watch
	due    []uint16
	Owners []int32 // the caller's, for each watch
}

// parking keeps the poses of watched bodies that have no row, after the rows' own.
type parking struct {
	places []parked
	spare  []int32
}

type parked struct{ body, watches int32 }

func (p *parking) reset() { p.places, p.spare = p.places[:0], p.spare[:0] }

func (p *parking) copyFrom(src *parking) {
	p.places, p.spare = append(p.places[:0], src.places...), append(p.spare[:0], src.spare...)
}

// Parked returns what stands for a row of a body that was last parked at place, or None.
func (s *Solver) Parked(body, place int32) int32 {
	if places := s.parking.places; int(place) < len(places) && places[place].body == body && places[place].watches > 0 {
		return int32(len(s.Owner)) + place
	}
	return None
}

// Park keeps a body's pose for one more watch. It returns the body's place, given its last one.
func (s *Solver) Park(body, place int32, pose geom.Transform) int32 {
	p := &s.parking
	if s.Parked(body, place) == None {
		if last := len(p.spare) - 1; last >= 0 {
			place, p.spare = p.spare[last], p.spare[:last]
		} else {
			place, p.places, s.Pose = int32(len(p.places)), append(p.places, parked{}), append(s.Pose, pose)
		}
	}
	p.places[place] = parked{body, p.places[place].watches + 1}
	s.Pose[len(s.Owner)+int(place)] = pose
	return place
}

func (s *Solver) unpark(row int32) {
	if p, place := &s.parking, row-int32(len(s.Owner)); place >= 0 {
		if p.places[place].watches--; p.places[place].watches == 0 {
			p.spare = append(p.spare, place)
		}
	}
}

// CopyFrom makes w what src is.
func (w *Watches) CopyFrom(src *Watches) {
	w.blocks, w.Owners = append(w.blocks[:0], src.blocks...), append(w.Owners[:0], src.Owners...)
}

// Reset drops every watch.
func (w *Watches) Reset() { w.blocks, w.Owners = w.blocks[:0], w.Owners[:0] }

// Reserve readies the memory for so many watches. There must be none.
func (w *Watches) Reserve(n int) {
	if n > cap(w.Owners) || n/width >= cap(w.blocks) {
		w.blocks, w.Owners = cache.Warm[watch]((n+n/4)/width + 1)[:0], cache.Warm[int32](n + n/4)[:0]
	}
}

// Add starts a watch, which is due at once, and returns its number. Reach is how
// far from B's centre of mass drift is measured.
func (w *Watches) Add(owner, rowA, rowB int32, reach float32) int32 {
	at := len(w.Owners)
	if w.Owners = append(w.Owners, owner); at == len(w.blocks)*width {
		w.blocks = append(w.blocks, watch{})
	}
	b, lane := &w.blocks[at/width], at%width
	b.rows[0][lane], b.rows[1][lane], b.reach[lane], b.budget[lane] = rowA*rowBytes, rowB*rowBytes, reach, -1
	return int32(at)
}

// Remove ends a watch. The last one takes its number; Remove returns that one's owner.
func (w *Watches) Remove(s *Solver, at int32) (moved int32) {
	last := len(w.Owners) - 1
	to, lane, from, end := &w.blocks[at/width], at%width, &w.blocks[last/width], last%width
	for i := range 2 {
		s.unpark(to.rows[i][lane] / rowBytes)
		to.rows[i][lane], to.place[i][lane], to.turn[i][lane] = from.rows[i][end], from.place[i][end], from.turn[i][end]
	}
	from.rows[0][end], from.rows[1][end] = 0, 0 // the kernel still reads an empty lane's rows
	to.reach[lane], to.budget[lane] = from.reach[end], from.budget[end]
	moved = w.Owners[last]
	w.Owners[at], w.Owners = moved, w.Owners[:last]
	w.blocks = w.blocks[:(last+width-1)/width]
	return moved
}

// Due returns a bit for each watch that has spent its budget, sixteen to a word.
// Those watches start again from the present poses.
func (w *Watches) Due(s *Solver) []uint16 {
	if len(w.blocks) == 0 {
		return nil
	}
	zeroed(&w.due, int32(len(w.blocks)))
	checkWatches(w.due, w.blocks, len(w.blocks)*width, s.Pose)
	w.due[len(w.due)-1] &= 1<<((len(w.Owners)-1)%width+1) - 1
	return w.due
}

// Seen returns B's pose in A's, as it was when the watch was last due.
func (w *Watches) Seen(at int) geom.Transform {
	b, lane := &w.blocks[uint(at)/width], uint(at)%width
	return geom.Transform{Pos: geom.Vec{X: b.place[0][lane], Y: b.place[1][lane]}, Rot: geom.Rot{Cos: b.turn[0][lane], Sin: b.turn[1][lane]}}
}

// Allow sets a watch's budget, in metres.
func (w *Watches) Allow(at int, budget float32) {
	w.blocks[uint(at)/width].budget[uint(at)%width] = budget
}

// Rows returns the rows that a watch follows. That of a parked body is beyond [Solver.Vel].
func (w *Watches) Rows(at int) (a, b int32) {
	rows, lane := &w.blocks[uint(at)/width].rows, uint(at)%width
	return rows[0][lane] / rowBytes, rows[1][lane] / rowBytes
}
