package compare

import "math"

// difference estimates mean(b) - mean(a), and returns the half-width of an interval
// that the truth leaves with the given chance. Each needs two values.
//
// Values that correspond, as a replay's blocks do, may differ far more within a run
// than between the runs, and only pairing them can see past that. Values that do not
// are better taken apart. The narrower of the two intervals holds if each is given half the chance.
func difference(a, b []float64, chance float64) (estimate, margin float64) {
	meanA, errorA := meanAndError(a)
	meanB, errorB := meanAndError(b)
	if errorA+errorB == 0 {
		return meanB - meanA, 0
	}
	paired := math.Inf(1)
	if len(a) == len(b) {
		chance /= 2
		changes := make([]float64, len(a))
		for i := range a {
			changes[i] = b[i] - a[i]
		}
		_, squared := meanAndError(changes)
		paired = studentBound(chance, float64(len(a)-1)) * math.Sqrt(squared)
	}
	squared := errorA + errorB
	freedom := squared * squared / (errorA*errorA/float64(len(a)-1) + errorB*errorB/float64(len(b)-1)) // Welch's
	return meanB - meanA, min(paired, studentBound(chance, freedom)*math.Sqrt(squared))
}

// meanAndError returns the mean and its squared standard error.
func meanAndError(values []float64) (mean, squaredError float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += v / n
	}
	for _, v := range values {
		squaredError += (v - mean) * (v - mean) / (n - 1) / n
	}
	return mean, squaredError
}

// studentBound returns the t that a Student variable exceeds in size with the given
// chance. With t = √freedom·tan(θ), θ has a density in proportion to cos(θ)^(freedom-1).
// That is summed inward from the far end, so that small chances stay exact, in steps
// that grow with the distance from it.
func studentBound(chance, freedom float64) float64 {
	const growth = 1.01
	half, _ := math.Lgamma(freedom / 2)
	next, _ := math.Lgamma((freedom + 1) / 2)
	wanted := chance * math.Sqrt(math.Pi) / 2 * math.Exp(half-next)
	// Up to a distance of x the sum is at most x^freedom/freedom, so little lies before this.
	from := math.Pow(wanted*freedom/1e5, 1/freedom)
	for ; from < math.Pi/2; from *= growth {
		step := from * (growth - 1)
		slice := step * math.Pow(math.Sin(from+step/2), freedom-1)
		if slice >= wanted {
			return max(math.Sqrt(freedom)/math.Tan(from+step*wanted/slice), 0)
		}
		wanted -= slice
	}
	return 0
}
