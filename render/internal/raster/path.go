package raster

import (
	"math"
	"slices"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage/geom"
)

// edge is a side of a polygon in pixels, from left to right.
type edge struct {
	left, right float32
	y, slope    float64 // at left; an upright edge has no slope
	heights     interval
	sign        float32 // 1 if the polygon goes along it rightward, or -1
}

// path is the rest of a polygon, a stroke or some glyphs: a range of a batch's edges, segments or stamps.
type path struct {
	first, count int32
	index        int32 // where its column index starts in the batch's indexes, or -1 if it has none
}

// shortPath is the most pieces that a tile looks through without an index.
const shortPath = 24

var everyPiece = func() (pieces [shortPath]int32) {
	for i := range pieces {
		pieces[i] = int32(i)
	}
	return pieces
}()

// pieces lists the edges or segments of p, counting from its first, that may lie in the column of tiles at x.
func (b *batch) pieces(p *prim, x int16) (first int, pieces []int32) {
	path := b.paths[p.ref]
	if path.index < 0 {
		return int(path.first), everyPiece[:path.count]
	}
	left, _, _, _ := p.bounds.tiles()
	starts := b.indexes[int(path.index)+int(x)/tileWidth-left:]
	return int(path.first), b.indexes[starts[0]:starts[1]]
}

// addPath adds a prim for count pieces, of which extent gives the first and last pixel column.
func (b *batch) addPath(bounds rect, first, count int, extent func(piece int) (from, to float32)) *prim {
	p := b.add(bounds)
	p.ref = int32(len(b.paths))
	b.paths = append(b.paths, path{int32(first), int32(count), -1})
	if count <= shortPath {
		return p
	}
	left, _, right, _ := bounds.tiles()
	span := func(piece int) (int, int) {
		from, to := extent(first + piece)
		return int(greater(from, float32(bounds.x0)))/tileWidth - left, int(clamp(to, 0, float32(bounds.x1-1)))/tileWidth - left
	}
	columns := right - left + 1
	b.columns.reset(columns)
	for piece := range count {
		b.columns.count(span(piece))
	}
	b.columns.allot()
	for piece := range count {
		from, to := span(piece)
		b.columns.put(from, to, piece)
	}
	b.paths[p.ref].index = int32(len(b.indexes))
	items := int32(len(b.indexes) + columns + 1)
	for _, start := range b.columns.starts[:columns+1] {
		b.indexes = append(b.indexes, items+start)
	}
	b.indexes = append(b.indexes, b.columns.items...)
	return p
}

func allFinite(points []geom.Vec) bool {
	return !slices.ContainsFunc(points, func(v geom.Vec) bool { return !v.Finite() })
}

// stroke adds the points within border pixels of a chain of segments.
func (b *batch) stroke(points []geom.Vec, closed bool, border float64) {
	if len(points) < 2 || !allFinite(points) {
		return
	}
	first, from, rest := len(b.segments), points[0], points[1:]
	if closed {
		from, rest = points[len(points)-1], points
	}
	for _, to := range rest {
		s := segment(widen(from), widen(to))
		b.view.slab(&s)
		b.segments, from = b.appendCapsule(b.segments, &b.clip, s, border, 0), to
	}
	var bounds rect
	for i := first; i < len(b.segments); i++ {
		bounds = bounds.union(b.segments[i].bounds)
	}
	if bounds.empty() {
		return
	}
	p := b.addPath(bounds, first, len(b.segments)-first, func(i int) (float32, float32) {
		return float32(b.segments[i].bounds.x0), float32(b.segments[i].bounds.x1 - 1)
	})
	p.op, p.extra = kernel.Mask, strokeExtra
}

func (b *batch) polygon(points []geom.Vec) {
	if first := len(b.edges); len(points) > 2 && allFinite(points) {
		b.addContour(points, &b.view)
		b.addPolygon(first)
	}
}

// addContour adds the edges of a closed contour.
func (b *batch) addContour(points []geom.Vec, view *Projection) {
	const far, leastWidth = 2 * MaxSize, 1e-9
	b.contour = b.contour[:0]
	for _, v := range points {
		p := view.point(widen(v))
		if math.Abs(p.x) > far || math.Abs(p.y) > far {
			b.cutContour(points, view)
			break
		}
		b.contour = append(b.contour, p)
	}
	if len(b.contour) == 0 {
		return
	}
	from := b.contour[len(b.contour)-1]
	for _, to := range b.contour {
		// Which way an edge runs cannot be predicted, so this indexes where it might branch.
		ends, back := [2]point{from, to}, math.Float64bits(to.x-from.x)>>63
		left, right, sign := ends[back], ends[1-back], float32(1-2*int(back))
		if x0, x1 := float32(left.x), float32(right.x); right.x > b.clip.left && left.x < b.clip.right {
			var slope float64
			if x1-x0 > leastWidth {
				slope = (right.y - left.y) / (float64(x1) - float64(x0))
			}
			b.edges = append(b.edges, edge{x0, x1, left.y, slope, interval{min(from.y, to.y), max(from.y, to.y)}, sign})
		}
		from = to
	}
}

// cutContour sets b.contour to the part of a huge contour that is near the clip
// (Sutherland and Hodgman). It cuts before it projects, while the points are exact.
func (b *batch) cutContour(points []geom.Vec, view *Projection) {
	b.contour = b.contour[:0]
	for _, v := range points {
		b.contour = append(b.contour, widen(v))
	}
	centre, reach := view.unproject(point{b.clip.x, b.clip.y}), b.clip.reach/view.zoom
	for range 4 { // cut off the right side, then turn a quarter
		limit := centre.x + reach
		b.cut = b.cut[:0]
		for i, to := range b.contour {
			from := b.contour[(i+len(b.contour)-1)%len(b.contour)]
			if (from.x <= limit) != (to.x <= limit) {
				y := (from.cross(to) + limit*(from.y-to.y)) / (from.x - to.x)
				b.cut = append(b.cut, point{clamp(y, lesser(from.y, to.y), greater(from.y, to.y)), -limit})
			}
			if to.x <= limit {
				b.cut = append(b.cut, point{to.y, -to.x})
			}
		}
		b.contour, b.cut, centre = b.cut, b.contour, point{centre.y, -centre.x}
	}
	for i, p := range b.contour {
		p = view.point(p) // near the clip, unless the camera is so far out that rounding has taken over
		b.contour[i] = point{clamp(p.x, -4*MaxSize, 4*MaxSize), clamp(p.y, -4*MaxSize, 4*MaxSize)}
	}
}

// addPolygon makes a prim of the edges from first on.
func (b *batch) addPolygon(first int) {
	x, y := interval{math.Inf(1), math.Inf(-1)}, interval{math.Inf(1), math.Inf(-1)}
	for i := first; i < len(b.edges); i++ {
		e := &b.edges[i]
		x = interval{min(x.lo, float64(e.left)), max(x.hi, float64(e.right))}
		y = interval{min(y.lo, e.heights.lo), max(y.hi, e.heights.hi)}
	}
	bounds := b.clip.touched(x.lo, y.lo, x.hi, y.hi)
	if bounds.empty() {
		b.edges = b.edges[:first]
		return
	}
	p := b.addPath(bounds, first, len(b.edges)-first, func(i int) (float32, float32) { return b.edges[i].left, b.edges[i].right })
	p.op, p.extra = kernel.Winding, polygonExtra
}

// at returns the height of e at x.
func (e *edge) at(x float32) float64 { return e.y + (float64(x)-float64(e.left))*e.slope }

// across returns the heights that e takes between two values of x.
func (e *edge) across(left, right float32) interval {
	a, b := e.at(left), e.at(right)
	return interval{min(a, b), max(a, b)} // which is the lesser cannot be predicted
}
