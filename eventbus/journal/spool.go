package journal

// The spooler is a Writer's goroutine. It compresses blocks and writes them in
// order. writer.go has the invariants.

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"
)

const (
	// flushInterval bounds what a kill can lose, even if the producer is stuck.
	flushInterval = 200 * time.Millisecond
	// backlogBlocks is how far the disk may fall behind before the producer waits.
	backlogBlocks = 16
	// wakeBlocks is the backlog at which the producer pays to wake the spooler.
	// Below it, the next flush is soon enough.
	wakeBlocks = 4
	// helpBlocks is the backlog at which other CPUs help to compress. Below it,
	// they are better left to the frames.
	helpBlocks = backlogBlocks / 2
	// bufferSize leaves room for the section that crosses the target.
	bufferSize = 2 * blockTarget
	// firstBufferSize is enough for a journal that never fills a block between two flushes.
	firstBufferSize = 16 << 10
	// calmFlushes without an outsize block, and the memory of those is given back.
	calmFlushes = 10
)

// A draft is whole sections that are still to be written.
type draft struct {
	buffer    []byte
	start     int          // the bytes before it have been flushed
	atResults bool         // the section at start is a frame's results
	then      func() error // if not nil, writes blocks that follow these sections
}

// A packer turns a draft into a block's payload.
type packer struct {
	draft
	columns    columnFinder
	transposer transposer
	block      outgoing
}

func (p *packer) pack() error {
	raw := p.buffer[p.start:]
	batches, _, ok := p.columns.find(raw, math.MaxInt, p.atResults)
	if !ok {
		return fmt.Errorf("a frame has more than %d batches; append many events at a time", maxBatches)
	}
	for _, batch := range batches {
		p.transposer.toColumns(batch)
	}
	p.block.compress(framesBlock, raw)
	return nil
}

// spool writes sealed blocks, and whatever is committed at each flushInterval.
func (w *Writer) spool() error {
	flush := time.NewTicker(flushInterval)
	defer flush.Stop()
	var packers [helpBlocks]packer
	var err error
	calm := calmFlushes // since the last outsize block
	write := func(packers []packer) {
		if err == nil {
			for i := range packers {
				if len(packers[i].buffer) > bufferSize {
					calm = 0
				}
			}
			err = w.packAndWrite(packers)
			w.fail(err)
		}
	}
	var flushed []byte
	blocks := 0 // that have been full
	for running := true; running; {
		flushing := false
		select {
		case _, running = <-w.wake:
		case <-flush.C:
			flushing = true
		}
		for len(w.sealed) > 0 {
			atOnce := packers[:1]
			if len(w.sealed) >= helpBlocks || !running {
				atOnce = packers[:min(len(w.sealed), len(packers))]
			}
			for i := range atOnce {
				if atOnce[i].draft = <-w.sealed; atOnce[i].then == nil {
					blocks++
				}
			}
			if blocks > 1 && blocks <= backlogBlocks && running {
				w.replaceFreeBuffers(fullSize) // it is a busy journal
			}
			write(atOnce)
			for i := range atOnce {
				w.free <- atOnce[i].buffer[:0]
				atOnce[i].draft = draft{}
			}
		}
		if flushing || !running {
			if packers[0].draft = w.copyCommitted(flushed); len(packers[0].buffer) > 0 {
				if write(packers[:1]); !outsize(packers[0].buffer) {
					flushed = packers[0].buffer
				}
			}
			if calm++; calm == calmFlushes {
				packers = [helpBlocks]packer{}
			}
			if calm >= calmFlushes {
				w.replaceFreeBuffers(trim)
			}
		}
	}
	return err
}

func (w *Writer) packAndWrite(packers []packer) error {
	var err error
	if len(packers) == 1 {
		err = packers[0].pack()
	} else {
		err = packTogether(packers)
	}
	for i := 0; i < len(packers) && err == nil; i++ {
		p := &packers[i]
		if p.block.rawSize > 0 {
			err = w.blocks.write(framesBlock, &p.block)
		}
		if p.then != nil && err == nil {
			err = p.then()
		}
	}
	return err
}

func packTogether(packers []packer) error {
	var helpers errgroup.Group
	var claimed atomic.Int64
	help := func() (err error) {
		for i := claimed.Inc(); i <= int64(len(packers)); i = claimed.Inc() {
			err = cmp.Or(err, packers[i-1].pack())
		}
		return err
	}
	for range min(runtime.GOMAXPROCS(0), len(packers)) - 1 {
		helpers.Go(help)
	}
	return cmp.Or(help(), helpers.Wait())
}

func (w *Writer) replaceFreeBuffers(replace func([]byte) []byte) {
	for range len(w.free) {
		select {
		case buffer := <-w.free:
			w.free <- replace(buffer)
		default:
		}
	}
}

func fullSize(buffer []byte) []byte {
	if cap(buffer) < bufferSize {
		return newBuffer()
	}
	return buffer
}

// trim drops a buffer that a large frame has grown.
func trim(buffer []byte) []byte {
	if outsize(buffer) {
		return nil
	}
	return buffer
}

func outsize(buffer []byte) bool { return cap(buffer) > bufferSize }

// copyCommitted returns what is committed but not yet sealed or flushed. It takes
// nothing if a block has just been sealed, which must be written first.
func (w *Writer) copyCommitted(into []byte) draft {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := &w.committed
	if len(w.sealed) > 0 {
		return draft{}
	}
	taken := draft{buffer: append(into[:0], c.buffer[c.start:]...), atResults: c.atResults}
	c.start, c.atResults = len(c.buffer), w.nextIsResults
	return taken
}
