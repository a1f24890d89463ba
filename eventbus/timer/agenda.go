package timer

import "time"

// entry is one firing.
type entry struct {
	due    time.Duration
	serial uint64
	index  int32
}

func (a entry) before(b entry) bool {
	return a.due < b.due || a.due == b.due && a.serial < b.serial
}

// agenda is a binary min-heap of the firings of one Advance. It is not built on
// container/heap, which would allocate each entry.
type agenda []entry

func (a *agenda) push(e entry) {
	heap := append(*a, e)
	at := len(heap) - 1
	for ; at > 0 && e.before(heap[(at-1)/2]); at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at], *a = e, heap
}

func (a *agenda) pop() entry {
	heap, n := *a, len(*a)-1
	first, moving, at := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moving) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at], *a = moving, heap[:n]
	return first
}
