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
	Gate(s *Stage, name string) Sink
}

type eventChannel struct {
	elem *untyped.Elem
	name string
}

// EventsOf returns the topic of events with that type and name.
func EventsOf[T any](name string) Channel { return eventChannel{untyped.ElemOf[T](), name} }

func (c eventChannel) Key() TopicKey    { return TopicKey{Type: c.elem.Type, Name: c.name} }
func (c eventChannel) IsSnapshot() bool { return false }

func (c eventChannel) ReadIn(s *Stage) Tap {
	r := s.Read(c.elem, c.name)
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
	return Values{s.value, 1, *s.number}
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
	s.seedAndContext(w.Context, w.Seed)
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
		if !seen[key] {
			seen[key] = true
			l.isolateEvents(key)
			l.isolateSnapshots(key)
		}
	}
	w.Link(Wiring{Stages: []*Stage{s}, Inboxes: s.Gates, Sees: func(_, _ *Stage) bool { return false }}, 0)
	return l, applied, nil
}

func (l *Lone) isolateEvents(key TopicKey) {
	var elem *untyped.Elem
	var taps []Tap
	tap := func(s func() *Stream) {
		taps = append(taps, func() Values {
			first, n := s().Batch(l.world.Number)
			return Values{First: first, Count: n}
		})
	}
	kept := false
	for _, r := range l.readers {
		if r.key == key {
			elem, kept = r.elem, kept || r.Kept
		}
	}
	for _, h := range l.handlers {
		if h.key == key {
			elem = h.elem
		}
	}
	read := elem != nil
	if read {
		channel := eventChannel{elem, key.Name}
		l.Inlets = append(l.Inlets, Inlet{channel, channel.Gate(l.Stage, "(server)"), kept})
	}
	if i := slices.IndexFunc(l.timers, func(t timedSource) bool { return t.outlet().key == key }); i >= 0 && read {
		l.OwnTimers = append(l.OwnTimers, key)
	} else if i >= 0 {
		elem = l.timers[i].outlet().elem
		tap(func() *Stream { return l.timers[i].outlet().out })
	}
	for _, w := range l.writers {
		if w.out.about.Topic == key {
			elem, w.out.about.Topic.Scope = w.elem(), "(out)"
			tap(func() *Stream { return w.early })
			tap(func() *Stream { return w.out })
		}
	}
	if taps != nil {
		l.Outlets = append(l.Outlets, Outlet{eventChannel{elem, key.Name}, taps})
	}
}

func (l *Lone) isolateSnapshots(key TopicKey) {
	w := l.world
	for _, p := range l.publishers {
		if p.key == key {
			p.key.Scope = "(out)"
			l.Outlets = append(l.Outlets, Outlet{snapshotChannel{p.stamped, key.Name}, []Tap{func() Values {
				if p.arrivedIn != w.Number+1 {
					return Values{}
				}
				return p.topic.now.latest.values()
			}}})
		}
	}
	i := slices.IndexFunc(l.views, func(v *View) bool { return v.key == key })
	if i < 0 {
		return
	}
	fed := w.NewStage("(server)", Code{}).Publish(l.views[i].stamped, key.Name)
	fed.stage.Async, fed.topic = true, w.snapshotsOf(key)
	fed.topic.publisher = fed
	l.arrivals = append(l.arrivals, func() { fed.arrive(w.Number) })
	l.Inlets = append(l.Inlets, Inlet{snapshotChannel{fed.stamped, key.Name}, func(_ int, made uint64) unsafe.Pointer {
		fed.Feed(0, 1)
		*fed.arriving.number, *fed.arriving.time = made, w.TimeOf(made)
		return fed.arriving.value
	}, true})
}

// Begin opens a frame, later than the last, whose Tick covers delta.
func (l *Lone) Begin(frame uint64, delta time.Duration) {
	l.world.delta = delta
	l.world.Gather(frame)
}

// Run runs the handlers and the Tick, and returns whether the stage asked for a stop, and its failure.
func (l *Lone) Run(threads *pool.Pool) (stop bool, failure *Fault) {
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
	w.anyStop.Store(false)
	w.Settle()
	threads.EndFrame()
	return l.stopAsked.Swap(false), failure
}
