// Command audio generates the kernels that resample a sound and add it to a bus.
package main

import (
	"fmt"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

//go:generate go run .

// These match package resample.
const (
	fracBits = 20
	fracMask = 1<<fracBits - 1
	partials = 16 // partial sums that a sinc filter leaves for each frame
)

func main() {
	file := lanes.NewFile("resample")
	for i, name := range []string{"Mono", "Stereo"} {
		channels := i + 1
		linear(file.Kernel("linear"+name, "interpolates n frames and adds them to the bus at steady gains."), channels, false)
		linear(file.Kernel("linearRamp"+name, "interpolates n frames and adds them to the bus at moving gains."), channels, true)
		convolve(file.Kernel("convolve"+name, "filters n frames, and leaves 16 partial sums for each."), channels, 0)
		for groups := 2; groups <= 4; groups++ {
			convolve(file.Kernel(fmt.Sprint("convolve", name, 16*groups), "is unrolled for that many taps."), channels, groups)
		}
		total(file.Kernel("total"+name, "finishes convolve's sums and adds them to the bus."), channels)
	}
	file.MustWrite("../../../audio/internal/resample")
}

// busAdder declares the bus and a *Gains, and returns what adds one frame to the bus.
func busAdder(k *lanes.Kernel, ramp bool) func(frame []lanes.F) {
	bus := []lanes.Mem{k.Mem("left", "[]float32"), k.Mem("right", "[]float32")}
	gains := k.Mem("gains", "*Gains")
	from := []lanes.F{gains.Float(), gains.Offset(4).Float()}
	slope := []lanes.F{gains.Offset(8).Float(), gains.Offset(12).Float()}
	elapsed := gains.Offset(16).Int()
	return func(frame []lanes.F) {
		age := k.Index().Add(elapsed).Float()
		for side, out := range bus {
			gain := from[side]
			if ramp {
				gain = gain.Add(slope[side].Mul(age))
			}
			out.Store(frame[side%len(frame)].Mul(gain).Add(out.Load()))
		}
	}
}

func fraction(k *lanes.Kernel, position lanes.I) lanes.F {
	return position.And(k.I(fracMask)).Float().Mul(k.F(1.0 / (1 << fracBits)))
}

func lerp(a, b, t lanes.F) lanes.F { return b.Sub(a).Mul(t).Add(a) }

// linear gives each lane an output frame. One load fetches both of its neighbours, in both channels.
func linear(k *lanes.Kernel, channels int, ramp bool) {
	add := busAdder(k, ramp)
	source, n, phase, step := k.Mem("source", "[]float32"), k.Count("n"), k.Count("phase"), k.Count("step")
	phases, steps := phase.Lanes(), step.Lanes()
	k.Each(n, func() {
		t := fraction(k, k.Index().Mul(steps).Add(phases))
		around := source.GatherEvenly(phase, step, fracBits, 4*channels, 2*channels)
		frame := make([]lanes.F, channels)
		for c := range frame {
			frame[c] = lerp(around[c], around[channels+c], t)
		}
		add(frame)
	})
}

// convolve gives each lane a share of one frame's taps, so that every load is contiguous. There are always 16
// shares, whatever the vector width, so the order of the additions never changes. Taps come in groups of 16; if
// unrolled is not 0, there are that many.
func convolve(k *lanes.Kernel, channels, unrolled int) {
	sums, source, table := k.Mem("sums", "[]float32"), k.Mem("source", "[]float32"), k.Mem("table", "[]float32")
	n, phase, step, phases, groups := k.Count("n"), k.Count("phase"), k.Count("step"), k.Count("phases"), k.Count("groups")
	groupSize := 4 * partials * channels // bytes in 16 taps
	rowSize := groups.Times(groupSize)
	k.Loop(n, func(frame lanes.U) {
		position := frame.Mul(step).Add(phase)
		fine := position.And(k.U(fracMask)).Mul(phases)
		t := fraction(k, fine.Lanes())
		samples := source.Add(position.Sar(fracBits).Times(4 * channels))
		row := table.Add(fine.Sar(fracBits).Mul(rowSize))
		next := row.Add(rowSize)
		out := sums.Add(frame.Times(4 * partials))
		// weigh adds to sum the products in so many groups of taps.
		weigh := func(sum lanes.F, samples, row, next lanes.Mem, groups int) lanes.F {
			for at := 0; at < groups*groupSize; at += 4 * partials {
				weight := lerp(row.Offset(at).Load(), next.Offset(at).Load(), t)
				sum = weight.Mul(samples.Offset(at).Load()).Add(sum)
			}
			return sum
		}
		k.EachPadded(k.U(partials), func() {
			if unrolled > 0 {
				out.Store(weigh(k.F(0), samples, row, next, unrolled))
				return
			}
			sum := lanes.NewVar(k.F(0))
			k.Loop(groups, func(group lanes.U) {
				at := group.Times(groupSize)
				sum.Set(weigh(sum.Get(), samples.Add(at), row.Add(at), next.Add(at), 1))
			})
			out.Store(sum.Get())
		})
	})
}

func total(k *lanes.Kernel, channels int) {
	add := busAdder(k, true)
	sums, n := k.Mem("sums", "[]float32"), k.Count("n")
	k.Each(n, func() {
		frame := sums.Gather(k.Index(), 4*partials, 4)
		for first := 4; first < partials; first += 4 {
			for i, sum := range sums.Offset(4*first).Gather(k.Index(), 4*partials, 4) {
				frame[i] = frame[i].Add(sum)
			}
		}
		frame = []lanes.F{frame[0].Add(frame[2]), frame[1].Add(frame[3])}
		if channels == 1 {
			frame = []lanes.F{frame[0].Add(frame[1])}
		}
		add(frame)
	})
}
