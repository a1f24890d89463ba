package wire

import (
	"encoding/binary"
	"fmt"
	"slices"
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

// Add takes what IsPiece accepts, and returns the message if this piece ends it.
// The error is for the first piece of a message over limit bytes.
func (a *Assembler) Add(piece []byte, limit int) (message []byte, err error) {
	id, size := binary.LittleEndian.Uint64(piece[1:]), int64(binary.LittleEndian.Uint32(piece[9:]))
	from, data := int64(binary.LittleEndian.Uint32(piece[13:])), piece[PieceHeaderSize:]
	if from == 0 {
		if size > int64(limit) {
			*a = Assembler{}
			return nil, fmt.Errorf("its message of %d bytes is over the limit of %d", size, limit)
		}
		*a = Assembler{id: id, size: int(size)}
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
