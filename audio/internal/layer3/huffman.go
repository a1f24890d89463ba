package layer3

import (
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/framerail/framerail/stage/geom"
)

const firstBits = 8 // of a code, to be looked up at once

// code is an entry in a lookup table. If next is not 0, that is where a table for the following length bits starts.
type code struct {
	symbol, length uint8
	next           uint16
}

type lookup []code

func (t lookup) find(word uint64) code {
	c := t[word>>(64-firstBits)]
	if c.next != 0 {
		c = t[int(c.next)+int(word<<firstBits>>(64-c.length))]
	}
	return c
}

func newLookup(book string) lookup {
	const longest = 19
	var codes []code
	var starts []int // as fractions of 1<<longest
	t, start := make(lookup, 1<<firstBits), 0
	for entry := range strings.FieldsSeq(book) {
		length, _ := strconv.ParseUint(entry[:1], 32, 8)
		symbol, _ := strconv.ParseUint(entry[1:], 16, 8)
		if first := &t[start>>(longest-firstBits)]; length > firstBits {
			first.length = max(first.length, uint8(length)-firstBits)
		}
		codes, starts = append(codes, code{symbol: uint8(symbol), length: uint8(length)}), append(starts, start)
		start += 1 << (longest - length)
	}
	for i, c := range codes {
		at, known := starts[i]>>(longest-firstBits), uint8(firstBits)
		if c.length > firstBits {
			more := t[at].length
			if t[at].next == 0 {
				t[at].next = uint16(len(t))
				t = append(t, make(lookup, 1<<more)...)
			}
			known += more
			at = int(t[at].next) + starts[i]>>(longest-known)&(1<<more-1)
		}
		for j := range 1 << (known - c.length) {
			t[at+j] = c
		}
	}
	return t
}

type huffman struct {
	tables     [len(codeBooks)]lookup // nil where every value is zero
	magnitudes [15 + 1<<13]float32    // a value to the power of 4/3
}

var loadHuffman = sync.OnceValue(func() *huffman {
	h := &huffman{}
	for i, book := range codeBooks {
		if book != "" {
			h.tables[i] = newLookup(book)
		} else if i > 16 {
			h.tables[i] = h.tables[i-1]
		}
	}
	for i := range h.magnitudes {
		h.magnitudes[i] = float32(geom.Pow(float64(i), 4.0/3))
	}
	return h
})

// value reads what follows a code for one of its values: more bits if it is 15, and a sign unless it is 0.
func (h *huffman) value(word uint64, value, escape int) (x float32, length int) {
	if value == 15 && escape > 0 {
		value, word, length = value+int(word>>(64-escape)), word<<escape, escape
	}
	signed := min(value, 1)
	return math.Float32frombits(math.Float32bits(h.magnitudes[value]) | uint32(word>>63)&uint32(signed)<<31), length + signed
}

// readSpectrum reads lines in pairs, and then in fours until the bits end.
func (ch *channel) readSpectrum(in *bits, g *granule, end int) {
	h, line := loadHuffman(), 0
	for region, regionEnd := range g.regionEnds {
		table, escape := h.tables[g.tables[region]], escapeBits[g.tables[region]]
		for ; table != nil && line < regionEnd && in.at < end; line += 2 {
			word := in.peek()
			c := table.find(word)
			x, xBits := h.value(word<<c.length, int(c.symbol>>4), escape)
			y, yBits := h.value(word<<(int(c.length)+xBits), int(c.symbol&15), escape)
			ch.spectrum[line], ch.spectrum[line+1] = x, y
			in.at += int(c.length) + xBits + yBits
		}
		line = max(line, regionEnd)
	}
	for table := h.tables[g.quadTable]; line+4 <= lines && in.at < end; line += 4 {
		word := in.peek()
		c := table.find(word)
		length := int(c.length)
		var four [4]float32
		for i := range four {
			x, more := h.value(word<<length, int(c.symbol>>(3-i)&1), 0)
			four[i], length = x, length+more
		}
		if in.at += length; in.at > end { // it was padding
			break
		}
		copy(ch.spectrum[line:], four[:])
	}
	ch.used = line
}
