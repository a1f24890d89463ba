package solver

import (
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

// Watches tell when two bodies have drifted, one as seen from the other, by
// more than a budget. They are numbered densely. The zero value is empty.
type Watches struct {
	blocks []watch
	due    []uint16
	Owners []int32 // the caller's, for each watch
}

// Park keeps the pose of a body that has no row where a watch can read it, and
// returns a number that stands for a row there.
func (s *Solver) Park(body int32, pose geom.Transform) int32 {
	row := int32(len(s.Owner)) + body
	if int(row) >= len(s.Pose) {
		s.Pose = slices.Grow(s.Pose, int(row)+1-len(s.Pose))[:row+1]
	}
	s.Pose[row] = pose
	return row
}

// Reset drops every watch.
func (w *Watches) Reset() { w.blocks, w.Owners = w.blocks[:0], w.Owners[:0] }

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
func (w *Watches) Remove(at int32) (moved int32) {
	last := len(w.Owners) - 1
	to, lane, from, end := &w.blocks[at/width], at%width, &w.blocks[last/width], last%width
	for i := range 2 {
		to.rows[i][lane], to.place[i][lane], to.turn[i][lane] = from.rows[i][end], from.place[i][end], from.turn[i][end]
	}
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
