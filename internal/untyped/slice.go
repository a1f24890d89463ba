// Package untyped handles slices whose element type is known only at run time.
//
// Go compiles every method of a generic type again for each type argument, in
// each package that can reach it. With the pipeline's streams generic, an event
// type cost 330 functions and a third of a second in each such package. Here it
// costs three closures.
package untyped

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/internal/reuse"
)

// Slice is laid out as a Go slice is.
type Slice struct {
	First    unsafe.Pointer
	Len, Cap int
}

// A Slice must be as large as a Go slice, or this does not compile.
var _ [unsafe.Sizeof([]byte{})]struct{} = [unsafe.Sizeof(Slice{})]struct{}{}

// As returns s as a slice of its element type, which must be T.
func As[T any](s *Slice) *[]T { return (*[]T)(unsafe.Pointer(s)) }

// Of returns items as a Slice.
func Of[T any](items []T) Slice {
	return Slice{unsafe.Pointer(unsafe.SliceData(items)), len(items), cap(items)}
}

// Clipped returns s with no spare room, so that an append to it copies.
func (s Slice) Clipped() Slice { return Slice{s.First, s.Len, s.Len} }

// Elem is an element type. Only what allocates, or needs the collector's write
// barriers, is compiled for it.
type Elem struct {
	Size     uintptr
	pointers bool
	Type     reflect.Type
	grow     func(s Slice, n int) Slice
	move     func(to, from unsafe.Pointer, n int)
	wipe     func(first unsafe.Pointer, n int)
}

// ElemOf describes T. It is not inlined, or each call would compile the closures again.
//
//go:noinline
func ElemOf[T any]() *Elem {
	t := reflect.TypeFor[T]()
	return &Elem{
		Size:     t.Size(),
		pointers: reuse.HoldsPointers(t),
		Type:     t,
		grow:     func(s Slice, n int) Slice { return Of(slices.Grow(*As[T](&s), n)) },
		move:     func(to, from unsafe.Pointer, n int) { copy(unsafe.Slice((*T)(to), n), unsafe.Slice((*T)(from), n)) },
		wipe:     func(first unsafe.Pointer, n int) { clear(unsafe.Slice((*T)(first), n)) },
	}
}

// At returns the address of item i, which must be within s's capacity.
func (e *Elem) At(s Slice, i int) unsafe.Pointer { return unsafe.Add(s.First, uintptr(i)*e.Size) }

// Part returns items lo to hi-1, of which there must be at least one.
func (e *Elem) Part(s Slice, lo, hi int) Slice { return Slice{e.At(s, lo), hi - lo, hi - lo} }

// Grow returns s with room for n more items.
func (e *Elem) Grow(s Slice, n int) Slice {
	if n < 0 || n > s.Cap-s.Len {
		return e.grow(s, n)
	}
	return s
}

// Append returns s with more at its end.
func (e *Elem) Append(s, more Slice) Slice {
	if more.Len == 0 {
		return s
	}
	s = e.Grow(s, more.Len)
	if end := e.At(s, s.Len); e.pointers {
		e.move(end, more.First, more.Len)
	} else {
		size := uintptr(more.Len) * e.Size
		copy(unsafe.Slice((*byte)(end), size), unsafe.Slice((*byte)(more.First), size))
	}
	s.Len += more.Len
	return s
}

// Extend returns s with n zero items at its end, and the first of those, or nil.
func (e *Elem) Extend(s Slice, n int) (Slice, unsafe.Pointer) {
	if n == 0 {
		return s, nil
	}
	s = e.Grow(s, n)
	added := e.At(s, s.Len)
	e.wipe(added, n)
	s.Len += n
	return s, added
}

// Truncate returns the first n items of s, and drops what the others pointed to.
func (e *Elem) Truncate(s Slice, n int) Slice {
	if e.pointers && s.Len > n {
		e.wipe(e.At(s, n), s.Len-n)
	}
	s.Len = n
	return s
}

// Reused is a slice that is filled again and again, as under a [reuse.Keeper].
type Reused struct {
	Slice
	usage reuse.Usage
}

// Empty sets the length to 0. In time it drops the capacity that only a burst needed.
func (r *Reused) Empty(e *Elem) {
	if r.Cap == 0 {
		return
	}
	due := r.usage.Note(r.Len)
	if r.Len = e.Truncate(r.Slice, 0).Len; !due {
		return
	}
	if room := r.usage.Review(r.Cap, e.Size); room < r.Cap {
		r.Slice = e.grow(Slice{}, room)
	}
}
