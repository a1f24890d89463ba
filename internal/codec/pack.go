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
	packs, unpacks []move
	bools          []int // encoded offsets that must hold 0 or 1
	tail           int   // how many final values a move could spill past the end from
}

type move struct{ to, from int }

func planPacking(n *node) *packing {
	plan := &packing{tail: (moveSize + n.minSize - 1) / n.minSize}
	encoded := 0
	for _, run := range n.ops {
		if run.code != opBytes {
			return nil
		}
		for at := 0; at < run.size && n.minSize != n.size; at += moveSize {
			plan.packs = append(plan.packs, move{to: encoded + at, from: run.offset + at})
			plan.unpacks = append(plan.unpacks, move{to: run.offset + at, from: encoded + at})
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
	moveAll(n.packing.packs, out, n.minSize, p, n.size, quick)
	dst = dst[:len(dst)+quick*n.minSize]
	for i := quick; i < count; i++ {
		for j := range n.ops {
			run := &n.ops[j]
			dst = append(dst, bytesAt(unsafe.Add(p, i*n.size+run.offset), run.size)...)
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
	moveAll(n.packing.unpacks, p, n.size, in, n.minSize, quick)
	src = src[quick*n.minSize:]
	for i := quick; i < count; i++ {
		for j := range n.ops {
			run := &n.ops[j]
			src = src[copy(bytesAt(unsafe.Add(p, i*n.size+run.offset), run.size), src):]
		}
	}
}

// moveAll applies the moves to count values. The short lists that most types
// have are kept in registers, a repeated last move being harmless.
func moveAll(moves []move, to unsafe.Pointer, toSize int, from unsafe.Pointer, fromSize, count int) {
	if last := len(moves) - 1; last < 4 {
		a, b, c, d := moves[0], moves[min(1, last)], moves[min(2, last)], moves[last]
		for range count {
			a.apply(to, from)
			b.apply(to, from)
			c.apply(to, from)
			d.apply(to, from)
			to, from = unsafe.Add(to, toSize), unsafe.Add(from, fromSize)
		}
		return
	}
	for range count {
		for _, m := range moves {
			m.apply(to, from)
		}
		to, from = unsafe.Add(to, toSize), unsafe.Add(from, fromSize)
	}
}

func (m move) apply(to, from unsafe.Pointer) {
	*(*[moveSize]byte)(unsafe.Add(to, m.to)) = *(*[moveSize]byte)(unsafe.Add(from, m.from))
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
