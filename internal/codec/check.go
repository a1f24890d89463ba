package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"time"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	locationType = reflect.TypeFor[time.Location]()
	textType     = reflect.TypeFor[textMethods]()
	binaryType   = reflect.TypeFor[binaryMethods]()
)

type textMethods interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

type binaryMethods interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// checkType returns why t cannot be written whole, by its fields or its methods.
func checkType(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] || t == timeType || marshalKind(t) != "" {
		return nil
	}
	seen[t] = true
	return checkParts(t, path, seen)
}

func checkParts(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	refuse := func(what string) error {
		return fmt.Errorf("%s is %s (%v), which cannot be recorded; use plain data such as an ID, "+
			"or tag the field `framerail:\"-\"` to leave it out", path, what, t)
	}
	if isIdentity(t) {
		return refuse("a handle")
	}
	switch t.Kind() {
	case reflect.Func:
		return refuse("a function")
	case reflect.Chan:
		return refuse("a channel")
	case reflect.Interface:
		return refuse("an interface")
	case reflect.Uintptr, reflect.UnsafePointer:
		return refuse("an address")
	case reflect.Pointer:
		return checkType(t.Elem(), path, seen)
	case reflect.Array, reflect.Slice:
		return checkType(t.Elem(), path+"[]", seen)
	case reflect.Map:
		if comparesAddresses(t.Key()) {
			return refuse("a map keyed by address")
		}
		if err := checkType(t.Key(), path+"[key]", seen); err != nil {
			return err
		}
		return checkType(t.Elem(), path+"[]", seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if isOmitted(field) {
				continue
			}
			if err := checkType(field.Type, path+"."+field.Name, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func isOmitted(field reflect.StructField) bool {
	return field.Name == "_" || field.Tag.Get("framerail") == "-"
}

// isIdentity reports whether t means something only at its present address.
func isIdentity(t reflect.Type) bool {
	return t == locationType || t.PkgPath() == "unique" || t.PkgPath() == "weak"
}

func comparesAddresses(key reflect.Type) bool {
	if key == timeType || marshalKind(key) != "" {
		return false
	}
	switch key.Kind() {
	case reflect.Array:
		return comparesAddresses(key.Elem())
	case reflect.Struct:
		for field := range key.Fields() {
			if comparesAddresses(field.Type) {
				return true
			}
		}
	}
	return key.Kind() == reflect.Pointer
}

// marshalKind returns Text or Binary if t must be written by its own methods.
// Fields are preferred, since methods need be neither complete nor canonical.
func marshalKind(t reflect.Type) Kind {
	var kind Kind
	switch {
	case ownsMethods(t, textType):
		kind = Text
	case ownsMethods(t, binaryType):
		kind = Binary
	}
	if kind == "" || !reachesOpaque(t, map[reflect.Type]bool{}) {
		return ""
	}
	return kind
}

// ownsMethods rejects methods that may be promoted from an embedded field:
// they would silently leave out the fields beside it.
func ownsMethods(t, methods reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && (field.Type.Implements(methods) || reflect.PointerTo(field.Type).Implements(methods)) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(methods)
}

// reachesOpaque reports whether anything that t holds is not plain data.
func reachesOpaque(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || t == timeType {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Array, reflect.Slice:
		return reachesOpaque(t.Elem(), seen)
	case reflect.Map:
		return t.Key().Kind() == reflect.Pointer || reachesOpaque(t.Key(), seen) || reachesOpaque(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if !isOmitted(field) && reachesOpaque(field.Type, seen) {
				return true
			}
		}
		return isIdentity(t)
	}
	return scalarKind(t) == "" && t.Kind() != reflect.String
}
