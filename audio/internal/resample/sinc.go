package resample

import (
	"math"
	"sync"

	"github.com/framerail/framerail/stage/geom"
)

// A sound read faster than it was recorded must first lose what would fold back below the Nyquist frequency. So
// there is a filter for each quarter of an octave of speed, each as much longer as its cutoff is lower.
const (
	baseTaps   = 32
	basePhases = 128
	maxTaps    = baseTaps * MaxStep / One
	// A Kaiser window with this beta stops about 85 dB, over a transition of 0.17 of the sampling rate. The cutoff
	// centres that so that whatever folds back lands above 0.45 of the rate.
	kaiserBeta = 8.6
	cutoff     = 0.46
)

// A filter is a windowed sinc, sampled at phases+1 fractions of a frame. Kernels interpolate between its rows.
type filter struct {
	maxStep      int32
	taps, phases int
	mono, stereo []float32 // stereo has each weight twice, to lie against interleaved samples
	convolve     convolvers
}

// convolvers has the kernel for mono and the one for stereo.
type convolvers [2]func(sums, source, table []float32, n, phase, step, phases, groups int)

func convolversFor(taps int) convolvers {
	switch taps {
	case 32:
		return convolvers{convolveMono32, convolveStereo32}
	case 48:
		return convolvers{convolveMono48, convolveStereo48}
	case 64:
		return convolvers{convolveMono64, convolveStereo64}
	}
	return convolvers{convolveMono, convolveStereo}
}

var filters []filter

// Prepare builds the sinc filters, once for the process.
var Prepare = sync.OnceFunc(func() {
	for quarter := 0; len(filters) == 0 || filters[len(filters)-1].maxStep < MaxStep; quarter++ {
		filters = append(filters, newFilter(geom.Exp2(float64(quarter)/4)))
	}
})

func filterFor(step int32) *filter {
	i := 0
	for filters[i].maxStep < step {
		i++
	}
	return &filters[i]
}

func newFilter(speed float64) filter {
	f := filter{
		maxStep: int32(speed * One),
		taps:    16 * int(math.Ceil(baseTaps*speed/16)),
		phases:  int(math.Ceil(basePhases / speed)),
	}
	f.convolve = convolversFor(f.taps)
	row := make([]float64, f.taps)
	for phase := range f.phases + 1 {
		var sum float64
		for tap := range row {
			x := float64(tap-(f.taps/2-1)) - float64(phase)/float64(f.phases)
			edge := x / float64(f.taps/2)
			row[tap] = float64(sinc(2*cutoff/speed*x) * besselI0(kaiserBeta*math.Sqrt(max(0, 1-float64(edge*edge)))))
			sum += row[tap]
		}
		for _, weight := range row {
			w := float32(weight / sum)
			f.mono, f.stereo = append(f.mono, w), append(f.stereo, w, w)
		}
	}
	return f
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return geom.Sin(math.Pi*x) / (math.Pi * x)
}

// besselI0 sums the power series of the modified Bessel function of order zero.
func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > 1e-10*sum; k++ {
		term = float64(term * (x * x / (4 * k * k)))
		sum += term
	}
	return sum
}
