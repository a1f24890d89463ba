package journal

// Blocks are read on the caller's goroutine, and unpacked on others.
//
// Invariants:
//   - An unpacker belongs to its goroutine from its launch until next has waited for it.
//   - Each one learns from the one before which kind of section it starts with,
//     and tells the next, whatever fails.
//   - No goroutine touches the input or waits for the caller, so a Reader that is
//     dropped leaves nothing behind.

import (
	"io"
	"math"
	"slices"
)

const (
	mostBlocksAhead = 6
	mostBytesAhead  = 2 * mostBlocksAhead * blockTarget
)

// An unpacker decompresses a block and puts its batches back into rows.
type unpacker struct {
	incoming
	err        error
	columns    columnFinder
	transposer transposer

	before <-chan bool // whether the block starts with a frame's results
	after  chan bool
	done   chan struct{}
}

func (u *unpacker) unpack() {
	u.err = u.decompress()
	var batches []Batch
	atResults := <-u.before
	if u.err == nil && u.kind == framesBlock {
		batches, atResults, _ = u.columns.find(u.raw, math.MaxInt, atResults) // The Reader reports a malformed section.
	} else {
		atResults = false
	}
	u.after <- atResults
	for _, batch := range batches {
		u.transposer.toRows(batch)
	}
	u.done <- struct{}{}
}

// readAhead yields the blocks after the header.
type readAhead struct {
	blockReader
	depth     int
	pending   []*unpacker // oldest first
	bytes     int         // their raw sizes
	atResults chan bool   // the last one's answer
	ended     bool        // by the ending, or by failure
	failure   error       // comes after pending
}

func (r *readAhead) start() {
	r.pending, r.bytes, r.ended, r.failure = nil, 0, false, nil
	r.depth, r.atResults = 1, make(chan bool, 1)
	r.atResults <- false
	// Reading ahead in a pipe would hold back frames that have arrived.
	if file, ok := r.in.(io.Seeker); ok {
		if _, err := file.Seek(0, io.SeekCurrent); err == nil {
			r.depth = mostBlocksAhead
		}
	}
}

// next returns the next block. It reuses the memory of spent, which may be nil.
func (r *readAhead) next(spent *unpacker) (*unpacker, error) {
	for ; !r.ended && len(r.pending) < r.depth && r.bytes < mostBytesAhead; spent = nil {
		r.launch(spent)
	}
	if len(r.pending) == 0 {
		return nil, r.failure
	}
	u := r.pending[0]
	<-u.done
	r.pending, r.bytes = slices.Delete(r.pending, 0, 1), r.bytes-int(u.rawSize)
	return u, u.err
}

func (r *readAhead) launch(u *unpacker) {
	if u == nil || outsize(u.raw) && cap(u.raw) > 4*len(u.raw) {
		u = &unpacker{after: make(chan bool, 1), done: make(chan struct{}, 1)}
	}
	r.failure = r.read(&u.incoming)
	if r.ended = r.failure != nil || u.kind == endingBlock; r.failure != nil {
		return
	}
	u.before, r.atResults = r.atResults, u.after
	r.pending, r.bytes = append(r.pending, u), r.bytes+int(u.rawSize)
	if r.depth == 1 {
		u.unpack()
	} else {
		go u.unpack()
	}
}
