// Package kernel holds the rasteriser's inner loops. They are generated, in
// vector and portable forms that give the same pixels, from the one description
// in internal/kernelgen/render. None checks bounds.
package kernel

// Op is something that can be painted.
type Op uint8

// Func paints a region of a tile, whose rows are Stride apart. (x, y) is the
// centre of the pixel at dst, less the centre of the shape.
type Func func(dst *uint32, width, height int, x, y float32, shape *Shape, source *Source)
