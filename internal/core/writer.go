package core

import (
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// Writer is stage.Writer. A chunk of a parallel loop has one of its own, which uses only the first fields.
type Writer struct {
	Events untyped.Reused
	// Added, if not nil, must be told of the events that have just been appended.
	Added  func(count int)
	Spread bool // a loop's chunks are running in parallel
	owner  state.Owner

	borrows  *state.Borrows // nil if the events have no slices or maps
	order    *Writer        // gets tag for each event, if handlers need to know which writer got it
	tag      uint16
	base     int       // the frame's events from before this Tick
	adopted  int       // Init's events, which follow those
	inner    []*Reader // under sub-steps: the group's readers
	readLate bool
	out      *Stream
	early    *Stream // what the stage's handlers emit
	stage    *Stage

	fromInit untyped.Slice
	initSent bool

	_          park.Pad // chunks' writers are filled by different threads
	chunks     []*Writer
	mostChunks int // in one loop, since the last trim
	lenAtSplit int
	strayed    bool
	chunkUsed  atomic.Bool
}

// Write declares that the stage writes a topic.
func (s *Stage) Write(elem *untyped.Elem, name string) *Writer {
	key := s.keyOf(elem.Type, name)
	for _, w := range s.writers {
		if w.out.about.Topic == key {
			return w
		}
	}
	s.Writes = append(s.Writes, key)
	return newWriter(s, elem, key)
}

func newWriter(s *Stage, elem *untyped.Elem, key TopicKey) *Writer {
	w := &Writer{stage: s, out: newStream(elem, key, TickOutput, s.Name), early: newStream(elem, key, HandlerOutput, s.Name)}
	w.out.Stage, w.early.Stage, w.borrows = s, s, state.BorrowsOf(elem.Type)
	w.Added = w.hook(w, nil)
	s.writers, s.outputs = append(s.writers, w), append(s.outputs, w)
	return w
}

// hook returns Added for w or for one of its chunks' writers, whose tags go to order.
func (w *Writer) hook(to, order *Writer) func(int) {
	audit := w.stage.world.Probe.Emitted
	if w.borrows == nil && order == nil && audit == nil {
		return nil
	}
	return func(count int) {
		if count == 0 {
			return
		}
		added := w.elem().Part(to.Events.Slice, to.Events.Len-count, to.Events.Len)
		if w.borrows != nil {
			if err := to.owner.Own(w.borrows, added.First, count); err != nil {
				panic(err)
			}
		}
		if order != nil {
			order.appendTags(w.tag, count)
		}
		if audit != nil {
			audit(w.out, added)
		}
	}
}

func (w *Writer) appendTags(tag uint16, count int) {
	for tags := untyped.As[uint16](&w.Events.Slice); count > 0; count-- {
		*tags = append(*tags, tag)
	}
}

// logTo has each event's tag go to order, which may be nil.
func (w *Writer) logTo(order *Writer, tag uint16) {
	if order != nil && w.order == nil {
		order.appendTags(tag, w.Events.Len) // those emitted in Init
	}
	if w.tag = tag; w.order != order {
		w.order, w.Added, w.chunks, w.mostChunks = order, w.hook(w, order), nil, 0
	}
}

// In returns the writer for a chunk, while w is Spread.
func (w *Writer) In(chunk int) *Writer {
	if !w.chunkUsed.Load() {
		w.chunkUsed.Store(true)
	}
	var order *Writer
	if w.order != nil {
		order = w.order.In(chunk)
	}
	c := w.chunks[chunk]
	if c == nil {
		c = new(Writer)
		w.chunks[chunk], c.Added = c, w.hook(c, nil)
	}
	if c.order != order {
		c.order, c.Added = order, w.hook(c, order)
	}
	return c
}

func (w *Writer) elem() *untyped.Elem { return w.out.buffer.Elem }

// split readies a buffer for each chunk of a loop, and join appends them in order.
func (w *Writer) split(chunks int) {
	if grow := chunks - len(w.chunks); grow > 0 {
		w.chunks = slices.Grow(w.chunks, grow)[:chunks]
	}
	w.Spread, w.lenAtSplit, w.mostChunks = true, w.Events.Len, max(w.mostChunks, chunks)
}

func (w *Writer) join(lo, hi int, keep bool) {
	w.Spread = false
	w.strayed = w.Events.Len != w.lenAtSplit
	if !w.chunkUsed.Load() {
		return
	}
	w.chunkUsed.Store(false)
	for _, c := range w.chunks[lo:hi] {
		if c != nil {
			if keep {
				w.Events.Slice = w.elem().Append(w.Events.Slice, c.Events.Slice)
			}
			c.Events.Empty(w.elem())
		}
	}
}

// misuse describes an Emit that raced with others in the last loop, or returns nil.
func (w *Writer) misuse() error {
	if !w.strayed {
		return nil
	}
	return fmt.Errorf("stage: a chunk of For emitted %v directly, which races with other chunks; use In(chunk).Emit", w.out.about.Topic)
}

// unsent reports whether events from Init wait for the first Tick.
func (w *Writer) unsent() bool   { return w.Events.Len > 0 }
func (w *Writer) source() Source { return w.out }
func (w *Writer) arrive(uint64)  {}

// begin makes Emit append to the stream's frame, and end seals that.
func (w *Writer) begin(to *Stream, frame uint64) { w.adopt(to.buffer.Open(frame)) }

func (w *Writer) end(to *Stream, frame uint64, keep bool) {
	batch := w.yield(keep)
	to.buffer.Seal(frame, batch)
	if batch.Len > w.base && to == w.out {
		for _, r := range w.inner {
			r.own.push(w.elem().Part(batch, w.base, batch.Len))
		}
	}
}

// adopt makes Emit append to batch. Events emitted in Init go first.
func (w *Writer) adopt(batch untyped.Slice) {
	if w.base, w.adopted = batch.Len, w.Events.Len; w.unsent() {
		batch = w.elem().Append(batch, w.Events.Slice)
	}
	w.Events.Slice = batch
}

// yield ends what adopt began. Without keep, Init's events wait for a Tick that succeeds.
func (w *Writer) yield(keep bool) untyped.Slice {
	batch := w.Events.Slice
	if w.Events.Slice = (untyped.Slice{}); keep {
		return batch
	}
	if w.adopted > 0 && w.initSent {
		w.initSent = false
	} else if w.adopted > 0 {
		w.Events.Slice = w.elem().Append(untyped.Slice{}, w.elem().Part(batch, w.base, w.base+w.adopted))
	}
	return w.elem().Truncate(batch, w.base)
}

func (w *Writer) newParcel() outParcel { return &result{writer: w} }

// result is what one Tick of an async stage emitted to one topic.
type result struct {
	writer *Writer
	events untyped.Reused
}

func (r *result) begin() {
	w := r.writer
	if w.fromInit.Len > 0 && !w.initSent {
		w.Events.Slice, w.initSent = w.elem().Append(untyped.Slice{}, w.fromInit), true
	}
	w.adopt(r.events.Slice)
}

// keepInitEvents is for an async stage that is saved, since a restore can take it back before its first Tick.
func (w *Writer) keepInitEvents() {
	if w.unsent() {
		w.fromInit, w.Events.Slice = w.Events.Slice, untyped.Slice{}
		w.stage.Keep("has sent Init's "+w.out.about.Topic.String(), &w.initSent)
	}
}

func (r *result) end(keep bool) bool {
	r.events.Slice = r.writer.yield(keep)
	return r.events.Len > 0
}

func (r *result) land(frame uint64, keep bool) {
	if keep {
		r.writer.out.Add(frame, r.events.Slice)
	}
	r.events.Empty(r.writer.elem())
}
