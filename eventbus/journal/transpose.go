package journal

import (
	"encoding/binary"
	"slices"
)

// A batch of equal-sized events is stored by columns: every event's first byte,
// then every second byte, and so on. Columns tend to be either repetitive or
// noise, and the compressor is both faster and better on those than on a mix.

// tile is the side of the square of bytes that fits in eight words.
const tile = 8

// A transposer keeps the scratch memory that transposing in place needs.
type transposer struct{ scratch []byte }

// toColumns and toRows are inverses. Whether they change a batch depends only
// on its size and count, so they are safe on any batch.
func (t *transposer) toColumns(b Batch) { t.apply(b, b.Count, len(b.Data)/b.Count) }
func (t *transposer) toRows(b Batch)    { t.apply(b, len(b.Data)/b.Count, b.Count) }

func (t *transposer) apply(b Batch, rows, columns int) {
	if rows < tile || columns < tile || rows*columns != len(b.Data) {
		return
	}
	t.scratch = append(slices.Grow(t.scratch[:0], len(b.Data)), b.Data...)
	// Tiles at the far edges overlap their neighbours, which spares a scalar tail.
	for row := 0; row < rows; row += tile {
		r := min(row, rows-tile)
		for column := 0; column < columns; column += tile {
			c := min(column, columns-tile)
			transposeTile(b.Data[c*rows+r:], rows, t.scratch[r*columns+c:], columns)
		}
	}
}

func transposeTile(dst []byte, dstStride int, src []byte, srcStride int) {
	load := func(row int) uint64 { return binary.LittleEndian.Uint64(src[row*srcStride : row*srcStride+tile]) }
	store := func(row int, word uint64) { binary.LittleEndian.PutUint64(dst[row*dstStride:row*dstStride+tile], word) }
	const halves, quarters, eighths = 0x00000000FFFFFFFF, 0x0000FFFF0000FFFF, 0x00FF00FF00FF00FF
	a, e := exchange(load(0), load(4), 32, halves)
	b, f := exchange(load(1), load(5), 32, halves)
	c, g := exchange(load(2), load(6), 32, halves)
	d, h := exchange(load(3), load(7), 32, halves)
	a, c = exchange(a, c, 16, quarters)
	b, d = exchange(b, d, 16, quarters)
	e, g = exchange(e, g, 16, quarters)
	f, h = exchange(f, h, 16, quarters)
	a, b = exchange(a, b, 8, eighths)
	c, d = exchange(c, d, 8, eighths)
	e, f = exchange(e, f, 8, eighths)
	g, h = exchange(g, h, 8, eighths)
	store(0, a)
	store(1, b)
	store(2, c)
	store(3, d)
	store(4, e)
	store(5, f)
	store(6, g)
	store(7, h)
}

// exchange swaps the bits of y that mask selects with those of x that lie shift higher.
func exchange(x, y uint64, shift uint, mask uint64) (uint64, uint64) {
	differing := (x>>shift ^ y) & mask
	return x ^ differing<<shift, y ^ differing
}
