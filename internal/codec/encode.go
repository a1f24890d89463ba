package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// An encoder keeps the first error, after which its output is meaningless.
type encoder struct {
	depth   int
	limit   int
	err     error
	located bool // times name their locations
}

func (e *encoder) values(dst []byte, n *node, p unsafe.Pointer, count int) []byte {
	if n.packing != nil {
		return n.pack(dst, p, count)
	}
	for i, general := 0, 0; i < count && e.err == nil; i++ {
		if n.brief != nil && i >= general {
			var done int
			dst, done = n.brief.encode(dst, unsafe.Add(p, i*n.size), count-i, n.size)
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
				dst = appendRun(dst, unsafe.Add(value, o.offset), o.size)
			case opString:
				dst = appendString(dst, *(*string)(unsafe.Add(value, o.offset)))
			case opDenseSlice:
				slice := (*sliceHeader)(unsafe.Add(value, o.offset))
				if slice.data == nil {
					dst = append(dst, 0)
				} else {
					dst = append(binary.AppendUvarint(dst, uint64(slice.len)+1), bytesAt(slice.data, slice.len*o.size)...)
				}
			case opEmpty:
				dst = append(dst, 0)
			default:
				dst = e.composite(dst, o, unsafe.Add(value, o.offset))
			}
		}
	}
	return dst
}

// appendRun spares the commonest widths a call to memmove.
func appendRun(dst []byte, p unsafe.Pointer, size int) []byte {
	switch size {
	case 4:
		return binary.LittleEndian.AppendUint32(dst, binary.LittleEndian.Uint32((*[4]byte)(p)[:]))
	case 8:
		return binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64((*[8]byte)(p)[:]))
	}
	return append(dst, bytesAt(p, size)...)
}

func appendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func (e *encoder) composite(dst []byte, o *op, p unsafe.Pointer) []byte {
	switch o.code {
	case opArray:
		return e.values(dst, o.elem, p, o.size)
	case opTime:
		return appendTime(dst, *(*time.Time)(p), e.located)
	case opText, opBinary:
		return e.marshal(dst, o, p)
	}
	// Slices, maps and pointers all start with a word that is nil when they are.
	target := *(*unsafe.Pointer)(p)
	if target == nil || !e.descend(len(dst)) {
		return append(dst, 0)
	}
	switch o.code {
	case opPointer:
		dst = e.values(append(dst, 1), o.elem, target, 1)
	case opSlice:
		length := (*sliceHeader)(p).len
		dst = e.values(binary.AppendUvarint(dst, uint64(length)+1), o.elem, target, length)
	case opMap:
		dst = e.entries(dst, o, p)
	}
	e.depth--
	return dst
}

func (e *encoder) descend(written int) bool {
	switch {
	case e.err != nil:
	case e.depth == MaxDepth:
		e.err = fmt.Errorf("a value has a cycle, or is nested more than %d deep; refer to its parts by ID", MaxDepth)
	case written > e.limit:
		e.err = fmt.Errorf("a batch takes more than %d bytes", maxBatchSize)
	default:
		e.depth++
	}
	return e.err == nil
}

func (e *encoder) marshal(dst []byte, o *op, p unsafe.Pointer) []byte {
	var data []byte
	var err error
	if value := reflect.NewAt(o.typ, p).Interface(); o.code == opText {
		data, err = value.(textMethods).MarshalText()
	} else {
		data, err = value.(binaryMethods).MarshalBinary()
	}
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("marshalling %v: %w", o.typ, err)
	}
	return appendString(dst, data)
}

// mapScratch holds what walking a map needs, so that it allocates nothing.
type mapScratch struct {
	key, elem reflect.Value // addressable
	unsorted  []byte
	spans     []span
}

type span struct{ from, to int }

func newMapScratchPool(t reflect.Type) *sync.Pool {
	return &sync.Pool{New: func() any {
		return &mapScratch{key: reflect.New(t.Key()).Elem(), elem: reflect.New(t.Elem()).Elem()}
	}}
}

func (s *mapScratch) release(pool *sync.Pool) {
	s.key.SetZero()
	s.elem.SetZero()
	pool.Put(s)
}

func (e *encoder) entries(dst []byte, o *op, p unsafe.Pointer) []byte {
	m := reflect.NewAt(o.typ, p).Elem()
	dst = binary.AppendUvarint(dst, uint64(m.Len())+1)
	s := o.scratch.Get().(*mapScratch)
	defer s.release(o.scratch)
	key, elem := s.key.Addr().UnsafePointer(), s.elem.Addr().UnsafePointer()
	start := len(dst)
	s.spans = s.spans[:0]
	for entry := m.MapRange(); e.err == nil && entry.Next(); {
		s.key.SetIterKey(entry)
		s.elem.SetIterValue(entry)
		from := len(dst)
		dst = e.values(e.values(dst, o.key, key, 1), o.elem, elem, 1)
		s.spans = append(s.spans, span{from - start, len(dst) - start})
	}
	if e.err != nil || len(s.spans) < 2 {
		return dst
	}
	s.unsorted = append(s.unsorted[:0], dst[start:]...)
	return appendSorted(dst[:start], s.unsorted, s.spans)
}

// appendSorted orders whole entries, not only keys, so that NaN keys have an order too.
func appendSorted(dst, entries []byte, spans []span) []byte {
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(entries[a.from:a.to], entries[b.from:b.to]) })
	for _, entry := range spans {
		dst = append(dst, entries[entry.from:entry.to]...)
	}
	return dst
}
