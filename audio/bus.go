package audio

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

// A bus sums its voices, and then filters and scales the sum.
type bus struct {
	samples [2][blockFrames]float32
	fed     bool // samples holds this block's sum

	gain    ramp
	octaves ramp // the cutoff, as log2 of its share of the rate, so that a sweep is even to the ear
	wet     ramp // the filter's share of the output; it fades in and out as it is switched on and off
	rate    float64
	tuning  tuning
	state   [2][2]float64 // the two integrators of each side
}

// The range of a cutoff: from this many hertz to this share of the rate.
const (
	lowestCutoff  = 10
	highestCutoff = 0.45
)

func (b *bus) init(rate int) {
	b.rate, b.gain, b.octaves = float64(rate), steady(1), steady(float32(geom.Log2(highestCutoff)))
}

func (b *bus) set(gain, cutoff float32, frames int64) {
	share, wet := highestCutoff, float32(0)
	if cutoff > 0 {
		share, wet = min(float64(max(cutoff, lowestCutoff))/b.rate, highestCutoff), 1
	}
	b.gain.aim(gain, frames)
	b.octaves.aim(float32(geom.Log2(share)), frames)
	b.wet.aim(wet, frames)
}

// input is where voices add this block.
func (b *bus) input(frames int) (left, right []float32) {
	left, right = b.samples[0][:frames], b.samples[1][:frames]
	if !b.fed {
		clear(left)
		clear(right)
		b.fed = true
	}
	return left, right
}

// process filters and scales the block in place, and reports whether there is anything in it.
func (b *bus) process(frames int) bool {
	sounds := b.fed || b.state != [2][2]float64{}
	if !sounds {
		b.gain.age, b.octaves.age, b.wet.age = b.gain.age+int64(frames), b.octaves.age+int64(frames), b.wet.age+int64(frames)
		return false
	}
	left, right := b.input(frames)
	b.fed = false
	b.filter(left, right)
	if b.gain.moving() || b.gain.to != 1 {
		for i := range left {
			gain := b.gain.step()
			left[i] *= gain
			right[i] *= gain
		}
	}
	return true
}

// tuning is the coefficients of a two-pole Butterworth low-pass, as a trapezoidal state-variable filter: a form
// that stays stable while its cutoff moves.
type tuning struct {
	octaves float32
	g, norm float64
}

func (b *bus) filter(left, right []float32) {
	for i := range left {
		if !b.wet.moving() && b.wet.to == 0 {
			b.state = [2][2]float64{}
			b.octaves.age += int64(len(left) - i)
			return
		}
		if octaves := b.octaves.step(); octaves != b.tuning.octaves {
			g := geom.Tan(math.Pi * geom.Exp2(float64(octaves)))
			b.tuning = tuning{octaves, g, 1 / (1 + float64(g*(g+math.Sqrt2)))}
		}
		wet := b.wet.step()
		left[i] = float32(left[i]*(1-wet)) + float32(wet*b.tuning.lowPass(&b.state[0], left[i]))
		right[i] = float32(right[i]*(1-wet)) + float32(wet*b.tuning.lowPass(&b.state[1], right[i]))
	}
}

func (t *tuning) lowPass(state *[2]float64, x float32) float32 {
	band := float64((state[0] + float64(t.g*(float64(x)-state[1]))) * t.norm)
	low := state[1] + float64(t.g*band)
	state[0], state[1] = band+band-state[0], low+low-state[1]
	if math.Abs(state[0])+math.Abs(state[1]) < 1e-15 { // a tail must end, and before it reaches slow subnormals
		*state = [2]float64{}
	}
	return float32(low)
}
