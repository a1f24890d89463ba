package timer

// The tree finds the slots that are due. Its leaves are the slots' due times, and
// a node has eight children, which share a cache line.
//
// Invariant: a node is no later than any of its children. It may be earlier, since
// putting a timer off changes only its leaf; the next visit corrects that.

import (
	"math"
	"math/bits"
	"slices"
	"time"
	"unsafe"
)

const fanOut = 8

// key is a due time, or with the bit taken, a time that is not waited for.
type key uint64

const (
	taken key = 1 << 63
	none  key = math.MaxUint64
)

func (k key) due() time.Duration { return time.Duration(k &^ taken) }

type tree struct {
	levels   []column[key] // leaves first; the last level is the root's children
	earliest key           // the root
	visits   []visit       // scratch: the nodes that takeDue opened, top level first
}

// visit is an opened node.
type visit struct {
	node   uint32
	parent uint32 // its place among the visits
	due    uint64 // a bit for each child that is due
	rest   key    // the earliest of the others
}

// resize makes room for exactly so many pages of leaves.
func (t *tree) resize(pages int) {
	height, shrinks := 0, len(t.levels) > 0 && pages < len(t.levels[0])
	for nodes := pages * pageSize; nodes > 1; nodes = (nodes + fanOut - 1) / fanOut {
		isNew := height == len(t.levels)
		if isNew {
			t.levels = append(t.levels, nil)
		}
		level, want := &t.levels[height], (nodes+pageSize-1)/pageSize
		if shrinks {
			*level = truncate(*level, want)
			fill(level.lastPage()[(nodes-1)%pageSize+1:]) // nothing may lead to a node that is gone
		}
		for len(*level) < want {
			level.grow()
			fill(level.lastPage())
		}
		if isNew && pages > 1 {
			*level.at(0) = t.earliest // the old root
		}
		height++
	}
	t.levels = truncate(t.levels, height)
}

func fill(keys []key) {
	for i := range keys {
		keys[i] = none
	}
}

func (t *tree) leaf(index uint32) *key { return t.levels[0].at(index) }

// set changes a leaf. The lowest levels change too often for a branch to pay.
func (t *tree) set(index uint32, due key) {
	levels := t.levels[:3]
	parent, grandparent := levels[1].at(index/fanOut), levels[2].at(index/fanOut/fanOut)
	*levels[0].at(index), *parent, *grandparent = due, min(*parent, due), min(*grandparent, due)
	t.lower(3, index/fanOut/fanOut/fanOut, due)
}

// lowerAbove restores the invariant from a node of level 2 upwards.
func (t *tree) lowerAbove(node uint32) {
	t.lower(2, node, slices.Min(unsafe.Slice(t.levels[1].at(node*fanOut), fanOut)))
}

// lower makes a node and its ancestors no later than due.
func (t *tree) lower(level int, node uint32, due key) {
	for _, nodes := range t.levels[level:] {
		k := nodes.at(node)
		if *k <= due {
			return
		}
		*k, node = due, node/fanOut
	}
	t.earliest = min(t.earliest, due)
}

// takeDue appends the leaves that now has reached, in the order of their slots, and
// marks them as taken. It goes level by level, in passes whose stores do not wait
// for their loads, so that the cache misses overlap.
func (t *tree) takeDue(now time.Duration, due []entry) []entry {
	const tallest = 32/3 + 1
	var bounds [tallest + 2]int // visits[bounds[l+1]:bounds[l]] opened the parents of level l
	visits, end := t.visits[:0], key(now)+1
	visits = append(visits, visit{}) // the root
	for level := len(t.levels) - 1; level >= 0; level-- {
		bounds[level] = len(visits)
		open(visits[bounds[level+1]:], t.levels[level], end)
		if level > 0 {
			visits = appendDueChildren(visits, bounds[level+1])
		}
	}
	leaves, count := t.levels[0], 0
	for _, v := range visits[bounds[1]:] {
		count += bits.OnesCount64(v.due)
	}
	due = slices.Grow(due, count)
	for _, v := range visits[bounds[1]:] {
		keys := (*[fanOut]key)(unsafe.Pointer(leaves.at(v.node * fanOut)))
		for which := v.due; which != 0; which &= which - 1 {
			place := uint32(bits.TrailingZeros64(which)) % fanOut
			due = append(due, entry{uint64(keys[place]), v.node*fanOut + place})
			keys[place] |= taken
		}
	}
	for level := 1; level < len(t.levels); level++ {
		nodes := t.levels[level]
		for _, v := range visits[bounds[level]:bounds[level-1]] {
			node, parent := nodes.at(v.node), &visits[v.parent]
			*node, parent.rest = v.rest, min(parent.rest, v.rest)
		}
	}
	t.visits, t.earliest = visits, visits[0].rest
	return due
}

// open looks at the children of some nodes.
func open(visits []visit, children column[key], end key) {
	for part := range slices.Chunk(visits, warmAtOnce) {
		if len(children) > pagesInCache {
			var sum key
			for i := range part {
				sum += *children.at(part[i].node * fanOut)
			}
			consume(byte(sum))
		}
		split(part, children, end)
	}
}

// split has no branch: the subtraction wraps the keys before end around, to be the latest.
func split(visits []visit, children column[key], end key) {
	for i := range visits {
		v := &visits[i]
		keys, due := (*[fanOut]key)(unsafe.Pointer(children.at(v.node*fanOut))), uint64(0)
		wrap := func(k key) uint64 {
			after, borrow := bits.Sub64(uint64(k), uint64(end), 0)
			due, _ = bits.Add64(due, due, borrow)
			return after
		}
		upper := min(min(wrap(keys[7]), wrap(keys[6])), min(wrap(keys[5]), wrap(keys[4])))
		lower := min(min(wrap(keys[3]), wrap(keys[2])), min(wrap(keys[1]), wrap(keys[0])))
		v.due, v.rest = due, key(min(upper, lower, uint64(none-end)))+end
	}
}

// appendDueChildren appends the due children of visits[first:].
func appendDueChildren(visits []visit, first int) []visit {
	for parent, last := first, len(visits)-1; parent <= last; parent++ {
		v := &visits[parent]
		for child, which := v.node*fanOut, v.due; which != 0; which &= which - 1 {
			visits = append(visits, visit{node: child + uint32(bits.TrailingZeros64(which)), parent: uint32(parent)})
		}
	}
	return visits
}
