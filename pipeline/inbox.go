package pipeline

import (
	"context"
	"errors"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/core"
)

// MaxInboxCapacity is the most events that an inbox can hold.
const MaxInboxCapacity = 1 << 24

const defaultInboxCapacity = 4096

type inboxSettings struct {
	core.InboxSpec
	share *int
}

// An InboxOption changes what NewInbox makes.
type InboxOption func(*inboxSettings)

// Network makes a network inbox, whose events come before those of input inboxes.
func Network() InboxOption { return func(s *inboxSettings) { s.Network = true } }

// Capacity sets how many events may wait for the next frame.
func Capacity(events int) InboxOption { return func(s *inboxSettings) { s.Capacity = events } }

// Topic sends the events to a named topic: the one that stage.Topic(name) reads.
func Topic(name string) InboxOption { return func(s *inboxSettings) { s.Topic = name } }

// Share sets how many events each [Sender] may have waiting. The default is a
// sixteenth of the capacity.
func Share(events int) InboxOption { return func(s *inboxSettings) { s.share = &events } }

// Inbox carries events from outside into the next frame. Any goroutine may post.
// In a replay it ignores posts, and the journal's events arrive instead.
type Inbox[T any] struct {
	core  *core.Queue[T]
	share uint32
}

// NewInbox adds an inbox for events of type T to a pipeline or a group: an input inbox of
// 4,096 events, unless options say otherwise. It panics once the pipeline has started.
func NewInbox[T any](in Scope, name string, opts ...InboxOption) *Inbox[T] {
	g := in.scope()
	g.mustBeBuilding("NewInbox")
	s := inboxSettings{InboxSpec: core.InboxSpec{Name: g.full(name), Group: g.core, Capacity: defaultInboxCapacity}}
	refuse := func(format string, args ...any) { g.refuse("inbox", name, format, args...) }
	for _, opt := range opts {
		if opt == nil {
			refuse("has a nil option; leave it out")
			continue
		}
		opt(&s)
	}
	if name == "" {
		refuse("has no name")
	}
	if s.Capacity < 1 || s.Capacity > MaxInboxCapacity {
		refuse("has Capacity(%d), but that must be from 1 to %d", s.Capacity, MaxInboxCapacity)
		s.Capacity = defaultInboxCapacity
	}
	share := max(s.Capacity/16, 1)
	if s.share != nil {
		share = *s.share
	}
	if share < 1 || share > s.Capacity {
		refuse("has Share(%d), but that must be from 1 to its capacity, %d", share, s.Capacity)
	}
	queue := core.NewQueue[T](g.p.world, s.InboxSpec)
	g.part.inboxes = append(g.part.inboxes, queue.Inbox)
	return &Inbox[T]{core: queue, share: uint32(share)}
}

// Post queues a copy of an event, with its slices and maps, without waiting. It returns eventbus.ErrFull if there is
// no room, and eventbus.ErrClosed once the pipeline is closed.
func (in *Inbox[T]) Post(event T) error { return in.core.Post(event) }

// PostAll queues as many of the events as fit, from the first, at about the cost
// of one Post. If that is not all of them, the error says why.
func (in *Inbox[T]) PostAll(events []T) (int, error) { return in.core.PostAll(events) }

// PostWait is Post, but waits for room until ctx is done.
func (in *Inbox[T]) PostWait(ctx context.Context, event T) error {
	err := in.Post(event)
	if !errors.Is(err, eventbus.ErrFull) {
		return err
	}
	// A gather wakes one waiter, and each that leaves wakes the next.
	in.core.Inbox.Waiters.Inc()
	defer in.core.Inbox.PassOnRoom()
	defer in.core.Inbox.Waiters.Dec()
	for {
		if err := in.Post(event); !errors.Is(err, eventbus.ErrFull) {
			return err
		}
		select {
		case <-in.core.Inbox.Room:
		case <-in.core.Inbox.Closed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Sender posts for one client, and only up to the inbox's [Share], so that a
// flood from one cannot crowd out the others. Any goroutine may use it.
type Sender[T any] struct {
	inbox *Inbox[T]
	used  atomic.Uint64 // the inbox's count of gathers, and the posts since
}

// Sender returns a new Sender. It needs no closing.
func (in *Inbox[T]) Sender() *Sender[T] { return &Sender[T]{inbox: in} }

// Post is Inbox.Post. It also returns eventbus.ErrFull once the sender has used its share.
func (s *Sender[T]) Post(event T) error {
	in := s.inbox
	for {
		used, gathers := s.used.Load(), in.core.Inbox.Gathers.Load()
		posts := uint32(used)
		if uint32(used>>32) != gathers {
			posts = 0
		}
		if posts >= in.share {
			return in.core.Inbox.Refusal()
		}
		if s.used.CompareAndSwap(used, uint64(gathers)<<32|uint64(posts+1)) {
			return in.Post(event)
		}
	}
}
