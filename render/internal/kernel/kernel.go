// Package kernel holds the rasteriser's inner loops. They are generated, in
// vector and portable forms that give the same pixels, from the one description
// in internal/kernelgen/render. None checks bounds.
package kernel

import "github.com/framerail/framerail/stage/geom"

// Op is something that can be painted.
type Op uint8

// Func paints a region whose rows are stride bytes apart. (x, y) is the centre of the pixel at dst, less
// the centre of the shape. It may read up to Overrun pixels past each row, and write them back unchanged.
type Func func(dst *uint32, stride, width, height int, x, y float32, shape *Shape, source *Source)

// Consecutive are the pieces that name a polygon's first sides, for Edges.
var Consecutive = func() (pieces [MaxEdges]int32) {
	for i := range pieces {
		pieces[i] = int32(i)
	}
	return pieces
}()

// Polygon adds every side of a chain of points to the cells that Winding sums. See Edges.
func Polygon(cells *float32, width, height int, points []geom.Vec, x, y, cos, sin float32, scratch *EdgeScratch) {
	for first := 0; first < len(points)-1; first += MaxEdges {
		Edges(cells, width, height, &points[first].X, &Consecutive[0], min(MaxEdges, len(points)-1-first), x, y, cos, sin, scratch)
	}
}
