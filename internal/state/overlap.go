package state

// Parts of a state may share memory. Values that are written one by one would load apart,
// and the run would go on differently. So slices of one array are written as views of it,
// and any other overlap is refused, unless both parts are anchored and so load in place.

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"
)

// extent is memory that was written.
type extent struct {
	start, end uintptr
	from       string
	anchor     uint64
	elem       *Type // of a slice; otherwise nil
}

// viewMark stands in a list for its anchor, which is otherwise 0 or odd.
const viewMark = 2

// A view is a slice's place in an array that it shares with others.
type view struct {
	array  uint64 // numbers the document's shared arrays
	anchor uint64 // the array's
	length uint64 // likewise
	offset uint64
}

// write encodes the roots, and does so again if some of their slices turn out to be views.
func (e *encoder) write(roots []Root, begin func()) error {
	begin()
	if e.run(roots); e.err != nil {
		return e.err
	}
	if err := e.findViews(roots); err != nil || len(e.views) == 0 {
		return err
	}
	clear(e.ids)
	e.out, e.objects, e.extents = e.out[:0], e.objects[:0], e.extents[:0]
	begin()
	e.run(roots)
	return e.err
}

func (e *encoder) findViews(roots []Root) error {
	for _, r := range roots {
		e.extents = append(e.extents, extent{uintptr(r.Addr), uintptr(r.Addr) + r.Type.size, r.Name, rootID(r.Name), nil})
	}
	slices.SortFunc(e.extents, func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for rest := e.extents; len(rest) > 0; {
		outer, n := rest[0], 1
		for ; n < len(rest) && rest[n].start < outer.end; n++ {
			x := rest[n]
			sameArray := x.elem != nil && x.elem == outer.elem && (x.start-outer.start)%x.elem.size == 0
			if !sameArray && (x.anchor == 0 || outer.anchor == 0) && (x.start < x.end || x.elem != nil) {
				return errors.New(x.from + " points into the middle of " + outer.from + "; keep an index instead")
			}
			if x.end > outer.end {
				outer = x
			}
		}
		e.addViews(rest[:n], outer.end)
		rest = rest[n:]
	}
	return nil
}

// addViews takes extents that overlap, in order.
func (e *encoder) addViews(group []extent, end uintptr) {
	first := group[0]
	if len(group) == 1 || first.elem == nil || !slices.ContainsFunc(group, func(x extent) bool { return x.anchor == 0 }) {
		return
	}
	if e.views == nil {
		e.views = map[uintptr]view{}
	}
	array, size := uint64(len(e.views)), first.elem.size
	for _, x := range group {
		if x.elem == first.elem && (x.anchor == 0 || x.anchor == first.anchor) {
			e.views[x.start] = view{array, first.anchor, uint64((end - first.start) / size), uint64((x.start - first.start) / size)}
		}
	}
}

// listPlace writes where a slice's items are.
func (e *encoder) listPlace(elem *Type, s *sliceHeader) {
	start, anchor := uintptr(s.data), e.scope.id(place{s.data, elem, 0})
	e.extents = append(e.extents, extent{start, start + uintptr(s.len)*elem.size, e.where(), anchor, elem})
	v, isView := e.views[start]
	if !isView {
		e.uvarint(anchor)
		return
	}
	for _, word := range []uint64{viewMark, v.array, v.anchor, v.length, v.offset, uint64(s.cap)} {
		e.uvarint(word)
	}
}

// listPlace reads that. A slice that is no view has all of an array whose length is not known.
func (c *cursor) listPlace() (v view, room uint64, isView bool) {
	if word := c.Uvarint(); word != viewMark {
		return view{anchor: word}, 0, false
	}
	return view{c.Uvarint(), c.Uvarint(), c.Uvarint(), c.Uvarint()}, c.Uvarint(), true
}

// listMemory returns where a slice of count items loads, and whether that is memory which the program has now.
func (r *decoder) listMemory(elem *Type, count int) (_ sliceHeader, inPlace bool) {
	v, room, isView := r.listPlace()
	if !isView {
		v.length = uint64(count)
	}
	if v.offset > v.length || uint64(count) > v.length-v.offset || v.length > uint64(r.size) {
		r.Fail("a slice lies outside its array")
		return sliceHeader{}, false
	}
	array, _ := r.scope.place(v.anchor)
	inPlace = array.typ == elem && array.count >= 0 && uint64(array.count) >= v.length
	if !inPlace {
		if array = r.arrays[v.array]; !isView || array.typ != elem || uint64(array.count) != v.length {
			array = place{r.make(elem, int(v.length)), elem, int(v.length)}
		}
		if isView {
			r.arrays[v.array] = array
		}
	}
	left := uint64(array.count) - v.offset
	if isView {
		left = min(left, max(room, uint64(count)))
	}
	if left == 0 {
		v.offset = 0 // a pointer past the end would keep something else alive
	}
	return sliceHeader{elem.at(array.addr, int(v.offset)), count, int(left)}, inPlace
}

// pinShared has each block that shares memory with another go back to its own address.
func (m *Image) pinShared() {
	var order []*block
	for i := range m.blocks {
		if b := &m.blocks[i]; b.count >= 0 {
			order = append(order, b)
		}
	}
	slices.SortFunc(order, func(a, b *block) int {
		return cmp.Or(cmp.Compare(uintptr(a.addr), uintptr(b.addr)), cmp.Compare(b.end(), a.end()))
	})
	var outer *block
	for _, b := range order {
		if outer != nil && uintptr(b.addr) < outer.end() {
			b.pinned, outer.pinned = true, true
		}
		if outer == nil || b.end() > outer.end() {
			outer = b
		}
	}
}

func (b *block) end() uintptr { return uintptr(b.addr) + uintptr(b.count)*b.typ.size }

func overlap(a unsafe.Pointer, aSize uintptr, b unsafe.Pointer, bSize uintptr) bool {
	return a == b || uintptr(a) < uintptr(b)+bSize && uintptr(b) < uintptr(a)+aSize
}
