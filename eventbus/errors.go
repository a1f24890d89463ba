package eventbus

import "errors"

var (
	// ErrFull means that a queue or an inbox has no room. Nothing was dropped:
	// the caller still has the event, and may try again.
	ErrFull = errors.New("eventbus: the queue is full (try again later, or raise its capacity)")

	// ErrClosed means that a queue or an inbox takes no more events.
	ErrClosed = errors.New("eventbus: the queue is closed")
)
