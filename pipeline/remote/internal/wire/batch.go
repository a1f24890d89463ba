// Package wire is the form of every message between Framerail processes, as
// docs/wire-format.md specifies it. All its decoders take untrusted bytes.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

// Version is the version of the protocol. Processes with different ones refuse each other.
const Version = 1

// The limits of the protocol, in bytes.
const (
	MaxBatch   = 32 << 20
	MaxControl = 1 << 20
)

// Stream names one of the numbered sequences of batches.
type Stream uint8

// The streams.
const (
	Ticks   Stream = iota // from the server to a unit, or to all of a role
	Private               // from the server to one client
	Up                    // to the server
)

// Sizes in the binary form.
const (
	HeaderSize  = 34
	sectionSize = 14
	marker      = 0xF0 | Version // no JSON text starts with it
)

// Header opens a batch.
type Header struct {
	Stream  Stream
	Session uint64 // in Ticks, the server's run
	Seq     uint64 // from 1
	Frame   uint64
	Delta   time.Duration
}

// Section is one topic's values in a batch.
type Section struct {
	Topic int // index in the welcome's list
	Count int
	Age   uint64 // how many frames before the batch's a snapshot was made
	Data  []byte
}

// IsBinary reports whether a message claims to be a batch in the binary form.
func IsBinary(message []byte) bool { return len(message) > 0 && message[0] == marker }

// Append appends the header.
func (h Header) Append(dst []byte) []byte {
	dst = append(dst, marker, byte(h.Stream))
	for _, word := range [...]uint64{h.Session, h.Seq, h.Frame, uint64(h.Delta)} {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// OpenSection appends all of a section but its data, which must follow before CloseSection.
func OpenSection(dst []byte, s Section) []byte {
	dst = binary.LittleEndian.AppendUint16(dst, uint16(s.Topic))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(s.Count))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(min(s.Age, 1<<32-1)))
	return binary.LittleEndian.AppendUint32(dst, 0)
}

// CloseSection records that the section's data is batch[from:].
func CloseSection(batch []byte, from int) {
	binary.LittleEndian.PutUint32(batch[from-4:], uint32(len(batch)-from))
}

// CountOneMore is CloseSection for a section that has grown by one value.
func CountOneMore(batch []byte, from int) {
	count := batch[from-sectionSize+2:]
	binary.LittleEndian.PutUint32(count, binary.LittleEndian.Uint32(count)+1)
	CloseSection(batch, from)
}

// Body is the sections of a batch.
type Body []byte

// Parse splits a batch, and checks that its sections fill it exactly.
func Parse(batch []byte) (Header, Body, error) {
	if len(batch) < HeaderSize || !IsBinary(batch) {
		return Header{}, nil, errors.New("the message is not a batch")
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(batch[2+8*i:]) }
	h := Header{Stream(batch[1]), word(0), word(1), word(2), time.Duration(word(3))}
	if h.Stream > Up {
		return h, nil, fmt.Errorf("the batch is of stream %d, which does not exist", h.Stream)
	}
	for rest := batch[HeaderSize:]; len(rest) > 0; {
		if len(rest) < sectionSize || uint64(binary.LittleEndian.Uint32(rest[10:])) > uint64(len(rest)-sectionSize) {
			return h, nil, errors.New("the batch ends inside a section")
		}
		rest = rest[sectionSize+int(binary.LittleEndian.Uint32(rest[10:])):]
	}
	return h, batch[HeaderSize:], nil
}

// StartsWith reports whether the first section of a body that came from Parse is of that topic.
func (b Body) StartsWith(topic int) bool {
	return len(b) > 0 && int(binary.LittleEndian.Uint16(b)) == topic
}

// Sections yields each section of a body that came from Parse.
func (b Body) Sections(yield func(Section) bool) {
	for len(b) > 0 {
		end := sectionSize + int(binary.LittleEndian.Uint32(b[10:]))
		s := Section{
			Topic: int(binary.LittleEndian.Uint16(b)),
			Count: int(binary.LittleEndian.Uint32(b[2:])),
			Age:   uint64(binary.LittleEndian.Uint32(b[6:])),
			Data:  b[sectionSize:end],
		}
		if !yield(s) {
			return
		}
		b = b[end:]
	}
}
