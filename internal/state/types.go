package state

import (
	"encoding"
	"fmt"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/reuse"
)

const wordSize = unsafe.Sizeof(uintptr(0))

// A class says how a type is walked.
type class uint8

const (
	leaf class = iota // a number, a string, a time, or a type that package codec writes by its methods
	array
	structure
	slice
	table // a map
	pointer
	dynamic // an interface
	function
	selfSaving
	opaque // a channel or an address
)

// Type is the compiled form of a Go type. Any goroutine may use it.
type Type struct {
	typ       reflect.Type
	size      uintptr
	class     class
	key, elem *Type
	fields    []field
	inner     *Type                         // of a selfSaving type: its fields
	copyFrom  func(to, from unsafe.Pointer) // likewise

	moves   []move       // copy a value without what it refers to
	links   []link       // what it refers to
	bytes   bool         // one memmove copies it
	hasSelf bool         // it holds a selfSaving value directly
	flat    *codec.Codec // set if it has no references and nothing is left out
	direct  bool         // an interface holds it in its own word

	plain func() *codec.Codec
}

type field struct {
	name   string
	id     uint64 // the name's hash
	offset uintptr
	typ    *Type
	shared bool
	unseen bool // by hashes and comparisons
}

// A move copies size bytes, or one pointer, or count values of a type.
type move struct {
	offset, size uintptr
	typ          *Type
	count        int
}

// A link is a reference at an offset, or an array that holds some.
type link struct {
	offset uintptr
	typ    *Type
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

type binaryMethods interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var (
	types       sync.Map // reflect.Type to *Type, complete
	compiling   sync.Mutex
	errorType   = reflect.TypeFor[error]()
	reflectType = reflect.TypeFor[reflect.Type]()
)

// TypeOf returns the compiled form of t.
func TypeOf(t reflect.Type) *Type {
	if known, ok := types.Load(t); ok {
		return known.(*Type)
	}
	compiling.Lock()
	defer compiling.Unlock()
	c := compiler{fresh: map[reflect.Type]*Type{}, finished: map[*Type]bool{}}
	root := c.later(t)
	for ; len(c.pending) > 0; c.pending = c.pending[1:] {
		c.finish(c.pending[0])
	}
	for t, compiled := range c.fresh {
		types.Store(t, compiled)
	}
	return root
}

type compiler struct {
	fresh    map[reflect.Type]*Type
	finished map[*Type]bool
	pending  []*Type
}

// later returns a Type that may not be finished yet, since t can refer to itself.
func (c *compiler) later(t reflect.Type) *Type {
	if known, ok := types.Load(t); ok {
		c.finished[known.(*Type)] = true
		return known.(*Type)
	}
	if c.fresh[t] == nil {
		c.fresh[t] = newType(t, classOf(t))
		c.pending = append(c.pending, c.fresh[t])
	}
	return c.fresh[t]
}

func newType(t reflect.Type, class class) *Type {
	n := &Type{typ: t, size: t.Size(), class: class}
	n.plain = sync.OnceValue(n.findPlain)
	if n.size == wordSize && class != dynamic {
		zero := reflect.Zero(t).Interface()
		n.direct = dataWord(unsafe.Pointer(&zero)) == nil
	}
	return n
}

func classOf(t reflect.Type) class {
	if copyMethod(t) != nil {
		return selfSaving
	}
	return layoutClass(t)
}

func layoutClass(t reflect.Type) class {
	if t == reflect.TypeFor[time.Time]() || writtenByMethods(t) {
		return leaf
	}
	if t == reflect.TypeFor[*time.Location]() || t.PkgPath() == "unique" || t.PkgPath() == "weak" {
		return opaque
	}
	switch t.Kind() {
	case reflect.Array:
		return array
	case reflect.Struct:
		return structure
	case reflect.Slice:
		return slice
	case reflect.Map:
		return table
	case reflect.Pointer:
		return pointer
	case reflect.Interface:
		return dynamic
	case reflect.Func:
		return function
	case reflect.Chan, reflect.Uintptr, reflect.UnsafePointer:
		return opaque
	}
	return leaf
}

func writtenByMethods(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).NumMethod() == 0 {
		return false
	}
	c, err := codec.For(t)
	return err == nil && c.Layout().Types[0].Kind != codec.Struct
}

// copyMethod returns the CopyFrom of a type that saves itself, or nil.
func copyMethod(t reflect.Type) func(to, from unsafe.Pointer) {
	p := reflect.PointerTo(t)
	if !p.Implements(reflect.TypeFor[binaryMethods]()) {
		return nil
	}
	method, ok := p.MethodByName("CopyFrom")
	if !ok || method.Type.NumIn() != 2 || method.Type.In(1) != p || method.Type.NumOut() != 0 {
		return nil
	}
	fn := reflect.New(method.Type)
	fn.Elem().Set(method.Func)
	return *(*func(to, from unsafe.Pointer))(fn.UnsafePointer()) // both take two pointers
}

func leftAlone(f reflect.StructField) bool {
	return f.Name == "_" || f.Tag.Get("framerail") == "-" || f.Type.PkgPath() == "sync" && f.Type.Name() != "Once" && f.Type.Name() != "Map"
}

func isShared(f reflect.StructField) bool { return f.Tag.Get("framerail") == "shared" }

func isUnseen(f reflect.StructField) bool { return isShared(f) || f.Tag.Get("framerail") == "unhashed" }

// byReference reports whether an interface's value is never copied.
func (n *Type) byReference() bool { return n.typ == errorType || n.typ == reflectType }

func (c *compiler) finish(n *Type) {
	if c.finished[n] {
		return
	}
	c.finished[n] = true
	flat := false
	switch t := n.typ; n.class {
	case selfSaving:
		n.copyFrom, n.hasSelf, n.moves = copyMethod(t), true, []move{{typ: n, count: 1}}
		n.inner = newType(t, layoutClass(t))
		c.pending = append(c.pending, n.inner)
	case array:
		n.elem = c.later(t.Elem())
		c.finish(n.elem)
		flat, n.hasSelf, n.bytes = n.elem.flat != nil, n.elem.hasSelf, n.elem.bytes
		if n.bytes {
			n.addBytes(0, n.size)
		} else {
			n.moves = []move{{typ: n.elem, count: t.Len()}}
		}
		if len(n.elem.links) > 0 {
			n.links = []link{{0, n}}
		}
	case structure:
		flat = c.addFields(n)
	default:
		flat, n.bytes = n.class == leaf, !reuse.HoldsPointers(t)
		n.addRaw(t, 0)
		if n.class == table {
			n.key = c.later(t.Key())
		}
		if n.class == slice || n.class == table || n.class == pointer {
			n.elem = c.later(t.Elem())
		}
		if n.elem != nil || n.class == dynamic && !n.byReference() {
			n.links = []link{{0, n}}
		}
	}
	if flat {
		n.flat, _ = codec.For(n.typ) // one that is nested too deep is walked by its fields
	}
}

func (c *compiler) addFields(n *Type) (flat bool) {
	flat, n.bytes = true, true
	for f := range n.typ.Fields() {
		if leftAlone(f) {
			flat = flat && f.Name == "_"
			n.bytes = n.bytes && f.Name == "_" && !reuse.HoldsPointers(f.Type)
			continue
		}
		part := c.later(f.Type)
		c.finish(part)
		n.fields = append(n.fields, field{f.Name, xxhash.Sum64String(f.Name), f.Offset, part, isShared(f), isUnseen(f)})
		flat, n.bytes = flat && part.flat != nil && !isUnseen(f), n.bytes && part.bytes
		if isShared(f) {
			n.addRaw(f.Type, f.Offset)
			continue
		}
		n.hasSelf = n.hasSelf || part.hasSelf
		for _, m := range part.moves {
			if m.offset += f.Offset; m.size > 0 {
				n.addBytes(m.offset, m.size)
			} else {
				n.moves = append(n.moves, m)
			}
		}
		for _, l := range part.links {
			n.links = append(n.links, link{f.Offset + l.offset, l.typ})
		}
	}
	return flat
}

func (n *Type) addBytes(offset, size uintptr) {
	if last := len(n.moves) - 1; last >= 0 && n.moves[last].size > 0 && n.moves[last].offset+n.moves[last].size == offset {
		n.moves[last].size += size
	} else if size > 0 {
		n.moves = append(n.moves, move{offset: offset, size: size})
	}
}

// addRaw adds the moves of a plain assignment.
func (n *Type) addRaw(t reflect.Type, offset uintptr) {
	switch {
	case !reuse.HoldsPointers(t):
		n.addBytes(offset, t.Size())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			n.addRaw(f.Type, offset+f.Offset)
		}
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			n.addRaw(t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case t.Kind() == reflect.Interface: // the collector does not follow the type word
		n.addBytes(offset, wordSize)
		n.moves = append(n.moves, move{offset: offset + wordSize})
	default:
		n.moves = append(n.moves, move{offset: offset})
		n.addBytes(offset+wordSize, t.Size()-wordSize)
	}
}

// move copies count values, but not what they refer to.
func (n *Type) move(to, from unsafe.Pointer, count int) {
	if n.bytes {
		copy(bytesAt(to, uintptr(count)*n.size), bytesAt(from, uintptr(count)*n.size))
		return
	}
	for i := range count {
		for _, m := range n.moves {
			offset := uintptr(i)*n.size + m.offset
			switch to, from := unsafe.Add(to, offset), unsafe.Add(from, offset); {
			case m.size > 0:
				copy(bytesAt(to, m.size), bytesAt(from, m.size))
			case m.typ == nil:
				*(*unsafe.Pointer)(to) = *(*unsafe.Pointer)(from)
			case m.typ.class == selfSaving:
				for j := range m.count {
					m.typ.copyFrom(m.typ.at(to, j), m.typ.at(from, j))
				}
			default:
				m.typ.move(to, from, m.count)
			}
		}
	}
}

func (n *Type) at(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*n.size)
}

func (n *Type) value(p unsafe.Pointer) reflect.Value { return reflect.NewAt(n.typ, p).Elem() }

// make returns count zero values.
func (n *Type) make(count int) unsafe.Pointer {
	if count == 1 {
		return reflect.New(n.typ).UnsafePointer()
	}
	return reflect.MakeSlice(reflect.SliceOf(n.typ), count, count).UnsafePointer()
}

// byFields returns the Type that ignores the type's own saving methods.
func (n *Type) byFields() *Type {
	if n.inner != nil {
		return n.inner
	}
	return n
}

// held returns the type and the address of the value in the interface at p, or nil.
func (n *Type) held(p unsafe.Pointer) (*Type, unsafe.Pointer) {
	v := n.value(p)
	if v.IsNil() {
		return nil, nil
	}
	held := TypeOf(v.Elem().Type())
	if held.direct {
		return held, unsafe.Add(p, wordSize)
	}
	return held, dataWord(p)
}

func dataWord(iface unsafe.Pointer) unsafe.Pointer { return (*[2]unsafe.Pointer)(iface)[1] }

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// reach calls visit for n and each type that it holds or refers to, shared ones
// apart, and returns its first error.
func (n *Type) reach(path string, seen map[*Type]bool, visit func(*Type, string) error) error {
	if seen[n] {
		return nil
	}
	seen[n] = true
	err := visit(n, path)
	for _, f := range n.fields {
		if err == nil && !f.shared {
			err = f.typ.reach(path+"."+f.name, seen, visit)
		}
	}
	if n.class != pointer {
		path += "[]"
	}
	for _, part := range []*Type{n.key, n.elem} {
		if err == nil && part != nil {
			err = part.reach(path, seen, visit)
		}
	}
	return err
}

// Check returns why values of the type can never be saved, or nil.
func (n *Type) Check() error {
	return n.reach(n.typ.String(), map[*Type]bool{}, func(t *Type, path string) error {
		switch {
		case t.class == opaque:
			return fmt.Errorf("%s is a %v, which cannot be saved; tag the field `framerail:\"-\"` to leave it out", path, t.typ)
		case t.class == table && t.key.comparesAddresses():
			return fmt.Errorf("%s is a map keyed by address; key it by an ID", path)
		case t.class == table && t.elem.hasSelf:
			return fmt.Errorf("%s is a map of values that save themselves; store pointers to them", path)
		}
		return nil
	})
}

func (n *Type) comparesAddresses() bool {
	for _, l := range n.links {
		if l.typ.class == pointer || l.typ.class == array && l.typ.elem.comparesAddresses() {
			return true
		}
	}
	return false
}

// Plain returns the type's codec if that sees a value just as this package does:
// it has no pointers, no shared fields, and nothing that saves itself.
func (n *Type) Plain() *codec.Codec { return n.plain() }

func (n *Type) findPlain() *codec.Codec {
	plain := true
	_ = n.reach("", map[*Type]bool{}, func(t *Type, _ string) error { // the visits return no error
		plain = plain && t.class < pointer
		if t.class == structure {
			for f := range t.typ.Fields() {
				plain = plain && !isUnseen(f) && (f.Type.PkgPath() != "sync" || f.Tag.Get("framerail") == "-")
			}
		}
		return nil
	})
	if !plain {
		return nil
	}
	c, _ := codec.For(n.typ)
	return c
}
