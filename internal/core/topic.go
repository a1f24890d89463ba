package core

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// TopicKey identifies a topic.
type TopicKey struct {
	Type  reflect.Type
	Name  string
	Scope string // the group whose own it is
}

func (k TopicKey) String() string {
	text := k.Type.String()
	if k.Name != "" {
		text += "/" + k.Name
	}
	if k.Scope != "" {
		text += " in " + k.Scope
	}
	return text
}

var globalTopics sync.Map // of reflect.Type

// Global makes a type's topics the same in every group. It is for the pipeline's own events.
func Global[T any]() TopicKey {
	globalTopics.Store(reflect.TypeFor[T](), true)
	return TopicKey{Type: reflect.TypeFor[T]()}
}

func (s *Stage) keyOf(t reflect.Type, name string) TopicKey {
	return s.Group.resolve(TopicKey{Type: t, Name: name})
}

// Stream is one producer's events. It is a Source.
type Stream struct {
	buffer untyped.Buffer
	topic  *topic // nil until it is linked, and for the pipeline's own
	about  About
	Stage  *Stage // nil unless one stage is the producer
	local  bool   // in a match: its events are this process's own
}

func newStream(elem *untyped.Elem, key TopicKey, kind Kind, owner string) *Stream {
	return &Stream{buffer: untyped.Buffer{Elem: elem}, about: About{Kind: kind, Owner: owner, Topic: key, Type: key.Type}}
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

// Add appends a copy of events to the frame's.
func (s *Stream) Add(frame uint64, events untyped.Slice) {
	s.buffer.Seal(frame, s.buffer.Elem.Append(s.buffer.Open(frame), events))
}

func (s *Stream) handled() bool { return s.topic != nil && len(s.topic.handlers) > 0 }

// handle gives events lo to hi-1 of the frame to the topic's handlers.
func (s *Stream) handle(frame uint64, lo, hi int) {
	s.topic.handle(s.buffer.Elem.Part(s.buffer.Events(frame), lo, hi))
}

// EventsIn returns the frame's events, which must be of type T.
func EventsIn[T any](s *Stream, frame uint64) []T {
	events := s.buffer.Events(frame)
	return *untyped.As[T](&events)
}

// topic is the ports of the linked stages that have one key.
type topic struct {
	key      TopicKey
	elem     *untyped.Elem
	timed    *Stream
	timers   int
	inboxes  []*Stream
	writers  []*Writer
	readers  []*Reader
	handlers []*handler
	listened bool // the pipeline itself reads it
	changed  bool // its ports, since it was routed
	mustSave bool // a stage that is saved reads it
	replayed bool // on a guest, where every reader must find a frame the same each time
}

// carried reports whether a checkpoint holds the events that wait for the next frame.
func (t *topic) carried() bool { return t.mustSave || t.replayed }

func (t *topic) read() bool { return t.listened || len(t.readers)+len(t.handlers) > 0 }

func (t *topic) unused() bool { return !t.read() && t.timers+len(t.inboxes)+len(t.writers) == 0 }

// segment is part of a reader's batch: a stream, as of this frame or the last.
type segment struct {
	stream *Stream
	lag    uint64
}

func (s segment) events(frame uint64) untyped.Slice { return s.stream.buffer.Events(frame - s.lag) }

// How a reader sees a writer's events.
const (
	nextFrame byte = iota
	sameFrame
	sameLoop // they are pushed to it: see substeps.go
)

// appendTiming appends how r sees each writer. sees reports whether a reader must run after a writer.
func (t *topic) appendTiming(timing []byte, r *Reader, sees func(reader, writer *Stage) bool) []byte {
	for _, w := range t.writers {
		switch {
		case r.stage.Loop != nil && r.stage.Loop == w.stage.Loop:
			timing = append(timing, sameLoop)
		case sees(r.stage, w.stage):
			timing = append(timing, sameFrame)
		default:
			timing = append(timing, nextFrame)
		}
	}
	return timing
}

func byWriter(a, b *Writer) int { return a.stage.Index - b.stage.Index }

// route decides what each reader sees, and reports whether that has changed.
func (t *topic) route(sees func(reader, writer *Stage) bool, scratch *[]byte) bool {
	if len(t.handlers) > 1 {
		slices.SortStableFunc(t.handlers, func(a, b *handler) int { return a.stage.Index - b.stage.Index })
	}
	if !t.changed && slices.IsSortedFunc(t.writers, byWriter) && !slices.ContainsFunc(t.readers, func(r *Reader) bool {
		*scratch = t.appendTiming((*scratch)[:0], r, sees)
		return string(*scratch) != r.steady.timing
	}) {
		return false
	}
	slices.SortFunc(t.writers, byWriter)
	slices.SortStableFunc(t.inboxes, func(a, b *Stream) int { return int(a.about.Kind) - int(b.about.Kind) })
	t.changed, t.mustSave = false, slices.ContainsFunc(t.handlers, func(h *handler) bool { return h.stage.Saved() })
	for _, w := range t.writers {
		w.readLate, w.inner = false, nil
	}
	audiences := map[string]*audience{}
	for _, r := range t.readers {
		*scratch = t.appendTiming((*scratch)[:0], r, sees)
		if r.steady = audiences[string(*scratch)]; r.steady == nil {
			r.steady = t.newAudience(string(*scratch), t.late(*scratch))
			audiences[r.steady.timing] = r.steady
		}
		r.steady.readers++
		t.mustSave = t.mustSave || r.stage.Saved()
		for i, w := range t.writers {
			if (*scratch)[i] == sameLoop {
				w.inner = append(w.inner, r)
			}
		}
	}
	return true
}

// late lists the last frame's events that a reader has not had, async results among them.
func (t *topic) late(timing []byte) (list []segment) {
	for i, w := range t.writers {
		if w.stage.Async {
			list = append(list, segment{w.out, 0}) // filled by this frame's gather
		} else if timing[i] == nextFrame {
			list = append(list, segment{w.out, 1})
			w.readLate = true
		}
	}
	return list
}

// newAudience lists a batch's parts in the contract's order.
func (t *topic) newAudience(timing string, late []segment) *audience {
	var list []segment
	if t.timed != nil {
		list = append(list, segment{t.timed, 0})
	}
	list = append(list, late...)
	for _, inbox := range t.inboxes {
		list = append(list, segment{inbox, 0})
	}
	for _, w := range t.writers {
		if w.stage.HasHandlers() {
			list = append(list, segment{w.early, 0})
		}
	}
	for i, w := range t.writers {
		if timing[i] == sameFrame && !w.stage.Async {
			list = append(list, segment{w.out, 0})
		}
	}
	return &audience{timing: timing, segments: list, late: late, elem: t.elem}
}
