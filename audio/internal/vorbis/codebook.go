package vorbis

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const quickBits = 10 // of a code, to be looked up at once

// A codebook is a Huffman code for its entries, each of which may stand for a vector.
type codebook struct {
	dimensions int
	quick      [1 << quickBits]uint32 // an entry above 8 bits of length; 0 if the code is longer
	long       []code                 // the longer ones, sorted
	vectors    []float32
}

type code struct {
	word  uint32 // first bit on top
	found uint32 // as in quick
}

// entry returns -1 at the end of the packet.
func (b *codebook) entry(in *reader) int {
	word := in.peek()
	found := b.quick[word%(1<<quickBits)]
	if found == 0 {
		found = b.search(bits.Reverse32(uint32(word)))
	}
	if in.at += int(found & 0xff); in.spent() || found == 0 {
		in.at = in.end + 1
		return -1
	}
	return int(found >> 8)
}

func (b *codebook) search(word uint32) uint32 {
	low, high := 0, len(b.long)
	for low < high {
		if middle := (low + high) / 2; b.long[middle].word <= word {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == 0 {
		return 0
	}
	return b.long[low-1].found
}

func (b *codebook) read(in *setupReader) {
	const sync = 0x564342
	in.require(in.read(24) == sync)
	b.dimensions = in.read(16)
	entries := in.read(24)
	if !in.spend(int64(entries)) {
		return
	}
	b.assign(in, readLengths(in, entries))
	if kind := in.index(4, 3); kind != 0 && in.require(b.dimensions > 0) && in.spend(int64(entries)*int64(b.dimensions)) {
		b.readVectors(in, entries, kind == 1)
	}
}

// readLengths gives 0 for an entry that is not used.
func readLengths(in *setupReader, entries int) []uint8 {
	lengths := make([]uint8, entries)
	if ordered := in.read(1) == 1; ordered {
		for done, length := 0, in.read(5)+1; done < entries && in.require(length <= 32); length++ {
			for range in.index(width(entries-done), entries-done+1) {
				lengths[done] = uint8(length)
				done++
			}
		}
		return lengths
	}
	sparse := in.read(1) == 1
	for i := range lengths {
		if !sparse || in.read(1) == 1 {
			lengths[i] = uint8(in.read(5) + 1)
		}
	}
	return lengths
}

// assign gives each entry in turn the lowest code of its length that is free.
func (b *codebook) assign(in *setupReader, lengths []uint8) {
	var free [33]uint32 // at most one branch is free at each depth
	depths, used, last := uint64(1), 0, uint32(0)
	for entry, length := range lengths {
		if length == 0 {
			continue
		}
		depth := bits.Len64(depths&(2<<length-1)) - 1
		if !in.require(depth >= 0) {
			return
		}
		word := free[depth]
		depths &^= 1 << depth
		for d := depth + 1; d <= int(length); d++ {
			free[d], depths = word|1<<(32-d), depths|1<<d
		}
		used, last = used+1, uint32(entry)<<8|uint32(length)
		if length > quickBits {
			b.long = append(b.long, code{word, last})
			continue
		}
		for i := bits.Reverse32(word); i < 1<<quickBits; i += 1 << length {
			b.quick[i] = last
		}
	}
	if used == 1 { // any bits stand for it
		for i := range b.quick {
			b.quick[i] = last
		}
	}
	slices.SortFunc(b.long, func(x, y code) int { return cmp.Compare(x.word, y.word) })
}

// readVectors reads either each vector, or the values along one side of a lattice that holds them all.
func (b *codebook) readVectors(in *setupReader, entries int, lattice bool) {
	least, step := readFloat(in), readFloat(in)
	valueBits, cumulative := in.read(4)+1, in.read(1) == 1
	b.vectors = make([]float32, entries*b.dimensions)
	count := len(b.vectors)
	if lattice {
		count = root(entries, b.dimensions)
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(float32(in.read(valueBits))*step) + least
	}
	for entry := range entries {
		vector, digits, sum := b.vectors[entry*b.dimensions:][:b.dimensions], entry, float32(0)
		for i := range vector {
			at := entry*b.dimensions + i
			if lattice {
				at, digits = digits%count, digits/count
			}
			if vector[i] = values[at] + sum; cumulative {
				sum = vector[i]
			}
		}
	}
}

func readFloat(in *setupReader) float32 {
	mantissa, exponent, negative := in.read(21), in.read(10), in.read(1)
	return float32(math.Ldexp(float64(mantissa*(1-2*negative)), min(exponent-788, 100)))
}

// root is the greatest whole number whose nth power is at most x.
func root(x, n int) int {
	for r := 1; ; r++ {
		power := int64(1)
		for i := 0; i < n && power <= int64(x); i++ {
			power *= int64(r)
		}
		if power > int64(x) {
			return r - 1
		}
	}
}
