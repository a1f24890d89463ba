package state

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Anchors name the memory that roots referred to at one moment, by the path that
// led to it. Two programs that set up the same state get the same names. So a
// Document made by one loads into the other's own memory, and the pointers that it
// took while setting up stay good. Anchors never change once they are made.
type Anchors struct {
	ids    map[place]uint64 // a slice's count is 0 here
	places map[uint64]place // and its capacity here
	types  map[string]*Type // that interfaces held
}

func newAnchors() *Anchors {
	return &Anchors{map[place]uint64{}, map[uint64]place{}, map[string]*Type{}}
}

// Anchor names the roots and all that they refer to now. It does not look inside what is known already.
func Anchor(roots []Root, known ...*Anchors) *Anchors {
	e := newEncoder(anchoring)
	defer e.release()
	e.found, e.scope = newAnchors(), known
	roots = slices.DeleteFunc(slices.Clone(roots), func(r Root) bool { return e.scope.id(place{r.Addr, r.Type, 1}) != 0 })
	for _, r := range roots {
		e.found.add(rootID(r.Name), place{r.Addr, r.Type, 1}, 1)
	}
	e.run(roots)
	return e.found
}

func (a *Anchors) add(id uint64, at place, room int) {
	if _, known := a.ids[at]; !known {
		a.ids[at] = id
	}
	at.count = room
	a.places[id] = at
}

// mix returns the name of a path's next step. It is part of the written format.
func mix(path, step uint64) uint64 {
	hi, lo := bits.Mul64(path^0x9e3779b97f4a7c15, step^0xd1b54a32d192ed03)
	return hi ^ lo | 1 // 0 means none
}

// A Scope is all the Anchors that a Document may use.
type Scope []*Anchors

func (s Scope) id(at place) uint64 {
	for _, a := range s {
		if id, ok := a.ids[at]; ok {
			return id
		}
	}
	return 0
}

func (s Scope) place(id uint64) (place, bool) {
	for _, a := range s {
		if at, ok := a.places[id]; ok {
			return at, true
		}
	}
	return place{}, false
}

func (s Scope) typeNamed(name string) *Type {
	for _, a := range s {
		if t := a.types[name]; t != nil {
			return t
		}
	}
	registry.RLock()
	defer registry.RUnlock()
	return registry.types[name]
}

// joined returns the scope as one Anchors, which is quicker to search.
func (s Scope) joined() Scope {
	if len(s) < 8 {
		return s
	}
	all := newAnchors()
	for _, a := range s {
		for id, at := range a.places {
			all.places[id] = at
		}
		for at, id := range a.ids {
			if _, known := all.ids[at]; !known {
				all.ids[at] = id
			}
		}
		for name, t := range a.types {
			all.types[name] = t
		}
	}
	return Scope{all}
}

// registry holds what has been given a name for the whole process.
var registry = struct {
	sync.RWMutex
	names  map[place]string
	places map[string]place
	types  map[string]*Type
}{names: map[place]string{}, places: map[string]place{}, types: map[string]*Type{}}

func init() {
	for _, v := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), float32(0), 0.0,
		[]any{}, []byte{}, []string{}, []int{}, []float64{}, map[string]any{}, time.Time{}, time.Duration(0), new(rand.PCG), new(rand.ChaCha8),
	} {
		RegisterType(reflect.TypeOf(v))
	}
}

// RegisterType lets a Document hold values of the type in interfaces.
func RegisterType(t reflect.Type) {
	compiled := TypeOf(t)
	registry.Lock()
	defer registry.Unlock()
	registry.types[compiled.name()] = compiled
}

// Register registers the value's type. If the value is a function or a pointer,
// a Document refers to it by name, and holds nothing of it. It panics if the name
// has another value.
func Register(name string, value any) {
	v := reflect.ValueOf(value)
	if !v.IsValid() {
		panic(fmt.Sprintf("stage: Register(%q) was given nil; pass a function, a pointer, or a value of the type", name))
	}
	RegisterType(v.Type())
	t := TypeOf(v.Type())
	if t.class != function && t.class != pointer || v.IsNil() {
		return
	}
	at := t.target(dataWord(unsafe.Pointer(&value)))
	registry.Lock()
	defer registry.Unlock()
	if other, ok := registry.places[name]; ok && other != at {
		panic(fmt.Sprintf("stage: Register(%q) was called with two values; give each a name of its own", name))
	}
	registry.names[at], registry.places[name] = name, at
}

func registeredName(at place) string {
	registry.RLock()
	defer registry.RUnlock()
	return registry.names[at]
}

func registeredPlace(name string) (place, bool) {
	registry.RLock()
	defer registry.RUnlock()
	at, ok := registry.places[name]
	return at, ok
}

// target identifies what a pointer, a map or a function of this type refers to.
func (n *Type) target(addr unsafe.Pointer) place {
	switch n.class {
	case pointer:
		return place{addr, n.elem, 1}
	case table:
		return place{addr, n, -1}
	}
	// A named function type and its literal are one, as in an assignment.
	in, out := make([]reflect.Type, n.typ.NumIn()), make([]reflect.Type, n.typ.NumOut())
	for i := range in {
		in[i] = n.typ.In(i)
	}
	for i := range out {
		out[i] = n.typ.Out(i)
	}
	return place{addr, TypeOf(reflect.FuncOf(in, out, n.typ.IsVariadic())), 1}
}

// name is unique in a program, as reflect's is not.
func (n *Type) name() string {
	t, stars := n.typ, ""
	for t.Name() == "" && t.Kind() == reflect.Pointer {
		t, stars = t.Elem(), stars+"*"
	}
	if t.PkgPath() == "" {
		return n.typ.String()
	}
	return stars + t.PkgPath() + "." + t.Name()
}

func rootID(name string) uint64 { return mix(0, xxhash.Sum64String(name)) }
