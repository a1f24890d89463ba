package raster

import "slices"

// buckets is a counting sort of items that each belong in a range of buckets:
// reset, count each item, allot, then put each item. Bucket i is then
// items[starts[i]:starts[i+1]].
type buckets struct{ starts, items []int32 }

func (s *buckets) reset(buckets int) {
	s.starts = slices.Grow(s.starts[:0], buckets+2)[:buckets+2]
	clear(s.starts)
}

func (s *buckets) count(first, last int) {
	for i := first; i <= last; i++ {
		s.starts[i+2]++
	}
}

// allot leaves each bucket's start one place to the right, where put advances it to the next one's.
func (s *buckets) allot() {
	var total int32
	for i, count := range s.starts {
		total += count
		s.starts[i] = total
	}
	s.items = slices.Grow(s.items[:0], int(total))[:total]
}

func (s *buckets) put(first, last, item int) {
	for i := first; i <= last; i++ {
		s.items[s.starts[i+1]] = int32(item)
		s.starts[i+1]++
	}
}
