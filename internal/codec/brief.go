package codec

// Most events that are not plain are numbers with a few brief strings and slices.
// These loops handle such values in one pass, and make no calls. They copy whole
// strides where both sides have room, since lengths are unpredictable. They stop at the
// first value that is anything else, malformed ones included, and leave it to the general code.

import "unsafe"

const (
	stride       = 32
	longestBrief = 126 // bytes, so that a length takes one
	mostBriefOps = 12  // so that a chunk has room for several values

	// afterBrief values go to the general code when these loops make no headway.
	afterBrief = 16
)

// briefStep is a run of plain bytes and then a string or a slice of numbers. Either may be absent.
type briefStep struct {
	run, runSize int // where it is in the value, and its bytes
	bools        []int
	field        int // where the string or the slice is
	elemSize     int // 0 if there is neither
	isSlice      bool
}

// briefPlan is nil for a type that has other parts.
type briefPlan struct {
	steps []briefStep
	room  int // the most that one value takes or is written past, in either form
}

func planBrief(n *node) *briefPlan {
	if len(n.ops) > mostBriefOps {
		return nil
	}
	plan := &briefPlan{room: stride + len(n.ops)*(longestBrief+2)}
	for i, o := range n.ops {
		switch {
		case o.code == opBytes && o.size <= longestBrief:
			plan.steps = append(plan.steps, briefStep{run: o.offset, runSize: o.size, bools: o.bools})
		case o.code == opString, o.code == opDenseSlice:
			if i == 0 || n.ops[i-1].code != opBytes {
				plan.steps = append(plan.steps, briefStep{})
			}
			step := &plan.steps[len(plan.steps)-1]
			step.field, step.elemSize, step.isSlice = o.offset, max(o.size, 1), o.code == opDenseSlice
		default:
			return nil
		}
	}
	return plan
}

// copyStrides copies up to a stride more than size, for which both sides must have room.
func copyStrides(to, from unsafe.Pointer, size int) {
	for at := 0; ; at += stride {
		*(*[stride / 2]byte)(unsafe.Add(to, at)) = *(*[stride / 2]byte)(unsafe.Add(from, at))
		*(*[stride / 2]byte)(unsafe.Add(to, at+stride/2)) = *(*[stride / 2]byte)(unsafe.Add(from, at+stride/2))
		if at+stride >= size {
			return
		}
	}
}

// copyLong copies exactly size bytes, 16 or more, with the last move overlapping.
func copyLong(to, from unsafe.Pointer, size int) {
	for at := size - 16; at > 0; at -= 16 {
		*(*[16]byte)(unsafe.Add(to, at)) = *(*[16]byte)(unsafe.Add(from, at))
	}
	*(*[16]byte)(to) = *(*[16]byte)(from)
}

// copyEnds copies exactly size bytes, from one T's to two.
func copyEnds[T [4]byte | [8]byte](to, from unsafe.Pointer, size int) {
	size -= int(unsafe.Sizeof(*new(T)))
	*(*T)(to) = *(*T)(from)
	*(*T)(unsafe.Add(to, size)) = *(*T)(unsafe.Add(from, size))
}

// copyTiny copies exactly size bytes, from 1 to 3.
func copyTiny(to, from unsafe.Pointer, size int) {
	*(*byte)(to) = *(*byte)(from)
	*(*byte)(unsafe.Add(to, size>>1)) = *(*byte)(unsafe.Add(from, size>>1))
	*(*byte)(unsafe.Add(to, size-1)) = *(*byte)(unsafe.Add(from, size-1))
}

// encode appends the leading brief values of the count at p, and returns how many.
func (b *briefPlan) encode(dst []byte, p unsafe.Pointer, count, valueSize int) (_ []byte, done int) {
	out, steps, written := unsafe.Pointer(unsafe.SliceData(dst)), b.steps, len(dst)
	// A run is read in strides, so the last few values are left to the general code.
	count -= (stride + valueSize - 1) / valueSize
values:
	for last := cap(dst) - b.room; done < count && written <= last; done++ {
		end := written
		for i := range steps {
			s := &steps[i]
			copyStrides(unsafe.Add(out, end), unsafe.Add(p, s.run), s.runSize)
			if end += s.runSize; s.elemSize == 0 {
				continue
			}
			field := unsafe.Add(p, s.field)
			from, length := *(*unsafe.Pointer)(field), *(*int)(unsafe.Add(field, unsafe.Offsetof(sliceHeader{}.len))) // a string's is there too
			size, to := length*s.elemSize, unsafe.Add(out, end+1)
			if s.isSlice && from != nil {
				length++
			}
			*(*byte)(unsafe.Add(out, end)) = byte(length)
			switch end += 1 + size; {
			case size > longestBrief:
				break values
			case size >= 16:
				copyLong(to, from, size)
			case size >= 8:
				copyEnds[[8]byte](to, from, size)
			case size >= 4:
				copyEnds[[4]byte](to, from, size)
			case size > 0:
				copyTiny(to, from, size)
			}
		}
		written, p = end, unsafe.Add(p, valueSize)
	}
	return dst[:written], done
}

// decode overwrites the leading brief values of the count at p, and returns how many.
func (b *briefPlan) decode(d *decoder, p unsafe.Pointer, count, valueSize int) (done int) {
	in, kept, steps := unsafe.Pointer(unsafe.SliceData(d.Src)), unsafe.Pointer(unsafe.SliceData(d.chunk)), b.steps
	lastIn, lastKept := len(d.Src)-b.room, 8*len(d.chunk)-b.room
	read, used, claimed := 0, 0, 0
values:
	for ; done < count && read <= lastIn && used <= lastKept; done++ {
		value, at, claims := unsafe.Add(p, done*valueSize), read, 0
		for i := range steps {
			s := &steps[i]
			to, from := unsafe.Add(value, s.run), unsafe.Add(in, at)
			for _, flag := range s.bools {
				if *(*byte)(unsafe.Add(from, flag)) > 1 {
					break values
				}
			}
			switch size := s.runSize; {
			case size >= 16:
				copyLong(to, from, size)
			case size >= 8:
				copyEnds[[8]byte](to, from, size)
			case size >= 4:
				copyEnds[[4]byte](to, from, size)
			case size > 0:
				copyTiny(to, from, size)
			}
			if at += s.runSize; s.elemSize == 0 {
				continue
			}
			to, from = unsafe.Add(value, s.field), unsafe.Add(in, at+1)
			header, data := int(*(*byte)(unsafe.Add(in, at))), unsafe.Add(kept, used)
			size := header
			if s.isSlice {
				size = max(header-1, 0) * s.elemSize
			}
			if header >= 0x80 || size > longestBrief {
				break values
			}
			copyStrides(data, from, size)
			if at, used = at+1+size, used+(size+7)&^7; header == 0 {
				data = nil
			}
			if *(*unsafe.Pointer)(to) = data; s.isSlice {
				header, claims = max(header-1, 0), claims+size
				*(*int)(unsafe.Add(to, unsafe.Offsetof(sliceHeader{}.cap))) = header
			}
			*(*int)(unsafe.Add(to, unsafe.Offsetof(sliceHeader{}.len))) = header
		}
		read, claimed = at, claimed+claims
	}
	d.Src, d.chunk, d.unclaimed = d.Src[read:], d.chunk[used/8:], max(d.unclaimed-claimed, 0)
	return done
}
