package core

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// TopicKey identifies a topic.
type TopicKey struct {
	Type reflect.Type
	Name string
}

func (k TopicKey) String() string {
	if k.Name == "" {
		return k.Type.String()
	}
	return k.Type.String() + "/" + k.Name
}

// Stream is one producer's events. It is a Source.
type Stream struct {
	buffer untyped.Buffer
	topic  *topic
	about  About
}

// About implements Source.
func (s *Stream) About() About { return s.about }

// Len returns the number of the frame's events.
func (s *Stream) Len(frame uint64) int { return s.buffer.Events(frame).Len }

// Batch implements Source.
func (s *Stream) Batch(frame uint64) (unsafe.Pointer, int) {
	events := s.buffer.Events(frame)
	return events.First, events.Len
}

// Feed implements Source.
func (s *Stream) Feed(frame uint64, n int) unsafe.Pointer {
	batch, added := s.buffer.Elem.Extend(s.buffer.Open(frame), n)
	s.buffer.Seal(frame, batch)
	return added
}

// add appends a copy of events to the frame's.
func (s *Stream) add(frame uint64, events untyped.Slice) {
	s.buffer.Seal(frame, s.buffer.Elem.Append(s.buffer.Open(frame), events))
}

func (s *Stream) handled() bool { return len(s.topic.handlers) > 0 }

// handle gives events lo to hi-1 of the frame to the topic's handlers.
func (s *Stream) handle(frame uint64, lo, hi int) {
	s.topic.handle(s.buffer.Elem.Part(s.buffer.Events(frame), lo, hi))
}

// eventsOf returns the frame's events, which must be of type T.
func eventsOf[T any](s *Stream, frame uint64) []T {
	events := s.buffer.Events(frame)
	return *untyped.As[T](&events)
}

type topic struct {
	world    *World
	key      TopicKey
	elem     *untyped.Elem
	timed    *Stream
	inboxes  []*Stream
	writers  []*Writer
	readers  []*Reader
	handlers []handler
}

func (w *World) topic(elem *untyped.Elem, name string) *topic {
	key := TopicKey{elem.Type, name}
	if w.topics[key] == nil {
		w.topics[key] = w.privateTopic(elem, name)
	}
	return w.topics[key]
}

// privateTopic returns a topic that no declaration can reach.
func (w *World) privateTopic(elem *untyped.Elem, name string) *topic {
	return &topic{world: w, key: TopicKey{elem.Type, name}, elem: elem}
}

func (t *topic) newStream(kind Kind, owner string) *Stream {
	return &Stream{buffer: untyped.Buffer{Elem: t.elem}, topic: t, about: About{Kind: kind, Owner: owner, Topic: t.key, Type: t.key.Type}}
}

// segment is part of a reader's batch: a stream, as of this frame or the last.
type segment struct {
	stream *Stream
	lag    uint64
}

func (s segment) events(frame uint64) untyped.Slice { return s.stream.buffer.Events(frame - s.lag) }

// route decides what each reader sees. sees reports whether a reader must run after a writer.
func (t *topic) route(sees func(reader, writer *Stage) bool) {
	slices.SortFunc(t.writers, func(a, b *Writer) int { return a.stage.Index - b.stage.Index })
	slices.SortStableFunc(t.handlers, func(a, b handler) int { return a.stage.Index - b.stage.Index })
	slices.SortStableFunc(t.inboxes, func(a, b *Stream) int { return int(a.about.Kind) - int(b.about.Kind) })

	audiences := map[string]*audience{}
	sameFrame := make([]byte, len(t.writers))
	for _, r := range t.readers {
		for i, w := range t.writers {
			sameFrame[i] = 0
			if sees(r.stage, w.stage) {
				sameFrame[i] = 1
			}
		}
		if r.audience = audiences[string(sameFrame)]; r.audience == nil {
			r.audience = &audience{segments: t.segments(sameFrame), elem: t.elem}
			audiences[string(sameFrame)] = r.audience
		}
		r.audience.readers++
	}
}

// segments lists a batch's parts in the contract's order.
func (t *topic) segments(sameFrame []byte) []segment {
	var list []segment
	if t.timed != nil {
		list = append(list, segment{t.timed, 0})
	}
	for i, w := range t.writers {
		if w.stage.Async {
			list = append(list, segment{w.out, 0}) // filled by this frame's gather
		} else if sameFrame[i] == 0 {
			list = append(list, segment{w.out, 1})
			w.readLate = true
		}
	}
	for _, inbox := range t.inboxes {
		list = append(list, segment{inbox, 0})
	}
	for _, w := range t.writers {
		if w.stage.hasHandlers {
			list = append(list, segment{w.early, 0})
		}
	}
	for i, w := range t.writers {
		if sameFrame[i] == 1 && !w.stage.Async {
			list = append(list, segment{w.out, 0})
		}
	}
	return list
}
