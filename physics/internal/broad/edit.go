package broad

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// Insert adds an item that is not in the tree. Call [Tree.Refit] before the next query.
func (t *Tree) Insert(item int32, box geom.Rect) {
	for int(item) >= len(t.places) {
		t.places = append(t.places, none)
	}
	if t.count == 0 {
		t.clear()
		t.root = t.newNode(true)
	}
	t.count++
	t.changes++
	at := t.root
	for n := &t.nodes[at]; !n.leaf; n = &t.nodes[at] {
		best, least := int32(0), float32(math.MaxFloat32)
		for lane := range n.count {
			// The least growth wins, and among equals the smallest.
			old := n.get(lane)
			if cost := perimeter(old.Union(box)) - float32(0.99*perimeter(old)); cost < least {
				best, least = lane, cost
			}
		}
		at = n.child[best]
	}
	t.add(at, entry{box, item})
}

// Remove takes an item out. Call [Tree.Refit] before the next query.
func (t *Tree) Remove(item int32) {
	t.count--
	t.changes++
	t.drop(t.places[item])
	t.places[item] = none
	t.placeLog.Mark(item)
}

// Empty takes every item out.
func (t *Tree) Empty() {
	t.clear()
	t.places, t.count, t.changes = t.places[:0], 0, 0
}

// Move changes an item's box. Call [Tree.Refit] before the next query.
func (t *Tree) Move(item int32, box geom.Rect) {
	place := t.places[item]
	n := &t.nodes[place/fanout]
	if !n.get(place).Overlaps(box) && t.far(n, box) {
		t.Remove(item)
		t.Insert(item, box)
		return
	}
	t.changes++
	n.set(place, box)
	t.markStale(place / fanout)
	t.markChanged(place / fanout)
}

// far reports whether a box would stretch a leaf to more than twice its size.
func (t *Tree) far(leaf *node, box geom.Rect) bool {
	bounds := t.boundsOf(leaf)
	return perimeter(bounds.Union(box)) > 2*perimeter(bounds)
}

// Refit brings the nodes up to date with the changes since the last call.
func (t *Tree) Refit() {
	t.version += uint64(len(t.stale))
	for done := 0; done < len(t.stale); { // the list grows as parents turn stale
		n := t.edit(t.stale[done])
		done++
		if n.stale = false; n.place == none {
			continue
		}
		parent := &t.nodes[n.place/fanout]
		if old, box := parent.get(n.place), n.bounds(); box != old {
			t.size += float64(perimeter(box) - perimeter(old))
			parent.set(n.place, box)
			t.markStale(n.place / fanout)
		}
	}
	t.stale = t.stale[:0]
}

func (t *Tree) markStale(index int32) {
	if n := &t.nodes[index]; !n.stale {
		n.stale = true
		t.stale = append(t.stale, index)
	}
}

func (t *Tree) clear() {
	t.nodes, t.spare, t.stale, t.changed, t.size = t.nodes[:0], t.spare[:0], t.stale[:0], t.changed[:0], 0
}

func (t *Tree) newNode(leaf bool) (index int32) {
	if last := len(t.spare) - 1; last >= 0 {
		index, t.spare = t.spare[last], t.spare[:last]
	} else {
		index, t.nodes = int32(len(t.nodes)), append(t.nodes, node{})
	}
	n := t.edit(index)
	n.leaf, n.place = leaf, none
	n.empty()
	return index
}

func (n *node) empty() {
	n.count = 0
	for lane := range int32(fanout) {
		n.set(lane, Nothing)
	}
}

// put writes an entry to a place, and tells the child where it is.
func (t *Tree) put(place int32, e entry) {
	n := t.edit(place / fanout)
	n.set(place, e.box)
	if n.child[place%fanout] = e.child; n.leaf {
		t.places[e.child] = place
		t.placeLog.Mark(e.child)
		t.Forget(e.child)
	} else {
		t.edit(e.child).place = place
	}
}

// push appends an entry to a node that has room.
func (t *Tree) push(index int32, e entry) {
	t.put(index*fanout+t.nodes[index].count, e)
	t.nodes[index].count++
}

// entryFor returns the entry that a node's parent needs.
func (t *Tree) entryFor(index int32) entry {
	box := t.nodes[index].bounds()
	t.size += float64(perimeter(box))
	return entry{box, index}
}

// add appends an entry to a node, splitting it if it is full.
func (t *Tree) add(index int32, e entry) {
	t.markStale(index)
	n := &t.nodes[index]
	if n.count < fanout {
		t.push(index, e)
		return
	}
	all := [fanout + 1]entry{fanout: e}
	for lane := range int32(fanout) {
		all[lane] = entry{n.get(lane), n.child[lane]}
	}
	n.empty()
	divide(all[:], fanout/2)
	sibling := t.newNode(n.leaf)
	for i, e := range all {
		t.push([2]int32{index, sibling}[min(i/(fanout/2), 1)], e)
	}
	if index == t.root {
		t.root = t.newNode(false)
		t.push(t.root, t.entryFor(index))
	}
	t.add(t.nodes[index].place/fanout, t.entryFor(sibling))
}

// drop removes the entry at a place, and its node too if that leaves it empty.
func (t *Tree) drop(place int32) {
	index := place / fanout
	n := t.edit(index)
	if !n.leaf {
		t.size -= float64(perimeter(n.get(place)))
	}
	if n.count--; n.count != place%fanout {
		t.put(place, entry{n.get(n.count), n.child[n.count]})
	}
	n.set(n.count, Nothing)
	if n.count > 0 || n.place == none {
		t.markStale(index)
		return
	}
	t.drop(n.place)
	n.place, t.spare = none, append(t.spare, index)
}
