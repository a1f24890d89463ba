package codec

import (
	"fmt"
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

// A decoder allocates only for values whose bytes it has claimed. Each byte of
// valid input belongs to the minimum size of at most one value, so nested
// lengths cannot each lay claim to the same input.
type decoder struct {
	cursor
	unclaimed int
	chunk     []uint64 // unused pointer-free memory
}

// chunkWords trades allocations against what one retained string keeps alive.
const chunkWords = 512

// plain returns aligned memory that may hold no pointers. It need not be zero.
func (d *decoder) plain(size int) unsafe.Pointer {
	words := (size + 7) / 8
	if words > len(d.chunk) || d.chunk == nil {
		d.renewChunk(words)
	}
	p := unsafe.Pointer(unsafe.SliceData(d.chunk))
	d.chunk = d.chunk[words:]
	return p
}

func (d *decoder) renewChunk(words int) {
	d.chunk = make([]uint64, max(words, min(chunkWords, words+len(d.Src)/8)))
}

func (d *decoder) string() string {
	text := d.Text()
	if len(text) == 0 {
		return ""
	}
	p := d.plain(len(text))
	copy(bytesAt(p, len(text)), text)
	return unsafe.String((*byte)(p), len(text))
}

func (d *decoder) claim(count uint64, minSize int) bool {
	if over, size := bits.Mul64(count, uint64(minSize)); over > 0 || size > uint64(d.unclaimed) {
		d.Fail("%d values cannot fit in what is left", count)
		return false
	}
	d.unclaimed -= int(count) * minSize
	return true
}

func (d *decoder) values(n *node, p unsafe.Pointer, count int) {
	if n.packing != nil {
		if src := d.run(count*n.minSize, n.packing.bools, n.minSize); d.Err == nil {
			n.unpack(p, count, src)
		}
		return
	}
	for i, general := 0, 0; i < count && d.Err == nil; i++ {
		if n.brief != nil && i >= general {
			if len(d.Src) >= n.brief.room && 8*len(d.chunk) < n.brief.room {
				d.renewChunk((n.brief.room + 7) / 8)
			}
			done := n.brief.decode(d, unsafe.Add(p, i*n.size), count-i, n.size)
			if i += done; i == count {
				break
			} else if done == 0 {
				general = i + afterBrief
			}
		}
		value := unsafe.Add(p, i*n.size)
		for j := range n.ops {
			o := &n.ops[j]
			switch o.code {
			case opBytes:
				if len(o.bools) == 0 && o.size <= len(d.Src) {
					d.Src = d.Src[copy(bytesAt(unsafe.Add(value, o.offset), o.size), d.Src):]
				} else {
					copy(bytesAt(unsafe.Add(value, o.offset), o.size), d.run(o.size, o.bools, o.size))
				}
			case opString:
				*(*string)(unsafe.Add(value, o.offset)) = d.string()
			case opDenseSlice:
				*(*sliceHeader)(unsafe.Add(value, o.offset)) = d.denseSlice(o.size)
			case opEmpty:
				d.empty()
			default:
				d.composite(o, unsafe.Add(value, o.offset))
			}
		}
	}
}

func (d *decoder) denseSlice(elemSize int) sliceHeader {
	header := d.Uvarint()
	if header == 0 || !d.claim(header-1, elemSize) {
		return sliceHeader{}
	}
	length := int(header - 1)
	data := d.plain(length * elemSize)
	copy(bytesAt(data, length*elemSize), d.take(uint64(length*elemSize)))
	return sliceHeader{data, length, length}
}

// run takes plain bytes. A Go bool that is neither 0 nor 1 is not memory-safe.
func (d *decoder) run(size int, bools []int, stride int) []byte {
	src := d.take(uint64(size))
	if !validBools(src, bools, stride) {
		d.Fail("a bool is neither 0 nor 1")
		return nil
	}
	return src
}

func (d *decoder) composite(o *op, p unsafe.Pointer) {
	switch o.code {
	case opArray:
		d.values(o.elem, p, o.size)
	case opTime:
		*(*time.Time)(p) = d.time()
	case opText, opBinary:
		d.unmarshal(o, p)
	case opPointer:
		*(*unsafe.Pointer)(p) = nil
		if d.flag() {
			*(*unsafe.Pointer)(p) = d.fresh(o.elem, 1)
		}
	case opSlice:
		*(*sliceHeader)(p) = sliceHeader{}
		if length := d.Uvarint(); length > 0 {
			if data := d.fresh(o.elem, length-1); data != nil {
				*(*sliceHeader)(p) = sliceHeader{data, int(length - 1), int(length - 1)}
			}
		}
	case opMap:
		*(*unsafe.Pointer)(p) = nil
		if length := d.Uvarint(); length > 0 {
			d.entries(o, p, length-1)
		}
	}
}

// fresh decodes count values into new memory. It returns nil if they cannot fit.
func (d *decoder) fresh(n *node, count uint64) unsafe.Pointer {
	if !d.claim(count, n.minSize) || !d.descend() {
		return nil
	}
	var p unsafe.Pointer
	switch {
	case n.packing != nil && !n.omits:
		p = d.plain(int(count) * n.size)
		clear(bytesAt(p, int(count)*n.size)) // so that padding is zero
	case count == 1:
		p = reflect.New(n.typ).UnsafePointer()
	default:
		p = reflect.MakeSlice(n.sliceType, int(count), int(count)).UnsafePointer()
	}
	d.values(n, p, int(count))
	d.depth--
	return p
}

func (d *decoder) entries(o *op, p unsafe.Pointer, count uint64) {
	if !d.claim(count, o.key.minSize+o.elem.minSize) || !d.descend() {
		return
	}
	m := reflect.MakeMapWithSize(o.typ, int(count))
	s := o.scratch.Get().(*mapScratch)
	defer s.release(o.scratch)
	for i := uint64(0); i < count && d.Err == nil; i++ {
		d.values(o.key, s.key.Addr().UnsafePointer(), 1)
		d.values(o.elem, s.elem.Addr().UnsafePointer(), 1)
		m.SetMapIndex(s.key, s.elem)
	}
	*(*unsafe.Pointer)(p) = m.UnsafePointer()
	d.depth--
}

func (d *decoder) unmarshal(o *op, p unsafe.Pointer) {
	data := d.Text()
	value := reflect.NewAt(o.typ, p)
	value.Elem().SetZero()
	var err error
	if o.code == opText {
		err = value.Interface().(textMethods).UnmarshalText(data)
	} else {
		err = value.Interface().(binaryMethods).UnmarshalBinary(data)
	}
	if err != nil && d.Err == nil {
		d.Err, d.Src = &UnmarshalError{o.typ, err}, nil
	}
}

// An UnmarshalError comes from a type's own method, which may refuse bytes that
// are not damaged. It also counts as ErrMalformed.
type UnmarshalError struct {
	Type reflect.Type
	Err  error
}

func (e *UnmarshalError) Error() string   { return fmt.Sprintf("unmarshalling %v: %v", e.Type, e.Err) }
func (e *UnmarshalError) Unwrap() []error { return []error{e.Err, ErrMalformed} }
