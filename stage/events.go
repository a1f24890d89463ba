package stage

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// Topic separates two uses of one event type, such as the contacts of two physics worlds. [Read],
// [Write] and the other declarations take at most one. The default is Topic("").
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

// Reader gives a stage the events of one topic. [Read] returns one.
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

// ReadKept is [Read] for events that an async stage must not miss, such as changes to its state.
// When [Drop] skips a tick, these events are carried over to the next one.
func ReadKept[T any](s *Setup, topic ...Topic) *Reader[T] {
	r := Read[T](s, topic...)
	r.core.Kept = true
	return r
}

// Events returns the events for this Tick. The slice is read-only, and valid until Tick returns.
//
// They are ordered by source: timers and triggers; the previous frame's events that the stage has
// not seen yet, including async results; network inboxes; input inboxes; handlers; and stages that
// ran before this one in this frame.
func (r *Reader[T]) Events() []T { return *untyped.As[T](&r.core.Events) }

// Writer emits events on one topic. [Write] returns one, and only that stage may use it.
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

// Emit sends a copy of the event, and of its slices and maps, to the topic's readers. Inside
// [Frame.For], emit through [Writer.In].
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

// On registers a handler, which is called for each event of type T at the start of a frame.
// Handlers run one at a time on thread 0, before any Tick. What they emit reaches every Tick in the
// same frame, and other handlers in the next.
func On[T any](s *Setup, handle func(*Frame, T) error, topic ...Topic) {
	declared, name := declare(s, topic)
	if handle == nil {
		declared.Mistakes = append(declared.Mistakes, "gives On a nil handler; pass a function")
	}
	declared.On(untyped.ElemOf[T](), name, func(f *core.Frame, event unsafe.Pointer) error {
		return handle((*Frame)(unsafe.Pointer(f)), *(*T)(event))
	})
}
