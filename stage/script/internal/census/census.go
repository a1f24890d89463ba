// Package census measures the memory of an engine that cannot do so itself.
package census

import (
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

const (
	shortText = 64 // bytes; a shorter string is counted wherever it is used
	mapHeader = 48
	leastMap  = 8 // entries
)

// Engine says which memory is a script's own. Any goroutine may use it.
type Engine struct {
	Packages []string // whose types it follows
	Shared   []string // the names of those that it does not

	// Sizes measures the types of these names, whose insides it cannot follow. It gets the interface or pointer that holds one.
	Sizes map[string]func(reflect.Value) int

	shapes sync.Map
}

// shape is how a type is walked.
type shape struct {
	opaque bool
	fields []int // that are not opaque
	size   func(reflect.Value) int
}

func (e *Engine) shapeOf(t reflect.Type) *shape {
	if known, ok := e.shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{size: e.Sizes[t.Name()]}
	switch t.Kind() {
	case reflect.Struct:
		if !e.foreign(t) {
			for i := range t.NumField() {
				if !e.shapeOf(t.Field(i).Type).opaque {
					s.fields = append(s.fields, i)
				}
			}
		}
		s.opaque = len(s.fields) == 0
	case reflect.Array:
		s.opaque = e.shapeOf(t.Elem()).opaque
	case reflect.Pointer:
		s.opaque, s.size = e.foreign(t.Elem()), e.Sizes[t.Elem().Name()]
	case reflect.String, reflect.Slice, reflect.Map, reflect.Interface:
	default:
		s.opaque = true
	}
	e.shapes.Store(t, s)
	return s
}

func (e *Engine) foreign(t reflect.Type) bool {
	return t.PkgPath() != "" && (!slices.Contains(e.Packages, t.PkgPath()) || slices.Contains(e.Shared, t.Name()))
}

type walker struct {
	engine  *Engine
	shapes  map[reflect.Type]*shape
	seen    map[place]struct{}
	pending []reflect.Value // kept apart from the call stack, since lists may be millions deep
	bytes   int
}

type place struct {
	address unsafe.Pointer
	size    int
}

// Bytes returns about how much memory the roots reach. It goes by lengths and not by
// capacities, so that the answer does not depend on Go's allocator, and allows for half as much again to spare.
func (e *Engine) Bytes(roots ...any) int {
	w := walker{engine: e, shapes: map[reflect.Type]*shape{}, seen: map[place]struct{}{}}
	for w.walk(reflect.ValueOf(roots)); len(w.pending) > 0; {
		last := len(w.pending) - 1
		v := w.pending[last]
		w.pending = w.pending[:last]
		w.walkItems(v)
	}
	return w.bytes
}

func (w *walker) shape(t reflect.Type) *shape {
	s := w.shapes[t]
	if s == nil {
		s = w.engine.shapeOf(t)
		w.shapes[t] = s
	}
	return s
}

// first counts some memory, and reports whether it is new.
func (w *walker) first(address unsafe.Pointer, size int) bool {
	before := len(w.seen)
	if w.seen[place{address, size}] = struct{}{}; len(w.seen) == before {
		return false
	}
	w.bytes += size
	return true
}

func (w *walker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() < shortText {
			w.bytes += v.Len()
		} else {
			w.first(unsafe.Pointer(unsafe.StringData(v.String())), v.Len())
		}
	case reflect.Interface:
		held := v.Elem()
		if kind := held.Kind(); kind != reflect.Pointer && kind != reflect.Struct && kind != reflect.Invalid {
			w.bytes += int(held.Type().Size())
		} else if kind == reflect.Struct && w.shape(held.Type()).size != nil {
			w.bytes += w.shape(held.Type()).size(v)
		}
		w.walk(held)
	case reflect.Struct:
		for _, i := range w.shape(v.Type()).fields {
			w.walk(v.Field(i))
		}
	case reflect.Array:
		w.walkItems(v)
	case reflect.Pointer:
		switch s := w.shape(v.Type()); {
		case v.IsNil() || s.opaque:
		case s.size != nil:
			w.first(v.UnsafePointer(), s.size(v))
		case w.first(v.UnsafePointer(), int(v.Type().Elem().Size())):
			w.pending = append(w.pending, v)
		}
	case reflect.Slice:
		if item := v.Type().Elem(); room(v) > 0 && w.first(v.UnsafePointer(), room(v)*int(item.Size())*3/2) && !w.shape(item).opaque {
			w.pending = append(w.pending, v)
		}
	case reflect.Map:
		entry := int(v.Type().Key().Size() + v.Type().Elem().Size())
		if v.Len() > 0 && w.first(v.UnsafePointer(), mapHeader+max(leastMap, v.Len()*3/2)*entry) {
			w.pending = append(w.pending, v)
		}
	}
}

// room is the length of a slice, unless it has shrunk so far that its capacity matters. That is
// rounded down to a power of two, which hides the allocator's own rounding.
func room(slice reflect.Value) int {
	const worthCounting = 256
	if slice.Cap() < max(worthCounting, 4*slice.Len()) {
		return slice.Len()
	}
	return 1 << (bits.Len(uint(slice.Cap())) - 1)
}

func (w *walker) walkItems(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		w.walk(v.Elem())
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			w.walk(entries.Key())
			w.walk(entries.Value())
		}
	default:
		for i := range v.Len() {
			w.walk(v.Index(i))
		}
	}
}
