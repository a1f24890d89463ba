// Package frontier is the priority queue of the searches.
package frontier

import "slices"

const idBits = 25 // enough for every cell of the largest grid, border included

// Queue yields ids by rising priority. No push may have a lower priority than the last pop, except
// through Insert.
//
// An entry is one word, priority above id. Priorities may overflow it, because entries are compared
// by their difference, and those queued together are always close.
type Queue struct {
	heap  []int64
	level int64   // the priority of the last pop
	ties  []int32 // ids at that priority: newest first, which dives toward the goal across a plateau
}

// Reset empties the queue.
func (q *Queue) Reset() { q.heap, q.ties, q.level = q.heap[:0], q.ties[:0], -1 }

// Empty reports whether nothing is queued.
func (q *Queue) Empty() bool { return len(q.heap)+len(q.ties) == 0 }

// Within reports whether every id is below n.
func (q *Queue) Within(n int) bool {
	return !slices.ContainsFunc(q.heap, func(entry int64) bool { return entry&(1<<idBits-1) >= int64(n) }) &&
		!slices.ContainsFunc(q.ties, func(id int32) bool { return uint(id) >= uint(n) })
}

// Push queues id.
func (q *Queue) Push(id int32, priority int64) {
	if priority<<idBits == q.level {
		q.ties = append(q.ties, id)
		return
	}
	q.Insert(id, priority)
}

// Insert queues id at any priority.
func (q *Queue) Insert(id int32, priority int64) {
	q.heap = append(q.heap, 0)
	raise(q.heap, len(q.heap)-1, priority<<idBits|int64(id))
}

// Pop removes the first id. The queue must not be empty.
func (q *Queue) Pop() int32 {
	if n := len(q.ties) - 1; n >= 0 {
		id := q.ties[n]
		q.ties = q.ties[:n]
		return id
	}
	heap := q.heap
	first, n := heap[0], len(heap)-1
	// The hole sinks to a leaf with no branch to mispredict; the last entry then rarely rises far.
	hole := 0
	for child := 1; child < n; child = 2*hole + 1 {
		child += int(uint64(heap[child+1]-heap[child]) >> 63)
		heap[hole] = heap[child]
		hole = child
	}
	raise(heap, hole, heap[n])
	q.heap = heap[:n]
	q.level = first &^ (1<<idBits - 1)
	return int32(first & (1<<idBits - 1))
}

func raise(heap []int64, hole int, entry int64) {
	for hole > 0 {
		parent := (hole - 1) >> 1
		if entry-heap[parent] >= 0 {
			break
		}
		heap[hole] = heap[parent]
		hole = parent
	}
	heap[hole] = entry
}
