package eventbus

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
)

// Kind says which field of a [Value] is in use.
type Kind uint8

// The kinds of Value. Journals store these numbers.
const (
	KindNil Kind = iota
	KindBool
	KindInt
	KindFloat
	KindText
	KindBytes
	KindList
	KindMap
)

// MaxDepth is how deeply lists, maps and pointers may nest in a [Value].
const MaxDepth = 32

// Value is dynamically typed data with no interface or pointer in it. The zero
// Value is nil.
type Value struct {
	Kind  Kind
	Bool  bool
	Int   int64
	Float float64
	Text  string
	Bytes []byte
	List  []Value
	Map   map[string]Value
}

var valueType = reflect.TypeFor[Value]()

// ValueOf copies data into a Value. It takes nil, booleans, numbers, strings,
// slices, arrays, maps with string keys, structs whose fields are all exported
// (which become maps), and pointers to these. A Value inside data is not copied.
func ValueOf(data any) (Value, error) {
	value, bad := toValue(reflect.ValueOf(data), 0)
	if bad != nil {
		return Value{}, fmt.Errorf("eventbus: %w", bad)
	}
	return value, nil
}

// Any returns a copy of v as nil, bool, int64, float64, string, []byte, []any or
// map[string]any.
func (v Value) Any() any {
	switch v.Kind {
	case KindBool:
		return v.Bool
	case KindInt:
		return v.Int
	case KindFloat:
		return v.Float
	case KindText:
		return v.Text
	case KindBytes:
		return bytes.Clone(v.Bytes)
	case KindList:
		list := make([]any, len(v.List))
		for i, item := range v.List {
			list[i] = item.Any()
		}
		return list
	case KindMap:
		fields := make(map[string]any, len(v.Map))
		for key, item := range v.Map {
			fields[key] = item.Any()
		}
		return fields
	default:
		return nil
	}
}

// String formats v as package fmt formats v.Any().
func (v Value) String() string { return fmt.Sprint(v.Any()) }

func (v Value) describe() string {
	switch v.Kind {
	case KindNil:
		return "nil"
	case KindBool:
		return fmt.Sprintf("the boolean %v", v.Bool)
	case KindInt, KindFloat:
		return fmt.Sprintf("the number %v", v.Any())
	case KindText:
		return fmt.Sprintf("the text %.40q", v.Text)
	case KindBytes:
		return fmt.Sprintf("%d bytes", len(v.Bytes))
	case KindList:
		return fmt.Sprintf("a list of %d", len(v.List))
	case KindMap:
		return "a map"
	default:
		return fmt.Sprintf("of the unknown kind %d", v.Kind)
	}
}

func tooDeep() *payloadError {
	return payloadErrorf("is nested more than %d deep (does it contain itself?)", MaxDepth)
}

func toValue(from reflect.Value, depth int) (Value, *payloadError) {
	if from.Kind() == reflect.Interface {
		from = from.Elem()
	}
	switch {
	case depth > MaxDepth:
		return Value{}, tooDeep()
	case !from.IsValid():
		return Value{}, nil
	case from.CanInt():
		return Value{Kind: KindInt, Int: from.Int()}, nil
	case from.CanUint():
		if from.Uint() > math.MaxInt64 {
			return Value{}, payloadErrorf("is %d, which is beyond an int64 (send it as text)", from.Uint())
		}
		return Value{Kind: KindInt, Int: int64(from.Uint())}, nil
	case from.CanFloat():
		return Value{Kind: KindFloat, Float: from.Float()}, nil
	}
	switch from.Kind() {
	case reflect.Bool:
		return Value{Kind: KindBool, Bool: from.Bool()}, nil
	case reflect.String:
		return Value{Kind: KindText, Text: from.String()}, nil
	case reflect.Pointer:
		return toValue(from.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		return listToValue(from, depth)
	case reflect.Struct:
		return structToValue(from, depth)
	case reflect.Map:
		if from.Type().Key().Kind() == reflect.String {
			return mapToValue(from, depth)
		}
	}
	return Value{}, payloadErrorf("is a %v, which is not plain data (use numbers, text, slices, structs and maps with string keys)", from.Type())
}

func isByteSlice(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func listToValue(from reflect.Value, depth int) (Value, *payloadError) {
	if isByteSlice(from.Type()) {
		return Value{Kind: KindBytes, Bytes: bytes.Clone(from.Bytes())}, nil
	}
	list := make([]Value, from.Len())
	for i := range list {
		var bad *payloadError
		if list[i], bad = toValue(from.Index(i), depth+1); bad != nil {
			return Value{}, bad.underIndex(i)
		}
	}
	return Value{Kind: KindList, List: list}, nil
}

func mapToValue(from reflect.Value, depth int) (Value, *payloadError) {
	fields := make(map[string]Value, from.Len())
	for key, item := range from.Seq2() {
		value, bad := toValue(item, depth+1)
		if bad != nil {
			return Value{}, bad.underKey(key.String())
		}
		fields[key.String()] = value
	}
	return Value{Kind: KindMap, Map: fields}, nil
}

func structToValue(from reflect.Value, depth int) (Value, *payloadError) {
	if from.Type() == valueType {
		value, _ := reflect.TypeAssert[Value](from)
		return value, nil
	}
	fields := make(map[string]Value, from.NumField())
	for field, item := range from.Fields() {
		if !field.IsExported() {
			return Value{}, unexported(from.Type(), field)
		}
		value, bad := toValue(item, depth+1)
		if bad != nil {
			return Value{}, bad.underKey(field.Name)
		}
		fields[field.Name] = value
	}
	return Value{Kind: KindMap, Map: fields}, nil
}

func unexported(t reflect.Type, field reflect.StructField) *payloadError {
	return payloadErrorf("cannot be a %v, whose field %s is unexported (export it, or use a number or text)", t, field.Name)
}
