package layer3

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

const taps = 16 // slots that go into each sample

// secants has, from index n/2, the factors of a cosine transform of size n.
var secants = func() (s [subbands]float32) {
	for n := 2; n <= subbands; n *= 2 {
		for k := range n / 2 {
			s[n/2+k] = float32(0.5 / geom.Cos(math.Pi*float64(2*k+1)/float64(2*n)))
		}
	}
	return s
}()

// cosineTransform does a DCT-II down each column of rows, in place, by Lee's recursion.
func cosineTransform(rows, scratch [][slots]float32) {
	half := len(rows) / 2
	sums, differences := scratch[:half], scratch[half:]
	for k := range half {
		a, b, sum, difference, secant := &rows[k], &rows[len(rows)-1-k], &sums[k], &differences[k], secants[half+k]
		for i := range slots {
			sum[i], difference[i] = a[i]+b[i], (a[i]-b[i])*secant
		}
	}
	if half > 1 {
		cosineTransform(sums, rows[:half])
		cosineTransform(differences, rows[:half])
	}
	for k := range half {
		rows[2*k], rows[2*k+1] = sums[k], differences[k]
		if odd := &rows[2*k+1]; k+1 < half {
			for i, x := range &differences[k+1] {
				odd[i] += x
			}
		}
	}
}

// synthesis is the polyphase filter bank of one channel. It keeps the last slots of each transformed row.
type synthesis struct {
	history [subbands][taps - 1 + slots]float32
}

// tapWeights has, for each sample of a slot, the weights of the slots from the oldest to the newest.
// Those at an odd age weigh one row of the transform, and those at an even age another.
var tapWeights, oddRows, evenRows = func() (weights [subbands][taps]float32, odd, even [subbands]int) {
	// The filter bank asks for cosines of 16 to 79 sixty-fourths, which fold onto the transform's 0 to 31.
	fold := func(i int) (row int, sign float32) {
		switch {
		case i < 32:
			return i, 1
		case i == 32:
			return 0, 0
		}
		return max(64-i, i-64), -1
	}
	for j := range weights {
		var signs [2]float32
		even[j], signs[0] = fold(16 + j)
		odd[j], signs[1] = fold(48 + j)
		for age := range taps {
			at := subbands*age + j
			weights[j][taps-1-age] = float32(lowPass[min(at, 512-at)]) / (1 << 16) * signs[age%2] * float32(1-at/64%2*2)
		}
	}
	return weights, odd, even
}()

// run writes a granule's samples to every stride-th element of out.
func (s *synthesis) run(out []float32, stride int, rows *[subbands][slots]float32) {
	for i := range s.history {
		row := &s.history[i]
		copy(row[:], row[slots:])
		copy(row[taps-1:], rows[i][:])
	}
	for j := range subbands {
		w, odd, even := &tapWeights[j], &s.history[oddRows[j]], &s.history[evenRows[j]]
		for slot := range slots {
			a, b := (*[taps]float32)(odd[slot:]), (*[taps]float32)(even[slot:])
			out[(slot*subbands+j)*stride] = (float32(a[0]*w[0]) + float32(b[1]*w[1]) + float32(a[2]*w[2]) + float32(b[3]*w[3])) +
				(float32(a[4]*w[4]) + float32(b[5]*w[5]) + float32(a[6]*w[6]) + float32(b[7]*w[7])) +
				(float32(a[8]*w[8]) + float32(b[9]*w[9]) + float32(a[10]*w[10]) + float32(b[11]*w[11])) +
				(float32(a[12]*w[12]) + float32(b[13]*w[13]) + float32(a[14]*w[14]) + float32(b[15]*w[15]))
		}
	}
}
