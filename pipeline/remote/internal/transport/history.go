package transport

import (
	"slices"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// History numbers the batches of one stream, and keeps the newest until their
// readers have them. Its owner locks it.
type History struct {
	Stream  wire.Stream
	Session uint64

	Last  uint64 // the sequence number of the newest, from 1
	Bytes int    // kept
	Total int64  // bytes ever added

	kept    [][]byte // kept[head:] ends with the newest
	head    int
	free    [][]byte
	trimmed int64 // Total, at the last Trim
}

// What a History keeps.
const (
	DefaultHistory  = 1024 // batches
	MaxHistoryBytes = 2 * wire.MaxBatch
	maxRepairBytes  = 4 << 20 // in answer to one request
)

// Open returns the start of the next batch, to which the caller appends its sections.
func (h *History) Open(header wire.Header) []byte {
	var buffer []byte
	if last := len(h.free) - 1; last >= 0 {
		buffer, h.free[last] = h.free[last], nil
		h.free = h.free[:last]
	}
	header.Stream, header.Session, header.Seq = h.Stream, h.Session, h.Last+1
	return header.Append(buffer[:0])
}

// Send posts the next batch and keeps it. It forgets the oldest beyond limit.
func (h *History) Send(to Poster, subject string, batch []byte, limit int) {
	h.Last, h.Total = h.Last+1, h.Total+int64(len(batch))
	to.Post(subject, h.part(h.Last, batch, 0, len(batch)))
	h.kept, h.Bytes = append(h.kept, batch), h.Bytes+len(batch)
	for h.Len() > limit || h.Bytes > MaxHistoryBytes {
		h.Forget(h.Forgotten() + 1)
	}
}

func (h *History) part(seq uint64, batch []byte, from, to int) wire.Piece {
	return wire.Piece{ID: wire.BatchID(h.Stream, h.Session, seq), Size: int64(len(batch)), From: int64(from), Data: batch[from:to]}
}

// Len returns how many batches it keeps.
func (h *History) Len() int { return len(h.kept) - h.head }

// Crowded reports whether one more batch could push out another for its size.
func (h *History) Crowded() bool { return h.Bytes > MaxHistoryBytes-wire.MaxBatch }

// Forgotten returns the last sequence number that is no longer kept.
func (h *History) Forgotten() uint64 { return h.Last - uint64(h.Len()) }

// Forget drops the batches up to and including seq.
func (h *History) Forget(seq uint64) {
	const maxFree = 32
	for h.Forgotten() < min(seq, h.Last) {
		batch := h.kept[h.head]
		h.Bytes -= len(batch)
		if oversized := cap(batch) > max(4*len(batch), PieceSize); !oversized && len(h.free) < maxFree {
			h.free = append(h.free, batch)
		}
		h.kept[h.head] = nil
		h.head++
	}
	if h.head*2 >= len(h.kept) {
		h.kept, h.head = slices.Delete(h.kept, 0, h.head), 0
	}
}

// Trim gives back the large spare buffers once the stream is quiet. Its owner calls it in each beat.
func (h *History) Trim() {
	if h.Total-h.trimmed <= PieceSize {
		h.free = slices.DeleteFunc(h.free, func(buffer []byte) bool { return cap(buffer) > PieceSize })
	}
	h.trimmed = h.Total
}

// Resend posts the batches after seq again, as many as one repair takes, and returns
// their size. The reader has so many bytes of the first.
func (h *History) Resend(to Poster, subject string, seq uint64, has int) (sent int) {
	if seq < h.Forgotten() || seq >= h.Last {
		return 0
	}
	for _, batch := range h.kept[h.head+int(seq-h.Forgotten()):] {
		seq++
		from, end := 0, len(batch)
		if has > 0 && has < end { // only a reader that resumes can use a part
			from, end = has, min(end, has+maxRepairBytes)
		}
		to.Post(subject, h.part(seq, batch, from, end))
		if sent, has = sent+end-from, 0; sent >= maxRepairBytes {
			break
		}
	}
	return sent
}
