package stage

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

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

// noCopy has go vet report a copy of a port, which the pipeline would know nothing of. It takes no room.
type noCopy [0]sync.Mutex

// Reader gives a stage its batch of one topic.
type Reader[T any] struct {
	_    [0]*T // forbids a conversion to a Reader of another type
	_    noCopy
	core core.Reader
}

// Read declares that the stage reads events of type T.
func Read[T any](s *Setup, topic ...Topic) *Reader[T] {
	declared, name := declare(s, topic)
	return (*Reader[T])(unsafe.Pointer(declared.Read(untyped.ElemOf[T](), name)))
}

// ReadKept is [Read] for events that a stage cannot do without, such as changes to
// its state. When [Drop] skips a tick, they go to the front of the next batch.
func ReadKept[T any](s *Setup, topic ...Topic) *Reader[T] {
	r := Read[T](s, topic...)
	r.core.Kept = true
	return r
}

// Events returns this Tick's batch, which is read-only and valid until Tick
// returns. It holds, in order: timed events; the last frame's events that the
// stage has not had, async results among them; network inboxes; input inboxes;
// handlers' output; this frame's events from earlier stages.
func (r *Reader[T]) Events() []T { return *untyped.As[T](&r.core.Events) }

// Writer appends to a stream that only its stage owns.
type Writer[T any] struct {
	_    [0]*T
	_    noCopy
	core core.Writer
}

// Write declares that the stage emits events of type T.
func Write[T any](s *Setup, topic ...Topic) *Writer[T] {
	declared, name := declare(s, topic)
	return (*Writer[T])(unsafe.Pointer(declared.Write(untyped.ElemOf[T](), name)))
}

// Emit publishes a copy of the event, and of its slices and maps. Inside For, use [Writer.In].
func (w *Writer[T]) Emit(event T) {
	// A plain append stores the length before the event. With several writers in turn,
	// that took up to three times as long on AMD's Zen 3, depending on the code's address.
	events := (*[]T)(unsafe.Pointer(&w.core.Events.Slice))
	if n := len(*events); n < cap(*events) {
		(*events)[:n+1][n] = event
		*events = (*events)[:n+1]
	} else {
		*events = append(*events, event)
	}
	notify(w.core.Added, 1)
}

// notify is a function of its own because Go counts the call of a parameter as cheap, and so can still inline Emit.
func notify(added func(int), count int) {
	if added != nil {
		added(count)
	}
}

// EmitAll is Emit for each of the events.
func (w *Writer[T]) EmitAll(batch []T) {
	events := untyped.As[T](&w.core.Events.Slice)
	if n := len(*events); len(batch) > 0 && n+len(batch) <= cap(*events) && &(*events)[:n+1][n] == &batch[0] {
		*events = (*events)[:n+len(batch)] // they are from Spare
	} else {
		*events = append(*events, batch...)
	}
	notify(w.core.Added, len(batch))
}

// Spare returns an empty slice with room for at least n events, like
// bytes.Buffer's AvailableBuffer. Fill it and pass it to EmitAll, with no Emit in
// between, and the events are not copied. In a tight loop that is faster than
// Emit. Past its length it holds old events, so assign whole values.
func (w *Writer[T]) Spare(n int) []T {
	events := untyped.As[T](&w.core.Events.Slice)
	*events = slices.Grow(*events, n)
	return (*events)[len(*events):]
}

// In returns the writer for one chunk of a For, valid until that chunk ends.
// Chunks' events come out in chunk order, whichever threads ran them.
func (w *Writer[T]) In(c Chunk) *Writer[T] {
	if !w.core.Spread {
		return w
	}
	return (*Writer[T])(unsafe.Pointer(w.core.In(c.Index)))
}

// On declares a fast path: handle is called on thread 0 for each gathered event
// of type T, before any Tick. What it emits reaches every Tick in this frame,
// and handlers in the next.
func On[T any](s *Setup, handle func(*Frame, T) error, topic ...Topic) {
	declared, name := declare(s, topic)
	if handle == nil {
		declared.Mistakes = append(declared.Mistakes, "gives On a nil handler; pass a function")
	}
	declared.On(untyped.ElemOf[T](), name, func(f *core.Frame, event unsafe.Pointer) error {
		return handle((*Frame)(unsafe.Pointer(f)), *(*T)(event))
	})
}
