package state

// Invariants:
//   - A block's shadow is a shallow copy, so its references still hold the live
//     addresses. Restoring is copying each shadow back, and needs no translation:
//     closures, aliases and pointers into the middle of a value all stay good.
//   - A block comes after the one that refers to it.
//   - Memory that has not changed is not written, since other pipelines may be reading it.

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/reuse"
)

// Plain memory is copied in pieces of this size, which threads can share.
const pieceSize = 128 << 10

// Root is a value to save, and its name in a Document.
type Root struct {
	Name string
	Type *Type
	Addr unsafe.Pointer
}

// RootOf describes what a pointer points to.
func RootOf(name string, pointer any) Root {
	v := reflect.ValueOf(pointer)
	return Root{name, TypeOf(v.Type().Elem()), v.UnsafePointer()}
}

// place identifies a run of values, or with a count of -1 a map.
type place struct {
	addr  unsafe.Pointer
	typ   *Type
	count int
}

// A block is one piece of saved memory: a root, what a pointer points to, a slice's items, or a map.
type block struct {
	place
	shadow  unsafe.Pointer
	keys    unsafe.Pointer // of a map, whose values are in shadow
	entries int

	root, isSlice bool
	parent        int // the block that holds a slice's header, at offset; or -1
	offset        uintptr
	target        unsafe.Pointer // where Restore is putting it
	pinned        bool           // it shares memory with another block, so that must be its own address
}

type piece struct {
	to, from []byte
	compare  bool
}

// An Image holds values and all that they refer to. The zero Image is empty.
// Saving into one again reuses its memory.
type Image struct {
	// Spread, if not nil, calls do(0) to do(n-1), on several threads if that pays.
	Spread func(n int, do func(i int))

	roots  []Root
	blocks []block
	seen   map[place]struct{}
	memory arenas
	pieces []piece
	doer   func(int)
	live   map[unsafe.Pointer]struct{}
}

// Save replaces the image's contents.
func (m *Image) Save(roots []Root) {
	m.reset()
	m.roots = append(m.roots, roots...)
	for _, r := range roots {
		m.add(block{place: place{r.Addr, r.Type, 1}, root: true, parent: -1})
	}
	for i := 0; i < len(m.blocks); i++ { //nolint:intrange // it grows
		b := &m.blocks[i]
		if b.count < 0 {
			m.saveMap(b, b.addr)
			m.follow(b.typ.elem, b.shadow, b.entries, -1)
			continue
		}
		b.shadow = m.memory.take(b.typ, b.count)
		m.move(b.typ, b.shadow, b.addr, b.count, false)
		m.follow(b.typ, b.shadow, b.count, i)
	}
	m.flush()
}

func (m *Image) reset() {
	clear(m.blocks)
	clear(m.seen)
	m.roots, m.blocks = m.roots[:0], m.blocks[:0]
	m.memory.reset()
}

func (m *Image) add(b block) {
	if !b.isSlice || len(b.typ.links) > 0 { // other slices cannot form a cycle, and are quicker copied than looked up
		if _, ok := m.seen[b.place]; ok {
			return
		}
		if m.seen == nil {
			m.seen = map[place]struct{}{}
		}
		m.seen[b.place] = struct{}{}
	}
	m.blocks = append(m.blocks, b)
}

// follow adds the blocks that count values refer to.
func (m *Image) follow(n *Type, first unsafe.Pointer, count, parent int) {
	for i := 0; i < count && len(n.links) > 0; i++ {
		for _, l := range n.links {
			p := unsafe.Add(n.at(first, i), l.offset)
			switch t := l.typ; {
			case t.class == array:
				m.follow(t.elem, p, t.typ.Len(), parent)
			case *(*unsafe.Pointer)(p) == nil:
			case t.class == dynamic:
				held, at := t.held(p)
				m.follow(held, at, 1, -1)
			case t.class == table:
				m.add(block{place: place{*(*unsafe.Pointer)(p), t, -1}, parent: -1})
			case t.class == pointer:
				m.add(block{place: place{*(*unsafe.Pointer)(p), t.elem, 1}, parent: -1})
			case (*sliceHeader)(p).cap > 0:
				m.add(m.sliceBlock(t, p, parent))
			}
		}
	}
}

// sliceBlock describes the slice whose header is at p, in the parent's shadow.
func (m *Image) sliceBlock(t *Type, p unsafe.Pointer, parent int) block {
	s := (*sliceHeader)(p)
	b := block{place: place{s.data, t.elem, s.len}, isSlice: true, parent: parent}
	if parent >= 0 {
		b.offset = uintptr(p) - uintptr(m.blocks[parent].shadow)
	}
	return b
}

func (m *Image) saveMap(b *block, from unsafe.Pointer) {
	b.keys, b.shadow, b.entries = m.memory.entries(b.typ, from)
}

func (m *Image) move(n *Type, to, from unsafe.Pointer, count int, compare bool) {
	size := uintptr(count) * n.size
	if !n.bytes || size < pieceSize {
		if !compare || n.hasSelf || !bytes.Equal(bytesAt(to, size), bytesAt(from, size)) {
			n.move(to, from, count)
		}
		return
	}
	for at := uintptr(0); at < size; at += pieceSize {
		end := min(at+pieceSize, size)
		m.pieces = append(m.pieces, piece{bytesAt(to, size)[at:end], bytesAt(from, size)[at:end], compare})
	}
}

func (m *Image) flush() {
	if m.doer == nil {
		m.doer = func(i int) {
			if p := m.pieces[i]; !p.compare || !bytes.Equal(p.to, p.from) {
				copy(p.to, p.from)
			}
		}
	}
	if m.Spread != nil && len(m.pieces) > 1 {
		m.Spread(len(m.pieces), m.doer)
	} else {
		for i := range m.pieces {
			m.doer(i)
		}
	}
	clear(m.pieces)
	m.pieces = m.pieces[:0]
}

// Restore writes the saved values back. It can be called any number of times,
// and while the image is being written as a Document.
func (m *Image) Restore() {
	m.findStrays()
	m.writeBack()
}

// Undo is Restore when no user code has run since Save, so that each slice can have its own array back.
func (m *Image) Undo() {
	for i := range m.blocks {
		m.blocks[i].target = m.blocks[i].addr
	}
	m.writeBack()
}

func (m *Image) writeBack() {
	for i := range m.blocks {
		b := &m.blocks[i]
		if b.count < 0 {
			m.restoreMap(b)
			continue
		}
		if b.parent >= 0 && !b.pinned && (b.target == nil || m.blocks[b.parent].target != m.blocks[b.parent].addr) {
			b.target = b.typ.make(b.count)
			*(*sliceHeader)(unsafe.Add(m.blocks[b.parent].target, b.offset)) = sliceHeader{b.target, b.count, b.count}
		}
		m.move(b.typ, b.target, b.shadow, b.count, !b.root)
	}
	m.flush()
}

// findStrays sets each block's target: its own address, or nil for a slice that
// needs new memory. That is one whose array the state has let go of, as by
// swapping it with a scratch buffer, so that something else may now be using it.
func (m *Image) findStrays() {
	clear(m.live)
	for i := range m.blocks {
		b := &m.blocks[i]
		if b.target = b.addr; b.parent < 0 || m.blocks[b.parent].isSlice {
			continue
		}
		parent := &m.blocks[b.parent]
		now, then := (*sliceHeader)(unsafe.Add(parent.addr, b.offset)), (*sliceHeader)(unsafe.Add(parent.shadow, b.offset))
		if !overlap(now.data, uintptr(now.cap)*b.typ.size, then.data, uintptr(then.cap)*b.typ.size) {
			if m.live == nil {
				m.live = map[unsafe.Pointer]struct{}{}
			}
			b.target, m.live[now.data] = nil, struct{}{}
		}
	}
	if len(m.live) == 0 {
		return
	}
	m.pinShared()
	for i := range m.blocks {
		b := &m.blocks[i]
		if _, swapped := m.live[b.addr]; swapped || b.pinned { // swapped with another part of the state
			b.target = b.addr
		}
	}
}

func (m *Image) restoreMap(b *block) {
	t := b.typ
	live := t.value(unsafe.Pointer(&b.addr))
	if live.Len() == b.entries {
		mark := m.memory.scratch()
		keys, values, _ := mark.entries(t, b.addr)
		if sumEntries(t, keys, values, b.entries) == sumEntries(t, b.keys, b.shadow, b.entries) {
			return
		}
	}
	live.Clear()
	for i := range b.entries {
		live.SetMapIndex(t.key.value(t.key.at(b.keys, i)), t.elem.value(t.elem.at(b.shadow, i)))
	}
}

// sumEntries hashes a map's raw entries, in any order.
func sumEntries(t *Type, keys, values unsafe.Pointer, count int) (sum uint64) {
	for i := range count {
		sum += mix(xxhash.Sum64(bytesAt(t.key.at(keys, i), t.key.size)), xxhash.Sum64(bytesAt(t.elem.at(values, i), t.elem.size)))
	}
	return sum
}

// arenas hand out memory by type, and after a reset hand out the same again.
type arenas struct {
	byType map[*Type]*arena // all pointer-free types share wordType's
	iter   reflect.MapIter
	table  unsafe.Pointer
	spare  *arenas
}

type arena struct {
	first             unsafe.Pointer
	used, room, taken int // in values, or words; taken counts those of outgrown memory too
}

var wordType = TypeOf(reflect.TypeFor[uint64]())

func (a *arenas) take(n *Type, count int) unsafe.Pointer {
	if n.size == 0 || count == 0 {
		return unsafe.Pointer(&struct{}{})
	}
	if n.bytes {
		n, count = wordType, (count*int(n.size)+7)/8
	}
	r := a.byType[n]
	if r == nil {
		if a.byType == nil {
			a.byType = map[*Type]*arena{}
		}
		r = new(arena)
		a.byType[n] = r
	}
	if r.used+count > r.room {
		r.used, r.room = 0, max(count, r.taken)
		r.first = n.make(r.room)
	}
	r.used, r.taken = r.used+count, r.taken+count
	return n.at(r.first, r.used-count)
}

// reset also trims, and replaces outgrown memory with one piece that has some room to spare.
func (a *arenas) reset() {
	for n, r := range a.byType {
		if r.taken > r.room || r.room > 4*r.taken && !reuse.Little(r.room, n.size) {
			r.room = r.taken + r.taken/4
			r.first = n.make(r.room)
		}
		r.used, r.taken = 0, 0
	}
}

// scratch returns empty arenas, which are good until the next call.
func (a *arenas) scratch() *arenas {
	if a.spare == nil {
		a.spare = new(arenas)
	}
	for _, r := range a.spare.byType {
		r.used, r.taken = 0, 0
	}
	return a.spare
}

// entries returns a shallow copy of a map's keys and values.
func (a *arenas) entries(t *Type, table unsafe.Pointer) (keys, values unsafe.Pointer, count int) {
	a.table = table
	v := t.value(unsafe.Pointer(&a.table))
	count = v.Len()
	keys, values = a.take(t.key, count), a.take(t.elem, count)
	a.iter.Reset(v)
	for i := 0; a.iter.Next(); i++ {
		t.key.value(t.key.at(keys, i)).SetIterKey(&a.iter)
		t.elem.value(t.elem.at(values, i)).SetIterValue(&a.iter)
	}
	a.iter.Reset(reflect.Value{})
	a.table = nil
	return keys, values, count
}
