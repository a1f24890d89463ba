package timer

import (
	"unsafe"

	"github.com/framerail/framerail/internal/park"
)

const chunkSize = 31 // with the link, 512 bytes

type chunk struct {
	next    *chunk
	_       uint64
	entries [chunkSize]entry
}

// prefetch hides the misses of a list, whose chunks lie anywhere. c may be nil.
func (c *chunk) prefetch() {
	const cacheLine = 64
	for offset := uintptr(0); c != nil && offset < unsafe.Sizeof(*c); offset += cacheLine {
		park.Prefetch(unsafe.Add(unsafe.Pointer(c), offset))
	}
}

// chunkPool recycles chunks, and cuts new ones from slabs in memory order.
type chunkPool struct {
	spare  *chunk
	uncut  []chunk // the rest of the last slab opened
	slabs  [][]chunk
	opened int
}

// peek returns the chunk that take will, or nil.
func (p *chunkPool) peek() *chunk {
	if p.spare == nil && len(p.uncut) > 0 {
		return &p.uncut[0]
	}
	return p.spare
}

func (p *chunkPool) take() *chunk {
	c := p.spare
	if c != nil {
		p.spare = c.next
	} else {
		if len(p.uncut) == 0 {
			p.openSlab()
		}
		c, p.uncut = &p.uncut[0], p.uncut[1:]
	}
	c.next = nil
	return c
}

func (p *chunkPool) openSlab() {
	if p.opened == len(p.slabs) {
		p.slabs = append(p.slabs, make([]chunk, 16<<min(p.opened, 4)))
	}
	p.uncut = p.slabs[p.opened]
	p.opened++
}

func (p *chunkPool) put(c *chunk) { c.next, p.spare = p.spare, c }

func (p *chunkPool) takeAllBack() { p.spare, p.uncut, p.opened = nil, nil, 0 }
