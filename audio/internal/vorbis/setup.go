package vorbis

import (
	"bytes"
	"encoding/binary"
	"errors"
)

var errBadHeader = errors.New("a Vorbis header is not valid")

// A mode says how to read a packet.
type mode struct {
	long int // 1 for a long block
	mapping
}

type mapping struct {
	couples  [][2]int // channels that are coded as a magnitude and an angle
	submapOf []int    // by channel
	submaps  []submap
}

type submap struct {
	floor   floor
	residue *residue
}

// NewDecoder reads the first and the third of a stream's headers. The second has only comments.
func NewDecoder(identification, setup []byte) (*Decoder, error) {
	const signature, shortest, longest = 7, 6, 13
	if len(identification) < 30 || !bytes.HasPrefix(identification, []byte("\x01vorbis\x00\x00\x00\x00")) ||
		!bytes.HasPrefix(setup, []byte("\x05vorbis")) {
		return nil, errBadHeader
	}
	d := &Decoder{Channels: int(identification[11]), Rate: int(binary.LittleEndian.Uint32(identification[12:]))}
	short, long := int(identification[28]&15), int(identification[28]>>4)
	if d.Channels == 0 || short < shortest || short > long || long > longest {
		return nil, errBadHeader
	}
	in := &setupReader{budget: setupBudget}
	in.reset(setup[signature:])
	if err := d.readSetup(in, [2]int{1 << short / 2, 1 << long / 2}); err != nil {
		return nil, err
	}
	d.transforms = [2]*transform{newTransform(1 << short / 2), newTransform(1 << long / 2)}
	lines := d.transforms[1].lines
	d.channels = make([]channel, d.Channels)
	for c := range d.channels {
		d.channels[c].spectrum, d.channels[c].tail = make([]float32, lines), make([]float32, lines)
	}
	all := lines * d.Channels
	d.samples, d.woven, d.classes = make([]float32, all), make([]float32, all), make([]uint8, all)
	return d, nil
}

// setupBudget bounds the entries and values in a stream's codebooks. Encoders use a twentieth of it.
const setupBudget = 1 << 22

// A setupReader remembers that the header is invalid, and goes on giving harmless numbers.
type setupReader struct {
	reader
	invalid bool
	budget  int
}

func (r *setupReader) ok() bool { return !r.invalid && !r.spent() }

func (r *setupReader) require(truth bool) bool {
	r.invalid = r.invalid || !truth
	return r.ok()
}

// index reads a number that must be below count.
func (r *setupReader) index(bits, count int) int {
	if i := r.read(bits); r.require(i < count) {
		return i
	}
	return 0
}

func (r *setupReader) spend(amount int64) bool {
	if r.require(amount <= int64(r.budget)) {
		r.budget -= int(amount)
	}
	return r.ok()
}

func (d *Decoder) readSetup(in *setupReader, lines [2]int) error {
	d.books = make([]codebook, in.read(8)+1)
	for i := range d.books {
		if d.books[i].read(in); !in.ok() {
			return errBadHeader
		}
	}
	for range in.read(6) + 1 { // placeholders
		in.index(16, 1)
	}
	d.floors = make([]floor, in.read(6)+1)
	for i := range d.floors {
		if in.index(16, 2) == 0 {
			f := new(floor0)
			f.setup(in, d.books, lines)
			d.floors[i] = f
		} else {
			f := new(floor1)
			f.setup(in, d.books)
			d.floors[i] = f
		}
	}
	d.residues = make([]residue, in.read(6)+1)
	for i := range d.residues {
		d.residues[i].setup(in, d.books)
	}
	mappings := make([]mapping, in.read(6)+1)
	for i := range mappings {
		mappings[i] = d.readMapping(in)
	}
	d.modes = make([]mode, in.read(6)+1)
	for i := range d.modes {
		d.modes[i].long = in.read(1)
		in.index(16, 1)
		in.index(16, 1)
		d.modes[i].mapping = mappings[in.index(8, len(mappings))]
	}
	if !in.require(in.read(1) == 1) {
		return errBadHeader
	}
	return nil
}

func (d *Decoder) readMapping(in *setupReader) mapping {
	in.index(16, 1)
	m := mapping{submaps: make([]submap, in.read(4*in.read(1))+1), submapOf: make([]int, d.Channels)}
	if in.read(1) == 1 {
		m.couples = make([][2]int, in.read(8)+1)
		for i := range m.couples {
			m.couples[i] = [2]int{in.index(width(d.Channels-1), d.Channels), in.index(width(d.Channels-1), d.Channels)}
			in.require(m.couples[i][0] != m.couples[i][1])
		}
	}
	in.index(2, 1)
	if len(m.submaps) > 1 {
		for c := range m.submapOf {
			m.submapOf[c] = in.index(4, len(m.submaps))
		}
	}
	for i := range m.submaps {
		in.read(8)
		m.submaps[i] = submap{d.floors[in.index(8, len(d.floors))], &d.residues[in.index(8, len(d.residues))]}
	}
	return m
}
