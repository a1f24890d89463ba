package stage

import "github.com/framerail/framerail/internal/core"

// Topic keeps apart two uses of one type, such as the contacts of two physics
// worlds. Each declaration takes at most one, and without it uses Topic("").
type Topic string

// declare returns the stage being set up and the name of the topic.
func declare(s *Setup, topic []Topic) (*core.Stage, string) {
	declared := s.stage()
	if len(topic) == 0 {
		return declared, ""
	}
	if len(topic) > 1 {
		declared.Mistakes = append(declared.Mistakes, "gives one declaration several topics; declare each by itself")
	}
	return declared, string(topic[0])
}

// Reader gives a stage its batch of one topic.
type Reader[T any] core.Reader[T]

// Read declares that the stage reads events of type T.
func Read[T any](s *Setup, topic ...Topic) *Reader[T] {
	return (*Reader[T])(core.Read[T](declare(s, topic)))
}

// ReadKept is [Read] for events that a stage cannot do without, such as changes to
// its state. When [Drop] skips a tick, they go to the front of the next batch.
func ReadKept[T any](s *Setup, topic ...Topic) *Reader[T] {
	return (*Reader[T])(core.Read[T](declare(s, topic)).Keep())
}

// Events returns this Tick's batch, which is read-only and valid until Tick
// returns. It holds, in order: timed events; the last frame's events that the
// stage has not had, async results among them; network inboxes; input inboxes;
// handlers' output; this frame's events from earlier stages.
func (r *Reader[T]) Events() []T { return (*core.Reader[T])(r).Events() }

// Writer appends to a stream that only its stage owns.
type Writer[T any] core.Writer[T]

// Write declares that the stage emits events of type T.
func Write[T any](s *Setup, topic ...Topic) *Writer[T] {
	return (*Writer[T])(core.Write[T](declare(s, topic)))
}

// Emit publishes an event. Inside For, use [Writer.In].
func (w *Writer[T]) Emit(event T) { (*core.Writer[T])(w).Emit(event) }

// EmitAll publishes a copy of each event.
func (w *Writer[T]) EmitAll(events []T) { (*core.Writer[T])(w).EmitAll(events) }

// Spare returns an empty slice with room for at least n events, like
// bytes.Buffer's AvailableBuffer. Fill it and pass it to EmitAll, with no Emit in
// between, and nothing is copied. In a tight loop that is several times as fast
// as Emit. Past its length it holds old events, so assign whole values.
func (w *Writer[T]) Spare(n int) []T { return (*core.Writer[T])(w).Spare(n) }

// In returns the writer for one chunk of a For, valid until that chunk ends.
// Chunks' events come out in chunk order, whichever threads ran them.
func (w *Writer[T]) In(c Chunk) *Writer[T] { return (*Writer[T])((*core.Writer[T])(w).In(c.Index)) }

// On declares a fast path: handle is called on thread 0 for each gathered event
// of type T, before any Tick. What it emits reaches every Tick in this frame,
// and handlers in the next.
func On[T any](s *Setup, handle func(*Frame, T) error, topic ...Topic) {
	declared, name := declare(s, topic)
	if handle == nil {
		declared.Mistakes = append(declared.Mistakes, "gives On a nil handler; pass a function")
	}
	core.On(declared, name, func(f *core.Frame, event T) error { return handle((*Frame)(f), event) })
}
