package codec

import (
	"slices"
	"unsafe"
)

// tileBytes of values stay in the first-level cache while each of their runs is moved.
const tileBytes = 8 << 10

// A packing squeezes the padding out of pointer-free values. It moves one run
// of many values at a time, so that the choice of width is made once and each
// inner loop is a load and a store.
type packing struct {
	bools []int // encoded offsets that must hold 0 or 1
	tile  int   // values
}

func planPacking(n *node) *packing {
	plan := &packing{tile: max(tileBytes/max(n.size, 1), 1)}
	encoded := 0
	for _, run := range n.ops {
		if run.code != opBytes {
			return nil
		}
		for _, at := range run.bools {
			plan.bools = append(plan.bools, encoded+at)
		}
		encoded += run.size
	}
	return plan
}

// pack appends count values of a node that has a packing.
func (n *node) pack(dst []byte, p unsafe.Pointer, count int) []byte {
	if n.dense {
		return append(dst, bytesAt(p, count*n.size)...)
	}
	start := len(dst)
	dst = slices.Grow(dst, count*n.minSize)[:start+count*n.minSize]
	n.eachColumn(p, dst[start:], count, func(memory, encoded column, size, count int) { encoded.copy(memory, size, count) })
	return dst
}

// unpack is the inverse of pack. src holds exactly count values.
func (n *node) unpack(p unsafe.Pointer, count int, src []byte) {
	if n.dense {
		copy(bytesAt(p, len(src)), src)
		return
	}
	n.eachColumn(p, src, count, column.copy)
}

func (n *node) eachColumn(p unsafe.Pointer, packed []byte, count int, move func(memory, encoded column, size, count int)) {
	for first := 0; first < count; first += n.packing.tile {
		at := first * n.minSize
		for i := range n.ops {
			run := &n.ops[i]
			memory, encoded := column{unsafe.Add(p, first*n.size+run.offset), n.size}, column{unsafe.Pointer(&packed[at]), n.minSize}
			move(memory, encoded, run.size, min(count-first, n.packing.tile))
			at += run.size
		}
	}
}

// A column is the same run of bytes in consecutive values.
type column struct {
	first  unsafe.Pointer
	stride int
}

func (c column) copy(from column, size, count int) {
	switch {
	case size > 32:
		for i := range count {
			copy(bytesAt(unsafe.Add(c.first, i*c.stride), size), bytesAt(unsafe.Add(from.first, i*from.stride), size))
		}
	case size >= 16:
		copyWords[[16]byte](c, from, size, count)
	case size >= 8:
		copyWords[[8]byte](c, from, size, count)
	case size >= 4:
		copyWords[[4]byte](c, from, size, count)
	case size >= 2:
		copyWords[[2]byte](c, from, size, count)
	default:
		copyWords[[1]byte](c, from, size, count)
	}
}

// copyWords copies runs of one to two words, the second overlapping the first.
func copyWords[Word any](to, from column, size, count int) {
	var word Word
	last := size - int(unsafe.Sizeof(word))
	for t, f := 0, 0; count > 0; t, f, count = t+to.stride, f+from.stride, count-1 {
		dst, src := unsafe.Add(to.first, t), unsafe.Add(from.first, f)
		*(*Word)(dst) = *(*Word)(src)
		if last > 0 {
			*(*Word)(unsafe.Add(dst, last)) = *(*Word)(unsafe.Add(src, last))
		}
	}
}

// validBools reports whether src holds 0 or 1 at the offsets in each stride.
func validBools(src []byte, offsets []int, stride int) bool {
	var all byte
	for _, offset := range offsets {
		for at := offset; at < len(src); at += stride {
			all |= src[at]
		}
	}
	return all <= 1
}
