package codec

import "encoding/binary"

// A crc is a checksum of the kind that Ogg and FLAC use, and hash/crc32 does not offer: top bit first, from zero.
type crc struct {
	width int
	table [4][256]uint32 // for a byte with 0 to 3 others after it
}

func newCRC(width int, polynomial uint32) *crc {
	c := &crc{width: width}
	for i := range 256 {
		sum := uint32(i) << 24
		for after := range c.table {
			for range 8 {
				sum = sum<<1 ^ sum>>31*(polynomial<<(32-width))
			}
			c.table[after][i] = sum
		}
	}
	return c
}

func (c *crc) of(data []byte) (sum uint32) {
	for ; len(data) >= 4; data = data[4:] {
		sum ^= binary.BigEndian.Uint32(data)
		sum = c.table[3][sum>>24] ^ c.table[2][byte(sum>>16)] ^ c.table[1][byte(sum>>8)] ^ c.table[0][byte(sum)]
	}
	for _, b := range data {
		sum = sum<<8 ^ c.table[0][byte(sum>>24)^b]
	}
	return sum >> (32 - c.width)
}
