package wire

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
)

const (
	// PieceHeaderSize is what each piece of a message adds to it.
	PieceHeaderSize = 17
	pieceMarker     = 0xE0 | Version
)

// AppendPiece appends the piece that carries message[from:to]. The id tells the message from its sender's others.
func AppendPiece(dst []byte, id uint64, message []byte, from, to int) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, pieceMarker), id)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(message)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(from))
	return append(dst, message[from:to]...)
}

// IsPiece reports whether a message is a piece of a larger one.
func IsPiece(message []byte) bool {
	return len(message) > PieceHeaderSize && message[0] == pieceMarker
}

// Assembler joins the pieces from one sender. A message that lacks one is lost whole.
type Assembler struct {
	id     uint64
	size   int
	joined []byte
}

// Add takes what IsPiece accepts, and returns the message if this piece ends it. That
// may go to spare once it has been read. The error is for the first piece
// of a message over limit bytes.
func (a *Assembler) Add(piece []byte, limit int, spare *Spare) (message []byte, err error) {
	id, size := binary.LittleEndian.Uint64(piece[1:]), int64(binary.LittleEndian.Uint32(piece[9:]))
	from, data := int64(binary.LittleEndian.Uint32(piece[13:])), piece[PieceHeaderSize:]
	if from == 0 {
		if size > int64(limit) {
			*a = Assembler{}
			return nil, fmt.Errorf("its message of %d bytes is over the limit of %d", size, limit)
		}
		*a = Assembler{id: id, size: int(size), joined: spare.take()}
	}
	if id != a.id || from != int64(len(a.joined)) || len(data) > a.size-len(a.joined) {
		*a = Assembler{}
		return nil, nil
	}
	if needed := len(a.joined) + len(data); needed > cap(a.joined) {
		// The size is only a claim, so memory follows the bytes that have come.
		const trust = 64
		a.joined = slices.Grow(a.joined, min(a.size, trust*needed)-len(a.joined))
	}
	if a.joined = append(a.joined, data...); len(a.joined) == a.size {
		message, *a = a.joined, Assembler{}
	}
	return message, nil
}

// Spare keeps the memory of one joined message for the next, which saves
// clearing megabytes for each. Any goroutine may use it.
type Spare struct {
	mu     sync.Mutex
	buffer []byte
	fresh  bool // it was put there since the last Trim
}

// Put hands over a message that nothing refers to any more. It ignores nil.
func (s *Spare) Put(joined []byte) {
	if joined != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if cap(joined) <= 4*len(joined) { // or it is left from a burst
			s.buffer, s.fresh = joined[:0], true
		}
	}
}

// Trim gives the memory back if it has lain unused since the last call.
func (s *Spare) Trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.fresh {
		s.buffer = nil
	}
	s.fresh = false
}

func (s *Spare) take() (buffer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	buffer, s.buffer = s.buffer, nil
	return buffer
}
