// Command render generates the pixel kernels of package render/internal/kernel.
//
// A kernel walks a region in strips one vector wide, each from top to bottom, so
// that whatever depends only on the column is computed once a strip. It joins a
// source of coverage (cover.go) or of colour (sprite.go) to a blend (blend.go).
// In a tall region it first works out which rows the shape reaches (span.go).
package main

import (
	"fmt"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

//go:generate go run .

const (
	folder    = "../../../render/internal/kernel"
	tileWidth = 192
	stride    = tileWidth + lanes.Block // a strip may overhang its region
	maxRows   = 96
)

// region is the description of one kernel of the type kernel.Func.
type region struct {
	*lanes.Kernel
	dst           lanes.Mem
	rowBytes      lanes.U
	width, height lanes.U
	x, y          lanes.F // from the shape's centre to the first pixel's
	shape, source lanes.Mem
}

func newRegion(file *lanes.File, name, doc string) *region {
	k := file.Kernel(name, doc)
	return &region{
		k, k.Mem("dst", "*uint32"), k.Count("stride"), k.Count("width"), k.Count("height"), k.Float("x"), k.Float("y"),
		k.Mem("shape", "*Shape"), k.Mem("source", "*Source"),
	}
}

// strips runs body on each strip. Lanes that overhang the region are not inside.
func (r *region) strips(body func(inside lanes.M)) {
	width := r.width.Lanes()
	r.EachPadded(r.width, func() { body(r.Index().Lt(width)) })
}

// A row is one row of a strip.
type row struct {
	y              lanes.F // from the shape's centre
	pixels, source lanes.Mem
}

func (at row) put(blended func(under lanes.I) lanes.I) {
	at.pixels.StoreInt(blended(at.pixels.LoadInt()))
}

// rows runs body on the rows of a strip from first up to end.
func (r *region) rows(first, end lanes.U, body func(row)) {
	// Whole numbers add up exactly, so a row's y does not depend on where the walk began.
	next := stepper(first.Lanes().Float(), r.F(1))
	r.evenRows(first, end, func(at row) { body(row{y: next().Add(r.y), pixels: at.pixels}) })
}

// evenRows is rows for a body that has no use for y.
func (r *region) evenRows(first, end lanes.U, body func(row)) {
	pixels := lanes.Cursor{At: r.dst.Add(first.Mul(r.rowBytes)), Step: r.rowBytes}
	r.Walk(end.Sub(first), []lanes.Cursor{pixels}, func(_ lanes.U, at []lanes.Mem) { body(row{pixels: at[0]}) })
}

// rowsBeside runs body on every row of a strip, with a row of the source in place of y.
func (r *region) rowsBeside(source lanes.Cursor, body func(row)) {
	r.Walk(r.height, []lanes.Cursor{{At: r.dst, Step: r.rowBytes}, source}, func(_ lanes.U, at []lanes.Mem) { body(row{pixels: at[0], source: at[1]}) })
}

func (r *region) param(name string) lanes.F { return shapeRecord.field(r.shape, name).Float() }

func (r *region) color() pairs { return r.split(shapeRecord.field(r.shape, "Color").Int()) }

func main() {
	file := lanes.NewFile("kernel")
	var ops []op
	for _, c := range covers {
		o := op{name: c.name, doc: c.doc}
		for i, b := range blends {
			o.funcs[i] = "paint" + c.name + b.name
			c.paint(newRegion(file, o.funcs[i], "is the kernel of "+c.name+"."), b.solid)
		}
		ops = append(ops, o)
	}
	for _, s := range samplers {
		name := "paint" + s.name
		s.paint(newRegion(file, name+"Over", "is the kernel of "+s.name+"."), plain)
		s.paint(newRegion(file, name+"TintedOver", "is the kernel of "+s.name+"Tinted."), tinted)
		s.paint(newRegion(file, name+"Add", "is the kernel of "+s.name+", tinted or not."), added)
		ops = append(ops,
			op{s.name, s.doc, [2]string{name + "Over", name + "Add"}},
			op{s.name + "Tinted", "the same, times Color and Gain", [2]string{name + "TintedOver", name + "Add"}})
	}
	for _, b := range blends {
		stamps(file.Kernel("Stamps"+b.name, "paints the shape's colour through masks, within a region whose first pixel is at (left, top)."), b.solid)
	}
	blitRows(newRegion(file, "BlitRows", "is Blit over what is there, row by row. It touches no pixel outside the region."))
	trace(newRegion(file, "Trace", "raises the float32 cells at dst to a capsule's coverage."))
	edges(file.Kernel("Edges", "adds up to MaxEdges sides of a polygon to the cells that Winding sums. Each piece\n"+
		"is the index of a side's first point. A point is turned and scaled by (cos, sin), then moved by (x, y),\n"+
		"which gives pixels from the first cell's corner."))
	set(file.Kernel("Set", "gives a rectangle one colour. stride is in bytes."))
	copyRect(file.Kernel("Copy", "copies a rectangle of pixels. The strides are in bytes."))
	for i, name := range []string{"CopyNarrow", "CopyWide"} {
		doc := fmt.Sprintf("copies panels that are %d pixels wide, a row of each at a time. The strides are in bytes.", (i+1)*lanes.Block)
		copyPanels(file.Kernel(name, doc), i+1)
	}
	file.MustWrite(folder)
	writeTypes(ops)
}

// alongRow runs block on each pair of blocks of a row, then rest on the elements that are left.
func alongRow(k *lanes.Kernel, width lanes.U, row []lanes.Mem, block, rest func(at []lanes.Mem)) {
	const pair = 2 * lanes.Block
	pairs, second := width.Sar(5), make([]lanes.Mem, len(row))
	var cursors []lanes.Cursor
	for _, start := range row {
		cursors = append(cursors, lanes.Cursor{At: start, Step: k.U(4 * pair)})
	}
	k.Walk(pairs, cursors, func(_ lanes.U, at []lanes.Mem) {
		for i := range at {
			second[i] = at[i].Offset(4 * lanes.Block)
		}
		block(at)
		block(second)
	})
	left := width.And(k.U(pair - 1))
	k.If(left, func() {
		for i := range row {
			second[i] = row[i].Add(pairs.Times(4 * pair))
		}
		k.Each(left, func() { rest(second) })
	})
}

func set(k *lanes.Kernel) {
	dst, stride, width, height, color := k.Mem("dst", "*uint32"), k.Count("stride"), k.Count("width"), k.Count("height"), k.Uint("color")
	k.Walk(height, []lanes.Cursor{{At: dst, Step: stride}}, func(_ lanes.U, row []lanes.Mem) {
		alongRow(k, width, row, func(at []lanes.Mem) { at[0].FillBlock(color) }, func(at []lanes.Mem) { at[0].StoreInt(color) })
	})
}

func copyRect(k *lanes.Kernel) {
	rows := []lanes.Cursor{{At: k.Mem("dst", "*uint32"), Step: k.Count("dstStride")}, {At: k.Mem("src", "*uint32"), Step: k.Count("srcStride")}}
	width, height := k.Count("width"), k.Count("height")
	k.Walk(height, rows, func(_ lanes.U, row []lanes.Mem) {
		alongRow(k, width, row, func(at []lanes.Mem) { at[0].CopyBlock(at[1]) }, func(at []lanes.Mem) { at[0].StoreInt(at[1].LoadInt()) })
	})
}

func copyPanels(k *lanes.Kernel, blocks int) {
	dst, panels, count := lanes.Cursor{At: k.Mem("dst", "*uint32"), Step: k.Count("dstStride")}, k.Mem("panels", "*Panel"), k.Count("count")
	srcStride, height := k.Count("srcStride"), k.Count("height")
	k.Walk(height, []lanes.Cursor{dst}, func(j lanes.U, row []lanes.Mem) {
		down := j.Mul(srcStride)
		k.Walk(count, []lanes.Cursor{{At: panels, Step: k.U(panelSize)}}, func(_ lanes.U, panel []lanes.Mem) {
			to, from := row[0].Add(panelRecord.field(panel[0], "Offset").Count()), panel[0].Pointer().Add(down)
			for block := range blocks {
				to.Offset(4 * lanes.Block * block).CopyBlock(from.Offset(4 * lanes.Block * block))
			}
		})
	})
}
