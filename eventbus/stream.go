package eventbus

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
)

// RecordType says what a record's payload means. The program chooses the values.
type RecordType uint32

const (
	// RecordHeaderSize is the size of a record's type and payload size: two
	// little-endian uint32s.
	RecordHeaderSize = 8

	// MaxPayloadSize is the most bytes that one record can carry.
	MaxPayloadSize = math.MaxInt32 - RecordHeaderSize
)

// Stream is a sequence of [type, size][payload] records in one run of bytes, with
// no padding. The zero Stream is empty and ready. One goroutine may write to it,
// or any number read it.
type Stream struct {
	data  []byte // always whole records
	count int
}

// Append adds a record with a copy of payload. It panics if the payload is larger
// than [MaxPayloadSize].
func (s *Stream) Append(recordType RecordType, payload []byte) {
	copy(s.extend(recordType, len(payload)), payload)
}

// Reserve adds a record and returns its zeroed payload, which the caller fills
// before it next writes to the stream. It panics unless size is from 0 to
// [MaxPayloadSize].
func (s *Stream) Reserve(recordType RecordType, size int) []byte {
	payload := s.extend(recordType, size)
	clear(payload)
	return payload
}

func (s *Stream) extend(recordType RecordType, size int) []byte {
	if uint(size) > MaxPayloadSize {
		panic(fmt.Sprintf("eventbus: a record's payload is %d bytes, but must be from 0 to %d", size, MaxPayloadSize))
	}
	start := len(s.data)
	end := start + RecordHeaderSize + size
	if end > cap(s.data) {
		s.data = slices.Grow(s.data, max(end-start, start))
	}
	s.data = s.data[:end]
	s.count++
	binary.LittleEndian.PutUint64(s.data[start:], uint64(recordType)|uint64(size)<<32)
	return s.data[start+RecordHeaderSize : end : end]
}

// AppendStream adds all of other's records, as when merging the streams of
// several producers.
func (s *Stream) AppendStream(other *Stream) {
	s.data = append(s.data, other.data...)
	s.count += other.count
}

// AppendEncoded adds a copy of the records in data, which came from
// [Stream.Bytes]. If data is not whole records, it adds nothing and says why.
func (s *Stream) AppendEncoded(data []byte) error {
	count := 0
	for rest := data; len(rest) > 0; count++ {
		offset := len(data) - len(rest)
		if len(rest) < RecordHeaderSize {
			return fmt.Errorf("eventbus: the stream is cut short: record %d, at byte %d, has %d of its header's %d bytes",
				count, offset, len(rest), RecordHeaderSize)
		}
		size := binary.LittleEndian.Uint32(rest[4:])
		rest = rest[RecordHeaderSize:]
		if room := min(len(rest), MaxPayloadSize); size > uint32(room) {
			return fmt.Errorf("eventbus: the stream is cut short or damaged: record %d, at byte %d, claims %d bytes, but can have %d at most",
				count, offset, size, room)
		}
		rest = rest[size:]
	}
	s.AppendStream(&Stream{data, count})
	return nil
}

// All walks the records that the stream has now, in order. Payloads are the
// stream's own bytes, valid until Reset.
func (s *Stream) All() iter.Seq2[RecordType, []byte] {
	return func(yield func(RecordType, []byte) bool) {
		data := s.data
		for at := 0; at < len(data); {
			header := binary.LittleEndian.Uint64(data[at : at+RecordHeaderSize])
			start := at + RecordHeaderSize
			at = start + int(header>>32)
			if !yield(RecordType(header), data[start:at:at]) {
				return
			}
		}
	}
}

// Len returns the number of records.
func (s *Stream) Len() int { return s.count }

// Bytes returns the encoded records, to store or send. They are read-only, and
// valid until Reset.
func (s *Stream) Bytes() []byte { return slices.Clip(s.data) }

// Reset empties the stream and keeps its memory.
func (s *Stream) Reset() { s.data, s.count = s.data[:0], 0 }
