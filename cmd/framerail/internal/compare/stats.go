package compare

import "math"

// difference estimates mean(b) - mean(a), and returns the half-width of Welch's
// interval, which the truth leaves with the given chance. Each needs two values.
func difference(a, b []float64, chance float64) (estimate, margin float64) {
	meanA, errorA := meanAndError(a)
	meanB, errorB := meanAndError(b)
	squared := errorA + errorB
	if squared == 0 {
		return meanB - meanA, 0
	}
	freedom := squared * squared / (errorA*errorA/float64(len(a)-1) + errorB*errorB/float64(len(b)-1))
	return meanB - meanA, studentBound(chance, freedom) * math.Sqrt(squared)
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
// chance. With t = √freedom·tan(θ), θ has a density in proportion to cos(θ)^(freedom-1),
// which is summed inward from the far end, so that small chances stay exact.
func studentBound(chance, freedom float64) float64 {
	const steps = 4096
	const step = math.Pi / 2 / steps
	half, _ := math.Lgamma(freedom / 2)
	next, _ := math.Lgamma((freedom + 1) / 2)
	wanted := chance * math.Sqrt(math.Pi) / 2 * math.Exp(half-next)
	for i := steps; i > 0; i-- {
		slice := step * math.Pow(math.Cos((float64(i)-0.5)*step), freedom-1)
		if slice >= wanted {
			return math.Sqrt(freedom) * math.Tan((float64(i)-wanted/slice)*step)
		}
		wanted -= slice
	}
	return 0
}
