package codec

// A crc is a checksum of the kind that Ogg and FLAC use, and hash/crc32 does not offer: top bit first, from zero.
type crc struct {
	width int
	table [256]uint32
}

func newCRC(width int, polynomial uint32) *crc {
	c := &crc{width: width}
	for i := range c.table {
		sum := uint32(i) << 24
		for range 8 {
			sum = sum<<1 ^ sum>>31*(polynomial<<(32-width))
		}
		c.table[i] = sum
	}
	return c
}

func (c *crc) of(data []byte) (sum uint32) {
	for _, b := range data {
		sum = sum<<8 ^ c.table[byte(sum>>24)^b]
	}
	return sum >> (32 - c.width)
}
