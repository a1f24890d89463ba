package core

// Invariants:
//   - A snapshot is written only between Next and the end of that Tick, when the
//     publisher holds the only reference.
//   - Only the publisher takes one from its pool, and only one with no references.
//   - now changes while the publisher runs, so only stages after it read now.
//     The others read before, which thread 0 changes between frames.

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"go.uber.org/atomic"
)

// Stamped is a snapshot and the frame that it shows.
type Stamped[T any] struct {
	Number uint64
	Time   time.Duration
	Value  T
}

type snapshot[T any] struct {
	Stamped[T]
	refs atomic.Int32
}

func (s *snapshot[T]) count(change int32) {
	if s != nil {
		s.refs.Add(change)
	}
}

// pair is the two newest snapshots, and holds a reference to each.
type pair[T any] struct{ latest, previous *snapshot[T] }

func (p *pair[T]) set(to pair[T]) {
	if *p != to {
		to.latest.count(1)
		to.previous.count(1)
		p.latest.count(-1)
		p.previous.count(-1)
		*p = to
	}
}

// snapshotTopic is a snapshots of whatever type.
type snapshotTopic interface {
	router
	settle()
}

type snapshots[T any] struct {
	key         TopicKey
	publisher   *Publisher[T]
	views       []*View[T]
	now, before pair[T]
	arriving    *snapshot[T] // holds a reference
	arrivedIn   uint64       // a frame, plus one
}

func snapshotsOf[T any](w *World, name string) *snapshots[T] {
	key := keyOf[T](name)
	if known, ok := w.snapshots[key]; ok {
		return known.(*snapshots[T])
	}
	t := &snapshots[T]{key: key}
	w.snapshots[key] = t
	return t
}

func (t *snapshots[T]) route(sees func(reader, writer *Stage) bool) {
	for _, v := range t.views {
		if p := t.publisher; p != nil && (p.stage.Async || sees(v.stage, p.stage)) {
			v.shown = &t.now
		}
	}
}

func (t *snapshots[T]) settle() { t.before.set(t.now) }

// offer replaces whatever is about to arrive, and takes over s's reference.
func (t *snapshots[T]) offer(s *snapshot[T]) {
	if s != nil {
		t.arriving.count(-1)
		t.arriving = s
	}
}

func (t *snapshots[T]) arrive(frame uint64) {
	if t.arriving != nil {
		t.now.set(pair[T]{t.arriving, t.now.latest})
		t.arriving.count(-1)
		t.arriving, t.arrivedIn = nil, frame+1
	}
}

func (t *snapshots[T]) About() About {
	return About{Kind: Snapshot, Owner: t.publisher.stage.Name, Topic: t.key, Type: reflect.TypeFor[Stamped[T]]()}
}

func (t *snapshots[T]) Batch(frame uint64) (unsafe.Pointer, int) {
	if t.arrivedIn != frame+1 {
		return nil, 0
	}
	return unsafe.Pointer(&t.now.latest.Stamped), 1
}

func (t *snapshots[T]) Feed(uint64, int) unsafe.Pointer {
	s := t.publisher.take()
	s.Stamped = Stamped[T]{}
	t.offer(s)
	return unsafe.Pointer(&s.Stamped)
}

// Publisher is stage.Publisher.
type Publisher[T any] struct {
	stage *Stage
	topic *snapshots[T]
	pool  []*snapshot[T]
	next  *snapshot[T]

	takes, needed int // since the pool was last trimmed: snapshots taken, and how far into it
}

// Publish declares that the stage publishes snapshots.
func Publish[T any](s *Stage, name string) *Publisher[T] {
	t := snapshotsOf[T](s.world, name)
	p := &Publisher[T]{stage: s, topic: t}
	switch {
	case t.publisher == nil:
		t.publisher = p
		s.outputs, s.Writes = append(s.outputs, p), append(s.Writes, t.key)
	case t.publisher.stage == s:
		return t.publisher
	default:
		s.Mistakes = append(s.Mistakes, fmt.Sprintf("publishes %v, as stage %q does; give one of them a Topic", t.key, t.publisher.stage.Name))
	}
	return p
}

// Next returns the snapshot that this Tick publishes.
func (p *Publisher[T]) Next() *T {
	if p.next == nil {
		p.next = p.take()
	}
	return &p.next.Value
}

func (p *Publisher[T]) take() *snapshot[T] {
	if p.takes++; p.takes == tidyPeriod {
		p.trim()
	}
	i := slices.IndexFunc(p.pool, func(s *snapshot[T]) bool { return s.refs.Load() == 0 })
	if i < 0 {
		i, p.pool = len(p.pool), append(p.pool, new(snapshot[T]))
	}
	p.needed = max(p.needed, i+1)
	p.pool[i].refs.Store(1)
	return p.pool[i]
}

// yield returns the Tick's snapshot, if it made one, with its reference.
func (p *Publisher[T]) yield(keep bool) *snapshot[T] {
	s := p.next
	p.next = nil
	if s == nil || !keep {
		s.count(-1)
		return nil
	}
	s.Number, s.Time = p.stage.frame.Number, p.stage.frame.Time
	return s
}

func (p *Publisher[T]) begin(uint64)         {}
func (p *Publisher[T]) source() Source       { return p.topic }
func (p *Publisher[T]) newParcel() outParcel { return &published[T]{publisher: p} }
func (p *Publisher[T]) arrive(frame uint64)  { p.topic.arrive(frame) }

func (p *Publisher[T]) end(frame uint64, keep bool) {
	p.topic.offer(p.yield(keep))
	p.arrive(frame)
}

// published is the snapshot that one Tick of an async stage made.
type published[T any] struct {
	publisher *Publisher[T]
	made      *snapshot[T]
}

func (p *published[T]) begin() {}

func (p *published[T]) end(keep bool) bool {
	p.made = p.publisher.yield(keep)
	return p.made != nil
}

func (p *published[T]) land(uint64) {
	p.publisher.topic.offer(p.made)
	p.made = nil
}

// View is stage.View.
type View[T any] struct {
	stage *Stage
	topic *snapshots[T]
	shown *pair[T]
}

// Latest declares that the stage reads snapshots.
func Latest[T any](s *Stage, name string) *View[T] {
	t := snapshotsOf[T](s.world, name)
	v := &View[T]{stage: s, topic: t, shown: &t.before}
	t.views = append(t.views, v)
	s.views, s.Reads = append(s.views, v), append(s.Reads, t.key)
	return v
}

// Pair returns the two newest visible snapshots. Either may be nil.
func (v *View[T]) Pair() (latest, previous *Stamped[T]) {
	// Stamped is the first field, so a nil snapshot stays nil.
	return (*Stamped[T])(unsafe.Pointer(v.shown.latest)), (*Stamped[T])(unsafe.Pointer(v.shown.previous))
}

// HasPublisher reports whether any stage publishes the topic.
func (v *View[T]) HasPublisher() bool { return v.topic.publisher != nil }

func (v *View[T]) newParcel() inParcel { return &heldPair[T]{view: v} }

// heldPair keeps snapshots intact for as long as an async Tick needs them.
type heldPair[T any] struct {
	view *View[T]
	pair pair[T]
}

func (h *heldPair[T]) add(uint64)            { h.pair.set(h.view.topic.now) }
func (h *heldPair[T]) absorb(later inParcel) { h.pair.set(later.(*heldPair[T]).pair) }
func (h *heldPair[T]) present()              { h.view.shown = &h.pair }
func (h *heldPair[T]) count() int            { return 0 }
func (h *heldPair[T]) empty()                { h.pair.set(pair[T]{}) }
