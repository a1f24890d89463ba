// Package layout answers questions about how a type lies in memory.
package layout

import "reflect"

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
