package region

import (
	"slices"

	"github.com/framerail/framerail/ai/internal/terrain"
)

// History is how changes have numbered the regions.
type History struct {
	Labels []int32 // in the order of their first cells
	Unused []int32
}

// History returns what Resume needs.
func (l *Labels) History() History {
	h, seen := History{Unused: l.unused}, make([]bool, len(l.size))
	for _, label := range l.Of {
		if label != 0 && !seen[label] {
			h.Labels, seen[label] = append(h.Labels, label), true
		}
	}
	return h
}

// Resume is Fill with the numbers of a history, and reports whether those fit.
func (l *Labels) Resume(m *terrain.Map, h History) bool {
	l.Fill(m)
	for i, label := range slices.Sorted(slices.Values(slices.Concat(h.Labels, h.Unused))) {
		if int(label) != i+1 {
			return false
		}
	}
	if len(h.Labels) != len(l.size)-1 {
		return false
	}
	l.size, l.unused = make([]int32, 1+len(h.Labels)+len(h.Unused)), h.Unused
	for cell, fresh := range l.Of {
		if fresh != 0 {
			l.Of[cell] = h.Labels[fresh-1]
			l.size[l.Of[cell]]++
		}
	}
	return true
}
