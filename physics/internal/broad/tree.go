// Package broad finds the boxes that meet a box or a ray.
//
// The index is an R-tree whose nodes hold sixteen boxes side by side, so that a
// query tests a whole node with a few vector instructions. A box that moves
// stays in its node, and the tree is rebuilt once such moves have loosened it.
//
// Queries write nothing, so any number may run at once between changes.
package broad

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/stage/geom"
)

const (
	fanout = 16
	none   = -1
)

// Nothing meets no box, and is the identity of union.
var Nothing = geom.Rect{Min: geom.V(math.MaxFloat32, math.MaxFloat32), Max: geom.V(-math.MaxFloat32, -math.MaxFloat32)}

type boxes struct{ minX, minY, maxX, maxY [fanout]float32 }

type node struct {
	boxes
	known                boxes         // of a leaf, at the last Settle
	child                [fanout]int32 // items in a leaf, else nodes
	count                int32
	place                int32 // of this node in its parent; none for the root
	leaf, stale, changed bool
	_                    [53]byte // to a whole number of cache lines
}

// A place is an entry of a node: node*fanout + lane.

// Tree indexes boxes by small integers. The zero Tree is empty.
type Tree struct {
	nodes   []node
	spare   []int32
	root    int32
	places  []int32 // of each item
	stale   []int32 // nodes whose box in their parent is out of date
	changed []int32 // leaves
	count   int

	changes     int     // since the last build
	size, built float64 // the summed perimeter of the nodes: now, and per item when built
	entries     []entry

	nodeLog, placeLog ids.Log
	version           uint64
}

// Len returns the number of items.
func (t *Tree) Len() int { return t.count }

// Version differs after any change to a refitted tree's items, until [Tree.Shrink].
func (t *Tree) Version() uint64 { return t.version }

func (b *boxes) get(lane int32) geom.Rect {
	lane &= fanout - 1
	return geom.Rect{Min: geom.V(b.minX[lane], b.minY[lane]), Max: geom.V(b.maxX[lane], b.maxY[lane])}
}

func (b *boxes) set(lane int32, r geom.Rect) {
	lane &= fanout - 1
	b.minX[lane], b.minY[lane], b.maxX[lane], b.maxY[lane] = r.Min.X, r.Min.Y, r.Max.X, r.Max.Y
}

func (n *node) bounds() geom.Rect {
	// Integers compare without the branches and NaN handling that floats need.
	minX, minY, maxX, maxY := int32(math.MaxInt32), int32(math.MaxInt32), int32(math.MinInt32), int32(math.MinInt32)
	for lane := range fanout {
		minX, minY = min(minX, ordinal(n.minX[lane])), min(minY, ordinal(n.minY[lane]))
		maxX, maxY = max(maxX, ordinal(n.maxX[lane])), max(maxY, ordinal(n.maxY[lane]))
	}
	return geom.Rect{Min: geom.V(fromOrdinal(minX), fromOrdinal(minY)), Max: geom.V(fromOrdinal(maxX), fromOrdinal(maxY))}
}

// ordinal maps floats to integers in the same order.
func ordinal(x float32) int32 { return mirror(int32(math.Float32bits(x))) }

func fromOrdinal(i int32) float32 { return math.Float32frombits(uint32(mirror(i))) }

func mirror(i int32) int32 { return i ^ i>>31&math.MaxInt32 }

func perimeter(r geom.Rect) float32 { return r.Max.X - r.Min.X + r.Max.Y - r.Min.Y }

// boundsOf returns the box of a refitted node.
func (t *Tree) boundsOf(n *node) geom.Rect {
	if n.place == none {
		return n.bounds()
	}
	return t.nodes[n.place/fanout].get(n.place)
}

func corners(r geom.Rect) [4]float32 { return [4]float32{r.Min.X, r.Min.Y, r.Max.X, r.Max.Y} }

func (n *node) meeting(box *[4]float32) uint32 {
	var hits [2]uint8
	overlap(&hits, &n.boxes, box)
	return uint32(hits[0]) + uint32(hits[1])*256
}

// Query calls visit for each item whose box meets box, until it returns false.
// It reports whether it got to the end.
func (t *Tree) Query(box geom.Rect, visit func(item int32) bool) bool {
	bounds := corners(box)
	return t.count == 0 || t.query(&t.nodes[t.root], &bounds, visit)
}

func (t *Tree) query(n *node, box *[4]float32, visit func(int32) bool) bool {
	for hits := n.meeting(box); hits != 0; hits &= hits - 1 {
		child := n.child[bits.TrailingZeros32(hits)%fanout]
		if n.leaf && !visit(child) || !n.leaf && !t.query(&t.nodes[child], box, visit) {
			return false
		}
	}
	return true
}

// A Ray runs from Origin to Origin + Limit×Delta, and reaches Pad to each side in x and y.
type Ray struct {
	Origin, Delta, Pad geom.Vec
	Limit              float32
}

// Cast calls visit for each item whose box the ray meets, nearer ones first
// within a node. Visit may lower ray.Limit to prune the rest.
func (t *Tree) Cast(ray *Ray, visit func(item int32)) {
	if t.count > 0 {
		t.cast(&t.nodes[t.root], ray, visit)
	}
}

func (r *Ray) bounds() geom.Rect {
	end := r.Origin.Add(r.Delta.Scale(r.Limit))
	box := geom.Rect{Min: r.Origin, Max: r.Origin}.Union(geom.Rect{Min: end, Max: end})
	return geom.Rect{Min: box.Min.Sub(r.Pad), Max: box.Max.Add(r.Pad)}
}

func (t *Tree) cast(n *node, ray *Ray, visit func(int32)) {
	var met [fanout]struct {
		lane  int32
		ahead float32
	}
	count, box := 0, corners(ray.bounds())
	run, rise := max(ray.Delta.X, -ray.Delta.X), max(ray.Delta.Y, -ray.Delta.Y)
	for hits := n.meeting(&box); hits != 0; hits &= hits - 1 {
		lane := int32(bits.TrailingZeros32(hits))
		r := n.get(lane)
		offset, half := r.Center().Sub(ray.Origin), r.Size().Scale(0.5).Add(ray.Pad)
		if side, span := ray.Delta.Cross(offset), float32(half.X*rise)+float32(half.Y*run); side > span || side < -span {
			continue
		}
		i, ahead := count, ray.Delta.Dot(offset)
		for ; i > 0 && met[i-1].ahead > ahead; i-- {
			met[i] = met[i-1]
		}
		met[i].lane, met[i].ahead = lane, ahead
		count++
	}
	limit := ray.Limit
	for _, m := range met[:count] {
		switch {
		case ray.Limit < limit && !ray.bounds().Overlaps(n.get(m.lane)):
		case n.leaf:
			visit(n.child[m.lane])
		default:
			t.cast(&t.nodes[n.child[m.lane]], ray, visit)
		}
	}
}
