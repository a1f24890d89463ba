package geom

import "math"

// An argument that meets a sum is first converted to its own type: it may be a
// product, and a profile may get even a large function inlined.

const (
	signBit      = 1 << 63
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	exponentBias = 1023

	// Adding rounder to a number below 2^51 rounds it to an integer, which is
	// then in the low bits of the sum. No float is converted to an integer.
	rounder = 0x1.8p52
)

// split is a number to about twice a float64's precision: hi+lo, with lo small.
type split struct{ hi, lo float64 }

// mad returns a*b+c, rounded twice.
func mad(a, b, c float64) float64 { return float64(a*b) + c }

// exactSum returns a+b and its rounding error. Unless the sum is exact, a must
// have at least the exponent of b.
func exactSum(a, b float64) (sum, err float64) {
	sum = a + b
	return sum, (a - sum) + b
}

// top returns the first 26 bits of x. The product of two such numbers is exact.
func top(x float64) float64 { return math.Float64frombits(math.Float64bits(x) &^ (1<<27 - 1)) }

// flip negates x if the top bit of sign is set.
func flip(x float64, sign uint64) float64 {
	return math.Float64frombits(math.Float64bits(x) ^ sign&signBit)
}

// twoTo returns 2^n, which must be a normal number.
func twoTo(n int) float64 { return math.Float64frombits(uint64(n+exponentBias) << fractionBits) }
