package eventbus

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

// readScalar serves the commonest reads with no reflection and no allocation.
func (v *Value) readScalar(target any) (ok bool) {
	switch to := target.(type) {
	case *bool:
		*to, ok = v.Bool, v.Kind == KindBool
	case *string:
		*to, ok = v.Text, v.Kind == KindText
	case *float64:
		*to, ok = v.number()
	case *int64:
		*to, ok = v.whole()
	case *int:
		n, whole := v.whole()
		*to, ok = int(n), whole && int64(int(n)) == n
	}
	return ok
}

func (v *Value) number() (float64, bool) {
	if v.Kind == KindInt {
		return float64(v.Int), true
	}
	return v.Float, v.Kind == KindFloat
}

// whole takes floats too, since some script languages have no other numbers.
func (v *Value) whole() (int64, bool) {
	if v.Kind == KindFloat {
		return int64(v.Float), v.Float == math.Trunc(v.Float) && v.Float >= -(1<<63) && v.Float < 1<<63
	}
	return v.Int, v.Kind == KindInt
}

// fromValue stores v in to, which is zero.
func fromValue(v Value, to reflect.Value, depth int) *payloadError {
	kind := to.Kind()
	switch {
	case depth > MaxDepth:
		return tooDeep()
	case to.Type() == valueType:
		to.Set(reflect.ValueOf(v))
	case v.Kind == KindNil && (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map):
	case kind == reflect.Interface && to.NumMethod() == 0 && v.Kind <= KindMap:
		to.Set(reflect.ValueOf(v.Any()))
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return fromValue(v, to.Elem(), depth+1)
	case kind == reflect.Bool && v.Kind == KindBool:
		to.SetBool(v.Bool)
	case kind == reflect.String && v.Kind == KindText:
		to.SetString(v.Text)
	case v.Kind == KindBytes && isByteSlice(to.Type()):
		to.SetBytes(bytes.Clone(v.Bytes))
	case v.Kind == KindList && (kind == reflect.Slice || kind == reflect.Array && to.Len() == len(v.List)):
		return listFromValue(v, to, depth)
	case v.Kind == KindMap && kind == reflect.Map && to.Type().Key().Kind() == reflect.String:
		return mapFromValue(v, to, depth)
	case v.Kind == KindMap && kind == reflect.Struct:
		return structFromValue(v, to, depth)
	case !numberFromValue(v, to):
		return payloadErrorf("is %s, which does not fit %v", v.describe(), to.Type())
	}
	return nil
}

func numberFromValue(v Value, to reflect.Value) bool {
	n, isWhole := v.whole()
	x, isNumber := v.number()
	switch {
	case isWhole && to.CanInt() && !to.OverflowInt(n):
		to.SetInt(n)
	case isWhole && to.CanUint() && n >= 0 && !to.OverflowUint(uint64(n)):
		to.SetUint(uint64(n))
	case isNumber && to.CanFloat() && !to.OverflowFloat(x):
		to.SetFloat(x)
	default:
		return false
	}
	return true
}

func listFromValue(v Value, to reflect.Value, depth int) *payloadError {
	if to.Kind() == reflect.Slice {
		to.Grow(len(v.List))
		to.SetLen(len(v.List))
	}
	for i, item := range v.List {
		if bad := fromValue(item, to.Index(i), depth+1); bad != nil {
			return bad.underIndex(i)
		}
	}
	return nil
}

func mapFromValue(v Value, to reflect.Value, depth int) *payloadError {
	t := to.Type()
	to.Set(reflect.MakeMapWithSize(t, len(v.Map)))
	for _, key := range slices.Sorted(maps.Keys(v.Map)) { // the same error in every run
		item := reflect.New(t.Elem()).Elem()
		if bad := fromValue(v.Map[key], item, depth+1); bad != nil {
			return bad.underKey(key)
		}
		to.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), item)
	}
	return nil
}

func structFromValue(v Value, to reflect.Value, depth int) *payloadError {
	for field, target := range to.Fields() {
		if !field.IsExported() {
			return unexported(to.Type(), field)
		}
		key, found := keyFor(field.Name, v.Map)
		if found {
			if bad := fromValue(v.Map[key], target, depth+1); bad != nil {
				return bad.underKey(key)
			}
		} else if target.Kind() != reflect.Pointer {
			return missingKey(v, field.Name)
		}
	}
	return nil
}

// keyFor finds a field's key: its very name, or else the least that differs from
// it only in case, so that map order never decides.
func keyFor(name string, fields map[string]Value) (best string, found bool) {
	if _, exact := fields[name]; exact {
		return name, true
	}
	for key := range fields {
		if strings.EqualFold(key, name) && (!found || key < best) {
			best, found = key, true
		}
	}
	return best, found
}
