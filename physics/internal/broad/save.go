package broad

import (
	"slices"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/stage/geom"
)

// Saved is the form of a tree, which decides the order in which it finds things. The boxes come from its items.
type Saved struct {
	Nodes          []savedNode
	Root           int32
	Spare, Changed []int32
	Changes        int
	Size, Built    float64
}

type savedNode struct {
	Leaf     bool
	Count    int32
	Children [fanout]int32
	Known    [fanout]geom.Rect
}

// Save returns the form of a refitted tree.
func (t *Tree) Save() Saved {
	saved := Saved{Changes: t.changes, Size: t.size, Built: t.built}
	if t.count == 0 {
		return saved
	}
	saved.Nodes, saved.Root = make([]savedNode, len(t.nodes)), t.root
	saved.Spare, saved.Changed = append(saved.Spare, t.spare...), append(saved.Changed, t.changed...)
	for i := range t.nodes {
		n, to := &t.nodes[i], &saved.Nodes[i]
		to.Leaf, to.Count = n.leaf && n.count > 0, n.count
		for lane := range n.count {
			if to.Children[lane] = n.child[lane]; n.leaf {
				to.Known[lane] = n.known.get(lane)
			}
		}
	}
	return saved
}

// Load makes an empty tree hold the items, and reports whether the saved form is a tree of exactly those.
func (t *Tree) Load(saved *Saved, items ids.Set, boxes []geom.Rect) bool {
	l := loader{Tree: t, saved: saved, items: items, boxes: boxes}
	t.nodes, t.places = make([]node, len(saved.Nodes)), slices.Repeat([]int32{none}, items.End())
	for i := range t.nodes {
		t.nodes[i].place = none
		t.nodes[i].empty()
	}
	if len(t.nodes) > 0 && !l.subtree(saved.Root, 0) || t.count != items.Len() {
		return false
	}
	for _, index := range saved.Spare {
		if !l.claim(index) {
			return false
		}
	}
	t.changed = t.changed[:0]
	for i := range t.nodes {
		t.nodes[i].changed = false
	}
	for _, index := range saved.Changed {
		if index < 0 || int(index) >= len(t.nodes) {
			return false
		}
		t.markChanged(index)
	}
	t.root, t.spare, t.changes, t.size, t.built = saved.Root, saved.Spare, saved.Changes, saved.Size, saved.Built
	return true
}

type loader struct {
	*Tree
	saved          *Saved
	items, claimed ids.Set
	boxes          []geom.Rect
}

func (l *loader) claim(index int32) bool {
	if index < 0 || int(index) >= len(l.nodes) || l.claimed.Has(index) {
		return false
	}
	l.claimed.Add(index)
	return true
}

func (l *loader) subtree(index int32, depth int) bool {
	const deepest = 64
	if depth > deepest || !l.claim(index) {
		return false
	}
	n, from := &l.nodes[index], &l.saved.Nodes[index]
	if n.leaf = from.Leaf; from.Count < 1 || from.Count > fanout {
		return false
	}
	for lane, child := range from.Children[:from.Count] {
		switch {
		case n.leaf && child >= 0 && l.items.Has(child) && l.places[child] == none:
			l.push(index, entry{l.boxes[child], child})
			n.known.set(int32(lane), from.Known[lane])
			l.count++
		case !n.leaf && l.subtree(child, depth+1):
			l.push(index, l.entryFor(child))
		default:
			return false
		}
	}
	return true
}
