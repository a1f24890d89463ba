package journal

import (
	"encoding/binary"
	"unsafe"
)

// A batch of equal-sized events is stored by columns: every event's first byte,
// then every second byte, and so on. Columns tend to be either repetitive or
// noise, and the compressor is both faster and better on those than on a mix.

// tile is the side of the square of bytes that fits in eight words.
const tile = 8

// A transposer keeps the scratch memory that transposing in place needs.
type transposer struct{ scratch []byte }

// inColumns looks only at a batch's size and count, so it is safe on any batch.
func inColumns(b Batch) bool {
	return b.Count >= tile && len(b.Data) >= tile*b.Count && len(b.Data)%b.Count == 0
}

// toColumns and toRows are inverses, for batches that are inColumns.
func (t *transposer) toColumns(b Batch) { t.apply(b.Data, b.Count, len(b.Data)/b.Count) }
func (t *transposer) toRows(b Batch)    { t.apply(b.Data, len(b.Data)/b.Count, b.Count) }

func (t *transposer) apply(data []byte, rows, columns int) {
	t.scratch = append(t.scratch[:0], data...)
	to, from := unsafe.Pointer(&data[:rows*columns][0]), unsafe.Pointer(&t.scratch[0])
	// A band of rows fills whole cache lines of the result. Tiles at the far edges
	// overlap their neighbours, which spares a scalar tail.
	const band = 64
	for first := 0; first < rows; first += band {
		for column := 0; column < columns; column += tile {
			c := min(column, columns-tile)
			for row := first; row < min(first+band, rows); row += tile {
				r := min(row, rows-tile)
				transposeTile(unsafe.Add(to, c*rows+r), rows, unsafe.Add(from, r*columns+c), columns)
			}
		}
	}
}

func transposeTile(dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride int) {
	load := func(row int) uint64 {
		return binary.LittleEndian.Uint64((*[tile]byte)(unsafe.Add(src, row*srcStride))[:])
	}
	store := func(row int, word uint64) {
		binary.LittleEndian.PutUint64((*[tile]byte)(unsafe.Add(dst, row*dstStride))[:], word)
	}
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
