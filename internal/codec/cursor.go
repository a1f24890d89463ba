package codec

import (
	"encoding/binary"
	"fmt"
)

// A Cursor reads untrusted bytes. After its first error it reads only zeros.
type Cursor struct {
	Src []byte // what is left
	Err error
}

// Fail ends the reading with an [ErrMalformed], and Refuse with any error. The first stands.
func (c *Cursor) Fail(format string, args ...any) {
	c.Refuse(fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)))
}

// Refuse ends the reading with err, unless it has ended already.
func (c *Cursor) Refuse(err error) {
	if c.Src = nil; c.Err == nil {
		c.Err = err
	}
}

// take returns the next n bytes, or nil if there are fewer.
func (c *Cursor) take(n uint64) []byte {
	if n > uint64(len(c.Src)) {
		c.Fail("it ends in the middle of a value")
		return nil
	}
	taken := c.Src[:n:n]
	c.Src = c.Src[n:]
	return taken
}

// Uvarint reads a number of varying size.
func (c *Cursor) Uvarint() uint64 {
	if src := c.Src; len(src) > 0 && src[0] < 0x80 {
		c.Src = src[1:]
		return uint64(src[0])
	}
	value, size := binary.Uvarint(c.Src)
	if size <= 0 {
		c.Fail("a number is cut short or too large")
		return 0
	}
	c.Src = c.Src[size:]
	return value
}

// Text reads bytes that follow their number.
func (c *Cursor) Text() []byte { return c.take(c.Uvarint()) }

// A cursor reads a codec's values.
type cursor struct {
	Cursor
	depth   int
	located bool // times name their locations
}

// unsigned reads a little-endian number of up to 8 bytes.
func (c *cursor) unsigned(width int) uint64 {
	var word [8]byte
	copy(word[:], c.take(uint64(width)))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) flag() bool {
	value := c.unsigned(1)
	if value > 1 {
		c.Fail("a flag is neither 0 nor 1")
	}
	return value == 1
}

func (c *cursor) empty() {
	if c.unsigned(1) != 0 {
		c.Fail("an empty value is not 0")
	}
}

// descend enters a pointer, slice or map. If it succeeds, the caller decrements depth.
func (c *cursor) descend() bool {
	if c.depth == MaxDepth {
		c.Fail("a value is nested more than %d deep", MaxDepth)
		return false
	}
	c.depth++
	return true
}
