package codec

import (
	"math"
	"math/bits"
)

// padEmptyFloors mends a Vorbis setup header for the library. That reads one class from a floor that has none,
// such as libvorbis gives the bass channel of 5.1, so such a floor gains a class that nothing uses. A damaged header
// is left for the library to refuse.
func padEmptyFloors(setup []byte) []byte {
	const signature = 7
	c := bitCopier{from: setup}
	c.skip(8 * signature)
	for range c.copy(8) + 1 {
		c.skipCodebook()
	}
	c.skip(16 * (c.copy(6) + 1)) // transforms
	for range c.copy(6) + 1 {
		if c.copy(16) != 1 { // Present encoders write no other type.
			return setup
		}
		c.padFloor()
	}
	if c.spent() {
		return setup
	}
	c.skip(8*len(setup) - c.read)
	return c.to
}

// A bitCopier copies each bit that it reads, lowest first. Past the end it reads zeros.
type bitCopier struct {
	from, to      []byte
	read, written int
}

func (c *bitCopier) put(bit byte) {
	if c.written%8 == 0 {
		c.to = append(c.to, 0)
	}
	c.to[c.written/8] |= bit << (c.written % 8)
	c.written++
}

func (c *bitCopier) spent() bool { return c.read > 8*len(c.from) }

func (c *bitCopier) copy(width int) (value int) {
	for i := range width {
		if c.read < 8*len(c.from) {
			bit := c.from[c.read/8] >> (c.read % 8) & 1
			c.put(bit)
			value |= int(bit) << i
		}
		c.read++
	}
	return value
}

func (c *bitCopier) skip(width int) {
	for ; width > 0 && !c.spent(); width-- {
		c.copy(1)
	}
}

func (c *bitCopier) skipCodebook() {
	c.skip(24)
	dimensions, entries := c.copy(16), c.copy(24)
	if ordered := c.copy(1) == 1; ordered {
		c.skip(5)
		for left := entries; left > 0 && !c.spent(); {
			left -= c.copy(bits.Len(uint(left)))
		}
	} else {
		sparse := c.copy(1) == 1
		for i := 0; i < entries && !c.spent(); i++ {
			if !sparse || c.copy(1) == 1 {
				c.skip(5)
			}
		}
	}
	if lookup := c.copy(4); lookup != 0 {
		c.skip(64)
		width, values := c.copy(4)+1, entries*dimensions
		if lookup == 1 {
			values = int(math.Pow(float64(entries)+0.5, 1/float64(max(dimensions, 1))))
		}
		c.skip(1 + width*values)
	}
}

func (c *bitCopier) padFloor() {
	var uses [16]int
	classes, points := 0, 0
	for range c.copy(5) {
		class := c.copy(4)
		uses[class]++
		classes = max(classes, class+1)
	}
	for class := range classes {
		points += uses[class] * (c.copy(3) + 1)
		subclassBits := c.copy(2)
		c.skip(8*min(subclassBits, 1) + 8<<subclassBits)
	}
	if classes == 0 {
		const smallestClass = 3 + 2 + 8
		for range smallestClass {
			c.put(0)
		}
	}
	c.skip(2)
	c.skip(points * c.copy(4))
}
