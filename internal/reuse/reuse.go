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

// Keeper looks after the memory of one slice. The zero value is ready to use.
type Keeper[T any] struct {
	peak           int
	uses           int32
	known, pointer bool
}

// Empty returns items at length 0. It drops what they pointed to, and in time
// the capacity that only a burst needed.
func (k *Keeper[T]) Empty(items []T) []T {
	if cap(items) == 0 {
		return nil
	}
	return k.empty(items)
}

func (k *Keeper[T]) empty(items []T) []T {
	if !k.known {
		k.known, k.pointer = true, HoldsPointers(reflect.TypeFor[T]())
	}
	if k.pointer {
		clear(items)
	}
	k.peak = max(k.peak, len(items))
	if k.uses++; k.uses < window {
		return items[:0]
	}
	peak := k.peak
	k.peak, k.uses = 0, 0
	if cap(items) > 4*peak && !Small[T](cap(items)) {
		return make([]T, 0, 2*peak)
	}
	return items[:0]
}

// Small reports whether room for n items is too little to be worth giving back.
func Small[T any](n int) bool {
	var item T
	return uintptr(n)*unsafe.Sizeof(item) <= smallBytes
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
