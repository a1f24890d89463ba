package timer

import (
	"math/bits"
	"slices"
)

const (
	mostToInsert = 12 // entries that an insertion sort handles well
	mostKeyBits  = 11 // so that one pass's counts and write positions stay in the cache
)

// entry is a slot, and the number to sort it by.
type entry struct {
	key   uint64
	index uint32
}

// sorter is a radix sort that starts from the leading bits in which keys differ.
type sorter struct {
	scratch []entry
	counts  []uint32 // a stack, with a part for each depth
}

func (s *sorter) sort(entries []entry) {
	if len(entries) > mostToInsert {
		s.distribute(entries)
		return
	}
	insertionSort(entries)
}

func (s *sorter) distribute(entries []entry) {
	low, high, descents := entries[0].key, entries[0].key, 0
	for _, e := range entries {
		if e.key < high {
			descents++
		}
		low, high = min(low, e.key), max(high, e.key)
	}
	if descents == 0 {
		return
	}
	keyBits := min(bits.Len(uint(len(entries)))+1, mostKeyBits)
	shift := uint(max(bits.Len64(high-low)-keyBits, 0)) % 64
	base, buckets := len(s.counts), int((high-low)>>shift)+1
	s.counts = slices.Grow(s.counts, buckets)[:base+buckets]
	s.scratch = append(s.scratch[:0], entries...)
	ends := s.counts[base:]
	clear(ends)
	for _, e := range entries {
		ends[(e.key-low)>>shift]++
	}
	var total, largest uint32
	for i, count := range ends {
		ends[i], total, largest = total, total+count, max(largest, count)
	}
	for _, e := range s.scratch {
		end := &ends[(e.key-low)>>shift]
		entries[*end] = e
		*end++
	}
	if largest <= mostToInsert {
		insertionSort(entries)
	} else {
		start := uint32(0)
		for _, end := range ends {
			s.sort(entries[start:end])
			start = end
		}
	}
	s.counts = s.counts[:base]
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		moving, to := entries[i], i
		if moving.key >= entries[i-1].key {
			continue
		}
		for ; to > 0 && moving.key < entries[to-1].key; to-- {
			entries[to] = entries[to-1]
		}
		entries[to] = moving
	}
}
