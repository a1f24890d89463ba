package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/codec"
)

// A mode is what an encoding is for.
type mode uint8

const (
	writing   mode = iota // a Document to load
	crossing              // one to load in this process, which keeps by reference what cannot be written
	showing               // one to compare; of what is shared, it holds only whether that is nil
	hashing               // the same, with no layout
	anchoring             // none: only the paths matter
)

// object is a root, or what a pointer or a map refers to.
type object struct {
	place
	path     uint64
	label    string // the name of a root or a registered value
	from     string // the field that led here
	external bool   // it is not written, but found by its label or its anchor
	anchor   uint64
	data     [2]int // in out
}

// An encoder keeps the first error, after which its output is meaningless.
type encoder struct {
	mode    mode
	out     []byte
	objects []object
	ids     map[place]int
	depth   int
	owner   *Type // the struct whose field is being written
	field   string
	sharing bool // that field is shared, or is held by value in one that is
	err     error
	memory  arenas
	spans   []keySpan // a stack

	shadows map[place]*block // where to read, if not from live memory
	scope   Scope
	inPlace bool
	found   *Anchors // what anchoring finds, or crossing keeps by reference
	extents []extent
	views   map[uintptr]view // by the address of a slice
	layout  describer
}

var encoders = sync.Pool{New: func() any { return &encoder{ids: map[place]int{}} }}

func newEncoder(mode mode) *encoder {
	e := encoders.Get().(*encoder)
	e.mode = mode
	return e
}

func (e *encoder) release() {
	clear(e.objects)
	clear(e.ids)
	e.memory.reset()
	*e = encoder{out: e.out[:0], objects: e.objects[:0], ids: e.ids, memory: e.memory, spans: e.spans}
	encoders.Put(e)
}

func (e *encoder) loads() bool { return e.mode <= crossing }

func (e *encoder) where() string {
	if e.owner == nil || !e.loads() {
		return e.field
	}
	return e.owner.typ.String() + "." + e.field
}

func (e *encoder) fail(format string, args ...any) {
	if e.err == nil && e.mode != anchoring {
		e.err = fmt.Errorf("%s %s", e.where(), fmt.Sprintf(format, args...))
	}
}

func (e *encoder) uvarint(v uint64) { e.out = binary.AppendUvarint(e.out, v) }

func (e *encoder) flag(set bool) {
	if set {
		e.out = append(e.out, 1)
	} else {
		e.out = append(e.out, 0)
	}
}

func appendText[S string | []byte](out []byte, text S) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func (e *encoder) run(roots []Root) {
	for _, r := range roots {
		at := place{r.Addr, r.Type, 1}
		if _, known := e.ids[at]; !known && r.Type.size > 0 {
			e.ids[at] = len(e.objects)
		}
		e.objects = append(e.objects, object{place: at, path: rootID(r.Name), label: r.Name, from: r.Name})
	}
	e.drain(0)
}

// drain writes the objects that have been referred to, and those that they refer to.
func (e *encoder) drain(next int) {
	for i := next; i < len(e.objects) && e.err == nil; i++ {
		o, start := e.objects[i], len(e.out)
		e.owner, e.field = nil, o.from
		switch {
		case o.external:
		case o.count < 0:
			e.entries(o.place, o.path)
		default:
			e.values(o.typ, e.readable(o.place), 1, o.path)
		}
		e.objects[i].data = [2]int{start, len(e.out)}
	}
}

func (e *encoder) readable(at place) unsafe.Pointer {
	if b := e.shadows[at]; b != nil {
		return b.shadow
	}
	return at.addr
}

func (e *encoder) values(n *Type, first unsafe.Pointer, count int, path uint64) {
	if n.flat == nil {
		for i := 0; i < count && e.err == nil; i++ {
			e.value(n, n.at(first, i), mix(path, uint64(i)))
		}
	} else if e.mode != anchoring {
		write := n.flat.AppendLocated
		if !e.loads() {
			write = n.flat.AppendCanonical
		}
		var err error
		if e.out, err = write(e.out, first, count); err != nil {
			e.fail("cannot be written: %v", err)
		}
	}
}

func (e *encoder) value(n *Type, p unsafe.Pointer, path uint64) {
	switch n.class {
	case leaf:
		e.values(n, p, 1, path)
	case array:
		if e.values(n.elem, p, n.typ.Len(), path); n.typ.Len() == 0 {
			e.flag(false)
		}
	case structure:
		e.fields(n, p, path)
	case selfSaving:
		e.selfSaved(n, p)
	case opaque:
		if e.loads() && !n.value(p).IsZero() {
			e.fail("is a %v, which cannot be saved; tag the field `framerail:\"-\"` to leave it out", n.typ)
		}
		e.flag(false)
	default:
		e.reference(n, p, path, e.sharing || n.class == function || n.class == dynamic && n.byReference())
	}
}

func (e *encoder) fields(n *Type, p unsafe.Pointer, path uint64) {
	owner, name, sharing := e.owner, e.field, e.sharing
	for _, f := range n.fields {
		e.owner, e.field, e.sharing = n, f.name, sharing || f.shared
		switch p, path := unsafe.Add(p, f.offset), mix(path, f.id); {
		case f.unseen && (e.mode == showing || e.mode == hashing):
			e.flag(f.typ.isReference() && *(*unsafe.Pointer)(p) != nil)
		case f.typ.flat != nil:
			e.values(f.typ, p, 1, path)
		default:
			e.value(f.typ, p, path)
		}
	}
	if e.owner, e.field, e.sharing = owner, name, sharing; len(n.fields) == 0 {
		e.flag(false)
	}
}

func (n *Type) isReference() bool { return n.class >= slice && n.class <= function }

func (e *encoder) selfSaved(n *Type, p unsafe.Pointer) {
	if e.mode == anchoring {
		return
	}
	value := n.value(p).Addr().Interface()
	if hasher, ok := value.(interface{ Hash() uint64 }); ok && e.mode == hashing {
		e.out = binary.LittleEndian.AppendUint64(e.out, hasher.Hash())
		return
	}
	data, err := value.(binaryMethods).MarshalBinary()
	if hasher, ok := value.(interface{ Hash() uint64 }); ok && e.mode == showing && err != nil {
		data, err = binary.LittleEndian.AppendUint64(nil, hasher.Hash()), nil
	}
	if err != nil {
		e.fail("cannot be written: %v", err)
	}
	e.out = appendText(e.out, data)
}

func (e *encoder) reference(n *Type, p unsafe.Pointer, path uint64, shared bool) {
	target := *(*unsafe.Pointer)(p)
	if e.mode == hashing && n.class == slice && (*sliceHeader)(p).len == 0 {
		target = nil // when an empty slice gives back its memory is no part of a run
	}
	if target == nil || shared && (e.mode == showing || e.mode == hashing) {
		e.flag(target != nil)
		return
	}
	sharing := e.sharing
	e.sharing = shared && n.class == dynamic
	switch e.depth++; {
	case e.depth > codec.MaxDepth:
		e.fail("holds itself, or is nested more than %d deep; refer to its parts by pointer or by ID", codec.MaxDepth)
	case n.class == slice:
		e.list(n, (*sliceHeader)(p), path, shared)
	case n.class == dynamic:
		e.dynamic(n, p, path)
	default:
		e.uvarint(uint64(e.object(n, target, path, shared)) + 1)
	}
	e.depth, e.sharing = e.depth-1, sharing
}

func (e *encoder) list(n *Type, s *sliceHeader, path uint64, shared bool) {
	e.uvarint(uint64(s.len) + 1)
	switch placed := !shared && s.cap > 0 && n.elem.size > 0; {
	case shared && e.mode == anchoring:
		return
	case placed && e.mode == anchoring:
		e.found.add(path, place{s.data, n.elem, 0}, s.cap)
	case placed && e.loads():
		e.listPlace(n.elem, s)
	default:
		e.uvarint(0)
	}
	e.values(n.elem, e.readable(place{s.data, n.elem, s.len}), s.len, path)
}

func (e *encoder) dynamic(n *Type, p unsafe.Pointer, path uint64) {
	held, at := n.held(p)
	name := held.name()
	switch {
	case e.mode == anchoring || e.mode == crossing:
		e.found.types[name] = held
	case e.mode == writing && e.scope.typeNamed(name) != held:
		e.fail("holds a %v, which has not been registered; call stage.Register with one", held.typ)
	}
	e.out = appendText(e.out, name)
	if e.mode < hashing {
		e.uvarint(uint64(e.layout.index(held, e.mode)))
	}
	e.value(held, at, path)
}

// object returns the number of what a pointer, a map or a function refers to.
func (e *encoder) object(n *Type, addr unsafe.Pointer, path uint64, shared bool) int {
	at := n.target(addr)
	shared = shared || n.class == function
	if id, known := e.ids[at]; known && (shared || !e.objects[id].external || e.objects[id].label != "") {
		return id // but what one field shares, another may own
	}
	o := object{place: at, path: path, from: e.where()}
	switch {
	case e.mode == anchoring && e.scope.id(at) != 0:
		o.external = true
	case e.mode == anchoring:
		e.found.add(path, at, at.count)
		o.external = shared || registeredName(at) != ""
	case e.loads():
		e.locate(&o, n, shared)
	}
	if at.typ.size > 0 { // the addresses of empty values say nothing
		e.ids[at] = len(e.objects)
	}
	e.objects = append(e.objects, o)
	return len(e.objects) - 1
}

// locate decides how a loader will find an object.
func (e *encoder) locate(o *object, n *Type, shared bool) {
	if o.label = registeredName(o.place); o.label != "" {
		o.external = true
		return
	}
	if n.class == function && e.mode == writing {
		e.fail("holds a function that has not been registered; call stage.Register with it, or keep a name and an argument instead")
	}
	o.anchor = e.scope.id(o.place)
	if o.anchor == 0 && e.mode == crossing && (shared || e.inPlace) {
		o.anchor = mix(0, uint64(len(e.objects)))
		e.found.add(o.anchor, o.place, o.count)
	}
	if o.external = shared && o.anchor != 0; !o.external && n.class == pointer {
		e.extents = append(e.extents, extent{uintptr(o.addr), uintptr(o.addr) + o.typ.size, o.from, o.anchor, nil})
	}
}

// keySpan is where the key of a map's entry was written.
type keySpan struct{ from, to, entry int }

// entries writes a map in the order of its keys' bytes.
func (e *encoder) entries(at place, path uint64) {
	t := at.typ
	var keys, values unsafe.Pointer
	var count int
	if b := e.shadows[at]; b != nil {
		keys, values, count = b.keys, b.shadow, b.entries
	} else {
		keys, values, count = e.memory.entries(t, at.addr)
	}
	e.uvarint(uint64(count) + 1)
	start, mode, objects := len(e.out), e.mode, len(e.objects)
	if mode == anchoring {
		e.mode = hashing // a key's bytes name its value
	}
	e.spans = e.spans[:0]
	for i := range count {
		from := len(e.out) - start
		e.values(t.key, t.key.at(keys, i), 1, 0)
		e.spans = append(e.spans, keySpan{from, len(e.out) - start, i})
	}
	if e.mode = mode; len(e.objects) > objects {
		e.fail("is a map keyed by address; key it by an ID")
	}
	written := bytesAt(e.memory.take(wordType, (len(e.out)-start+7)/8), uintptr(len(e.out)-start))
	copy(written, e.out[start:])
	e.out = e.out[:start]
	slices.SortFunc(e.spans, func(a, b keySpan) int { return bytes.Compare(written[a.from:a.to], written[b.from:b.to]) })
	for _, key := range e.spans { // a map within is an object, so it comes later and may reuse spans
		e.out = append(e.out, written[key.from:key.to]...)
		e.values(t.elem, t.elem.at(values, key.entry), 1, mix(path, xxhash.Sum64(written[key.from:key.to])))
	}
}

// Hash returns the hash of count values. It depends on no address and no map's order.
func (n *Type) Hash(first unsafe.Pointer, count int) (uint64, error) {
	if plain := n.Plain(); plain != nil {
		return plain.Hash(first, count)
	}
	e := newEncoder(hashing)
	defer e.release()
	e.field = n.typ.String()
	if count == 1 {
		e.ids[place{first, n, 1}] = 0
	}
	e.objects = append(e.objects, object{})
	e.values(n, first, count, 0)
	e.drain(1)
	return xxhash.Sum64(e.out), e.err
}
