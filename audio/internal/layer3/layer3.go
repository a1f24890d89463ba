// Package layer3 decodes the frames of MPEG 1, 2 and 2.5 audio, layer III, to float32 without allocating.
//
// A frame holds one or two granules, of 576 samples for each channel. A granule's
// side information (side.go) says how to read its scale factors (scale.go) and its
// spectrum (huffman.go). The channels are then unmixed (stereo.go), and turned
// into 32 subbands (hybrid.go) and those into samples (synthesis.go).
package layer3

import (
	"encoding/binary"
	"errors"
)

const (
	lines    = 576 // in a granule's spectrum
	subbands = 32
	slots    = lines / subbands

	// MaxSamples is the most that a frame gives, over both channels.
	MaxSamples = 2 * 2 * lines

	// LargestFrame is in bytes: 640 kbit/s at 32 kHz, in the free format.
	LargestFrame = 2881

	farthestBack = 511 // bytes that a frame may have left in those before it
	overread     = 64  // bytes past a granule's end that its scale factors and a last code can reach
)

var errBadFrame = errors.New("a frame cannot be decoded")

// Header is what a frame's first four bytes say.
type Header struct {
	Rate, Channels     int
	MidSide, Intensity bool
}

func (h Header) mpeg1() bool { return h.Rate >= 32000 }

// SideSize is the bytes of side information with which a frame's body starts.
func (h Header) SideSize() int {
	switch {
	case h.mpeg1() && h.Channels == 2:
		return 32
	case !h.mpeg1() && h.Channels == 1:
		return 9
	}
	return 17
}

// Length is the samples that a frame has for each channel.
func (h Header) Length() int {
	if h.mpeg1() {
		return 2 * lines
	}
	return lines
}

// Decoder decodes one stream. The zero value is ready.
type Decoder struct {
	header   Header
	layouts  [3]layout // for the header's rate: long, short, mixed
	data     [farthestBack + LargestFrame + overread]byte
	held     int // bytes in data
	channels [2]channel
	scratch  [subbands][slots]float32
}

// channel is a granule on its way to samples, and what lasts from one to the next.
type channel struct {
	factors  [maxBands]int
	limits   [maxBands]int // the factor that means "not intensity stereo"
	spectrum [lines]float32
	used     int // the lines from here on are zero
	overlap  [subbands][slots]float32
	filter   synthesis
}

// Decode turns what follows a frame's header and checksum into interleaved samples. A frame whose
// data starts before the stream does, as in a file that was cut from a longer one, is silent.
func (d *Decoder) Decode(out *[MaxSamples]float32, h Header, body []byte) ([]float32, error) {
	if len(body) < h.SideSize() || len(body) > LargestFrame {
		return nil, errBadFrame
	}
	if h.Rate != d.header.Rate {
		d.layouts = layoutsFor(h)
	}
	d.header = h
	var side sideInfo
	if !d.readSide(&side, body[:h.SideSize()]) {
		return nil, errBadFrame
	}
	kept := min(d.held, farthestBack)
	copy(d.data[:], d.data[d.held-kept:d.held])
	d.held = kept + copy(d.data[kept:], body[h.SideSize():])

	in := bits{d.data[:], 8 * (kept - side.back)}
	whole := in.at >= 0
	for i := range h.Length() / lines {
		granules := &side.granules[i]
		for c := range h.Channels {
			g, ch := &granules[c], &d.channels[c]
			clear(ch.spectrum[:])
			if ch.used = 0; !whole {
				continue
			}
			end := in.at + g.bits
			if end > 8*d.held {
				return nil, errBadFrame
			}
			d.readFactors(&in, g, c, side.shared[c]*i)
			ch.readSpectrum(&in, g, end)
			ch.scale(g)
			in.at = end
		}
		if h.Channels == 2 {
			d.unmix(&granules[1])
		}
		for c := range h.Channels {
			var bands [subbands][slots]float32
			d.channels[c].toSubbands(&bands, &granules[c], d.layouts[mixedBlock].longLines()/slots)
			cosineTransform(bands[:], d.scratch[:])
			d.channels[c].filter.run(out[i*lines*h.Channels+c:], h.Channels, &bands)
		}
	}
	return out[:h.Length()*h.Channels], nil
}

// bits reads from data, which must go on for eight bytes past all that is read.
type bits struct {
	data []byte
	at   int
}

// peek returns at least the next 57 bits, from the top down.
func (b *bits) peek() uint64 { return binary.BigEndian.Uint64(b.data[b.at>>3:]) << (b.at & 7) }

func (b *bits) read(n int) int {
	value := b.peek() >> (64 - n)
	b.at += n
	return int(value)
}
