package codec

import (
	"slices"
	"unsafe"
)

// moveSize is the width of one vector load and store.
const moveSize = 16

// A packing squeezes the padding out of pointer-free values with fixed-width
// moves, which cost far less than a copy of the exact length. A move may spill
// past its run; later moves overwrite the spill, so they must go in ascending
// order, and the last few values are copied exactly.
type packing struct {
	moves []move
	bools []int // encoded offsets that must hold 0 or 1
	tail  int   // how many final values a move could spill past the end from
}

type move struct{ memory, encoded int }

func planPacking(n *node) *packing {
	plan := &packing{tail: (moveSize + n.minSize - 1) / n.minSize}
	encoded := 0
	for _, run := range n.ops {
		if run.code != opBytes {
			return nil
		}
		for at := 0; at < run.size && n.minSize != n.size; at += moveSize {
			plan.moves = append(plan.moves, move{run.offset + at, encoded + at})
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
	dst = slices.Grow(dst, count*n.minSize)
	quick := max(count-n.packing.tail, 0)
	out := unsafe.Pointer(unsafe.SliceData(dst[len(dst):]))
	moves, size, packed := n.packing.moves, n.size, n.minSize
	for i := range quick {
		from, to := unsafe.Add(p, i*size), unsafe.Add(out, i*packed)
		for _, m := range moves {
			moveBytes(unsafe.Add(to, m.encoded), unsafe.Add(from, m.memory))
		}
	}
	dst = dst[:len(dst)+quick*packed]
	for i := quick; i < count; i++ {
		for j := range n.ops {
			run := &n.ops[j]
			dst = append(dst, bytesAt(unsafe.Add(p, i*size+run.offset), run.size)...)
		}
	}
	return dst
}

// unpack is the inverse of pack. src holds exactly count values.
func (n *node) unpack(p unsafe.Pointer, count int, src []byte) {
	if n.dense {
		copy(bytesAt(p, len(src)), src)
		return
	}
	quick := max(count-n.packing.tail, 0)
	if n.omits {
		quick = 0 // A spill would land in a field that must stay zero.
	}
	in := unsafe.Pointer(unsafe.SliceData(src))
	moves, size, packed := n.packing.moves, n.size, n.minSize
	for i := range quick {
		from, to := unsafe.Add(in, i*packed), unsafe.Add(p, i*size)
		for _, m := range moves {
			moveBytes(unsafe.Add(to, m.memory), unsafe.Add(from, m.encoded))
		}
	}
	src = src[quick*packed:]
	for i := quick; i < count; i++ {
		for j := range n.ops {
			run := &n.ops[j]
			src = src[copy(bytesAt(unsafe.Add(p, i*size+run.offset), run.size), src):]
		}
	}
}

func moveBytes(to, from unsafe.Pointer) {
	word := *(*[moveSize]byte)(from)
	*(*[moveSize]byte)(to) = word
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
