package core

// Invariants:
//   - A snapshot is written only between Next and the end of that Tick, when the
//     publisher holds the only reference.
//   - Whoever drops the last reference puts it on its publisher's free list. Only the
//     publisher takes from that, so the list needs no lock.
//   - now changes while the publisher runs, so only stages after it read now.
//     The others read before, which thread 0 changes between frames.

import (
	"cmp"
	"reflect"
	"time"
	"unsafe"

	"go.uber.org/atomic"
)

// Stamped is a snapshot and the frame that it shows. Journals know it by this name.
type Stamped[T any] struct {
	Number uint64
	Time   time.Duration
	Value  T
}

// StampedType is the type of a Stamped.
type StampedType struct{ Type reflect.Type }

// StampedOf returns the type in which snapshots of T are kept.
func StampedOf[T any]() StampedType { return StampedType{reflect.TypeFor[Stamped[T]]()} }

func (t StampedType) value() reflect.StructField { return t.Type.Field(2) }

type snapshot struct {
	stamped unsafe.Pointer
	value   unsafe.Pointer // within stamped
	number  *uint64        // likewise
	time    *time.Duration
	refs    atomic.Int32
	home    *atomic.Pointer[snapshot] // the free list
	next    *snapshot                 // in that
}

func (s *snapshot) count(change int32) {
	if s == nil || s.refs.Add(change) > 0 {
		return
	}
	for s.next = s.home.Load(); !s.home.CompareAndSwap(s.next, s); {
		s.next = s.home.Load()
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

// snapshots is a topic of them.
type snapshots struct {
	key         TopicKey
	publisher   *Publisher
	views       []*View
	now, before pair
	published   atomic.Bool // publisher is not nil
}

func (w *World) snapshotsOf(key TopicKey) *snapshots {
	t := w.snapshots[key]
	if t == nil {
		t = &snapshots{key: key}
		w.snapshots[key], w.snapshotList = t, append(w.snapshotList, t)
	}
	return t
}

func (t *snapshots) route(sees func(reader, writer *Stage) bool) {
	t.published.Store(t.publisher != nil)
	for _, v := range t.views {
		if v.stage.Async {
			continue // each of its ticks holds a pair
		}
		v.shown = &t.before
		if p := t.publisher; p != nil && (p.stage.Async || sees(v.stage, p.stage) || v.stage.Loop != nil && v.stage.Loop == p.stage.Loop) {
			v.shown = &t.now
		}
	}
}

// Publisher is stage.Publisher. It is a Source.
type Publisher struct {
	stage   *Stage
	key     TopicKey
	stamped StampedType
	topic   *snapshots
	free    *atomic.Pointer[snapshot]
	next    *snapshot
	takes   int

	fromInit *snapshot // holds a reference
	initSent bool

	arriving  *snapshot // holds a reference
	arrivedIn uint64    // a frame, plus one
}

// Publish declares that the stage publishes snapshots.
func (s *Stage) Publish(stamped StampedType, name string) *Publisher {
	key := s.keyOf(stamped.value().Type, name)
	for _, p := range s.publishers {
		if p.key == key {
			return p
		}
	}
	p := &Publisher{stage: s, key: key, stamped: stamped, free: new(atomic.Pointer[snapshot])}
	s.publishers, s.outputs, s.Writes = append(s.publishers, p), append(s.outputs, p), append(s.Writes, key)
	return p
}

// Published calls yield with the key of each snapshot that the stage publishes.
func (s *Stage) Published(yield func(TopicKey) bool) {
	for _, p := range s.publishers {
		if !yield(p.key) {
			return
		}
	}
}

// Next returns the snapshot that this Tick publishes.
func (p *Publisher) Next() unsafe.Pointer {
	if p.next == nil && p.fromInit != nil && !p.initSent && p.fromInit.refs.Load() == 1 {
		p.next, p.fromInit = p.fromInit, nil // the first Tick goes on where Init left off
	} else if p.next == nil {
		p.next = p.take(p.stage.world.Probe.Blank)
	}
	return p.next.value
}

// keepInitSnapshot lets a restore decide whether the snapshot that Init made has yet to be published.
func (p *Publisher) keepInitSnapshot() {
	if p.next != nil {
		p.fromInit, p.next = p.next, nil
		p.stage.Keep("has published Init's "+p.key.String(), &p.initSent)
	}
}

// take returns a snapshot with one reference.
func (p *Publisher) take(blank bool) *snapshot {
	if p.takes++; p.takes%trimPeriod == 0 {
		p.trim()
	}
	s := p.pop()
	if s == nil {
		return newSnapshot(p.stamped, p.free)
	}
	if s.refs.Store(1); blank {
		reflect.NewAt(p.stamped.Type, s.stamped).Elem().SetZero()
	}
	return s
}

func (p *Publisher) pop() *snapshot {
	for {
		if s := p.free.Load(); s == nil {
			return nil
		} else if p.free.CompareAndSwap(s, s.next) {
			s.next = nil
			return s
		}
	}
}

func newSnapshot(stamped StampedType, home *atomic.Pointer[snapshot]) *snapshot {
	v := reflect.New(stamped.Type).Elem()
	s := &snapshot{
		stamped: v.Addr().UnsafePointer(), value: v.Field(2).Addr().UnsafePointer(), home: home,
		number: v.Field(0).Addr().Interface().(*uint64), time: v.Field(1).Addr().Interface().(*time.Duration),
	}
	s.refs.Store(1)
	return s
}

// yield returns the Tick's snapshot, if it made one, with its reference.
func (p *Publisher) yield(keep bool) *snapshot {
	s := p.next
	if p.next = nil; s == nil && !p.initSent {
		s = p.fromInit
		s.count(1)
	}
	if s == nil || !keep {
		s.count(-1)
		return nil
	}
	if f := &p.stage.frame; *s.number != f.Number || *s.time != f.Time { // Init's may have readers from before a restore
		*s.number, *s.time = f.Number, f.Time
	}
	p.initSent = true
	return s
}

// offer replaces whatever is about to arrive, and takes over s's reference.
func (p *Publisher) offer(s *snapshot) {
	if s != nil {
		p.arriving.count(-1)
		p.arriving = s
	}
}

func (p *Publisher) arrive(frame uint64) {
	if p.arriving != nil {
		p.topic.now.set(pair{p.arriving, p.topic.now.latest})
		p.arriving.count(-1)
		if p.arriving, p.arrivedIn = nil, frame+1; p.stage.hidesSnapshots() { // an async one's may come after its phase has ended
			p.arrivedIn = 0
			p.withdraw()
		}
	}
}

// hidesSnapshots reports whether the stage shows a phase that is not running, as a menu's drawing does.
func (s *Stage) hidesSnapshots() bool { return s.Presentation && s.idle.Load() }

// withdraw leaves the topic as if nothing had been published.
func (p *Publisher) withdraw() {
	p.topic.now.set(pair{})
	p.topic.before.set(pair{})
}

// end publishes what the Tick made, or with keep false discards it.
func (p *Publisher) end(frame uint64, keep bool) {
	p.offer(p.yield(keep))
	p.arrive(frame)
}

// About implements Source.
func (p *Publisher) About() About {
	return About{Kind: Snapshot, Owner: p.stage.Name, Topic: p.key, Type: p.stamped.Type}
}

// Batch implements Source.
func (p *Publisher) Batch(frame uint64) (unsafe.Pointer, int) {
	if p.arrivedIn != frame+1 {
		return nil, 0
	}
	return p.topic.now.latest.stamped, 1
}

// Feed implements Source.
func (p *Publisher) Feed(uint64, int) unsafe.Pointer {
	if s := p.stage; s.Async && s.Saved() { // its goroutine, catching up, takes from the free list
		p.offer(newSnapshot(p.stamped, new(atomic.Pointer[snapshot])))
	} else {
		p.offer(p.take(true))
	}
	return p.arriving.stamped
}

func (p *Publisher) source() Source       { return p }
func (p *Publisher) newParcel() outParcel { return &published{publisher: p} }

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

func (p *published) land(_ uint64, keep bool) {
	if keep {
		p.publisher.offer(p.made)
	} else {
		p.made.count(-1)
	}
	p.made = nil
}

// View is stage.View.
type View struct {
	stage   *Stage
	key     TopicKey
	stamped StampedType
	topic   *snapshots
	shown   *pair
}

// Latest declares that the stage reads snapshots.
func (s *Stage) Latest(stamped StampedType, name string) *View {
	v := &View{stage: s, key: s.keyOf(stamped.value().Type, name), stamped: stamped, shown: new(pair)}
	s.views, s.Reads = append(s.views, v), append(s.Reads, v.key)
	return v
}

// Pair returns the two newest visible snapshots, as Stamped values. They are the
// same until there are two, and nil before the first.
func (v *View) Pair() (previous, latest unsafe.Pointer) {
	if v.shown.latest == nil {
		return nil, nil
	}
	return cmp.Or(v.shown.previous, v.shown.latest).stamped, v.shown.latest.stamped
}

// HasPublisher reports whether any stage publishes the topic, or one that is loaded later may.
func (v *View) HasPublisher() bool {
	return v.topic != nil && (v.topic.published.Load() || v.stage.world.HasRecipes)
}
