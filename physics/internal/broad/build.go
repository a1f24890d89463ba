package broad

import (
	"slices"

	"github.com/framerail/framerail/stage/geom"
)

type entry struct {
	box   geom.Rect
	child int32
}

// tidy rebuilds the tree if changes have loosened it, and there have been
// enough of them to pay for the work. The tree must be refitted.
func (t *Tree) tidy() {
	const slack = 1.25
	if t.count <= fanout || t.changes < t.count || t.size <= slack*t.built*float64(t.count) {
		return
	}
	t.gather()
	t.buildAll()
}

// Shrink gives back the memory that the present items do not need. The tree must be refitted and settled,
// and its history must start again.
func (t *Tree) Shrink() {
	t.gather()
	*t = Tree{count: t.count, entries: t.entries}
	if t.count > 0 {
		t.places = slices.Repeat([]int32{none}, int(t.entries[t.count-1].child)+1)
		t.buildAll()
	}
	t.entries = nil
}

// gather lists the items in order.
func (t *Tree) gather() {
	t.entries = t.entries[:0]
	for item, place := range t.places {
		if place != none {
			t.entries = append(t.entries, entry{t.nodes[place/fanout].get(place), int32(item)})
		}
	}
}

func (t *Tree) buildAll() {
	t.clear()
	capacity := fanout
	for capacity < t.count {
		capacity *= fanout
	}
	t.root = t.build(t.entries, capacity)
	t.changes, t.built = 0, t.size/float64(t.count)
	t.Settle()
}

// build makes a subtree of the height that holds capacity items.
func (t *Tree) build(entries []entry, capacity int) int32 {
	index := t.newNode(capacity == fanout)
	if capacity > fanout {
		t.fill(index, entries, capacity/fanout)
		return index
	}
	for _, e := range entries {
		t.push(index, e)
	}
	return index
}

// fill halves entries until each part fits in one child of the node.
func (t *Tree) fill(index int32, entries []entry, capacity int) {
	children := (len(entries) + capacity - 1) / capacity
	if children == 1 {
		t.push(index, t.entryFor(t.build(entries, capacity)))
		return
	}
	cut := len(entries) * (children / 2) / children
	divide(entries, cut)
	t.fill(index, entries[:cut], capacity)
	t.fill(index, entries[cut:], capacity)
}

// divide moves the cut entries that come first, along the axis on which they
// spread most, to the front. It is Hoare's selection.
func divide(entries []entry, cut int) {
	spread := Nothing
	for i := 0; i < len(entries); i += 1 + len(entries)/32 {
		center := entries[i].box.Center()
		spread = spread.Union(geom.Rect{Min: center, Max: center})
	}
	axis := geom.V(1, 0)
	if size := spread.Size(); size.Y > size.X {
		axis = geom.V(0, 1)
	}
	key := func(i int) float32 { return entries[i].box.Min.Add(entries[i].box.Max).Dot(axis) }
	for lo, hi := 0, len(entries)-1; lo < hi; {
		pivot, i, j := key(cut), lo, hi
		for i <= j {
			for key(i) < pivot {
				i++
			}
			for key(j) > pivot {
				j--
			}
			if i <= j {
				entries[i], entries[j] = entries[j], entries[i]
				i, j = i+1, j-1
			}
		}
		if j < cut {
			lo = i
		}
		if cut < i {
			hi = j
		}
	}
}
