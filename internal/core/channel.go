package core

import (
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// Channel names a topic of events or of snapshots, so that code which does not know its type can declare it.
type Channel struct {
	Key     TopicKey
	elem    *untyped.Elem // nil for snapshots
	stamped StampedType
	kept    bool // as by ReadKept
}

// EventsOf returns the topic of events with that type and name.
func EventsOf[T any](name string) Channel { return eventChannel(untyped.ElemOf[T](), name) }

// SnapshotsOf returns the topic of snapshots with that type and name.
func SnapshotsOf[T any](name string) Channel { return snapshotChannel(StampedOf[T](), name) }

func eventChannel(elem *untyped.Elem, name string) Channel {
	return Channel{Key: TopicKey{Type: elem.Type, Name: name}, elem: elem}
}

func snapshotChannel(stamped StampedType, name string) Channel {
	return Channel{Key: TopicKey{Type: stamped.value().Type, Name: name}, stamped: stamped}
}

// IsSnapshot reports whether its values are Stamped.
func (c Channel) IsSnapshot() bool { return c.elem == nil }

// ValueOffset returns where the value is in a Stamped, which begins with its frame.
func (c Channel) ValueOffset() uintptr { return c.stamped.value().Offset }

// ReadIn declares that a stage reads the topic in its Tick. For snapshots it returns a *View.
func (c Channel) ReadIn(s *Stage) Batcher {
	if c.IsSnapshot() {
		return s.Latest(c.stamped, c.Key.Name)
	}
	r := s.Read(c.elem, c.Key.Name)
	r.Kept = c.kept
	return r
}

// Batch returns the events of the Tick in progress.
func (r *Reader) Batch(uint64) (unsafe.Pointer, int) { return r.Events.First, r.Events.Len }

// Batch returns the newest snapshot that the Tick in progress sees.
func (v *View) Batch(uint64) (unsafe.Pointer, int) {
	if _, latest := v.Pair(); latest != nil {
		return latest, 1
	}
	return nil, 0
}

// WriteIn declares that a stage writes the topic in its Tick.
func (c Channel) WriteIn(s *Stage) Feeder {
	if c.IsSnapshot() {
		return tickPublisher{s.Publish(c.stamped, c.Key.Name)}
	}
	return s.Write(c.elem, c.Key.Name)
}

// Feed emits events from the Tick in progress.
func (w *Writer) Feed(_ uint64, n int) (added unsafe.Pointer) {
	if w.Events.Slice, added = w.elem().Extend(w.Events.Slice, n); w.order != nil {
		w.order.appendTags(w.tag, n)
	}
	return added
}

type tickPublisher struct{ publisher *Publisher }

func (p tickPublisher) Feed(uint64, int) unsafe.Pointer {
	p.publisher.Next()
	return p.publisher.next.stamped
}

// Gate adds a network inbox of events, to be fed in a gather. Unless they are
// optional, the log says when nothing reads them.
func (c Channel) Gate(s *Stage, name string, optional bool) Feeder {
	g := &gate{out: newStream(c.elem, c.Key, NetworkInbox, s.Group.full(name)), stage: s, optional: optional}
	s.Gates = append(s.Gates, g)
	return g
}

func (g *Group) full(name string) string {
	if g == nil {
		return name
	}
	return g.Name + "/" + name
}

// gate is a network inbox with no queue: a gather hook fills its stream.
type gate struct {
	out      *Stream
	stage    *Stage
	optional bool
	fill     func()
	waiting  func() bool
}

func (g *gate) Scope() *Group         { return g.stage.Group }
func (g *gate) Stream() *Stream       { return g.out }
func (g *gate) Oldest() time.Duration { return 0 }
func (g *gate) start(_, _ bool)       {}
func (g *gate) Close()                {}

func (g *gate) Feed(_ uint64, n int) unsafe.Pointer { return g.out.Feed(g.stage.world.Number, n) }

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
