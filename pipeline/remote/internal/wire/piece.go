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

// Piece is a part of a message that is too large to travel whole.
type Piece struct {
	ID   uint64 // tells the message from its sender's others
	Size int64  // of the whole message
	From int64
	Data []byte
}

// BatchID is the ID of a batch's pieces. It is the same each time that the batch is
// sent, so a receiver knows the one that it needs next, and a repair can finish it.
func BatchID(stream Stream, session, seq uint64) uint64 { return session + 4*seq + uint64(stream) }

// Append appends the piece as a message.
func (p Piece) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, pieceMarker), p.ID)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(p.Size))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(p.From))
	return append(dst, p.Data...)
}

// ParsePiece reports whether a message is a piece of a larger one.
func ParsePiece(message []byte) (Piece, bool) {
	if len(message) <= PieceHeaderSize || message[0] != pieceMarker {
		return Piece{}, false
	}
	le := binary.LittleEndian
	return Piece{le.Uint64(message[1:]), int64(le.Uint32(message[9:])), int64(le.Uint32(message[13:])), message[PieceHeaderSize:]}, true
}

// Assembler joins the pieces of one message at a time. After a lost piece it
// keeps the start, until the rest comes again or another message begins.
type Assembler struct {
	id     uint64
	size   int64
	joined []byte
}

// Has returns how many bytes it has of the message with that ID.
func (a *Assembler) Has(id uint64) int {
	if id != a.id {
		return 0
	}
	return len(a.joined)
}

// Add returns the message if this piece ends it. That may go to spare once it has
// been read. The error is for the first piece of a message over limit bytes.
func (a *Assembler) Add(p Piece, limit int, spare *Spare) (message []byte, err error) {
	if p.From == 0 && (p.ID != a.id || p.Size != a.size) {
		if p.Size > int64(limit) {
			return nil, fmt.Errorf("its message of %d bytes is over the limit of %d", p.Size, limit)
		}
		*a = Assembler{id: p.ID, size: p.Size, joined: spare.take()}
	}
	had, end := int64(len(a.joined)), p.From+int64(len(p.Data))
	if p.ID != a.id || p.From > had || end <= had || end > a.size {
		return nil, nil
	}
	if end > int64(cap(a.joined)) {
		// The size is only a claim, so memory follows the bytes that have come.
		const trust = 64
		a.joined = slices.Grow(a.joined, int(min(a.size, trust*end)-had))
	}
	if a.joined = append(a.joined, p.Data[had-p.From:]...); end == a.size {
		message, *a = a.joined, Assembler{}
	}
	return message, nil
}

// Spare keeps the memory of a few large messages for the next, which saves
// allocating and clearing it. Any goroutine may use it.
type Spare struct {
	mu      sync.Mutex
	buffers [][]byte
	fresh   bool // one was put there since the last Trim
}

const (
	maxSpares    = 2 // one may be read while the next arrives
	worthKeeping = 2 << 10
)

// Copy returns a copy of a message, which may go back to s once it has been read.
func (s *Spare) Copy(message []byte) []byte {
	if len(message) < worthKeeping {
		return slices.Clone(message)
	}
	return append(s.take(), message...)
}

// Put hands over a message that nothing refers to any more. It ignores nil.
func (s *Spare) Put(message []byte) {
	if len(message) < worthKeeping || cap(message) > 4*len(message) { // that is left from a burst
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fresh = true; len(s.buffers) < maxSpares {
		s.buffers = append(s.buffers, message[:0])
	}
}

// Trim gives the memory back if it has lain unused since the last call.
func (s *Spare) Trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.fresh {
		s.buffers = nil
	}
	s.fresh = false
}

func (s *Spare) take() (buffer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.buffers) - 1; last >= 0 {
		buffer = s.buffers[last]
		s.buffers = slices.Delete(s.buffers, last, last+1)
	}
	return buffer
}
