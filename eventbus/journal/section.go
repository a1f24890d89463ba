package journal

import "encoding/binary"

// sections is what remains of a frames block. A section is a frame's inputs,
// which start with its time, or its results.
type sections []byte

func (s sections) uvarint() (value uint64, rest sections, ok bool) {
	if len(s) > 0 && s[0] < 0x80 {
		return uint64(s[0]), s[1:], true
	}
	value, size := binary.Uvarint(s)
	return value, s[max(size, 0):], size > 0
}

// maxBatches bounds the memory of a section made of many tiny batches.
const maxBatches = 1 << 20

// batches appends the batches up to the section's end, and reports whether they were well formed.
func (s sections) batches(dst []Batch, channels int) (_ []Batch, rest sections, ok bool) {
	for len(dst) <= maxBatches {
		var tag, count uint64
		if tag, s, ok = s.uvarint(); ok && tag == 0 {
			return dst, s, true
		}
		count, s, _ = s.uvarint()
		if !ok || tag > uint64(channels) || count == 0 || len(s) < 4 {
			break
		}
		size, data := uint64(binary.LittleEndian.Uint32(s)), s[4:]
		if size > uint64(len(data)) || count > size {
			break
		}
		dst = append(dst, Batch{Channel: int(tag - 1), Count: int(count), Data: data[:size:size]})
		s = data[size:]
	}
	return dst, nil, false
}

// A columnFinder lists the batches of a block that are stored by columns.
type columnFinder struct{ section, found []Batch }

// find stops at the first malformed section, and then reports false. It also
// returns whether the section after the block is a frame's results.
func (f *columnFinder) find(block sections, channels int, atResults bool) (_ []Batch, thenResults, ok bool) {
	for f.found = f.found[:0]; len(block) > 0; atResults = !atResults {
		if !atResults {
			_, block, _ = block.uvarint()
		}
		if f.section, block, ok = block.batches(f.section[:0], channels); !ok {
			return f.found, atResults, false
		}
		for _, batch := range f.section {
			if inColumns(batch) {
				f.found = append(f.found, batch)
			}
		}
	}
	return f.found, atResults, true
}
