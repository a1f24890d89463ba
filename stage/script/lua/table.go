package lua

// A table keeps the keys 1 to len(array) in an array, and the others in a hash part.
// The array is sized as in Lua 5.1, so that # finds the same border in a table with holes:
// when the hash part is full, it becomes the largest power of two that is over half used.
//
// The hash part keeps its keys in the order of arrival. A removed key stays, with a nil
// value, until the part is full, so that a traversal can go on from it.

import (
	"math/bits"
	"unsafe"
)

const (
	mostScanned = 8 // entries; a larger hash part has an index

	tableSize = 96
	entrySize = 2*valueSize + 8
)

type entry struct{ key, value value }

type table struct {
	array   []value
	entries []entry // the capacity is 0 or a power of two
	index   []int32 // open addressing, at most half full; each is an entry's place plus 1
	meta    *table
	seen    uint32
}

func (m *machine) newTable(items, fields int) *table {
	m.allocate(tableSize + items*valueSize)
	t := &table{array: make([]value, items)}
	if fields > 0 {
		m.makeHash(t, fields)
	}
	return t
}

func (m *machine) makeHash(t *table, room int) {
	if t.entries, t.index = nil, nil; room == 0 {
		return
	}
	room = 1 << bits.Len(uint(room-1))
	m.allocate(room * entrySize)
	if t.entries = make([]entry, 0, room); room > mostScanned {
		t.index = make([]int32, 2*room)
	}
}

// normal returns the form of a key in which equal ones have equal bits.
func (m *machine) normal(k value) value {
	if k.isNumber() {
		return number(k.number() + 0) // not -0
	}
	if k.is(stringKind) && k.bits&hashMask == 0 {
		m.scan(len(k.text()))
		return key(k.text())
	}
	return k
}

func (t *table) home(k value) int {
	hash := k.bits
	if k.is(tableKind) || k.is(functionKind) {
		hash = uint64(uintptr(k.ptr))
	}
	high, low := bits.Mul64(hash, 0x9e3779b97f4a7c15)
	return int((high^low>>32)&0x7fffffff) & (len(t.index) - 1)
}

func sameKey(a, b value) bool {
	return a.bits == b.bits && (a.ptr == b.ptr || a.is(stringKind) && !b.isNumber() && a.text() == b.text())
}

// find returns the entry of a normal key, or nil.
func (t *table) find(k value) *entry {
	if t.index == nil {
		for i := range t.entries {
			if e := &t.entries[i]; e.key.bits == k.bits && (e.key.ptr == k.ptr || sameKey(e.key, k)) {
				return e
			}
		}
		return nil
	}
	for at := t.home(k); t.index[at] != 0; at = (at + 1) & (len(t.index) - 1) {
		if e := &t.entries[t.index[at]-1]; e.key.bits == k.bits && (e.key.ptr == k.ptr || sameKey(e.key, k)) {
			return e
		}
	}
	return nil
}

// field returns the value of a normal key that is not in the array. The table may be nil.
func (t *table) field(k value) value {
	if t != nil {
		if e := t.find(k); e != nil {
			return e.value
		}
	}
	return value{}
}

// position returns k as an array would count it, from 1, or 0.
func position(k value) int {
	if x := k.number(); k.isNumber() && x >= 1 && x <= 1<<30 && x == float64(int(x)) {
		return int(x)
	}
	return 0
}

func (t *table) item(i int) value {
	if uint(i-1) < uint(len(t.array)) {
		return t.array[i-1]
	}
	return t.field(integer(i))
}

func (m *machine) rawGet(t *table, k value) value {
	if i := position(k); i > 0 {
		return t.item(i)
	}
	return t.field(m.normal(k))
}

func (m *machine) rawSet(t *table, k, v value) {
	if i := position(k); uint(i-1) < uint(len(t.array)) {
		t.array[i-1] = v
		return
	}
	k = m.normal(k)
	switch e := t.find(k); {
	case e != nil:
		e.value = v
	case k.isNil():
		m.fail("table index is nil")
	case k.isNumber() && k.number() != k.number():
		m.fail("table index is NaN")
	case v.isNil():
	case len(t.entries) == cap(t.entries):
		m.rehash(t, k)
		fallthrough
	default:
		t.add(k, v)
	}
}

// add stores a key that the table lacks and has room for.
func (t *table) add(k, v value) {
	if i := position(k); uint(i-1) < uint(len(t.array)) {
		t.array[i-1] = v
		return
	}
	if t.entries = append(t.entries, entry{k, v}); t.index != nil {
		at := t.home(k)
		for t.index[at] != 0 {
			at = (at + 1) & (len(t.index) - 1)
		}
		t.index[at] = int32(len(t.entries))
	}
}

// rehash drops removed keys, and sizes both parts for the others and one more.
func (m *machine) rehash(t *table, extra value) {
	var byBits [32]int // how many keys are above 1<<(i-1), up to 1<<i
	keys, removed := 0, 0
	count := func(position int) {
		if keys++; position > 0 {
			byBits[bits.Len(uint(position-1))]++
		}
	}
	count(position(extra))
	m.spend(len(t.array) / 32)
	for i, v := range t.array {
		if !v.isNil() {
			count(i + 1)
		}
	}
	for _, e := range t.entries {
		if e.value.isNil() {
			removed++
		} else {
			count(position(e.key))
		}
	}
	size, inArray := 0, 0
	for i, below := 0, 0; 1<<i/2 < keys; i++ {
		if below += byBits[i]; below > 1<<i/2 {
			size, inArray = 1<<i, below
		}
	}
	room, old := keys-inArray, *t
	if removed > 0 { // keys come and go, and must not cause a rehash each
		room += room/4 + size/64
	}
	if size != len(old.array) {
		m.allocate(size * valueSize)
		t.array = make([]value, size)
		copy(t.array, old.array)
	}
	m.makeHash(t, room)
	for i := size; i < len(old.array); i++ {
		if !old.array[i].isNil() {
			t.add(integer(i+1), old.array[i])
		}
	}
	for _, e := range old.entries {
		if !e.value.isNil() {
			t.add(e.key, e.value)
		}
	}
}

// length returns a border: a position that has a value, or 0, where the next has none.
func (t *table) length() int {
	has, lacks := 0, len(t.array)
	if lacks == 0 || !t.array[lacks-1].isNil() {
		for has, lacks = lacks, lacks+1; !t.item(lacks).isNil() && lacks < 1<<30; {
			has, lacks = lacks, 2*lacks
		}
	}
	for lacks-has > 1 {
		if middle := has + (lacks-has)/2; t.item(middle).isNil() {
			lacks = middle
		} else {
			has = middle
		}
	}
	return has
}

// from returns the first pair at or after a place, and the place after it, or 0 at the end.
// The places of the hash part follow those of the array.
func (m *machine) from(t *table, place int) (k, v value, next int) {
	for next = place; v.isNil(); next++ {
		if next < len(t.array) {
			k, v = integer(next+1), t.array[next]
		} else if i := next - len(t.array); i < len(t.entries) {
			k, v = t.entries[i].key, t.entries[i].value
		} else {
			m.spend((next - place) / 64)
			return value{}, value{}, 0
		}
	}
	m.spend((next - place) / 64)
	return k, v, next
}

// after returns the place that follows a key's.
func (m *machine) after(t *table, k value) int {
	if i := position(k); k.isNil() || uint(i-1) < uint(len(t.array)) {
		return i
	}
	e := t.find(m.normal(k))
	if e == nil {
		m.throw(text("invalid key to 'next'"))
	}
	offset := uintptr(unsafe.Pointer(e)) - uintptr(unsafe.Pointer(&t.entries[0]))
	return len(t.array) + int(offset/unsafe.Sizeof(*e)) + 1
}
