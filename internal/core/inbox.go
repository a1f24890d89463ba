package core

import (
	"math"
	"sync"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// InboxSpec describes an inbox.
type InboxSpec struct {
	Name     string
	Topic    string
	Group    *Group
	Network  bool
	Capacity int
}

// Gatherer is an Inbox or a gate.
type Gatherer interface {
	Stream() *Stream
	Scope() *Group
	Len() int
	// Oldest returns when the first of the frame's events was posted, if the world is traced.
	Oldest() time.Duration
	// Close makes every later post fail. Any goroutine may call it, more than once.
	Close()
	gather(frame uint64)
	start(muted, timed bool)
}

// queue is an eventbus.MPSC of whatever type.
type queue struct {
	len   func() int
	close func()
	pop   func(into untyped.Slice) int
}

// Inbox carries events from any goroutine into the frame.
type Inbox struct {
	spec    InboxSpec
	queue   atomic.Pointer[queue] // made by the first post, so that an idle inbox is small
	making  sync.Mutex
	borrows *state.Borrows
	idle    *park.Parker
	muted   atomic.Bool
	timed   atomic.Bool

	Room    chan struct{} // signalled after a gather, while Waiters is not 0
	Closed  chan struct{}
	Waiters atomic.Int32
	Gathers atomic.Uint32 // counts those that took something

	firstPost atomic.Duration
	_         park.Pad
	oldest    time.Duration
	out       *Stream

	// Once an inbox has been previewed, frames get its events only by way of early.
	previewed bool
	early     untyped.Slice
	earlyLen  atomic.Int32
}

// Queue is the side of an Inbox that takes posts.
type Queue[T any] struct {
	Inbox  *Inbox
	events atomic.Pointer[eventbus.MPSC[T]]
}

// NewQueue returns an inbox, which is the world's once it is part of a Wiring.
func NewQueue[T any](w *World, spec InboxSpec) *Queue[T] {
	return &Queue[T]{Inbox: w.newInbox(untyped.ElemOf[T](), spec)}
}

func (w *World) newInbox(elem *untyped.Elem, spec InboxSpec) *Inbox {
	kind := InputInbox
	if spec.Network {
		kind = NetworkInbox
	}
	return &Inbox{
		spec: spec, borrows: state.BorrowsOf(elem.Type), idle: w.Idle, Room: make(chan struct{}, 1), Closed: make(chan struct{}),
		out: newStream(elem, TopicKey{Type: elem.Type, Name: spec.Topic}, kind, spec.Name),
	}
}

// open returns the queue, or nil if the inbox was closed before it had one.
func (q *Queue[T]) open() *eventbus.MPSC[T] {
	in := q.Inbox
	in.making.Lock()
	defer in.making.Unlock()
	if q.events.Load() == nil && !in.closed() {
		events := eventbus.NewMPSC[T](in.spec.Capacity)
		in.queue.Store(&queue{events.Len, events.Close, func(into untyped.Slice) int { return events.PopBatch(*untyped.As[T](&into)) }})
		q.events.Store(events)
	}
	return q.events.Load()
}

// Post queues an event. Any goroutine may call it.
func (q *Queue[T]) Post(event T) error {
	events := q.events.Load()
	if events == nil || q.Inbox.borrows != nil || q.Inbox.muted.Load() {
		one := [1]T{event}
		_, err := q.PostAll(one[:])
		return err
	}
	q.Inbox.stamp()
	err := events.Push(event)
	q.Inbox.idle.Unpark()
	return err
}

var owners = sync.Pool{New: func() any { return new(state.Owner) }}

// PostAll queues as many events as fit. Any goroutine may call it.
func (q *Queue[T]) PostAll(batch []T) (int, error) {
	in, events := q.Inbox, q.events.Load()
	if in.muted.Load() {
		return len(batch), nil
	}
	if events == nil {
		if events = q.open(); events == nil {
			return 0, eventbus.ErrClosed
		}
	}
	if in.borrows != nil {
		owned := append([]T(nil), batch[:min(len(batch), in.spec.Capacity+1)]...)
		owner := owners.Get().(*state.Owner)
		defer owners.Put(owner)
		if err := owner.Own(in.borrows, unsafe.Pointer(unsafe.SliceData(owned)), len(owned)); err != nil {
			return 0, err
		}
		batch = owned
	}
	in.stamp()
	n, err := events.PushBatch(batch)
	in.idle.Unpark()
	return n, err
}

func (in *Inbox) stamp() {
	if in.timed.Load() && in.firstPost.Load() == 0 {
		in.firstPost.CompareAndSwap(0, clock.Now())
	}
}

// Len returns the number of queued events. Any goroutine may call it.
func (in *Inbox) Len() int {
	if q := in.queue.Load(); q != nil {
		return q.len() + int(in.earlyLen.Load())
	}
	return 0
}

// Stream returns the gathered events.
func (in *Inbox) Stream() *Stream { return in.out }

// Scope returns the group that the inbox was made in.
func (in *Inbox) Scope() *Group { return in.spec.Group }

// Oldest implements Gatherer.
func (in *Inbox) Oldest() time.Duration { return in.oldest }

// gather takes only what is queued now, so a flood cannot stretch the frame.
func (in *Inbox) gather(frame uint64) {
	n := in.Len()
	if n == 0 {
		return
	}
	in.oldest = in.firstPost.Swap(0)
	buffer := &in.out.buffer
	if in.previewed {
		buffer.Seal(frame, buffer.Elem.Append(buffer.Open(frame), in.early))
		in.early = buffer.Elem.Truncate(in.early, 0)
		in.earlyLen.Store(0)
	} else {
		buffer.Seal(frame, in.pop(buffer.Open(frame), n))
	}
	in.Gathers.Inc() // also the fence between making room and looking for waiters
	in.PassOnRoom()
}

// pop fills an empty batch with at most n events.
func (in *Inbox) pop(batch untyped.Slice, n int) untyped.Slice {
	batch = in.out.buffer.Elem.Grow(batch, n)
	batch.Len = n
	batch.Len = in.queue.Load().pop(batch)
	return batch
}

// Preview fixes which of the input inboxes' events of one topic the next frame gathers, and appends
// those to a slice. It gives each event once. From the first call on, it must precede each frame.
func (w *World) Preview(key TopicKey, to untyped.Slice) untyped.Slice {
	for _, gatherer := range w.inboxes {
		in, ok := gatherer.(*Inbox)
		if !ok || in.spec.Network || in.spec.Topic != key.Name || in.out.buffer.Elem.Type != key.Type {
			continue
		}
		if in.previewed = true; in.early.Len == 0 && in.Len() > 0 {
			in.early = in.pop(in.early, in.Len())
			in.earlyLen.Store(int32(in.early.Len))
			to = in.out.buffer.Elem.Append(to, in.early)
		}
	}
	return to
}

// PassOnRoom wakes one goroutine that waits for room.
func (in *Inbox) PassOnRoom() {
	if in.Waiters.Load() > 0 {
		select {
		case in.Room <- struct{}{}:
		default:
		}
	}
}

func (in *Inbox) start(muted, timed bool) {
	in.muted.Store(muted && !in.closed())
	in.timed.Store(timed)
	if muted {
		in.PassOnRoom()
	}
}

// Close implements Gatherer.
func (in *Inbox) Close() {
	in.making.Lock()
	defer in.making.Unlock()
	if q := in.queue.Load(); q != nil {
		q.close()
	}
	if in.muted.Store(false); !in.closed() {
		close(in.Closed)
	}
}

func (in *Inbox) closed() bool {
	select {
	case <-in.Closed:
		return true
	default:
		return false
	}
}

// Inboxes returns the linked inboxes, in the order made.
func (w *World) Inboxes() []Gatherer { return w.inboxes }

// Refusal returns what a post gets that is not even tried.
func (in *Inbox) Refusal() error {
	switch {
	case in.closed():
		return eventbus.ErrClosed
	case in.muted.Load():
		return nil
	}
	return eventbus.ErrFull
}

// MaxControls is how many values can wait in a Controls.
const MaxControls = 1 << 14

// Controls is an inbox for the pipeline itself, so that what other goroutines ask
// of it takes effect between frames, and is recorded.
type Controls[T any] struct {
	*Stream
	idle    *park.Parker
	waiting atomic.Bool
	mu      sync.Mutex
	posts   []T
}

// NewControls returns an empty Controls.
func NewControls[T any](w *World, name string) *Controls[T] {
	elem := untyped.ElemOf[T]()
	return &Controls[T]{Stream: newStream(elem, TopicKey{Type: elem.Type}, Control, name), idle: w.Idle}
}

// Post queues a value. Any goroutine may call it.
func (c *Controls[T]) Post(value T) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.posts) == MaxControls {
		return eventbus.ErrFull
	}
	c.posts = append(c.posts, value)
	c.waiting.Store(true)
	c.idle.Unpark()
	return nil
}

// Waiting reports whether anything has been posted since the last Take.
func (c *Controls[T]) Waiting() bool { return c.waiting.Load() }

// Take returns the frame's values. In a replay those have been fed, and posts are dropped.
func (c *Controls[T]) Take(frame uint64, replaying bool) []T {
	if c.waiting.Load() {
		c.mu.Lock()
		if !replaying {
			c.Add(frame, untyped.Of(c.posts))
		}
		c.posts = nil
		c.waiting.Store(false)
		c.mu.Unlock()
	}
	return EventsIn[T](c.Stream, frame)
}

// Forget drops the values of past frames, whose numbers may come again.
func (c *Controls[T]) Forget() { c.buffer.Renumber(math.MaxUint64, 0) }

// Switch turns a stage or a group on or off. Journals know it by this name.
type Switch struct {
	Stage string
	On    bool
}
