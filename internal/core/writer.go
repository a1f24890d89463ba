package core

import (
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/untyped"
)

// WriterHead is what a stage.Writer needs besides its events.
type WriterHead struct {
	Tags   *[]uint16 // where Tag is appended for each event, if handlers need to know which writer got it
	Tag    uint16
	Spread bool // a loop's chunks are running in parallel
}

// Note appends the tags of n events.
func (t *WriterHead) Note(n int) {
	for ; t.Tags != nil && n > 0; n-- {
		*t.Tags = append(*t.Tags, t.Tag)
	}
}

// Writer is stage.Writer, which is a typed view of its first two fields. A chunk of
// a parallel loop has one of its own, which uses only those.
type Writer struct {
	WriterHead
	events untyped.Reused

	order    *Writer // whose events Tags are
	readLate bool
	out      *Stream
	early    *Stream // what the stage's handlers emit
	stage    *Stage

	_          park.Pad // chunks' writers are filled by different threads
	chunks     []*Writer
	mostChunks int // in one loop, since the last tidy
	lenAtSplit int
	strayed    bool
	chunkUsed  atomic.Bool
}

// Write declares that the stage writes a topic.
func (s *Stage) Write(elem *untyped.Elem, name string) *Writer {
	t := s.world.topic(elem, name)
	for _, w := range s.writers {
		if w.out.topic == t {
			return w
		}
	}
	w := newWriter(s, t)
	t.writers = append(t.writers, w)
	s.Writes = append(s.Writes, t.key)
	return w
}

func newWriter(s *Stage, t *topic) *Writer {
	w := &Writer{stage: s, out: t.newStream(TickOutput, s.Name), early: t.newStream(HandlerOutput, s.Name)}
	s.writers, s.outputs = append(s.writers, w), append(s.outputs, w)
	return w
}

// In returns the writer for a chunk, while w is Spread.
func (w *Writer) In(chunk int) *Writer {
	if !w.chunkUsed.Load() {
		w.chunkUsed.Store(true)
	}
	if w.chunks[chunk] == nil {
		w.chunks[chunk] = &Writer{WriterHead: WriterHead{Tag: w.Tag}}
	}
	c := w.chunks[chunk]
	if w.order != nil {
		c.Tags = untyped.As[uint16](&w.order.In(chunk).events.Slice)
	}
	return c
}

func (w *Writer) elem() *untyped.Elem { return w.out.buffer.Elem }

// split readies a buffer for each chunk of a loop, and join appends them in order.
func (w *Writer) split(chunks int) {
	if grow := chunks - len(w.chunks); grow > 0 {
		w.chunks = slices.Grow(w.chunks, grow)[:chunks]
	}
	w.Spread, w.lenAtSplit, w.mostChunks = true, w.events.Len, max(w.mostChunks, chunks)
}

func (w *Writer) join(lo, hi int, keep bool) {
	w.Spread = false
	w.strayed = w.events.Len != w.lenAtSplit
	if !w.chunkUsed.Load() {
		return
	}
	w.chunkUsed.Store(false)
	for _, c := range w.chunks[lo:hi] {
		if c != nil {
			if keep {
				w.events.Slice = w.elem().Append(w.events.Slice, c.events.Slice)
			}
			c.events.Empty(w.elem())
		}
	}
}

// misuse describes an Emit that raced with others in the last loop, or returns nil.
func (w *Writer) misuse() error {
	if !w.strayed {
		return nil
	}
	return fmt.Errorf("stage: a chunk of For emitted %v directly, which races with other chunks; use In(chunk).Emit", w.out.topic.key)
}

func (w *Writer) logTo(order *Writer, tag uint16) {
	w.order, w.Tags, w.Tag = order, untyped.As[uint16](&order.events.Slice), tag
	w.Note(w.events.Len) // those emitted in Init
}

// unsent reports whether events from Init wait for the first frame.
func (w *Writer) unsent() bool   { return w.events.Len > 0 }
func (w *Writer) source() Source { return w.out }

func (w *Writer) arrive(uint64)                       {}
func (w *Writer) begin(frame uint64)                  { w.adopt(w.out.buffer.Open(frame)) }
func (w *Writer) end(frame uint64, keep bool)         { w.out.buffer.Seal(frame, w.yield(keep)) }
func (w *Writer) beginHandlers(frame uint64)          { w.adopt(w.early.buffer.Open(frame)) }
func (w *Writer) endHandlers(frame uint64, keep bool) { w.early.buffer.Seal(frame, w.yield(keep)) }

// adopt makes Emit append to batch. Events emitted in Init go first.
func (w *Writer) adopt(batch untyped.Slice) {
	if w.unsent() {
		batch = w.elem().Append(batch, w.events.Slice)
	}
	w.events.Slice = batch
}

func (w *Writer) yield(keep bool) untyped.Slice {
	batch := w.events.Slice
	w.events.Slice = untyped.Slice{}
	if !keep {
		return w.elem().Truncate(batch)
	}
	return batch
}

func (w *Writer) newParcel() outParcel { return &result{writer: w} }

// result is what one Tick of an async stage emitted to one topic.
type result struct {
	writer *Writer
	events untyped.Reused
}

func (r *result) begin() { r.writer.adopt(r.events.Slice) }

func (r *result) end(keep bool) bool {
	r.events.Slice = r.writer.yield(keep)
	return r.events.Len > 0
}

func (r *result) land(frame uint64) {
	r.writer.out.add(frame, r.events.Slice)
	r.events.Empty(r.writer.elem())
}
