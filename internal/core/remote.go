package core

// This file is what package remote needs to carry a stage's topics between
// processes without knowing their types.

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/pool"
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

type eventChannel[T any] string

// EventsOf returns the topic of events with that type and name.
func EventsOf[T any](name string) Channel { return eventChannel[T](name) }

func (c eventChannel[T]) Key() TopicKey    { return keyOf[T](string(c)) }
func (c eventChannel[T]) IsSnapshot() bool { return false }

func (c eventChannel[T]) ReadIn(s *Stage) Tap {
	r := Read[T](s, string(c))
	return func() Values { return Values{First: unsafe.Pointer(unsafe.SliceData(r.events)), Count: len(r.events)} }
}

func (c eventChannel[T]) WriteIn(s *Stage) Sink {
	w := Write[T](s, string(c))
	return func(n int, _ uint64) unsafe.Pointer {
		room := w.Spare(n)[:n]
		w.EmitAll(room)
		return unsafe.Pointer(unsafe.SliceData(room))
	}
}

func (c eventChannel[T]) Gate(w *World, name string) Sink {
	out := topicOf[T](w, string(c)).addGate(name).out
	return func(n int, _ uint64) unsafe.Pointer { return out.Feed(w.Number, n) }
}

type snapshotChannel[T any] string

// SnapshotsOf returns the topic of snapshots with that type and name.
func SnapshotsOf[T any](name string) Channel { return snapshotChannel[T](name) }

func (c snapshotChannel[T]) Key() TopicKey            { return keyOf[T](string(c)) }
func (c snapshotChannel[T]) IsSnapshot() bool         { return true }
func (c snapshotChannel[T]) Gate(*World, string) Sink { return nil }

func (c snapshotChannel[T]) ReadIn(s *Stage) Tap {
	v := Latest[T](s, string(c))
	return func() Values { return v.shown.latest.values() }
}

func (c snapshotChannel[T]) WriteIn(s *Stage) Sink {
	p := Publish[T](s, string(c))
	return func(int, uint64) unsafe.Pointer { return unsafe.Pointer(p.Next()) }
}

func (s *snapshot[T]) values() Values {
	if s == nil {
		return Values{}
	}
	return Values{unsafe.Pointer(&s.Value), 1, s.Number}
}

// gate is a network inbox with no queue: a gather hook fills its stream.
type gate struct {
	out     Stream
	fill    func()
	waiting func() bool
}

func (t *topic[T]) addGate(name string) *gate {
	out := t.newStream(NetworkInbox, name)
	g := &gate{out: out}
	t.inboxes, t.world.inboxes = append(t.inboxes, out), append(t.world.inboxes, g)
	return g
}

func (g *gate) Stream() Stream        { return g.out }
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

// isolator is a topic of whatever type, in the world of a Lone stage.
type isolator interface{ isolate(*Lone) }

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
		if t, ok := w.topics[key].(isolator); ok {
			t.isolate(l)
		}
		if t, ok := w.snapshots[key].(isolator); ok {
			t.isolate(l)
		}
	}
	w.Link([]*Stage{s}, func(_, _ *Stage) bool { return false })
	return l, applied, nil
}

func (t *topic[T]) isolate(l *Lone) {
	channel := eventChannel[T](t.key.Name)
	var taps []Tap
	tap := func(s *stream[T]) {
		taps = append(taps, func() Values {
			first, n := s.Batch(t.world.Number)
			return Values{First: first, Count: n}
		})
	}
	read := len(t.readers)+len(t.handlers) > 0
	if read {
		kept := slices.ContainsFunc(t.readers, func(r *Reader[T]) bool { return r.kept })
		l.Inlets = append(l.Inlets, Inlet{channel, channel.Gate(t.world, "(server)"), kept})
	}
	if t.timed != nil && read {
		l.OwnTimers = append(l.OwnTimers, t.key)
	} else if t.timed != nil {
		tap(t.timed)
	}
	for _, w := range t.writers {
		unread := &topic[T]{world: t.world, key: t.key}
		w.early.topic, w.out.topic = unread, unread
		tap(w.early)
		tap(w.out)
	}
	t.writers = nil
	if taps != nil {
		l.Outlets = append(l.Outlets, Outlet{channel, taps})
	}
}

func (t *snapshots[T]) isolate(l *Lone) {
	channel, w := snapshotChannel[T](t.key.Name), l.world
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
	fed := &snapshots[T]{key: t.key}
	fed.publisher = &Publisher[T]{topic: fed}
	for _, v := range t.views {
		v.topic, v.shown = fed, &fed.now
	}
	t.views = nil
	l.arrivals = append(l.arrivals, func() { fed.arrive(w.Number) })
	l.Inlets = append(l.Inlets, Inlet{channel, func(_ int, made uint64) unsafe.Pointer {
		s := (*Stamped[T])(fed.Feed(0, 1))
		s.Number, s.Time = made, w.TimeOf(made)
		return unsafe.Pointer(&s.Value)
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
