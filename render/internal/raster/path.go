package raster

import (
	"math"
	"slices"

	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage/geom"
)

// path is the rest of a polygon, a stroke or some glyphs: a range of a batch's points, segments or stamps.
type path struct {
	first, count int32
	index        int32 // where its column index starts in the batch's indexes, or -1 if it has none
}

// shortPath is the most pieces that a tile looks through without an index.
const shortPath = 24

// pieces lists the sides or segments of p, counting from its first, that may lie in the column of tiles at x.
func (b *batch) pieces(p *prim, x int16) (first int, pieces []int32) {
	path := b.paths[p.ref]
	if path.index < 0 {
		return int(path.first), kernel.Consecutive[:path.count]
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
		if to < float32(bounds.x0) || from >= float32(bounds.x1) {
			return 0, -1
		}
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
	p.op, p.extra = kernel.Traced, strokeExtra
}

// polygon adds a closed chain of points.
func (b *batch) polygon(points []geom.Vec, view *Projection) {
	if len(points) < 3 {
		return
	}
	b.contour = slices.Grow(b.contour[:0], len(points))[:len(points)]
	x, y, far := view.direction(point{view.zoom, 0}), view.direction(point{0, view.zoom}), b.clip.reach+b.clip.reach
	for i, v := range points {
		d := widen(v).sub(view.from)
		p := x.scale(d.x).add(y.scale(d.y)).add(view.to)
		if b.contour[i] = p; !(math.Abs(p.x-b.clip.x) < far && math.Abs(p.y-b.clip.y) < far) {
			if !allFinite(points) {
				return
			}
			b.cutContour(points, view)
			break
		}
	}
	if len(b.contour) == 0 {
		return
	}
	first, from := len(b.points), b.contour[len(b.contour)-1]
	lo, hi := from, from
	b.points = append(b.points, from.narrow())
	for _, to := range b.contour {
		// The kernel visits all of a side's bounds, so a long, slanting one goes in pieces.
		const width, height = 32, 8
		if d := to.sub(from); math.Abs(d.x) > width && math.Abs(d.y) > height {
			pieces := math.Ceil(lesser(math.Abs(d.x)/width, math.Abs(d.y)/height))
			for piece := 1.0; piece < pieces; piece++ {
				b.points = append(b.points, from.add(d.scale(piece/pieces)).narrow())
			}
		}
		b.points, from = append(b.points, to.narrow()), to
		lo, hi = point{min(lo.x, to.x), min(lo.y, to.y)}, point{max(hi.x, to.x), max(hi.y, to.y)} // which is the lesser cannot be predicted
	}
	bounds := b.clip.touched(lo.x, lo.y, hi.x, hi.y)
	if bounds.empty() {
		b.points = b.points[:first]
		return
	}
	p := b.addPath(bounds, first, len(b.points)-first-1, func(i int) (float32, float32) {
		return min(b.points[i].X, b.points[i+1].X), max(b.points[i].X, b.points[i+1].X)
	})
	p.op, p.extra = kernel.Winding, polygonExtra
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
				y := (from.cross(to) + float64(limit*(from.y-to.y))) / (from.x - to.x)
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
