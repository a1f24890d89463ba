package codec

// Most events that are not plain are numbers with a few brief strings and slices.
// These loops handle such values in one pass. Decoding copies whole strides whatever
// the length, since lengths are unpredictable. They stop at the first value that is
// anything else, malformed ones included, and leave it to the general code.

import "unsafe"

const (
	stride       = 32
	longestBrief = 126 // bytes, so that a length takes one
	mostBriefOps = 12  // so that a chunk has room for several values

	// afterBrief values go to the general code when these loops make no headway.
	afterBrief = 16
)

// briefOp is an opBytes, opString or opDenseSlice.
type briefOp struct {
	offset int
	size   int // opBytes: bytes; otherwise bytes an element
	code   opcode
	bools  []int
}

// briefPlan is nil for a type that has other parts.
type briefPlan struct {
	ops  []briefOp
	room int // the most that one value takes or is written past, in either form
}

func planBrief(n *node) *briefPlan {
	if len(n.ops) > mostBriefOps {
		return nil
	}
	plan := &briefPlan{room: stride}
	for _, o := range n.ops {
		switch {
		case o.code == opBytes && o.size <= longestBrief, o.code == opString, o.code == opDenseSlice:
			plan.ops = append(plan.ops, briefOp{o.offset, max(o.size, 1), o.code, o.bools})
			plan.room += longestBrief + 2
		default:
			return nil
		}
	}
	return plan
}

// copyStrides copies up to a stride more than size, for which both sides must have room.
func copyStrides(to, from unsafe.Pointer, size int) {
	for at := 0; at < size; at += stride {
		*(*[stride / 2]byte)(unsafe.Add(to, at)) = *(*[stride / 2]byte)(unsafe.Add(from, at))
		*(*[stride / 2]byte)(unsafe.Add(to, at+stride/2)) = *(*[stride / 2]byte)(unsafe.Add(from, at+stride/2))
	}
}

// encode appends the leading brief values of the count at p, and returns how many.
func (b *briefPlan) encode(dst []byte, p unsafe.Pointer, count, valueSize int) (_ []byte, done int) {
	out, ops := unsafe.Pointer(unsafe.SliceData(dst)), b.ops
	for end, last := len(dst), cap(dst)-b.room; done < count && end <= last; done++ {
		value := unsafe.Add(p, done*valueSize)
		for i := range ops {
			o := &ops[i]
			from, size := unsafe.Add(value, o.offset), o.size
			if o.code != opBytes {
				length := *(*int)(unsafe.Add(from, unsafe.Offsetof(sliceHeader{}.len))) // a string's is there too
				from, size = *(*unsafe.Pointer)(from), length*size
				if o.code == opDenseSlice && from != nil {
					length++
				}
				*(*byte)(unsafe.Add(out, end)) = byte(length)
				end++
			}
			if size > longestBrief {
				return dst, done
			}
			copyRun(unsafe.Add(out, end), bytesAt(from, size))
			end += size
		}
		dst = dst[:end]
	}
	return dst, done
}

// decode overwrites the leading brief values of the count at p, and returns how many.
func (b *briefPlan) decode(d *decoder, p unsafe.Pointer, count, valueSize int) (done int) {
	in, kept, ops := unsafe.Pointer(unsafe.SliceData(d.src)), unsafe.Pointer(unsafe.SliceData(d.chunk)), b.ops
	lastIn, lastKept := len(d.src)-b.room, 8*len(d.chunk)-b.room
	read, used, claimed := 0, 0, 0
values:
	for ; done < count && read <= lastIn && used <= lastKept; done++ {
		value, at, end, claims := unsafe.Add(p, done*valueSize), read, used, claimed
		for i := range ops {
			o := &ops[i]
			to, from := unsafe.Add(value, o.offset), unsafe.Add(in, at)
			if o.code == opBytes {
				if !validBools(bytesAt(from, o.size), o.bools, o.size) {
					break values
				}
				copyRun(to, bytesAt(from, o.size))
				at += o.size
				continue
			}
			header, data := int(*(*byte)(from)), unsafe.Add(kept, end)
			length := header
			if o.code == opDenseSlice {
				length = max(header-1, 0)
			}
			size := length * o.size
			if header >= 0x80 || size > longestBrief {
				break values
			}
			copyStrides(data, unsafe.Add(from, 1), max(size, 1))
			at, end = at+1+size, end+(size+7)&^7
			switch {
			case o.code == opString && header == 0:
				*(*string)(to) = ""
			case o.code == opString:
				*(*string)(to) = unsafe.String((*byte)(data), length)
			case header == 0:
				*(*sliceHeader)(to) = sliceHeader{}
			default:
				*(*sliceHeader)(to), claims = sliceHeader{data, length, length}, claims+size
			}
		}
		read, used, claimed = at, end, claims
	}
	d.src, d.chunk, d.unclaimed = d.src[read:], d.chunk[used/8:], max(d.unclaimed-claimed, 0)
	return done
}
