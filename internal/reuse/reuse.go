// Package reuse empties slices that are filled again every frame.
package reuse

import (
	"reflect"
	"unsafe"
)

const (
	// Memory is given back when no use in a window needed a quarter of it.
	window = 512

	// Slices up to this many bytes are always kept.
	smallBytes = 32 << 10
)

// Usage follows how much of a slice is used. The zero value is ready.
type Usage struct {
	peak int
	uses int32
}

// Note counts a use of n items, and reports whether a Review is due.
func (u *Usage) Note(n int) (due bool) {
	u.peak = max(u.peak, n)
	u.uses++
	return u.uses >= window
}

// Review returns the capacity to go on with, of a slice that has room for that many items of that size.
func (u *Usage) Review(room int, size uintptr) int {
	peak := u.peak
	*u = Usage{}
	if room > 4*peak && !Little(room, size) {
		return 2 * peak
	}
	return room
}

// Keeper looks after the memory of one slice. The zero value is ready to use.
type Keeper[T any] struct {
	usage          Usage
	known, pointer bool
}

// Empty returns items at length 0. It drops what they pointed to, and in time
// the capacity that only a burst needed.
func (k *Keeper[T]) Empty(items []T) []T {
	if cap(items) == 0 {
		return items // whether it is nil is hashed, and must not depend on the capacity, which a restore changes
	}
	if !k.known {
		k.known, k.pointer = true, HoldsPointers(reflect.TypeFor[T]())
	}
	if k.pointer {
		clear(items)
	}
	if k.usage.Note(len(items)) {
		if room := k.usage.Review(cap(items), unsafe.Sizeof(items[0])); room < cap(items) {
			return make([]T, 0, room)
		}
	}
	return items[:0]
}

// Little reports whether room for n items of that size is not worth giving back.
func Little(n int, size uintptr) bool { return uintptr(n)*size <= smallBytes }

// Small is Little for items of type T.
func Small[T any](n int) bool {
	var item T
	return Little(n, unsafe.Sizeof(item))
}

// HoldsPointers reports whether a value of type t can keep other memory alive.
func HoldsPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return HoldsPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if HoldsPointers(field.Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128 // booleans and numbers come first
	}
}
