package state

import (
	"reflect"
	"sync"
	"unsafe"
)

// Copy makes dst a deep copy of src, in dst's own memory where there is room.
// Two pointers to one value stay so. T's own CopyFrom is not called, so that can call Copy.
func Copy[T any](dst, src *T) {
	if dst != src {
		copyValue(TypeOf(reflect.TypeFor[T]()), unsafe.Pointer(dst), unsafe.Pointer(src))
	}
}

func copyValue(n *Type, dst, src unsafe.Pointer) {
	c := copiers.Get().(*copier)
	c.copies[place{src, n, 1}], c.taken[dst] = dst, struct{}{}
	c.values(n.byFields(), dst, src, 1)
	for done := 0; done < len(c.queue); { // not by recursion, since a linked list may be long
		job := c.queue[done]
		done++
		c.values(job.typ, job.to, job.from, 1)
	}
	clear(c.copies)
	clear(c.taken)
	clear(c.queue)
	c.queue = c.queue[:0]
	c.memory.reset()
	copiers.Put(c)
}

type copier struct {
	copies map[place]unsafe.Pointer
	taken  map[unsafe.Pointer]struct{} // dst's values and maps that have been reused
	queue  []copyJob
	olds   []sliceHeader // a stack of dst's references
	memory arenas
}

type copyJob struct {
	typ      *Type
	to, from unsafe.Pointer
}

var copiers = sync.Pool{New: func() any {
	return &copier{copies: map[place]unsafe.Pointer{}, taken: map[unsafe.Pointer]struct{}{}}
}}

func (c *copier) values(n *Type, to, from unsafe.Pointer, count int) {
	if len(n.links) == 0 {
		n.move(to, from, count)
		return
	}
	for i := range count {
		to, base := n.at(to, i), len(c.olds)
		c.remember(n, to)
		n.move(to, n.at(from, i), 1)
		c.detach(n, to, base)
		clear(c.olds[base:])
		c.olds = c.olds[:base]
	}
}

// remember notes the memory that the value at p refers to, before it is overwritten.
func (c *copier) remember(n *Type, p unsafe.Pointer) {
	for _, l := range n.links {
		switch p := unsafe.Add(p, l.offset); l.typ.class {
		case array:
			for i := range l.typ.typ.Len() {
				c.remember(l.typ.elem, l.typ.elem.at(p, i))
			}
		case slice:
			c.olds = append(c.olds, *(*sliceHeader)(p))
		case dynamic: // its type word stands for the length
			c.olds = append(c.olds, sliceHeader{data: dataWord(p), len: *(*int)(p)})
		default:
			c.olds = append(c.olds, sliceHeader{data: *(*unsafe.Pointer)(p)})
		}
	}
}

// detach replaces the references of a shallow copy with copies, and returns the next index in olds.
// With an index of -1, nothing is reused.
func (c *copier) detach(n *Type, p unsafe.Pointer, index int) int {
	for _, l := range n.links {
		p, t := unsafe.Add(p, l.offset), l.typ
		if t.class == array {
			for i := range t.typ.Len() {
				index = c.detach(t.elem, t.elem.at(p, i), index)
			}
			continue
		}
		var old sliceHeader
		if index >= 0 {
			old, index = c.olds[index], index+1
		}
		if *(*unsafe.Pointer)(p) != nil {
			c.reference(t, p, old)
		}
	}
	return index
}

func (c *copier) reference(t *Type, p unsafe.Pointer, old sliceHeader) {
	switch t.class {
	case slice:
		s := (*sliceHeader)(p)
		if old.data == nil || old.cap < s.len || overlap(old.data, uintptr(old.cap)*t.elem.size, s.data, uintptr(s.cap)*t.elem.size) && s.cap > 0 {
			old.cap = s.len + s.len/4
			old.data = t.elem.make(old.cap)
		}
		c.values(t.elem, old.data, s.data, s.len)
		s.data, s.cap = old.data, old.cap
	case dynamic:
		held, at := t.held(p)
		if len(held.links) == 0 {
			return
		}
		if held.class == pointer {
			if old.len != *(*int)(p) {
				old.data = nil
			}
			if *(*unsafe.Pointer)(at) != nil {
				c.reference(held, at, old)
			}
			return
		}
		box := held.make(1)
		c.values(held, box, at, 1)
		t.value(p).Set(held.value(box))
	default:
		c.object(t, (*unsafe.Pointer)(p), old.data)
	}
}

// object replaces a pointer or a map with its copy.
func (c *copier) object(t *Type, p *unsafe.Pointer, old unsafe.Pointer) {
	from := place{*p, t.elem, 1}
	if t.class == table {
		from = place{*p, t, -1}
	}
	if known, ok := c.copies[from]; ok {
		*p = known
		return
	}
	if _, taken := c.taken[old]; taken || old == nil || old == *p {
		if t.class == table {
			old = reflect.MakeMapWithSize(t.typ, t.value(unsafe.Pointer(p)).Len()).UnsafePointer()
		} else {
			old = t.elem.make(1)
		}
	}
	*p, c.copies[from], c.taken[old] = old, old, struct{}{}
	if t.class == pointer {
		c.queue = append(c.queue, copyJob{t.elem, old, from.addr})
		return
	}
	keys, values, count := c.memory.entries(t, from.addr)
	to := t.value(unsafe.Pointer(p))
	to.Clear()
	for i := range count {
		c.detach(t.elem, t.elem.at(values, i), -1)
		to.SetMapIndex(t.key.value(t.key.at(keys, i)), t.elem.value(t.elem.at(values, i)))
	}
}
