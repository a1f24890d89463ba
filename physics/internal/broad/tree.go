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
	"unsafe"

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
	child       [fanout]int32 // items in a leaf, else nodes
	count       int32
	place       int32 // of this node in its parent; none for the root
	leaf, stale bool
	_           [54]byte // to a whole number of cache lines
}

// A place is an entry of a node: node*fanout + lane.

// Tree indexes boxes by small integers. The zero Tree is empty.
type Tree struct {
	nodes  []node
	spare  []int32
	root   int32
	places []int32 // of each item
	stale  []int32 // nodes whose box in their parent is out of date
	count  int

	changes     int     // since the last build
	size, built float64 // the summed perimeter of the nodes: now, and per item when built
	entries     []entry
}

func (b *boxes) get(lane int32) geom.Rect {
	lane &= fanout - 1
	return geom.Rect{Min: geom.V(b.minX[lane], b.minY[lane]), Max: geom.V(b.maxX[lane], b.maxY[lane])}
}

func (b *boxes) set(lane int32, r geom.Rect) {
	lane &= fanout - 1
	b.minX[lane], b.minY[lane], b.maxX[lane], b.maxY[lane] = r.Min.X, r.Min.Y, r.Max.X, r.Max.Y
}

func (n *node) bounds() geom.Rect {
	r := Nothing
	for lane := range n.count {
		r = Union(r, n.get(lane))
	}
	return r
}

// Union returns the smallest box around a and b.
func Union(a, b geom.Rect) geom.Rect {
	return geom.Rect{
		Min: geom.Vec{X: min(a.Min.X, b.Min.X), Y: min(a.Min.Y, b.Min.Y)},
		Max: geom.Vec{X: max(a.Max.X, b.Max.X), Y: max(a.Max.Y, b.Max.Y)},
	}
}

func perimeter(r geom.Rect) float32 { return r.Max.X - r.Min.X + r.Max.Y - r.Min.Y }

func (n *node) meeting(box *geom.Rect) uint32 {
	var hits [2]uint8
	overlap(&hits, &n.boxes, (*[4]float32)(unsafe.Pointer(box)))
	return uint32(hits[0]) + uint32(hits[1])*256
}

// Query calls visit for each item whose box meets box, until it returns false.
// It reports whether it got to the end.
func (t *Tree) Query(box geom.Rect, visit func(item int32) bool) bool {
	return t.count == 0 || t.query(&t.nodes[t.root], &box, visit)
}

func (t *Tree) query(n *node, box *geom.Rect, visit func(int32) bool) bool {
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
	box := Union(geom.Rect{Min: r.Origin, Max: r.Origin}, geom.Rect{Min: end, Max: end})
	return geom.Rect{Min: box.Min.Sub(r.Pad), Max: box.Max.Add(r.Pad)}
}

func (t *Tree) cast(n *node, ray *Ray, visit func(int32)) {
	var met [fanout]struct {
		lane  int32
		ahead float32
	}
	count, box := 0, ray.bounds()
	run, rise := max(ray.Delta.X, -ray.Delta.X), max(ray.Delta.Y, -ray.Delta.Y)
	for hits := n.meeting(&box); hits != 0; hits &= hits - 1 {
		lane := int32(bits.TrailingZeros32(hits))
		r := n.get(lane)
		offset, half := r.Center().Sub(ray.Origin), r.Size().Scale(0.5).Add(ray.Pad)
		if side, span := ray.Delta.Cross(offset), half.X*rise+half.Y*run; side > span || side < -span {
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
