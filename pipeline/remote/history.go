package remote

import "slices"

// history numbers the batches of one stream, and keeps the newest until their
// readers have them. Its owner locks it.
type history struct {
	last    uint64   // the sequence number of the newest, from 1
	kept    [][]byte // kept[head:] ends with the newest
	head    int
	bytes   int   // kept
	total   int64 // bytes ever added
	free    [][]byte
	trimmed int64 // total, at the last trim
}

const (
	defaultHistory  = 1024 // batches
	maxHistoryBytes = 2 * MaxBatch
	maxRepairBytes  = 4 << 20 // in answer to one request
)

// blank returns an empty buffer in which to build the next batch.
func (h *history) blank() []byte {
	last := len(h.free) - 1
	if last < 0 {
		return nil
	}
	buffer := h.free[last]
	h.free[last] = nil
	h.free = h.free[:last]
	return buffer[:0]
}

// add keeps the next batch, and forgets the oldest beyond limit.
func (h *history) add(batch []byte, limit int) {
	h.last, h.total = h.last+1, h.total+int64(len(batch))
	h.kept, h.bytes = append(h.kept, batch), h.bytes+len(batch)
	for len(h.kept)-h.head > limit || h.bytes > maxHistoryBytes {
		h.forget(h.forgotten() + 1)
	}
}

// forgotten returns the last sequence number that is no longer kept.
func (h *history) forgotten() uint64 { return h.last - uint64(len(h.kept)-h.head) }

// forget drops the batches up to and including seq.
func (h *history) forget(seq uint64) {
	const maxFree = 32
	for h.forgotten() < min(seq, h.last) {
		batch := h.kept[h.head]
		h.bytes -= len(batch)
		if oversized := cap(batch) > max(4*len(batch), pieceSize); !oversized && len(h.free) < maxFree {
			h.free = append(h.free, batch)
		}
		h.kept[h.head] = nil
		h.head++
	}
	if h.head*2 >= len(h.kept) {
		h.kept, h.head = slices.Delete(h.kept, 0, h.head), 0
	}
}

// trim gives back the large spare buffers once the stream is quiet. Its owner calls it in each beat.
func (h *history) trim() {
	if h.total-h.trimmed <= pieceSize {
		h.free = slices.DeleteFunc(h.free, func(buffer []byte) bool { return cap(buffer) > pieceSize })
	}
	h.trimmed = h.total
}

// resend posts the batches after seq again, as many as one repair takes, and returns their size.
func (h *history) resend(c *connection, subject string, seq uint64) (sent int) {
	if seq < h.forgotten() || seq >= h.last {
		return 0
	}
	for _, batch := range h.kept[h.head+int(seq-h.forgotten()):] {
		c.post(subject, batch)
		if sent += len(batch); sent >= maxRepairBytes {
			break
		}
	}
	return sent
}
