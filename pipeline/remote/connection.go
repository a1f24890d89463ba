package remote

// Invariants:
//   - Publish can block for as long as a socket or a reconnection does. Unless the
//     connection is eager only the writer goroutine calls it, so no frame waits.
//   - post copies. What does not fit in the queue is dropped, like any other lost
//     message, and the sequence numbers repair it.
//   - The pieces of one message leave with no other message between them.

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	maxQueued = MaxBatch // bytes
	// A broker passes a message on only once it has all of it, so pieces cross
	// sooner than the whole. This size fits its read buffer, and spares it a copy.
	pieceSize = 63 << 10
)

// connection is a NATS connection whose sending side never blocks.
type connection struct {
	*nats.Conn
	maxPayload atomic.Int64 // of the broker that it last reached
	// With eager set, post writes at once. That saves a wake-up where no frame
	// could be held up, and one goroutine at a time may post.
	eager bool
	piece []byte // publish's own

	mu      sync.Mutex
	queue   postbag
	wake    chan struct{}
	closing bool
	writer  errgroup.Group
	written chan struct{}
}

// hooks are called on a goroutine of the library's. Any may be nil.
type hooks struct {
	reconnected func()      // a lost connection is back
	forbidden   func(error) // the broker has turned down a subject, some time after the call that used it
	closed      func(error) // the library has given up, as it does when a login fails twice
}

func dial(e Endpoint, eager bool, log *slog.Logger, on hooks) (*connection, error) {
	login, err := e.options()
	if err != nil {
		return nil, err
	}
	// The library writes when this much waits, and otherwise on a goroutine of its
	// own, which lets a run of small messages share one write.
	buffered := pieceSize / 2
	if eager {
		buffered = 1
	}
	c := &connection{eager: eager, wake: make(chan struct{}, 1), written: make(chan struct{})}
	c.Conn, err = nats.Connect(e.addresses(), slices.Concat([]nats.Option{
		nats.Name(e.Name), nats.NoEcho(), nats.NoCallbacksAfterClientClose(), nats.SkipSubjectValidation(),
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 100*time.Millisecond),
		nats.ReconnectBufSize(-1), nats.Timeout(5 * time.Second),
		nats.PingInterval(2 * time.Second), nats.FlusherTimeout(5 * time.Second), nats.ReconnectOnFlusherError(),
		nats.WriteBufferSize(buffered),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if on.forbidden != nil && errors.Is(err, nats.ErrPermissionViolation) {
				on.forbidden(e.explain(err))
			} else {
				log.Warn("NATS reports an error", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			if c.maxPayload.Store(conn.MaxPayload()); on.reconnected != nil {
				on.reconnected()
			}
		}),
		nats.ClosedHandler(func(conn *nats.Conn) {
			if on.closed != nil {
				on.closed(e.explain(cmp.Or(conn.LastError(), nats.ErrConnectionClosed)))
			}
		}),
	}, login, e.NATS)...)
	if err != nil {
		return nil, e.explain(err)
	}
	c.maxPayload.Store(c.MaxPayload())
	c.writer.Go(c.write)
	return c, nil
}

// post queues a message, of any size. Unless the connection is eager, any goroutine may call it.
func (c *connection) post(subject string, message []byte) {
	if c.eager {
		c.publish(subject, message)
		return
	}
	c.mu.Lock()
	if q := &c.queue; len(q.data) < maxQueued {
		q.data = append(q.data, message...)
		q.letters = append(q.letters, letter{subject, len(q.data)})
	}
	c.mu.Unlock()
	signal(c.wake)
}

func (c *connection) tell(subject string, m wire.Message) { c.post(subject, m.Encode()) }

// publish sends a message, in pieces if it is large. A failure is a lost message.
func (c *connection) publish(subject string, message []byte) {
	limit := max(int(c.maxPayload.Load()), 2*wire.PieceHeaderSize)
	if len(message) <= limit && (len(message) <= pieceSize || !wire.IsBinary(message)) { // JSON stays whole if it can, for simple clients
		_ = c.Publish(subject, message)
		return
	}
	id, step := newID(), min(limit, pieceSize)-wire.PieceHeaderSize
	for from := 0; from < len(message); from += step {
		c.piece = wire.AppendPiece(c.piece[:0], id, message, from, min(from+step, len(message)))
		if c.Publish(subject, c.piece) != nil {
			return
		}
	}
}

func (c *connection) write() error {
	defer close(c.written)
	var bag postbag
	for closing := false; !closing; {
		<-c.wake
		c.mu.Lock()
		bag, c.queue, closing = c.queue, bag, c.closing
		c.mu.Unlock()
		bag.empty(c.publish)
	}
	return nil
}

// close sends what is queued, if that is quick, and disconnects.
func (c *connection) close() {
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	signal(c.wake)
	select {
	case <-c.written:
		if c.IsConnected() {
			_ = c.FlushTimeout(time.Second) // the peer has its own time-out
		}
	case <-time.After(time.Second):
	}
	c.Close()
	_ = c.writer.Wait() // it returns no error
}

// postbag is messages back to back.
type postbag struct {
	data    []byte
	letters []letter

	dataKeeper   reuse.Keeper[byte]
	letterKeeper reuse.Keeper[letter]
}

type letter struct {
	subject string
	end     int // in data
}

// empty hands each message to send.
func (b *postbag) empty(send func(subject string, message []byte)) {
	from := 0
	for _, l := range b.letters {
		send(l.subject, b.data[from:l.end])
		from = l.end
	}
	b.data, b.letters = b.dataKeeper.Empty(b.data), b.letterKeeper.Empty(b.letters)
}

// signal wakes the reader of a channel with room for one, without waiting.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
