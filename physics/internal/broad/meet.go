package broad

// A leaf remembers its boxes as they were at the last Settle. Two items have
// met if their boxes overlap now and did not then. Only a leaf that has changed
// can hold such an item, and it is compared with its neighbours leaf by leaf,
// which shares one descent of the tree among sixteen items.

import "math/bits"

// Changed returns the number of leaves that have changed since [Tree.Settle].
func (t *Tree) Changed() int { return len(t.changed) }

// Forget makes all of an item's overlaps count as new.
func (t *Tree) Forget(item int32) {
	place := t.places[item]
	t.edit(place/fanout).known.set(place, Nothing)
	t.markChanged(place / fanout)
}

func (t *Tree) markChanged(index int32) {
	if n := &t.nodes[index]; !n.changed {
		n.changed = true
		t.changed = append(t.changed, index)
	}
}

// Settle makes the present overlaps old, and rebuilds the tree if it has grown loose.
func (t *Tree) Settle() {
	for _, index := range t.changed {
		n := t.edit(index)
		n.known, n.changed = n.boxes, false
	}
	t.changed = t.changed[:0]
	t.tidy()
}

// A Search collects the items that have met. It may also report two that
// overlapped before, but it misses none and reports none twice.
type Search struct {
	Met [][2]int32

	leaf   *node
	bounds [4]float32
	// A changed leaf from this index on finds the pairs itself.
	yieldFrom int32
}

// Within searches one of t's changed leaves against the rest of t.
func (s *Search) Within(t *Tree, changed int) { s.run(t, changed, t, t.changed[changed]+1) }

// Across searches one of t's changed leaves against another tree. When two trees
// are searched against each other, exactly one of them must lead.
func (s *Search) Across(t *Tree, changed int, other *Tree, lead bool) {
	var yieldFrom int32
	if lead {
		yieldFrom = int32(len(other.nodes))
	}
	s.run(t, changed, other, yieldFrom)
}

func (s *Search) run(t *Tree, changed int, other *Tree, yieldFrom int32) {
	s.leaf, s.yieldFrom = &t.nodes[t.changed[changed]], yieldFrom
	if !s.leaf.leaf || s.leaf.count == 0 || other.count == 0 {
		return
	}
	s.bounds = corners(t.boundsOf(s.leaf))
	s.descend(other, other.root, ^uint32(0))
}

// descend takes the lanes of the searching leaf that can reach the node.
func (s *Search) descend(t *Tree, index int32, lanes uint32) {
	n := &t.nodes[index]
	if n.leaf {
		s.compare(n, index, lanes)
		return
	}
	for hits := n.meeting(&s.bounds); hits != 0; hits &= hits - 1 {
		lane := int32(bits.TrailingZeros32(hits))
		if child := n.child[lane%fanout]; !s.yields(&t.nodes[child], child) {
			box := corners(n.get(lane))
			if lanes := s.leaf.meeting(&box); lanes != 0 {
				s.descend(t, child, lanes)
			}
		}
	}
}

func (s *Search) yields(n *node, index int32) bool {
	return index >= s.yieldFrom && n.leaf && n.changed
}

func (s *Search) compare(n *node, index int32, lanes uint32) {
	if s.yields(n, index) {
		return
	}
	for lanes &= 1<<s.leaf.count - 1; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % fanout
		var met [2]uint8
		newOverlap(&met, n, &s.leaf.minX[lane])
		hits := uint32(met[0]) + uint32(met[1])*256
		if n == s.leaf {
			hits &= 1<<lane - 1
		}
		for ; hits != 0; hits &= hits - 1 {
			s.Met = append(s.Met, [2]int32{s.leaf.child[lane], n.child[bits.TrailingZeros32(hits)%fanout]})
		}
	}
}
