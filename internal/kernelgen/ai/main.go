// Command ai generates the kernels of pathfinding and flocking.
package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

//go:generate go run .

// These mirror the declarations in ai/internal/kernel and ai/internal/terrain.
const (
	landmarks = 15
	marksSize = 64
	straight  = 5741
	diagonal  = 8119
	column    = 4 * lanes.Block // bytes in one field of a block
)

func main() {
	file := lanes.NewFile("kernel")
	estimate(file.Kernel("estimate", "bounds the distance to the target from each of n nodes."))
	aim(file.Kernel("aim", "sets a target's bounds from the n jumps that reach it."))
	survey(file.Kernel("survey", "adds n bodies, a stride apart, to the sums of a block."))
	file.MustWrite("../../../ai/internal/kernel")
}

func estimate(k *lanes.Kernel) {
	out, ids, n := k.Mem("out", "[]int32"), k.Mem("ids", "[]int32"), k.Count("n")
	marks, target := k.Mem("marks", "[]Marks"), k.Mem("target", "*Target")
	k.EachPadded(n, func() {
		id, bound := ids.LoadInt(), k.I(0)
		for i, field := range marks.Gather(id, marksSize, landmarks+1) {
			value := field.Bits()
			if i < landmarks {
				ahead := target.Offset(4 * i).Int().Sub(value)
				bound = bound.Max(ahead.Max(value.Sub(target.Offset(marksSize + 4*i).Int())))
				continue
			}
			dx := value.And(k.I(0xffff)).Sub(target.Offset(2 * marksSize).Int()).Abs()
			dy := value.Shr(16).Sub(target.Offset(2*marksSize + 4).Int()).Abs()
			octile := dx.Max(dy).Or(dx.Min(dy).Shl(16)).MulAdd16(k.I(straight | (diagonal-straight)<<16))
			bound = bound.Max(octile)
		}
		out.StoreInt(bound)
	})
}

func aim(k *lanes.Kernel) {
	target, jumps, n := k.Mem("target", "*Target"), k.Mem("jumps", "[]Jump"), k.Count("n")
	marks := k.Mem("marks", "[]Marks")
	k.EachPadded(k.U(landmarks+1), func() {
		ahead, behind := lanes.NewVar(k.I(1<<30)), lanes.NewVar(k.I(0))
		k.Loop(n, func(j lanes.U) {
			jump := jumps.Add(j.Times(8))
			length, value := jump.Offset(4).Int().Shr(5), marks.Add(jump.Count().Times(marksSize)).LoadInt()
			ahead.Set(ahead.Get().Min(value.Add(length)))
			behind.Set(behind.Get().Max(value.Sub(length)))
		})
		target.StoreInt(ahead.Get())
		target.Offset(marksSize).StoreInt(behind.Get())
	})
}

func survey(k *lanes.Kernel) {
	block, bodies, n, stride := k.Mem("block", "*Block"), k.Mem("bodies", "[]Body"), k.Count("n"), k.Count("stride")
	reach, space := k.Float("reachSq"), k.Float("spaceSq")
	k.EachPadded(k.U(lanes.Block), func() {
		x, y := block.Load(), block.Offset(column).Load()
		var sums [7]lanes.Var[lanes.F]
		for i := range sums {
			sums[i] = lanes.NewVar(block.Offset((2 + i) * column).Load())
		}
		add := func(i int, where lanes.M, value lanes.F) { sums[i].Set(sums[i].Get().Add(lanes.Keep(where, value))) }
		k.Loop(n, func(j lanes.U) {
			body := bodies.Add(j.Mul(stride).Times(16))
			dx, dy := body.Float().Sub(x), body.Offset(4).Float().Sub(y)
			squared := dx.Mul(dx).Add(dy.Mul(dy))
			near := squared.Le(reach)
			add(0, near, k.F(1))
			add(1, near, dx)
			add(2, near, dy)
			add(3, near, body.Offset(8).Float())
			add(4, near, body.Offset(12).Float())
			// The push fades to nothing at the edge of personal space, and grows as 1/distance inside.
			push := space.Div(squared.Max(k.F(1e-12))).Sub(k.F(1))
			crowded := squared.Lt(space)
			add(5, crowded, dx.Mul(push))
			add(6, crowded, dy.Mul(push))
		})
		for i, sum := range sums {
			block.Offset((2 + i) * column).Store(sum.Get())
		}
	})
}
