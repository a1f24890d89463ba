package pool

import (
	"slices"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

// jobHeap is a binary heap. The keys are in the entries, and no job knows its index, so
// sifting touches none of thousands of jobs that are out of the cache.
type jobHeap []entry

type entry struct {
	key time.Duration
	job *job
}

// first returns the least key.
func (h jobHeap) first() time.Duration {
	if len(h) == 0 {
		return clock.Never
	}
	return h[0].key
}

func (h *jobHeap) add(j *job, key time.Duration) {
	*h = append(*h, entry{})
	h.place(len(*h)-1, entry{key, j})
}

func (h *jobHeap) take() *job { return h.removeAt(0) }

// remove reports whether j was in the heap.
func (h *jobHeap) remove(j *job) bool {
	i := slices.IndexFunc(*h, func(e entry) bool { return e.job == j })
	return i >= 0 && h.removeAt(i) != nil
}

func (h *jobHeap) removeAt(i int) *job {
	last := len(*h) - 1
	j, moved := (*h)[i].job, (*h)[last]
	(*h)[last] = entry{}
	if *h = (*h)[:last]; i < last {
		h.place(i, moved)
	}
	return j
}

// place puts e in the hole at i, or as far above or below as it belongs.
func (h jobHeap) place(i int, e entry) {
	for ; i > 0 && e.key < h[(i-1)/2].key; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].key < h[child].key {
			child++
		}
		if e.key <= h[child].key {
			break
		}
		h[i] = h[child]
	}
	h[i] = e
}
