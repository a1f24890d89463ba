package state

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/reuse"
)

// A chunk trades allocations against what one kept slice keeps alive.
const firstChunk, largestChunk = 256, 16 << 10

// Borrows lists where a type has slices and maps of its own: those that no
// pointer and no shared field leads to.
type Borrows struct {
	typ      reflect.Type
	size     uintptr
	pointers bool
	parts    []borrowed
}

type borrowed struct {
	offset uintptr
	typ    reflect.Type
	elem   func() *Borrows // found late, since a type can hold a slice of itself
}

var borrows sync.Map // reflect.Type to *Borrows

// BorrowsOf returns nil if an assignment gives a value of t all that it owns.
func BorrowsOf(t reflect.Type) *Borrows {
	if b := describeBorrows(t); len(b.parts) > 0 {
		return b
	}
	return nil
}

func describeBorrows(t reflect.Type) *Borrows {
	if known, ok := borrows.Load(t); ok {
		return known.(*Borrows)
	}
	b := &Borrows{typ: t, size: t.Size(), pointers: reuse.HoldsPointers(t)}
	b.add(t, 0)
	borrows.Store(t, b)
	return b
}

func (b *Borrows) add(t reflect.Type, offset uintptr) {
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if !isShared(f) {
				b.add(f.Type, offset+f.Offset)
			}
		}
	case kind == reflect.Interface && t != errorType:
		b.parts = append(b.parts, borrowed{offset: offset, typ: t})
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Array && BorrowsOf(t.Elem()) != nil:
		b.parts = append(b.parts, borrowed{offset, t, sync.OnceValue(func() *Borrows { return describeBorrows(t.Elem()) })})
	}
}

// An Owner copies slices and maps. It never reuses memory, so whoever gets a copy
// may keep it. The zero Owner is ready, for one goroutine at a time.
type Owner struct {
	chunk []uint64
	grown int // the size of the last chunk, in bytes
	depth int
}

// Own replaces the slices and maps of count values with copies. It fails only on a cycle.
func (o *Owner) Own(b *Borrows, first unsafe.Pointer, count int) error {
	if o.depth = 0; !o.own(b, first, count) {
		return fmt.Errorf("a %v holds itself, or is nested more than %d deep; tag the field `framerail:\"shared\"`, or use a pointer", b.typ, codec.MaxDepth)
	}
	return nil
}

func (o *Owner) own(b *Borrows, first unsafe.Pointer, count int) bool {
	if len(b.parts) == 0 {
		return true
	}
	if o.depth++; o.depth > codec.MaxDepth {
		return false
	}
	for i := range count {
		for j := range b.parts {
			if part := &b.parts[j]; !o.ownPart(part, unsafe.Add(first, uintptr(i)*b.size+part.offset)) {
				return false
			}
		}
	}
	o.depth--
	return true
}

func (o *Owner) ownPart(part *borrowed, p unsafe.Pointer) bool {
	kind := part.typ.Kind()
	if kind == reflect.Array {
		return o.own(part.elem(), p, part.typ.Len())
	}
	if *(*unsafe.Pointer)(p) == nil {
		return true
	}
	if kind == reflect.Slice {
		return o.ownSlice(part, p)
	}
	v := reflect.NewAt(part.typ, p).Elem()
	if kind == reflect.Interface {
		held := BorrowsOf(v.Elem().Type())
		if held == nil {
			return true
		}
		box := reflect.New(held.typ)
		box.Elem().Set(v.Elem())
		ok := o.own(held, box.UnsafePointer(), 1)
		v.Set(box.Elem())
		return ok
	}
	fresh := reflect.MakeMapWithSize(part.typ, v.Len())
	key, elem := reflect.New(part.typ.Key()).Elem(), reflect.New(part.typ.Elem()).Elem()
	for entry := v.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		elem.SetIterValue(entry)
		if !o.own(part.elem(), elem.Addr().UnsafePointer(), 1) {
			return false
		}
		fresh.SetMapIndex(key, elem)
	}
	v.Set(fresh)
	return true
}

func (o *Owner) ownSlice(part *borrowed, p unsafe.Pointer) bool {
	s, elem := (*sliceHeader)(p), part.elem()
	size := uintptr(s.len) * elem.size
	switch s.cap = s.len; {
	case size == 0:
		s.data = unsafe.Pointer(&struct{}{})
	case elem.pointers:
		fresh := reflect.MakeSlice(part.typ, s.len, s.len)
		reflect.Copy(fresh, reflect.NewAt(part.typ, p).Elem())
		s.data = fresh.UnsafePointer()
		return o.own(elem, s.data, s.len)
	default:
		fresh := o.plain(int(size))
		copy(bytesAt(fresh, size), bytesAt(s.data, size))
		s.data = fresh
	}
	return true
}

// plain returns aligned memory that may hold no pointers.
func (o *Owner) plain(size int) unsafe.Pointer {
	words := (size + 7) / 8
	if size > largestChunk/4 {
		return unsafe.Pointer(unsafe.SliceData(make([]uint64, words)))
	}
	if words > len(o.chunk) {
		o.grown = min(max(2*o.grown, firstChunk, 8*words), largestChunk)
		o.chunk = make([]uint64, o.grown/8)
	}
	p := unsafe.Pointer(unsafe.SliceData(o.chunk))
	o.chunk = o.chunk[words:]
	return p
}
