// Command render generates the pixel kernels of package render/internal/kernel.
//
// A kernel walks a region in strips one vector wide, each from top to bottom, so
// that whatever depends only on the column is computed once a strip. It joins a
// source of coverage (cover.go) or of colour (sprite.go) to a blend (blend.go).
package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

//go:generate go run .

const (
	folder    = "../../../render/internal/kernel"
	tileWidth = 128
	stride    = tileWidth + lanes.Block // a strip may overhang its region
)

// region is the description of one kernel of the type kernel.Func.
type region struct {
	*lanes.Kernel
	dst           lanes.Mem
	width, height lanes.U
	x, y          lanes.F // from the shape's centre to the first pixel's
	shape, source lanes.Mem
}

func newRegion(file *lanes.File, name, doc string) *region {
	k := file.Kernel(name, doc)
	return &region{
		k, k.Mem("dst", "*uint32"), k.Count("width"), k.Count("height"), k.Float("x"), k.Float("y"),
		k.Mem("shape", "*Shape"), k.Mem("source", "*Source"),
	}
}

// strips runs body on each strip. Its gain is zero in the lanes that overhang.
func (r *region) strips(body func(gain lanes.F)) {
	width := r.width.Lanes()
	r.EachPadded(r.width, func() { body(lanes.Keep(r.Index().Lt(width), r.param("Gain"))) })
}

// rows runs body on each row of a strip.
func (r *region) rows(body func(j lanes.U, pixels lanes.Mem)) {
	r.Loop(r.height, func(j lanes.U) { body(j, r.dst.Add(j.Times(4*stride))) })
}

func (r *region) param(name string) lanes.F { return shapeRecord.field(r.shape, name).Float() }

func main() {
	file := lanes.NewFile("kernel")
	var ops []op
	for _, c := range covers {
		o := op{name: c.name, doc: c.doc}
		for i, b := range blends {
			o.funcs[i] = "paint" + c.name + b.name
			paint(newRegion(file, o.funcs[i], "is the kernel of "+c.name+"."), c.strip, b.solid)
		}
		ops = append(ops, o)
	}
	for _, s := range samplers {
		name := "paint" + s.name
		sprite(newRegion(file, name+"Over", "is the kernel of "+s.name+"."), s.strip, false, texelsOver)
		sprite(newRegion(file, name+"TintedOver", "is the kernel of "+s.name+"Tinted."), s.strip, true, texelsOver)
		sprite(newRegion(file, name+"Add", "is the kernel of "+s.name+", tinted or not."), s.strip, true, texelsAdd)
		ops = append(ops,
			op{s.name, s.doc, [2]string{name + "Over", name + "Add"}},
			op{s.name + "Tinted", "the same, times Color", [2]string{name + "TintedOver", name + "Add"}})
	}
	trace(newRegion(file, "Trace", "raises the float32 cells at dst to a capsule's coverage."))
	edge(file.Kernel("Edge", "adds an edge to the cells that Winding sums. The edge runs from (left, y) to\nright at the given slope, in pixels from the first cell's corner; sign is 1 or -1."))
	set(file.Kernel("Set", "gives a rectangle one colour. stride is in bytes."))
	file.MustWrite(folder)
	writeTypes(ops)
}

func set(k *lanes.Kernel) {
	dst, stride, width, height, color := k.Mem("dst", "*uint32"), k.Count("stride"), k.Count("width"), k.Count("height"), k.Uint("color")
	k.Loop(height, func(j lanes.U) {
		row := dst.Add(j.Mul(stride))
		k.Each(width, func() { row.StoreInt(color) })
	})
}
