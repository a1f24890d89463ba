// Command selftest generates kernels that use every feature of package lanes, for the tests in internal/simd.
package main

import "github.com/framerail/framerail/internal/kernelgen/lanes"

//go:generate go run .

// column is the size in bytes of each array that the kernels read or write: 64 elements.
const column = 256

func main() {
	file := lanes.NewFile("selftest")
	for _, kernel := range []struct {
		name string
		body func(*test)
	}{{"floats", floats}, {"ints", ints}, {"narrows", narrows}, {"records", records}, {"control", control}, {"spills", spills}} {
		k := file.Kernel(kernel.name, "fills columns of out from columns of in.")
		t := &test{Kernel: k, out: k.Mem("out", "[]uint32"), in: k.Mem("in", "[]uint32"), n: k.Count("n")}
		kernel.body(t)
	}
	file.MustWrite("../../simd/internal/selftest")
}

type test struct {
	*lanes.Kernel
	out, in lanes.Mem
	n       lanes.U
}

func (t *test) input(number int) lanes.Mem { return t.in.Offset(number * column) }

// output is the next unused column.
func (t *test) output() lanes.Mem {
	next := t.out
	t.out = t.out.Offset(column)
	return next
}

func (t *test) putInts(xs ...lanes.I) {
	for _, x := range xs {
		t.output().StoreInt(x)
	}
}

// putFloats stores one chosen number in place of a NaN, whose bits may differ between forms.
func (t *test) putFloats(xs ...lanes.F) {
	for _, x := range xs {
		t.output().Store(lanes.Select(x.Eq(x), x, t.F(12345)))
	}
}

func (t *test) putMasks(ms ...lanes.M) {
	for _, m := range ms {
		t.putInts(lanes.Keep(m, t.I(1)))
	}
}

func floats(t *test) {
	t.Each(t.n, func() {
		a, b := t.input(0).Load(), t.input(1).Load()
		t.putFloats(a.Add(b), a.Sub(b), a.Mul(b), a.Div(b), a.Min(b), a.Max(b), a.Sqrt(), a.Floor(), a.Neg(), a.Abs(),
			a.Mul(b).Add(a), a.Clamp(t.F(-1), t.F(1)), a.Bits().Float(), lanes.Keep(a.Lt(b), a), a.Add(t.input(2).Float()))
		t.putInts(a.Trunc(), a.Round())
		less, positive := a.Lt(b), a.Gt(t.F(0))
		t.putMasks(a.Eq(b), a.Le(b), a.Ge(b), less.And(positive), less.Or(positive), less.AndNot(positive), less.Not())
	})
}

func ints(t *test) {
	t.Each(t.n, func() {
		a, b := t.input(0).LoadInt(), t.input(1).LoadInt()
		count := b.And(t.I(63)).Sub(t.I(8))
		t.putInts(a.RunningSum(), a.Add(b), a.Sub(b), a.Mul(b), a.Min(b), a.Max(b), a.Abs(), a.And(b), a.Or(b), a.Xor(b), a.AndNot(b),
			a.Shl(5), a.Shr(7), a.Sar(9), a.ShlBy(count), a.ShrBy(count), t.Index(), t.n.Lanes(), t.input(2).Int())
		t.putInts(a.Add16(b), a.Sub16(b), a.Mul16(b), a.MulHigh16(b), a.MulAdd16(b), a.Shl16(3), a.Shr16(8),
			a.AddSat8(b), a.SubSat8(b), a.Bytes([4]int{3, -1, 0, 3}))
		t.putMasks(a.Eq(b), a.Lt(b))
	})
}

func narrows(t *test) {
	t.Each(t.n, func() {
		t.putInts(t.input(0).LoadUint8(), t.input(1).LoadUint16())
		t.output().StoreUint8(t.input(2).LoadInt())
		t.output().StoreUint16(t.input(2).LoadInt())
	})
}

func records(t *test) {
	t.Each(t.n, func() {
		index := t.input(0).LoadInt().And(t.I(15))
		fields := t.input(1).Gather(index, 28, 7)
		for _, field := range fields {
			t.putInts(field.Bits())
		}
		t.putInts(t.input(1).GatherInt(index, 4), t.input(1).GatherInt(index, 16))
		for _, field := range t.input(1).GatherEvenly(t.U(5), t.n, 5, 8, 6) {
			t.putInts(field.Bits())
		}
		t.output().Scatter(index.Sub(t.I(8)), 32, fields...)
		t.putInts(t.in.Blocks(3 * 4 * lanes.Block).Field(2).LoadInt())
	})
}

func control(t *test) {
	rows := t.output()
	t.out = t.out.Offset(2 * column)
	t.Loop(t.U(3), func(row lanes.U) {
		t.EachPadded(t.n.And(t.U(-lanes.Block)), func() { rows.Add(row.Times(column)).StoreInt(t.Index().Add(row.Lanes())) })
	})
	t.Each(t.n, func() {
		a, b := lanes.NewVar(t.input(0).LoadInt()), lanes.NewVar(t.I(1))
		t.Loop(t.input(1).Count().And(t.U(7)), func(j lanes.U) {
			oldA, oldB := a.Get(), b.Get()
			a.Set(oldB.Add(t.in.Add(j.Times(column)).LoadInt()))
			b.Set(oldA)
			t.If(j.Mul(j).Add(t.n).Sub(t.U(1)).Sar(1).And(t.U(1)), func() { b.Set(b.Get().Shl(1)) })
		})
		rare := a.Get().And(t.I(15)).Eq(t.I(0))
		t.IfAny(rare, func() { b.Set(lanes.Select(rare, t.I(7), b.Get())) })
		t.putInts(a.Get(), b.Get())
	})
}

// spills keeps more values alive than any form has registers: within a block, round a loop, and shared.
func spills(t *test) {
	const many = 40
	var shared []lanes.U
	for i := range many / 2 {
		shared = append(shared, t.input(3).Offset(4*i).Count().And(t.U(60)))
	}
	t.Each(t.n, func() {
		var carried []lanes.Var[lanes.I]
		for i := range many {
			carried = append(carried, lanes.NewVar(t.in.Add(shared[i/2]).Offset(4*i).LoadInt()))
		}
		t.Loop(t.U(2), func(lanes.U) {
			var mixed []lanes.I
			for i, v := range carried {
				mixed = append(mixed, v.Get().Mul(t.I(int64(2*i+3))))
			}
			for i, v := range carried {
				v.Set(mixed[i].Sub(mixed[many-1-i].Shr(3)))
			}
		})
		for _, v := range carried {
			t.putInts(v.Get())
		}
	})
}
