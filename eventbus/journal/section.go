package journal

import "encoding/binary"

// sections is what remains of a frames block. A section is a frame's inputs,
// which start with its time, or its results.
type sections []byte

func (s *sections) uvarint() (uint64, bool) {
	value, size := binary.Uvarint(*s)
	*s = (*s)[max(size, 0):]
	return value, size > 0
}

// maxBatches bounds the memory of a section made of many tiny batches.
const maxBatches = 1 << 20

// batches appends the batches up to the section's end, and reports whether they were well formed.
func (s *sections) batches(dst []Batch, channels int) ([]Batch, bool) {
	for len(dst) <= maxBatches {
		tag, ok := s.uvarint()
		if ok && tag == 0 {
			return dst, true
		}
		count, _ := s.uvarint()
		if !ok || tag > uint64(channels) || count == 0 || len(*s) < 4 {
			break
		}
		size, data := uint64(binary.LittleEndian.Uint32(*s)), (*s)[4:]
		if size > uint64(len(data)) || count > size {
			break
		}
		dst = append(dst, Batch{Channel: int(tag - 1), Count: int(count), Data: data[:size:size]})
		*s = data[size:]
	}
	return dst, false
}

// A blockPacker puts the batches of a writer's blocks into columns.
type blockPacker struct {
	channels   int
	atResults  bool // the next section is a frame's results
	batches    []Batch
	transposer transposer
}

// pack reports false if a section has too many batches to be read back.
func (p *blockPacker) pack(block sections) (ok bool) {
	for ; len(block) > 0; p.atResults = !p.atResults {
		if !p.atResults {
			block.uvarint()
		}
		if p.batches, ok = block.batches(p.batches[:0], p.channels); !ok {
			return false
		}
		for _, batch := range p.batches {
			p.transposer.toColumns(batch)
		}
	}
	return true
}
