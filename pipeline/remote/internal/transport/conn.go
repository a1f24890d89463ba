// Package transport moves messages of any size over NATS, for servers and peers alike.
//
// A [Conn] may lose a message, but never reorders, alters or waits. A [History]
// numbers batches and keeps them, so that what was lost can be sent again.
package transport

// Invariants:
//   - Publish can block for as long as a socket does. Unless the connection is eager
//     only the writer goroutine calls it, so no frame waits.
//   - Post copies. What does not fit in the queue is lost, like any other message.
//   - The pieces of one message leave with no other message between them.
//   - Nothing is published on a new socket until a ping has come back on it. A broker
//     announces an account's max_payload only after the login, and hangs up on more.

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

const (
	maxQueued = wire.MaxBatch // bytes
	// PieceSize is the most that a piece takes. A broker passes a message on only once it has all of
	// it, so pieces cross sooner than the whole. This size fits its read buffer, and spares it a copy.
	PieceSize = 63 << 10
)

// Poster is the sending side of a Conn.
type Poster interface {
	// Post sends a message, or the part of one that p holds.
	Post(subject string, p wire.Piece)
}

// Whole returns all of a message that is not a batch.
func Whole(message []byte) wire.Piece {
	return wire.Piece{ID: wire.NewID(), Size: int64(len(message)), Data: message}
}

// Tell posts a control message.
func Tell(to Poster, subject string, m wire.Message) { to.Post(subject, Whole(m.Encode())) }

// Conn is a NATS connection that outlasts its broker, and whose sending side never blocks.
type Conn struct {
	config  Config
	options nats.Options
	nats    atomic.Pointer[nats.Conn]

	sockets, settled atomic.Int64 // how many have been opened, and the last whose limits are known
	received         atomic.Int64 // bytes
	socket           atomic.Pointer[socket]

	piece []byte // publish's own

	mu            sync.Mutex
	queue         postbag
	subscriptions map[*subscription]bool
	closing       bool

	tapping sync.RWMutex
	tapped  map[string]Handler // by subject

	wake    chan struct{}
	written chan struct{}
	writer  errgroup.Group
}

// Post queues a message. Unless the connection is eager, any goroutine may call it.
func (c *Conn) Post(subject string, p wire.Piece) {
	if c.config.Eager {
		c.publish(subject, p)
		return
	}
	c.mu.Lock()
	if q := &c.queue; len(q.data) < maxQueued {
		q.data = append(q.data, p.Data...)
		p.Data = nil
		q.letters = append(q.letters, letter{subject, p, len(q.data)})
	}
	c.mu.Unlock()
	Signal(c.wake)
}

// Received returns how many bytes have come from the broker, those of unfinished messages included.
func (c *Conn) Received() int64 { return c.received.Load() }

// Redial drops the socket, and with it all that waits for this process at the broker.
func (c *Conn) Redial() { _ = c.nats.Load().ForceReconnect() } // it fails only once closed

func (c *Conn) publish(subject string, p wire.Piece) {
	if c.settled.Load() != c.sockets.Load() {
		return
	}
	conn := c.nats.Load()
	for {
		limit := int(conn.MaxPayload())
		var err error
		if size := len(p.Data); int64(size) == p.Size && size <= limit && (size <= PieceSize || !wire.IsBinary(p.Data)) {
			err = conn.Publish(subject, p.Data) // JSON stays whole if it can, for simple clients
		} else {
			err = c.publishPieces(conn, subject, &p, min(limit, PieceSize)-wire.PieceHeaderSize)
		}
		_, socketFailed := errors.AsType[net.Error](err)
		switch {
		case err == nil:
		case errors.Is(err, nats.ErrMaxPayload):
			continue // the limit has just been lowered
		case socketFailed, !conn.IsConnected(): // the message is lost, and will be repaired
		case errors.Is(err, errTinyPayload), errors.Is(err, nats.ErrBadSubject), errors.Is(err, nats.ErrConnectionDraining):
			c.config.Failed(fmt.Errorf("remote: publishing on %s at %s: %w", subject, c.config.URL, err))
		default:
			c.config.Log.Warn("a message could not be published, and will be sent again", "subject", subject, "error", err)
		}
		return
	}
}

var errTinyPayload = errors.New("the broker's max_payload leaves no room for a piece; raise it")

// publishPieces leaves in p what it has not sent.
func (c *Conn) publishPieces(conn *nats.Conn, subject string, p *wire.Piece, step int) error {
	if step <= 0 {
		return errTinyPayload
	}
	for len(p.Data) > 0 {
		next := *p
		next.Data = p.Data[:min(step, len(p.Data))]
		c.piece = next.Append(c.piece[:0])
		if err := conn.Publish(subject, c.piece); err != nil {
			return err
		}
		p.From, p.Data = p.From+int64(len(next.Data)), p.Data[len(next.Data):]
	}
	return nil
}

func (c *Conn) write() error {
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

// Close sends what is queued, if that is quick, and disconnects.
func (c *Conn) Close() {
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	Signal(c.wake)
	conn := c.nats.Load()
	// The library holds its lock while it writes, so only closing the socket ends a write that is stuck.
	stuck := time.AfterFunc(2*time.Second, c.dropSocket)
	defer stuck.Stop()
	if <-c.written; conn.IsConnected() {
		_ = conn.FlushTimeout(time.Second) // the other side has its own time-out
	}
	conn.Close()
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
	piece   wire.Piece // without its Data
	end     int        // in data
}

// empty hands each message to send.
func (b *postbag) empty(send func(subject string, p wire.Piece)) {
	from := 0
	for _, l := range b.letters {
		l.piece.Data, from = b.data[from:l.end], l.end
		send(l.subject, l.piece)
	}
	b.data, b.letters = b.dataKeeper.Empty(b.data), b.letterKeeper.Empty(b.letters)
}

// Signal wakes the reader of a channel with room for one, without waiting.
func Signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
