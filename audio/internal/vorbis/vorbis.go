// Package vorbis decodes Vorbis I packets to float32, without allocating and with the same bits on every machine.
//
// A packet holds one block of each channel's spectrum, as a coarse curve (floor1.go) and the detail that it scales
// (residue.go). Both are read through the stream's own codebooks (codebook.go). The spectrum is transformed
// (mdct.go), and each block overlaps the one before, so the first gives no samples.
package vorbis

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

var errBadPacket = errors.New("a Vorbis packet cannot be decoded")

// A Decoder decodes one stream.
type Decoder struct {
	Rate, Channels int

	transforms [2]*transform // for short and long blocks
	books      []codebook
	floors     []floor
	residues   []residue
	modes      []mode

	channels []channel
	previous int // the lines in the last block; 0 before the first
	in       reader
	vectors  [][]float32
	woven    []float32 // the channels' residues, interleaved
	classes  []uint8
	samples  []float32
}

// A floor is a way of coding a block's coarse curve.
type floor interface {
	// read reports whether the channel has any sound.
	read(in *reader, into *curve) bool
	// apply multiplies the spectrum by the curve, which it uses up.
	apply(c *curve, spectrum []float32)
}

// A curve is what a packet says of one channel's floor.
type curve struct {
	points [maxPoints]int    // for a floor1
	pairs  [maxOrder]float32 // for a floor0
	gain   float64
}

type channel struct {
	curve    curve
	sounds   bool // it has a floor in this block
	coded    bool // it has a residue, as it does if it is coupled to one that sounds
	spectrum []float32
	tail     []float32 // what the last block adds to this one
}

// lines is the size of a packet's spectrum, or 0 if it is not sound.
func (d *Decoder) lines(packet []byte) int {
	if len(packet) == 0 || packet[0]&1 != 0 {
		return 0
	}
	if number := int(packet[0]>>1) & (1<<width(len(d.modes)-1) - 1); number < len(d.modes) {
		return d.transforms[d.modes[number].long].lines
	}
	return 0
}

// Length is how many frames the given packets would give, were they decoded next.
func (d *Decoder) Length(packets ...[]byte) (frames int) {
	previous := d.previous
	for _, packet := range packets {
		if lines := d.lines(packet); lines > 0 {
			if previous > 0 {
				frames += (previous + lines) / 2
			}
			previous = lines
		}
	}
	return frames
}

// Pass is a much faster Decode, whose samples are meaningless. So are those of the packet after.
func (d *Decoder) Pass(packet []byte) []float32 {
	frames := d.Length(packet)
	if lines := d.lines(packet); lines > 0 {
		d.previous = lines
	}
	return d.samples[:frames*d.Channels]
}

// Decode returns interleaved samples, which are valid until the next call.
func (d *Decoder) Decode(packet []byte) ([]float32, error) {
	lines := d.lines(packet)
	if lines == 0 {
		if len(packet) == 0 || packet[0]&1 != 0 { // padding, or a header sent again
			return nil, nil
		}
		return nil, errBadPacket
	}
	in := &d.in
	in.reset(packet)
	in.read(1)
	m := &d.modes[in.read(width(len(d.modes)-1))]
	in.read(2 * m.long) // the sizes of its neighbours, which are known without this

	for c := range d.channels {
		ch := &d.channels[c]
		ch.sounds = m.submaps[m.submapOf[c]].floor.read(in, &ch.curve)
		ch.coded = ch.sounds
		clear(ch.spectrum[:lines])
	}
	for _, pair := range m.couples {
		a, b := &d.channels[pair[0]], &d.channels[pair[1]]
		a.coded = a.coded || b.coded
		b.coded = a.coded
	}
	for i := range m.submaps {
		d.readResidues(m, i, lines)
	}
	for i := len(m.couples) - 1; i >= 0; i-- {
		uncouple(d.channels[m.couples[i][0]].spectrum[:lines], d.channels[m.couples[i][1]].spectrum[:lines])
	}
	for c := range d.channels {
		ch := &d.channels[c]
		if spectrum := ch.spectrum[:lines]; ch.sounds {
			m.submaps[m.submapOf[c]].floor.apply(&ch.curve, spectrum)
			d.transforms[m.long].run(spectrum)
		} else {
			clear(spectrum)
		}
		if d.previous > 0 {
			shorter := d.transforms[m.long]
			if d.previous < lines {
				shorter = d.transforms[0]
			}
			overlap(d.samples[c:], d.Channels, ch.tail[:d.previous/2], ch.spectrum[lines/2:lines], shorter.slope)
		}
		ch.spectrum, ch.tail = ch.tail, ch.spectrum
	}
	return d.Pass(packet), nil
}

// uncouple turns a magnitude and an angle into two channels.
func uncouple(magnitudes, angles []float32) {
	for i, m := range magnitudes {
		a := angles[i]
		step := a
		if m <= 0 {
			step = -a
		}
		if a > 0 {
			angles[i] = m - step
		} else {
			magnitudes[i], angles[i] = m+step, m
		}
	}
}

// A reader reads bits, lowest first. Past the end it gives zeros, and is spent.
type reader struct {
	data    []byte // padded, so that a word can be loaded at the end
	at, end int
}

func (r *reader) reset(packet []byte) {
	r.data, r.at, r.end = append(append(r.data[:0], packet...), 0, 0, 0, 0, 0, 0, 0, 0), 0, 8*len(packet)
}

func (r *reader) spent() bool { return r.at > r.end }

// peek returns at least the next 57 bits.
func (r *reader) peek() uint64 {
	return binary.LittleEndian.Uint64(r.data[min(r.at, r.end)>>3:]) >> (r.at & 7)
}

func (r *reader) read(n int) int {
	value := r.peek() & (1<<n - 1)
	r.at += n
	return int(value)
}

// width is the bits that it takes to write x.
func width(x int) int { return bits.Len(uint(x)) }
