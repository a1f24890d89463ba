package core

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
	"github.com/framerail/framerail/internal/untyped"
)

// InboxSpec describes an inbox.
type InboxSpec struct {
	Name     string
	Topic    string
	Network  bool
	Capacity int
}

// Gatherer is an Inbox or a gate.
type Gatherer interface {
	Stream() *Stream
	Len() int
	// Oldest returns when the first of the frame's events was posted, if the world is traced.
	Oldest() time.Duration
	gather(frame uint64)
	start(muted, timed bool)
	close()
}

// queue is an eventbus.MPSC of whatever type.
type queue interface {
	Len() int
	Close()
}

// Inbox carries events from any goroutine into the frame.
type Inbox struct {
	queue queue
	pop   func(into untyped.Slice) int
	idle  *park.Parker
	muted atomic.Bool
	timed atomic.Bool

	Room    chan struct{} // signalled after a gather, while Waiters is not 0
	Closed  chan struct{}
	Waiters atomic.Int32
	Gathers atomic.Uint32 // counts those that took something

	firstPost atomic.Duration
	_         park.Pad
	oldest    time.Duration
	out       *Stream
}

// Queue is the side of an Inbox that takes posts.
type Queue[T any] struct {
	Inbox  *Inbox
	events *eventbus.MPSC[T]
}

// NewQueue adds an inbox to the world.
func NewQueue[T any](w *World, spec InboxSpec) Queue[T] {
	events := eventbus.NewMPSC[T](spec.Capacity)
	in := w.addInbox(untyped.ElemOf[T](), spec)
	in.queue, in.pop = events, func(into untyped.Slice) int { return events.PopBatch(*untyped.As[T](&into)) }
	return Queue[T]{in, events}
}

func (w *World) addInbox(elem *untyped.Elem, spec InboxSpec) *Inbox {
	t, kind := w.topic(elem, spec.Topic), InputInbox
	if spec.Network {
		kind = NetworkInbox
	}
	in := &Inbox{idle: w.Idle, out: t.newStream(kind, spec.Name), Room: make(chan struct{}, 1), Closed: make(chan struct{})}
	t.inboxes = append(t.inboxes, in.out)
	w.inboxes = append(w.inboxes, in)
	return in
}

// Post queues an event. Any goroutine may call it.
func (q Queue[T]) Post(event T) error {
	if q.Inbox.muted.Load() {
		return nil
	}
	q.Inbox.stamp()
	err := q.events.Push(event)
	q.Inbox.idle.Unpark()
	return err
}

// PostAll queues as many events as fit. Any goroutine may call it.
func (q Queue[T]) PostAll(events []T) (int, error) {
	if q.Inbox.muted.Load() {
		return len(events), nil
	}
	q.Inbox.stamp()
	n, err := q.events.PushBatch(events)
	q.Inbox.idle.Unpark()
	return n, err
}

func (in *Inbox) stamp() {
	if in.timed.Load() && in.firstPost.Load() == 0 {
		in.firstPost.CompareAndSwap(0, clock.Now())
	}
}

// Len returns the number of queued events. Any goroutine may call it.
func (in *Inbox) Len() int { return in.queue.Len() }

// Stream returns the gathered events.
func (in *Inbox) Stream() *Stream { return in.out }

// Oldest implements Gatherer.
func (in *Inbox) Oldest() time.Duration { return in.oldest }

// gather takes only what is queued now, so a flood cannot stretch the frame.
func (in *Inbox) gather(frame uint64) {
	n := in.queue.Len()
	if n == 0 {
		return
	}
	in.oldest = in.firstPost.Swap(0)
	buffer := &in.out.buffer
	batch := buffer.Elem.Grow(buffer.Open(frame), n)
	batch.Len = n
	batch.Len = in.pop(batch)
	buffer.Seal(frame, batch)
	in.Gathers.Inc() // also the fence between making room and looking for waiters
	in.PassOnRoom()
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
	in.muted.Store(muted)
	in.timed.Store(timed)
	if muted {
		in.PassOnRoom()
	}
}

func (in *Inbox) close() {
	in.queue.Close()
	in.muted.Store(false)
	close(in.Closed)
}

// Inboxes returns the user's inboxes, in the order made.
func (w *World) Inboxes() []Gatherer { return w.inboxes[1:] }

// CloseInboxes makes every later post fail.
func (w *World) CloseInboxes() {
	for _, in := range w.inboxes {
		in.close()
	}
}

// Refusal returns what a post gets that is not even tried.
func (in *Inbox) Refusal() error {
	select {
	case <-in.Closed:
		return eventbus.ErrClosed
	default:
	}
	if in.muted.Load() {
		return nil
	}
	return eventbus.ErrFull
}
