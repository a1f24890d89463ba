package core

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

// InboxSpec describes an inbox.
type InboxSpec struct {
	Name     string
	Topic    string
	Network  bool
	Capacity int
}

// Gatherer is an Inbox of whatever type.
type Gatherer interface {
	Stream() Stream
	Len() int
	// Oldest returns when the first of the frame's events was posted, if the world is traced.
	Oldest() time.Duration
	gather(frame uint64)
	start(muted, timed bool)
	close()
}

// Inbox carries events from any goroutine into the frame.
type Inbox[T any] struct {
	queue *eventbus.MPSC[T]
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
	out       *stream[T]
}

// NewInbox adds an inbox to the world.
func NewInbox[T any](w *World, spec InboxSpec) *Inbox[T] {
	t, kind := topicOf[T](w, spec.Topic), InputInbox
	if spec.Network {
		kind = NetworkInbox
	}
	in := &Inbox[T]{
		queue:  eventbus.NewMPSC[T](spec.Capacity),
		idle:   w.Idle,
		out:    t.newStream(kind, spec.Name),
		Room:   make(chan struct{}, 1),
		Closed: make(chan struct{}),
	}
	t.inboxes = append(t.inboxes, in.out)
	w.inboxes = append(w.inboxes, in)
	return in
}

// Post queues an event. Any goroutine may call it.
func (in *Inbox[T]) Post(event T) error {
	if in.muted.Load() {
		return nil
	}
	in.stamp()
	err := in.queue.Push(event)
	in.idle.Unpark()
	return err
}

// PostAll queues as many events as fit. Any goroutine may call it.
func (in *Inbox[T]) PostAll(events []T) (int, error) {
	if in.muted.Load() {
		return len(events), nil
	}
	in.stamp()
	n, err := in.queue.PushBatch(events)
	in.idle.Unpark()
	return n, err
}

func (in *Inbox[T]) stamp() {
	if in.timed.Load() && in.firstPost.Load() == 0 {
		in.firstPost.CompareAndSwap(0, clock.Now())
	}
}

// Len returns the number of queued events. Any goroutine may call it.
func (in *Inbox[T]) Len() int { return in.queue.Len() }

// Stream returns the gathered events.
func (in *Inbox[T]) Stream() Stream { return in.out }

// Oldest implements Gatherer.
func (in *Inbox[T]) Oldest() time.Duration { return in.oldest }

// gather takes only what is queued now, so a flood cannot stretch the frame.
func (in *Inbox[T]) gather(frame uint64) {
	n := in.queue.Len()
	if n == 0 {
		return
	}
	in.oldest = in.firstPost.Swap(0)
	batch := slices.Grow(in.out.Open(frame), n)[:n]
	in.out.Seal(frame, batch[:in.queue.PopBatch(batch)])
	in.Gathers.Inc() // also the fence between making room and looking for waiters
	in.PassOnRoom()
}

// PassOnRoom wakes one goroutine that waits for room.
func (in *Inbox[T]) PassOnRoom() {
	if in.Waiters.Load() > 0 {
		select {
		case in.Room <- struct{}{}:
		default:
		}
	}
}

func (in *Inbox[T]) start(muted, timed bool) {
	in.muted.Store(muted)
	in.timed.Store(timed)
	if muted {
		in.PassOnRoom()
	}
}

func (in *Inbox[T]) close() {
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
func (in *Inbox[T]) Refusal() error {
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
