package codec

import (
	"encoding/binary"
	"fmt"
	"time"
)

// A cursor reads untrusted bytes. After its first error it reads only zeros.
type cursor struct {
	src   []byte
	depth int
	err   error
}

func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
	}
	c.src = nil
}

// take returns the next n bytes, or nil if there are fewer.
func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.src)) {
		c.fail("it ends in the middle of a value")
		return nil
	}
	taken := c.src[:n]
	c.src = c.src[n:]
	return taken
}

func (c *cursor) uvarint() uint64 {
	if src := c.src; len(src) > 0 && src[0] < 0x80 {
		c.src = src[1:]
		return uint64(src[0])
	}
	value, size := binary.Uvarint(c.src)
	if size <= 0 {
		c.fail("a length is cut short or too large")
		return 0
	}
	c.src = c.src[size:]
	return value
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
		c.fail("a flag is neither 0 nor 1")
	}
	return value == 1
}

func (c *cursor) empty() {
	if c.unsigned(1) != 0 {
		c.fail("an empty value is not 0")
	}
}

func (c *cursor) text() []byte { return c.take(c.uvarint()) }

func (c *cursor) time() time.Time {
	seconds, nanoseconds, offset := int64(c.unsigned(8)), int64(c.unsigned(4)), int32(c.unsigned(4))
	zone := c.text()
	if nanoseconds >= int64(time.Second) {
		c.fail("a time has %d nanoseconds", nanoseconds)
	}
	return inZone(time.Unix(seconds, nanoseconds), string(zone), int(offset))
}

// descend enters a pointer, slice or map. If it succeeds, the caller decrements depth.
func (c *cursor) descend() bool {
	if c.depth == MaxDepth {
		c.fail("a value is nested more than %d deep", MaxDepth)
		return false
	}
	c.depth++
	return true
}
