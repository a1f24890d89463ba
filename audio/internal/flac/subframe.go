package flac

import (
	"encoding/binary"
	"math/bits"
)

// A reader reads bits, highest first. Past the end it gives ones, which end any count of zeros.
type reader struct {
	data []byte
	at   int
}

const peekBits = 57

// peek returns at least the next peekBits, from the top down.
func (r *reader) peek() uint64 {
	if i := r.at >> 3; i+8 <= len(r.data) {
		return binary.BigEndian.Uint64(r.data[i:]) << (r.at & 7)
	}
	last := [8]byte{255, 255, 255, 255, 255, 255, 255, 255}
	copy(last[:], r.data[min(r.at>>3, len(r.data)):])
	return binary.BigEndian.Uint64(last[:]) << (r.at & 7)
}

func (r *reader) read(n int) int {
	value := r.peek() >> (64 - n)
	r.at += n
	return int(value)
}

// fill reads signed numbers of n bits.
func (r *reader) fill(out []int64, n int) {
	for i := range out {
		out[i] = int64(r.peek()&^(1<<(64-n)-1)) >> (64 - n)
		r.at += n
	}
}

// unary counts the zeros before a one.
func (r *reader) unary() int {
	for start := r.at; ; r.at += peekBits {
		if zeros := bits.LeadingZeros64(r.peek()); zeros < peekBits {
			r.at += zeros + 1
			return r.at - start - 1
		}
	}
}

// fixedWeights has the polynomial predictors, by order, with the oldest sample's weight first.
var fixedWeights = [5][]int64{{}, {1}, {-1, 2}, {1, -3, 3}, {-1, 4, -6, 4}}

// subframe reads one channel, and reports whether it is valid.
func (r *reader) subframe(out []int64, depth int) bool {
	const constant, verbatim, fixed, linear = 0, 1, 8, 32
	kind, wasted := r.read(7), 0
	if r.read(1) == 1 {
		wasted = r.unary() + 1
	}
	switch depth -= wasted; {
	case depth <= 0:
		return false
	case kind == constant:
		r.fill(out[:1], depth)
		for i := range out {
			out[i] = out[0]
		}
	case kind == verbatim:
		r.fill(out, depth)
	case kind >= fixed && kind-fixed <= min(len(fixedWeights)-1, len(out)):
		r.fill(out[:kind-fixed], depth)
		if !r.residual(out, kind-fixed) {
			return false
		}
		predict(out, fixedWeights[kind-fixed], 0)
	case kind >= linear && kind-linear < min(32, len(out)):
		var weights [32]int64
		order := kind - linear + 1
		r.fill(out[:order], depth)
		precision, shift := r.read(4)+1, r.read(5)
		for i := order - 1; i >= 0; i-- {
			r.fill(weights[i:i+1], precision)
		}
		if precision > 15 || shift > 15 || !r.residual(out, order) {
			return false
		}
		predict(out, weights[:order], shift)
	default:
		return false
	}
	for i := 0; wasted > 0 && i < len(out); i++ {
		out[i] <<= wasted
	}
	return true
}

// residual reads what the predictor misses, for all but the first samples.
func (r *reader) residual(out []int64, order int) bool {
	method, partitions := r.read(2), 1<<r.read(4)
	size, parameterBits := len(out)/partitions, 4+method
	if method > 1 || size*partitions != len(out) || size < order {
		return false
	}
	for p := range partitions {
		part := out[max(p*size, order) : (p+1)*size]
		if parameter := r.read(parameterBits); parameter == 1<<parameterBits-1 {
			r.fill(part, r.read(5))
		} else {
			r.rice(part, parameter)
		}
	}
	return true
}

func (r *reader) rice(out []int64, parameter int) {
	var word uint64
	left := 0 // bits in word
	for i := range out {
		zeros := bits.LeadingZeros64(word)
		if zeros+1+parameter > left {
			word, left = r.peek(), peekBits
			zeros = bits.LeadingZeros64(word)
		}
		var folded uint64
		if length := zeros + 1 + parameter; length <= left {
			folded = uint64(zeros-1)<<(parameter&63) + word>>((64-length)&63) // less the one that ends the zeros
			word, left, r.at = word<<(length&63), left-length, r.at+length
		} else {
			folded, left = uint64(r.unary())<<parameter|uint64(r.read(parameter)), 0
		}
		out[i] = int64(folded>>1) ^ -int64(folded&1)
	}
}

// predict adds to each residual the weighted sum of the samples before it.
func predict(x, weights []int64, shift int) {
	order := len(weights)
	at := order
	// Two at a time, the samples are loaded once for both.
	for ; order > 0 && at+1 < len(x); at += 2 {
		var first, second, before int64
		for i, sample := range x[at-order:][:order] {
			first, second, before = first+weights[i]*sample, second+before*sample, weights[i]
		}
		x[at] += first >> (shift & 63)
		x[at+1] += (second + before*x[at]) >> (shift & 63)
	}
	if order > 0 && at < len(x) {
		var sum int64
		for i, weight := range weights {
			sum += weight * x[at-order+i]
		}
		x[at] += sum >> shift
	}
}
