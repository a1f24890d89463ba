package core

import (
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/reuse"
)

// writer is a Writer of whatever type.
type writer interface {
	output
	streams() (out, early Stream, readLate bool)
	logTo(order *Writer[uint16], tag uint16)
	beginHandlers(frame uint64)
	endHandlers(frame uint64, keep bool)
	// split readies a buffer for each chunk of a loop, and join appends them in order.
	split(chunks int)
	join(lo, hi int, keep bool)
	misuse() error
	// unsent reports whether events from Init wait for the first frame.
	unsent() bool
	tidier
}

// Writer is stage.Writer. A chunk of a parallel loop has one of its own, which
// uses only the first four fields.
type Writer[T any] struct {
	events []T
	order  *Writer[uint16]
	tag    uint16
	keeper reuse.Keeper[T]

	stage    *Stage
	out      *stream[T]
	early    *stream[T] // what the stage's handlers emit
	readLate bool

	_          park.Pad // chunks' writers are filled by different threads
	chunks     []*Writer[T]
	mostChunks int // in one loop, since the last tidy
	spread     bool
	lenAtSplit int
	strayed    bool
	chunkUsed  atomic.Bool
}

// Write declares that the stage writes a topic.
func Write[T any](s *Stage, name string) *Writer[T] {
	t := topicOf[T](s.world, name)
	for _, declared := range s.writers {
		if w, ok := declared.(*Writer[T]); ok && w.out.topic == t {
			return w
		}
	}
	w := newWriter(s, t)
	t.writers = append(t.writers, w)
	s.Writes = append(s.Writes, t.key)
	return w
}

func newWriter[T any](s *Stage, t *topic[T]) *Writer[T] {
	w := &Writer[T]{stage: s, out: t.newStream(TickOutput, s.Name), early: t.newStream(HandlerOutput, s.Name)}
	s.writers, s.outputs = append(s.writers, w), append(s.outputs, w)
	return w
}

// Emit appends an event.
func (w *Writer[T]) Emit(event T) {
	if w.order != nil {
		w.order.events = append(w.order.events, w.tag)
	}
	w.events = append(w.events, event)
}

// Spare returns the empty space after the events so far, with room for at least n.
func (w *Writer[T]) Spare(n int) []T {
	w.events = slices.Grow(w.events, n)
	return w.events[len(w.events):]
}

// EmitAll appends events, which need no copy if they are in the space from Spare.
func (w *Writer[T]) EmitAll(events []T) {
	if n := len(w.events); len(events) > 0 && n+len(events) <= cap(w.events) && &w.events[:n+1][n] == &events[0] {
		w.events = w.events[:n+len(events)]
	} else {
		w.events = append(w.events, events...)
	}
	w.log(len(events))
}

func (w *Writer[T]) log(events int) {
	if w.order != nil {
		for range events {
			w.order.events = append(w.order.events, w.tag)
		}
	}
}

// In returns the writer for a chunk. While chunks run in order that is w itself.
func (w *Writer[T]) In(chunk int) *Writer[T] {
	if !w.spread {
		return w
	}
	return w.chunkWriter(chunk)
}

func (w *Writer[T]) chunkWriter(chunk int) *Writer[T] {
	if !w.chunkUsed.Load() {
		w.chunkUsed.Store(true)
	}
	if w.chunks[chunk] == nil {
		w.chunks[chunk] = &Writer[T]{tag: w.tag}
	}
	c := w.chunks[chunk]
	if w.order != nil {
		c.order = w.order.In(chunk)
	}
	return c
}

func (w *Writer[T]) split(chunks int) {
	if grow := chunks - len(w.chunks); grow > 0 {
		w.chunks = slices.Grow(w.chunks, grow)[:chunks]
	}
	w.spread, w.lenAtSplit, w.mostChunks = true, len(w.events), max(w.mostChunks, chunks)
}

func (w *Writer[T]) join(lo, hi int, keep bool) {
	w.spread = false
	w.strayed = len(w.events) != w.lenAtSplit
	if !w.chunkUsed.Load() {
		return
	}
	w.chunkUsed.Store(false)
	for _, c := range w.chunks[lo:hi] {
		if c != nil {
			if keep {
				w.events = append(w.events, c.events...)
			}
			c.events = c.keeper.Empty(c.events)
		}
	}
}

// misuse describes an Emit that raced with others in the last loop, or returns nil.
func (w *Writer[T]) misuse() error {
	if !w.strayed {
		return nil
	}
	return fmt.Errorf("stage: a chunk of For emitted %v directly, which races with other chunks; use In(chunk).Emit", w.out.topic.key)
}

func (w *Writer[T]) logTo(order *Writer[uint16], tag uint16) {
	w.order, w.tag = order, tag
	w.log(len(w.events)) // those emitted in Init
}

func (w *Writer[T]) streams() (out, early Stream, readLate bool) { return w.out, w.early, w.readLate }
func (w *Writer[T]) unsent() bool                                { return len(w.events) > 0 }
func (w *Writer[T]) source() Source                              { return w.out }

func (w *Writer[T]) arrive(uint64)                       {}
func (w *Writer[T]) begin(frame uint64)                  { w.adopt(w.out.Open(frame)) }
func (w *Writer[T]) end(frame uint64, keep bool)         { w.out.Seal(frame, w.yield(keep)) }
func (w *Writer[T]) beginHandlers(frame uint64)          { w.adopt(w.early.Open(frame)) }
func (w *Writer[T]) endHandlers(frame uint64, keep bool) { w.early.Seal(frame, w.yield(keep)) }

// adopt makes Emit append to batch. Events emitted in Init go first.
func (w *Writer[T]) adopt(batch []T) {
	if len(w.events) > 0 {
		batch = append(batch, w.events...)
	}
	w.events = batch
}

func (w *Writer[T]) yield(keep bool) []T {
	batch := w.events
	w.events = nil
	if !keep {
		clear(batch)
		return batch[:0]
	}
	return batch
}

func (w *Writer[T]) newParcel() outParcel { return &result[T]{writer: w} }

// result is what one Tick of an async stage emitted to one topic.
type result[T any] struct {
	writer *Writer[T]
	events []T
	keeper reuse.Keeper[T]
}

func (r *result[T]) begin() { r.writer.adopt(r.events) }

func (r *result[T]) end(keep bool) bool {
	r.events = r.writer.yield(keep)
	return len(r.events) > 0
}

func (r *result[T]) land(frame uint64) {
	out := r.writer.out
	out.Seal(frame, append(out.Open(frame), r.events...))
	r.events = r.keeper.Empty(r.events)
}
