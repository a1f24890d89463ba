package debugger

// Most of a large state is flat: numbers and strings in structs, arrays and slices. A Value keeps a
// plain copy of such memory, and makes its parts only when they are asked for.

import (
	"hash/maphash"
	"reflect"
	"unsafe"
)

// flatLayout says which of a flat type's bytes are state. Padding and unsaved fields are not.
type flatLayout struct {
	runs    []byteRun
	strings []uintptr // offsets
}

type byteRun struct{ offset, size uintptr }

// mostRuns keeps a layout small. An array that needs more is not flat, but its elements are.
const mostRuns = 64

// flatLayoutOf returns nil unless the type is flat.
func flatLayoutOf(t reflect.Type, s *shape) *flatLayout {
	l := new(flatLayout)
	switch k := t.Kind(); {
	case s.inspects || s.isText || s.savesItself:
		return nil
	case k == reflect.String:
		l.strings = []uintptr{0}
	case k >= reflect.Bool && k <= reflect.Complex128:
		l.runs = []byteRun{{0, t.Size()}}
	case k == reflect.Array && t.Len() > 0:
		elem := flatElement(t.Elem())
		if elem.isSolid(t.Elem()) {
			l.runs = []byteRun{{0, t.Size()}}
			break
		}
		for i := range uintptr(t.Len()) {
			if !l.add(elem, i*t.Elem().Size()) {
				return nil
			}
		}
	case k == reflect.Struct:
		for _, f := range s.fields {
			if f.shared || !l.add(flatElement(f.Type), f.Offset) {
				return nil
			}
		}
	default:
		return nil
	}
	return l
}

// flatElement looks at no type that could lead back to the one that holds it.
func flatElement(t reflect.Type) *flatLayout {
	if k := t.Kind(); k > reflect.Array && k != reflect.String && k != reflect.Struct {
		return nil
	}
	return shapeOf(t).flat
}

func (l *flatLayout) add(part *flatLayout, offset uintptr) bool {
	if part == nil {
		return false
	}
	for _, run := range part.runs {
		if last := len(l.runs) - 1; last >= 0 && l.runs[last].offset+l.runs[last].size == offset+run.offset {
			l.runs[last].size += run.size
		} else {
			l.runs = append(l.runs, byteRun{offset + run.offset, run.size})
		}
	}
	for _, at := range part.strings {
		l.strings = append(l.strings, offset+at)
	}
	return len(l.runs)+len(l.strings) <= mostRuns
}

// isSolid reports whether all of the type's bytes are numbers that count.
func (l *flatLayout) isSolid(t reflect.Type) bool {
	return l != nil && len(l.runs) == 1 && l.runs[0].size == t.Size()
}

func (l *flatLayout) hash(t reflect.Type, first unsafe.Pointer, count int) uint64 {
	if l.isSolid(t) {
		return maphash.Bytes(seed, unsafe.Slice((*byte)(first), uintptr(count)*t.Size()))
	}
	sum, size := uint64(count), t.Size()
	for i := range uintptr(count) {
		for _, run := range l.runs {
			sum = mix(sum, maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Add(first, i*size+run.offset)), run.size)))
		}
		for _, at := range l.strings {
			sum = mix(sum, maphash.String(seed, *(*string)(unsafe.Add(first, i*size+at))))
		}
	}
	return sum
}

// copyFlat reports false unless v is a flat struct, or a list of flat elements.
func (c *copier) copyFlat(into *Value, v reflect.Value) bool {
	t, count := v.Type(), 1
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Array {
		t, count = t.Elem(), v.Len()
	}
	layout := flatElement(t)
	if layout == nil || count == 0 {
		return false
	}
	switch {
	case c.frozen:
	case v.Kind() == reflect.Slice:
		v = reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, count), v)
	default:
		original := v
		v = reflect.New(v.Type()).Elem()
		v.Set(original)
	}
	if into.kind, into.typ, into.count = list, t, count; v.Kind() == reflect.Struct {
		into.kind, into.count, into.flat = record, len(shapeOf(t).fields), v.Addr().UnsafePointer()
	} else {
		into.flat = v.Index(0).Addr().UnsafePointer()
	}
	into.bits = mix(maphash.Comparable(seed, t), layout.hash(t, into.flat, count))
	return true
}

func (v *Value) flatPart(i int) *Value {
	part, t, offset := new(Value), v.typ, uintptr(i)*v.typ.Size()
	if v.kind == record {
		f := &shapeOf(t).fields[i]
		part.name, t, offset = f.Name, f.Type, f.Offset
	}
	(&copier{frozen: true}).copy(part, reflect.NewAt(t, unsafe.Add(v.flat, offset)).Elem())
	return part
}
