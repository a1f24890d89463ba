package core

// Invariants:
//   - A snapshot is written only between Next and the end of that Tick, when the
//     publisher holds the only reference.
//   - Only the publisher takes one from its pool, and only one with no references.
//   - now changes while the publisher runs, so only stages after it read now.
//     The others read before, which thread 0 changes between frames.

import (
	"cmp"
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

// Stamp is the start of a Stamped of any type.
type Stamp struct {
	Number uint64
	Time   time.Duration
}

// StampedType is the type of a Stamped.
type StampedType struct{ reflect.Type }

// StampedOf returns the type in which snapshots of T are kept.
func StampedOf[T any]() StampedType { return StampedType{reflect.TypeFor[Stamped[T]]()} }

func (t StampedType) value() reflect.StructField { return t.Field(2) }

type snapshot struct {
	*Stamp
	value unsafe.Pointer // within the same Stamped
	refs  atomic.Int32
}

func (s *snapshot) count(change int32) {
	if s != nil {
		s.refs.Add(change)
	}
}

// pair is the two newest snapshots, and holds a reference to each.
type pair struct{ latest, previous *snapshot }

func (p *pair) set(to pair) {
	if *p != to {
		to.latest.count(1)
		to.previous.count(1)
		p.latest.count(-1)
		p.previous.count(-1)
		*p = to
	}
}

type snapshots struct {
	key         TopicKey
	stamped     StampedType
	publisher   *Publisher
	views       []*View
	now, before pair
	arriving    *snapshot // holds a reference
	arrivedIn   uint64    // a frame, plus one
}

func (w *World) snapshotsOf(stamped StampedType, name string) *snapshots {
	key := TopicKey{stamped.value().Type, name}
	if w.snapshots[key] == nil {
		w.snapshots[key] = &snapshots{key: key, stamped: stamped}
	}
	return w.snapshots[key]
}

func (t *snapshots) route(sees func(reader, writer *Stage) bool) {
	for _, v := range t.views {
		if p := t.publisher; p != nil && (p.stage.Async || sees(v.stage, p.stage)) {
			v.shown = &t.now
		}
	}
}

func (t *snapshots) settle() { t.before.set(t.now) }

// offer replaces whatever is about to arrive, and takes over s's reference.
func (t *snapshots) offer(s *snapshot) {
	if s != nil {
		t.arriving.count(-1)
		t.arriving = s
	}
}

func (t *snapshots) arrive(frame uint64) {
	if t.arriving != nil {
		t.now.set(pair{t.arriving, t.now.latest})
		t.arriving.count(-1)
		t.arriving, t.arrivedIn = nil, frame+1
	}
}

func (t *snapshots) About() About {
	return About{Kind: Snapshot, Owner: t.publisher.stage.Name, Topic: t.key, Type: t.stamped.Type}
}

func (t *snapshots) Batch(frame uint64) (unsafe.Pointer, int) {
	if t.arrivedIn != frame+1 {
		return nil, 0
	}
	return unsafe.Pointer(t.now.latest.Stamp), 1
}

func (t *snapshots) Feed(uint64, int) unsafe.Pointer {
	return unsafe.Pointer(t.feed().Stamp)
}

// feed offers a zero snapshot, for the caller to fill.
func (t *snapshots) feed() *snapshot {
	s := t.publisher.take()
	reflect.NewAt(t.stamped.Type, unsafe.Pointer(s.Stamp)).Elem().SetZero()
	t.offer(s)
	return s
}

func (t *snapshots) newSnapshot() *snapshot {
	stamped := reflect.New(t.stamped.Type).UnsafePointer()
	return &snapshot{Stamp: (*Stamp)(stamped), value: unsafe.Add(stamped, t.stamped.value().Offset)}
}

// Publisher is stage.Publisher.
type Publisher struct {
	stage *Stage
	topic *snapshots
	pool  []*snapshot
	next  *snapshot

	takes, needed int // since the pool was last trimmed: snapshots taken, and how far into it
}

// Publish declares that the stage publishes snapshots.
func (s *Stage) Publish(stamped StampedType, name string) *Publisher {
	t := s.world.snapshotsOf(stamped, name)
	p := &Publisher{stage: s, topic: t}
	switch {
	case t.publisher == nil:
		t.publisher = p
		s.publishers, s.outputs, s.Writes = append(s.publishers, p), append(s.outputs, p), append(s.Writes, t.key)
	case t.publisher.stage == s:
		return t.publisher
	default:
		s.Mistakes = append(s.Mistakes, fmt.Sprintf("publishes %v, as stage %q does; give one of them a Topic", t.key, t.publisher.stage.Name))
	}
	return p
}

// Next returns the snapshot that this Tick publishes.
func (p *Publisher) Next() unsafe.Pointer {
	if p.next == nil {
		p.next = p.take()
	}
	return p.next.value
}

func (p *Publisher) take() *snapshot {
	if p.takes++; p.takes == tidyPeriod {
		p.trim()
	}
	i := slices.IndexFunc(p.pool, func(s *snapshot) bool { return s.refs.Load() == 0 })
	if i < 0 {
		i, p.pool = len(p.pool), append(p.pool, p.topic.newSnapshot())
	}
	p.needed = max(p.needed, i+1)
	p.pool[i].refs.Store(1)
	return p.pool[i]
}

// yield returns the Tick's snapshot, if it made one, with its reference.
func (p *Publisher) yield(keep bool) *snapshot {
	s := p.next
	p.next = nil
	if s == nil || !keep {
		s.count(-1)
		return nil
	}
	s.Number, s.Time = p.stage.frame.Number, p.stage.frame.Time
	return s
}

func (p *Publisher) source() Source       { return p.topic }
func (p *Publisher) newParcel() outParcel { return &published{publisher: p} }
func (p *Publisher) arrive(frame uint64)  { p.topic.arrive(frame) }

// end publishes what the Tick made, or with keep false discards it.
func (p *Publisher) end(frame uint64, keep bool) {
	p.topic.offer(p.yield(keep))
	p.arrive(frame)
}

// published is the snapshot that one Tick of an async stage made.
type published struct {
	publisher *Publisher
	made      *snapshot
}

func (p *published) begin() {}

func (p *published) end(keep bool) bool {
	p.made = p.publisher.yield(keep)
	return p.made != nil
}

func (p *published) land(uint64) {
	p.publisher.topic.offer(p.made)
	p.made = nil
}

// View is stage.View.
type View struct {
	stage *Stage
	topic *snapshots
	shown *pair
}

// Latest declares that the stage reads snapshots.
func (s *Stage) Latest(stamped StampedType, name string) *View {
	t := s.world.snapshotsOf(stamped, name)
	v := &View{stage: s, topic: t, shown: &t.before}
	t.views = append(t.views, v)
	s.views, s.Reads = append(s.views, v), append(s.Reads, t.key)
	return v
}

// Latest returns the newest visible snapshot's value, or nil.
func (v *View) Latest() unsafe.Pointer { return v.shown.latest.values().First }

// Pair returns the two newest visible snapshots. They are the same until there
// are two, and nil before the first.
func (v *View) Pair() (previous, latest *Stamp) {
	if v.shown.latest == nil {
		return nil, nil
	}
	return cmp.Or(v.shown.previous, v.shown.latest).Stamp, v.shown.latest.Stamp
}

// HasPublisher reports whether any stage publishes the topic.
func (v *View) HasPublisher() bool { return v.topic.publisher != nil }

// heldPair keeps snapshots intact for as long as an async Tick needs them.
type heldPair struct {
	view *View
	pair pair
}

func (h *heldPair) add(uint64)            { h.pair.set(h.view.topic.now) }
func (h *heldPair) absorb(later inParcel) { h.pair.set(later.(*heldPair).pair) }
func (h *heldPair) present()              { h.view.shown = &h.pair }
func (h *heldPair) count() int            { return 0 }
func (h *heldPair) empty()                { h.pair.set(pair{}) }
