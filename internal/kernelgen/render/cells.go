// Kernels for paths, whose coverage is first gathered in cells.

package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

func trace(r *region) {
	spans, strip := rounded(false, false).start(r)
	r.spannedStrips(spans, func(inside lanes.M) (edge, even func(row)) {
		coverage := strip()
		raise := func(at row, to lanes.F) { at.pixels.Store(lanes.Keep(inside, to).Max(at.pixels.Load())) }
		return func(at row) { raise(at, coverage(at.y)) }, func(at row) { raise(at, r.F(1)) }
	})
}

func traced(r *region, b blend) {
	source, painter := r.sourceRows(), r.painter(b)
	r.strips(func(inside lanes.M) {
		put, outside := painter(inside), inside.Not()
		r.rowsBeside(source, func(at row) {
			cells := at.source
			coverage := cells.Load()
			cells.Store(lanes.Keep(outside, coverage))
			put(at, coverage)
		})
	})
}

// winding sums down columns, not along rows as is usual, so that lanes need nothing from each other.
func winding(r *region, b blend) {
	source, painter := r.sourceRows(), r.painter(b)
	r.strips(func(inside lanes.M) {
		put, sum := painter(inside), lanes.NewVar(r.F(0))
		r.rowsBeside(source, func(at row) {
			cells := at.source
			total := sum.Get().Add(cells.Load())
			cells.Store(r.F(0))
			sum.Set(total)
			put(at, total.Abs().Min(r.F(1)))
		})
		spare := source.At.Add(r.height.Times(4 * stride))
		for j := range edgeRows - 1 {
			spare.Offset(4 * stride * j).Store(r.F(0))
		}
	})
}

const (
	maxEdges = 64
	// edgeRows is the rows in a step down an edge. Most edges take one step, so the loop is easy to predict.
	edgeRows = 4
)

// The fields of an edge in the scratch, each an array. An edge runs from (left, y) to right, in pixels from
// the corner of the cell at offset, and touches so many columns and steps of rows.
const (
	edgeLeft = iota
	edgeRight
	edgeY
	edgeSlope
	edgeSign
	edgeOffset
	edgeColumns
	edgeSteps
	edgeFields
)

// aligned moves a column left to where a vector's load can take its data straight from the last edge's store.
// The columns that this adds get nothing, so the forms may differ in it.
var aligned = &lanes.Op{Go: "{a}", AVX2: "VPAND #0xfffffff8, {a}, {r}", AVX512: "VPANDD #0xfffffff8, {a}, {r}", NEON: "and #0xfffffffc, {a}, {r}"}

// edges works first with an edge in each lane, to cut them to the region, and then with a column in each.
func edges(k *lanes.Kernel) {
	cells, width, height := k.Mem("cells", "*float32"), k.Count("width").Lanes().Float(), k.Count("height").Lanes().Float()
	points, pieces, count := k.Mem("points", "*float32"), k.Mem("pieces", "*int32"), k.Count("count")
	x, y, cos, sin := k.Float("x"), k.Float("y"), k.Float("cos"), k.Float("sin")
	scratch, zero := k.Mem("scratch", "*EdgeScratch"), k.F(0)
	field := func(of lanes.Mem, number int) lanes.Mem { return of.Offset(4 * maxEdges * number) }
	place := func(p []lanes.F) (lanes.F, lanes.F) {
		return p[0].Mul(cos).Sub(p[1].Mul(sin)).Add(x), p[0].Mul(sin).Add(p[1].Mul(cos)).Add(y)
	}
	k.Each(count, func() {
		ends := points.Gather(pieces.LoadInt(), 8, 4)
		ax, ay := place(ends)
		bx, by := place(ends[2:])
		back := bx.Lt(ax)
		x0, x1, y0, y1 := ax.Min(bx), ax.Max(bx), lanes.Select(back, by, ay), lanes.Select(back, ay, by)
		slope := y1.Sub(y0).Div(x1.Sub(x0).Max(k.F(1e-9)))
		left, right := x0.Clamp(zero, width), x1.Clamp(zero, width)
		y0, y1 = left.Sub(x0).Mul(slope).Add(y0), right.Sub(x0).Mul(slope).Add(y0)

		// The change in coverage ends in the row after the edge's last. An edge above the region changes only its first.
		lowest := y0.Max(y1)
		top, bottom := y0.Min(y1).Clamp(zero, height).Trunc(), lowest.Add(k.F(2.01)).Clamp(k.F(1), height).Trunc()
		column, within := lanes.Apply[lanes.I](aligned, 0, left.Trunc()), lowest.Gt(zero)
		columns := lanes.Keep(left.Lt(right).And(top.Lt(bottom)), k.I(0).Sub(right.Neg().Floor().Trunc()).Sub(column))
		field(scratch, edgeLeft).Store(left.Sub(column.Float()))
		field(scratch, edgeRight).Store(right.Sub(column.Float()))
		field(scratch, edgeY).Store(lanes.Select(within, y0.Sub(top.Float()), k.F(-1)))
		field(scratch, edgeSlope).Store(lanes.Keep(within, slope))
		field(scratch, edgeSign).Store(lanes.Select(back, k.F(-1), k.F(1)))
		field(scratch, edgeOffset).StoreInt(top.Mul(k.I(stride)).Add(column).Shl(2))
		field(scratch, edgeColumns).StoreInt(columns)
		field(scratch, edgeSteps).StoreInt(bottom.Sub(top).Add(k.I(edgeRows - 1)).Shr(2))
	})
	k.Loop(count, func(i lanes.U) {
		edge := scratch.Add(i.Times(4))
		addEdge(k, cells, func(number int) lanes.Mem { return field(edge, number) })
	})
}

// addEdge gives each cell the change, from the cell above, in the exact area that lies below the edge.
func addEdge(k *lanes.Kernel, cells lanes.Mem, field func(number int) lanes.Mem) {
	zero, one, first := k.F(0), k.F(1), cells.Add(field(edgeOffset).Count())
	k.EachPadded(field(edgeColumns).Count(), func() {
		column, left, right := k.Index().Float(), field(edgeLeft).Float(), field(edgeRight).Float()
		x0, x1 := column.Clamp(left, right), column.Add(one).Clamp(left, right)
		y, slope := field(edgeY).Float(), field(edgeSlope).Float()
		y0, y1 := x0.Sub(left).Mul(slope).Add(y), x1.Sub(left).Mul(slope).Add(y)
		const leastRise = 1.0 / 1024 // so that a level edge needs no case of its own
		top := y0.Min(y1)
		rise := y0.Max(y1).Sub(top).Max(k.F(leastRise))
		scale := x1.Sub(x0).Mul(field(edgeSign).Float()).Div(rise)

		// In a row, the part of the edge that is above it counts in full, and the part within it by its mean height.
		depth := lanes.NewVar(zero.Sub(top))
		passed, above := lanes.NewVar(depth.Get().Clamp(zero, rise)), lanes.NewVar(zero)
		k.Walk(field(edgeSteps).Count(), []lanes.Cursor{{At: first, Step: k.U(4 * stride * edgeRows)}}, func(_ lanes.U, rows []lanes.Mem) {
			ceiling, from, before := depth.Get(), passed.Get(), above.Get()
			for row := range edgeRows {
				floor := ceiling.Add(k.F(float32(row + 1)))
				to := floor.Clamp(zero, rise)
				area := to.Sub(from).Mul(floor.Sub(from.Add(to).Mul(k.F(0.5)))).Add(from).Mul(scale)
				cells := rows[0].Offset(4 * stride * row)
				cells.Store(area.Sub(before).Add(cells.Load()))
				from, before = to, area
			}
			depth.Set(ceiling.Add(k.F(edgeRows)))
			passed.Set(from)
			above.Set(before)
		})
	})
}
