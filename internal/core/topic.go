package core

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/eventbus"
)

// TopicKey identifies a topic.
type TopicKey struct {
	Type reflect.Type
	Name string
}

func keyOf[T any](name string) TopicKey { return TopicKey{reflect.TypeFor[T](), name} }

func (k TopicKey) String() string {
	if k.Name == "" {
		return k.Type.String()
	}
	return k.Type.String() + "/" + k.Name
}

// Stream is one producer's events, of whatever type.
type Stream interface {
	Source
	tidier
	Len(frame uint64) int
	handled() bool
	single()
	// handle gives events lo to hi-1 of the frame to the topic's handlers.
	handle(frame uint64, lo, hi int)
}

type stream[T any] struct {
	eventbus.Buffer[T]
	topic *topic[T]
	about About
}

func (s *stream[T]) About() About         { return s.about }
func (s *stream[T]) Len(frame uint64) int { return len(s.Events(frame)) }
func (s *stream[T]) single()              { s.Single = true }
func (s *stream[T]) handled() bool        { return len(s.topic.handlers) > 0 }

func (s *stream[T]) handle(frame uint64, lo, hi int) { s.topic.handle(s.Events(frame)[lo:hi]) }

func (s *stream[T]) Batch(frame uint64) (unsafe.Pointer, int) {
	events := s.Events(frame)
	return unsafe.Pointer(unsafe.SliceData(events)), len(events)
}

func (s *stream[T]) Feed(frame uint64, n int) unsafe.Pointer {
	batch := s.Open(frame)
	batch = append(batch, make([]T, n)...)
	s.Seal(frame, batch)
	return unsafe.Pointer(unsafe.SliceData(batch[len(batch)-n:]))
}

// router is a topic of whatever type.
type router interface {
	// route decides what each reader sees. sees reports whether a reader must run after a writer.
	route(sees func(reader, writer *Stage) bool)
}

type topic[T any] struct {
	world    *World
	key      TopicKey
	timed    *stream[T]
	inboxes  []*stream[T]
	writers  []*Writer[T]
	readers  []*Reader[T]
	handlers []handler[T]
}

func topicOf[T any](w *World, name string) *topic[T] {
	key := keyOf[T](name)
	if known, ok := w.topics[key]; ok {
		return known.(*topic[T])
	}
	t := &topic[T]{world: w, key: key}
	w.topics[key] = t
	return t
}

func (t *topic[T]) newStream(kind Kind, owner string) *stream[T] {
	return &stream[T]{topic: t, about: About{Kind: kind, Owner: owner, Topic: t.key, Type: t.key.Type}}
}

// segment is part of a reader's batch: a stream, as of this frame or the last.
type segment[T any] struct {
	*stream[T]
	lag uint64
}

func (t *topic[T]) route(sees func(reader, writer *Stage) bool) {
	slices.SortFunc(t.writers, func(a, b *Writer[T]) int { return a.stage.Index - b.stage.Index })
	slices.SortStableFunc(t.handlers, func(a, b handler[T]) int { return a.stage.Index - b.stage.Index })
	slices.SortStableFunc(t.inboxes, func(a, b *stream[T]) int { return int(a.about.Kind) - int(b.about.Kind) })

	audiences := map[string]*audience[T]{}
	sameFrame := make([]byte, len(t.writers))
	for _, r := range t.readers {
		for i, w := range t.writers {
			sameFrame[i] = 0
			if sees(r.stage, w.stage) {
				sameFrame[i] = 1
			}
		}
		if r.audience = audiences[string(sameFrame)]; r.audience == nil {
			r.audience = &audience[T]{segments: t.segments(sameFrame)}
			audiences[string(sameFrame)] = r.audience
		}
		r.audience.readers++
	}
}

// segments lists a batch's parts in the contract's order.
func (t *topic[T]) segments(sameFrame []byte) []segment[T] {
	var list []segment[T]
	if t.timed != nil {
		list = append(list, segment[T]{t.timed, 0})
	}
	for i, w := range t.writers {
		if w.stage.Async {
			list = append(list, segment[T]{w.out, 0}) // filled by this frame's gather
		} else if sameFrame[i] == 0 {
			list = append(list, segment[T]{w.out, 1})
			w.readLate = true
		}
	}
	for _, inbox := range t.inboxes {
		list = append(list, segment[T]{inbox, 0})
	}
	for _, w := range t.writers {
		if w.stage.hasHandlers {
			list = append(list, segment[T]{w.early, 0})
		}
	}
	for i, w := range t.writers {
		if sameFrame[i] == 1 && !w.stage.Async {
			list = append(list, segment[T]{w.out, 0})
		}
	}
	return list
}
