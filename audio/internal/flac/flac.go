// Package flac decodes the frames of a FLAC stream (RFC 9639), of any depth, to float32.
package flac

import (
	"errors"
	"io"
	"math/bits"
	"slices"
)

var errBadFrame = errors.New("a FLAC frame cannot be decoded")

// LongestHeader is in bytes.
const LongestHeader = 16

// The ways to code two channels as one of them, or their mean, and their difference.
const leftSide, sideRight, midSide = 8, 9, 10

// Header is what a frame says of itself. Rate and Depth are 0 if it leaves them to the stream's own header.
type Header struct {
	Rate, Channels, Depth int
	Length                int // samples in each channel
	Size                  int // of the header, in bytes; the last is its checksum

	coding int
}

// ParseHeader reports whether data starts like a frame. It verifies no checksum.
func ParseHeader(data []byte) (h Header, ok bool) {
	if len(data) < 6 || data[0] != 0xff || data[1]&0xfe != 0xf8 {
		return h, false
	}
	lengthCode, rateCode, depthCode := int(data[2]>>4), data[2]&15, data[3]>>1&7
	h.coding = int(data[3] >> 4)
	if h.Channels = h.coding + 1; h.coding >= leftSide {
		h.Channels = 2
	}
	h.Depth = [8]int{0, 8, 12, 0, 16, 20, 24, 32}[depthCode]
	in := reader{data: data, at: 8 * (4 + max(1, bits.LeadingZeros8(^data[4])))} // past the frame's number
	switch {
	case lengthCode == 1:
		h.Length = 192
	case lengthCode < 6:
		h.Length = 144 << lengthCode
	case lengthCode < 8:
		h.Length = in.read(8*(lengthCode-5)) + 1
	default:
		h.Length = 1 << lengthCode
	}
	switch rateCode {
	case 12:
		h.Rate = 1000 * in.read(8)
	case 13:
		h.Rate = in.read(16)
	case 14:
		h.Rate = 10 * in.read(16)
	default:
		h.Rate = [16]int{0, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000}[rateCode]
	}
	h.Size = in.at/8 + 1
	return h, h.Size <= min(len(data), LongestHeader) && lengthCode != 0 && rateCode != 15 && depthCode != 3 && h.coding <= midSide
}

// A Decoder is working memory. The zero value is ready.
type Decoder struct {
	planes  []int64 // a difference of 32-bit channels needs 33 bits
	samples []float32
}

// Decode returns the interleaved samples of the frame at the start of data, valid until the next call, and its size
// with its checksum, which it does not verify. The error is io.ErrUnexpectedEOF if data does not hold all of it.
func (d *Decoder) Decode(h Header, data []byte) (samples []float32, size int, err error) {
	n := h.Length * h.Channels
	d.planes, d.samples = slices.Grow(d.planes[:0], n)[:n], slices.Grow(d.samples[:0], n)[:n]
	in, valid := reader{data: data, at: 8 * h.Size}, true
	for c := 0; c < h.Channels && valid; c++ {
		depth := h.Depth
		if h.coding == sideRight && c == 0 || (h.coding == leftSide || h.coding == midSide) && c == 1 {
			depth++
		}
		valid = in.subframe(d.planes[c*h.Length:][:h.Length], depth)
	}
	if size = (in.at+7)/8 + 2; size > len(data) {
		return nil, 0, io.ErrUnexpectedEOF
	} else if !valid {
		return nil, 0, errBadFrame
	}
	if h.coding >= leftSide {
		unmix(h.coding, d.planes[:h.Length], d.planes[h.Length:])
	}
	scale := 1 / float32(int64(1)<<(h.Depth-1))
	for c := range h.Channels {
		for i, x := range d.planes[c*h.Length:][:h.Length] {
			d.samples[i*h.Channels+c] = float32(int32(x)) * scale
		}
	}
	return d.samples, size, nil
}

func unmix(coding int, left, right []int64) {
	for i, a := range left {
		switch b := right[i]; coding {
		case leftSide:
			right[i] = a - b
		case sideRight:
			left[i] = a + b
		default:
			sum := a<<1 | b&1
			left[i], right[i] = (sum+b)>>1, (sum-b)>>1
		}
	}
}
