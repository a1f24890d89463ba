package core

import (
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// Values is a run of values. For a snapshot there is one at most, made in Frame.
type Values struct {
	First unsafe.Pointer
	Count int
	Frame uint64

	// The snapshot before that one, or nil.
	Earlier      unsafe.Pointer
	EarlierFrame uint64
}

// A Tap returns the current values of a topic.
type Tap func() Values

// A Sink makes room for n more values, for the caller to fill. A snapshot takes
// one, and is stamped as made in the given frame if it is an [Isolated] stage's.
type Sink func(n int, made uint64) unsafe.Pointer

// Channel is a topic of events or of snapshots, for code that does not know its type.
type Channel interface {
	Key() TopicKey
	IsSnapshot() bool
	// ReadIn declares that a stage reads the topic. The Tap works in its Tick.
	ReadIn(*Stage) Tap
	// WriteIn declares that a stage writes the topic. The Sink works in its Tick.
	WriteIn(*Stage) Sink
	// Gate adds a network inbox, whose Sink works in a gather. For snapshots it returns nil.
	Gate(s *Stage, name string) Sink
}

type eventChannel struct {
	elem *untyped.Elem
	name string
	kept bool // as by ReadKept
}

// EventsOf returns the topic of events with that type and name.
func EventsOf[T any](name string) Channel { return eventChannel{elem: untyped.ElemOf[T](), name: name} }

func (c eventChannel) Key() TopicKey    { return TopicKey{Type: c.elem.Type, Name: c.name} }
func (c eventChannel) IsSnapshot() bool { return false }

func (c eventChannel) ReadIn(s *Stage) Tap {
	r := s.Read(c.elem, c.name)
	r.Kept = c.kept
	return func() Values { return Values{First: r.Events.First, Count: r.Events.Len} }
}

func (c eventChannel) WriteIn(s *Stage) Sink {
	w := s.Write(c.elem, c.name)
	return func(n int, _ uint64) (added unsafe.Pointer) {
		w.Events.Slice, added = c.elem.Extend(w.Events.Slice, n)
		if w.order != nil {
			w.order.appendTags(w.tag, n)
		}
		return added
	}
}

func (c eventChannel) Gate(s *Stage, name string) Sink {
	out := newStream(c.elem, c.Key(), NetworkInbox, name)
	s.Gates = append(s.Gates, &gate{out: out, scope: s.Group})
	return func(n int, _ uint64) unsafe.Pointer { return out.Feed(s.world.Number, n) }
}

type snapshotChannel struct {
	stamped StampedType
	name    string
}

// SnapshotsOf returns the topic of snapshots with that type and name.
func SnapshotsOf[T any](name string) Channel { return snapshotChannel{StampedOf[T](), name} }

func (c snapshotChannel) Key() TopicKey            { return TopicKey{Type: c.stamped.value().Type, Name: c.name} }
func (c snapshotChannel) IsSnapshot() bool         { return true }
func (c snapshotChannel) Gate(*Stage, string) Sink { return nil }

func (c snapshotChannel) ReadIn(s *Stage) Tap {
	v := s.Latest(c.stamped, c.name)
	return func() Values {
		values, earlier := v.shown.latest.values(), v.shown.previous.values()
		values.Earlier, values.EarlierFrame = earlier.First, earlier.Frame
		return values
	}
}

func (c snapshotChannel) WriteIn(s *Stage) Sink {
	p := s.Publish(c.stamped, c.name)
	return func(int, uint64) unsafe.Pointer { return p.Next() }
}

func (s *snapshot) values() Values {
	if s == nil {
		return Values{}
	}
	return Values{First: s.value, Count: 1, Frame: *s.number}
}

// gate is a network inbox with no queue: a gather hook fills its stream.
type gate struct {
	out     *Stream
	scope   *Group
	fill    func()
	waiting func() bool
}

func (g *gate) Scope() *Group         { return g.scope }
func (g *gate) Stream() *Stream       { return g.out }
func (g *gate) Oldest() time.Duration { return 0 }
func (g *gate) start(_, _ bool)       {}
func (g *gate) Close()                {}

func (g *gate) Len() int {
	if g.waiting != nil && g.waiting() {
		return 1
	}
	return 0
}

func (g *gate) gather(uint64) {
	if g.fill != nil {
		g.fill()
	}
}

// OnGather has thread 0 call fill in each gather of a live run, so that what
// fill puts in several gates enters one frame. It must follow a call of Gate.
// waiting reports whether a frame is wanted; unpark Idle when it turns true.
func (s *Stage) OnGather(fill func(), waiting func() bool) {
	g := s.Gates[len(s.Gates)-1].(*gate)
	g.fill, g.waiting = fill, waiting
}
