package core

// This file is what package remote needs to carry a stage's topics between
// processes without knowing their types.

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/internal/untyped"
)

// Values is a run of values. For a snapshot there is one at most, made in Frame.
type Values struct {
	First unsafe.Pointer
	Count int
	Frame uint64
}

// A Tap returns the current values of a topic.
type Tap func() Values

// A Sink makes room for n more values, for the caller to fill. A snapshot takes
// one, and is stamped as made in the given frame if it enters a [Lone] stage.
type Sink func(n int, made uint64) unsafe.Pointer

// Channel is a topic of events or of snapshots, of whatever type.
type Channel interface {
	Key() TopicKey
	IsSnapshot() bool
	// ReadIn declares that a stage reads the topic. The Tap works in its Tick.
	ReadIn(*Stage) Tap
	// WriteIn declares that a stage writes the topic. The Sink works in its Tick.
	WriteIn(*Stage) Sink
	// Gate adds a network inbox, whose Sink works in a gather. For snapshots it returns nil.
	Gate(w *World, name string) Sink
}

type eventChannel struct {
	elem *untyped.Elem
	name string
}

// EventsOf returns the topic of events with that type and name.
func EventsOf[T any](name string) Channel { return eventChannel{untyped.ElemOf[T](), name} }

func (c eventChannel) Key() TopicKey    { return TopicKey{c.elem.Type, c.name} }
func (c eventChannel) IsSnapshot() bool { return false }

func (c eventChannel) ReadIn(s *Stage) Tap {
	r := s.Read(c.elem, c.name)
	return func() Values { return Values{First: r.Events.First, Count: r.Events.Len} }
}

func (c eventChannel) WriteIn(s *Stage) Sink {
	w := s.Write(c.elem, c.name)
	return func(n int, _ uint64) (added unsafe.Pointer) {
		w.events.Slice, added = c.elem.Extend(w.events.Slice, n)
		w.Note(n)
		return added
	}
}

func (c eventChannel) Gate(w *World, name string) Sink {
	out := w.topic(c.elem, c.name).addGate(name).out
	return func(n int, _ uint64) unsafe.Pointer { return out.Feed(w.Number, n) }
}

type snapshotChannel struct {
	stamped StampedType
	name    string
}

// SnapshotsOf returns the topic of snapshots with that type and name.
func SnapshotsOf[T any](name string) Channel { return snapshotChannel{StampedOf[T](), name} }

func (c snapshotChannel) Key() TopicKey            { return TopicKey{c.stamped.value().Type, c.name} }
func (c snapshotChannel) IsSnapshot() bool         { return true }
func (c snapshotChannel) Gate(*World, string) Sink { return nil }

func (c snapshotChannel) ReadIn(s *Stage) Tap {
	v := s.Latest(c.stamped, c.name)
	return func() Values { return v.shown.latest.values() }
}

func (c snapshotChannel) WriteIn(s *Stage) Sink {
	p := s.Publish(c.stamped, c.name)
	return func(int, uint64) unsafe.Pointer { return p.Next() }
}

func (s *snapshot) values() Values {
	if s == nil {
		return Values{}
	}
	return Values{s.value, 1, s.Number}
}

// gate is a network inbox with no queue: a gather hook fills its stream.
type gate struct {
	out     *Stream
	fill    func()
	waiting func() bool
}

func (t *topic) addGate(name string) *gate {
	out := t.newStream(NetworkInbox, name)
	g := &gate{out: out}
	t.inboxes, t.world.inboxes = append(t.inboxes, out), append(t.world.inboxes, g)
	return g
}

func (g *gate) Stream() *Stream       { return g.out }
func (g *gate) Oldest() time.Duration { return 0 }
func (g *gate) start(_, _ bool)       {}
func (g *gate) close()                {}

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
func (w *World) OnGather(fill func(), waiting func() bool) {
	g := w.inboxes[len(w.inboxes)-1].(*gate)
	g.fill, g.waiting = fill, waiting
}

// Inlet is a topic that a [Lone] stage reads. Its Sink works between Begin and Run.
type Inlet struct {
	Channel
	Sink Sink
	Kept bool // a dropped tick's values still count: they are kept events, or a snapshot
}

// Outlet is a topic that a [Lone] stage writes. Its Taps work after Run.
type Outlet struct {
	Channel
	Taps []Tap
}

// Lone is a stage in a world of its own. It reads only what it is fed, even on a
// topic that it writes, since its output comes back by way of another process.
type Lone struct {
	*Stage
	Inlets  []Inlet
	Outlets []Outlet
	// OwnTimers are topics that it both times and reads. Those events stay inside it.
	OwnTimers []TopicKey

	arrivals []func()
}

// NewLone initialises a stage in w, which has no other, and links it. It returns
// the options that Init applied. Close the stage even after an error.
func NewLone(w *World, name string, code Code) (*Lone, Options, error) {
	s := w.NewStage(name, code)
	l := &Lone{Stage: s}
	if s.init(); s.initErr != nil {
		return l, Options{}, s.initErr.Err
	}
	if len(s.Mistakes) > 0 {
		return l, Options{}, errors.New("it " + s.Mistakes[0])
	}
	applied := s.Options
	s.Options = Options{}
	seen := map[TopicKey]bool{}
	for _, key := range slices.Concat(s.Reads, s.Writes) {
		if seen[key] {
			continue
		}
		seen[key] = true
		if t, ok := w.topics[key]; ok {
			t.isolate(l)
		}
		if t, ok := w.snapshots[key]; ok {
			t.isolate(l)
		}
	}
	w.Link([]*Stage{s}, func(_, _ *Stage) bool { return false })
	return l, applied, nil
}

func (t *topic) isolate(l *Lone) {
	channel := eventChannel{t.elem, t.key.Name}
	var taps []Tap
	tap := func(s *Stream) {
		taps = append(taps, func() Values {
			first, n := s.Batch(t.world.Number)
			return Values{First: first, Count: n}
		})
	}
	read := len(t.readers)+len(t.handlers) > 0
	if read {
		kept := slices.ContainsFunc(t.readers, func(r *Reader) bool { return r.Kept })
		l.Inlets = append(l.Inlets, Inlet{channel, channel.Gate(t.world, "(server)"), kept})
	}
	if t.timed != nil && read {
		l.OwnTimers = append(l.OwnTimers, t.key)
	} else if t.timed != nil {
		tap(t.timed)
	}
	for _, w := range t.writers {
		unread := t.world.privateTopic(t.elem, t.key.Name)
		w.early.topic, w.out.topic = unread, unread
		tap(w.early)
		tap(w.out)
	}
	t.writers = nil
	if taps != nil {
		l.Outlets = append(l.Outlets, Outlet{channel, taps})
	}
}

func (t *snapshots) isolate(l *Lone) {
	channel, w := snapshotChannel{t.stamped, t.key.Name}, l.world
	if t.publisher != nil {
		l.Outlets = append(l.Outlets, Outlet{channel, []Tap{func() Values {
			if t.arrivedIn != w.Number+1 {
				return Values{}
			}
			return t.now.latest.values()
		}}})
	}
	if len(t.views) == 0 {
		return
	}
	fed := &snapshots{key: t.key, stamped: t.stamped}
	fed.publisher = &Publisher{topic: fed}
	for _, v := range t.views {
		v.topic, v.shown = fed, &fed.now
	}
	t.views = nil
	l.arrivals = append(l.arrivals, func() { fed.arrive(w.Number) })
	l.Inlets = append(l.Inlets, Inlet{channel, func(_ int, made uint64) unsafe.Pointer {
		s := fed.feed()
		s.Number, s.Time = made, w.TimeOf(made)
		return s.value
	}, true})
}

// Begin opens a frame, later than the last, whose Tick covers delta.
func (l *Lone) Begin(frame uint64, delta time.Duration) {
	l.world.delta = delta
	l.world.Gather(frame)
}

// Run runs the handlers and the Tick, and returns whether the stage asked for a stop, and its failure.
func (l *Lone) Run(threads *pool.Pool) (stop bool, failure *StageError) {
	w := l.world
	for _, arrive := range l.arrivals {
		arrive()
	}
	threads.BeginFrame()
	w.RunHandlers(threads.Leader())
	if l.failure == nil {
		threads.RunFrame()
	}
	failure, l.failure, l.blockedIn = l.failure, nil, 0
	w.anyFailed.Store(false)
	w.Settle()
	threads.EndFrame()
	return l.stopAsked.Swap(false), failure
}
