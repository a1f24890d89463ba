package transport

// A link is dead when nothing moves on it. The NATS library judges by its pongs
// and by how long a write takes, and so takes a slow link for a dead one.

import (
	"bytes"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/atomic"
)

const (
	pingInterval = 2 * time.Second
	quietPings   = 4 // intervals with no progress, after which a socket is closed
)

// dialer wraps each socket that the library opens.
type dialer struct {
	conn *Conn
	nats.CustomDialer
	inProcess nats.InProcessConnProvider
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	d.conn.sockets.Inc()
	return d.wrap(d.CustomDialer.Dial(network, address))
}

func (d dialer) InProcessConn() (net.Conn, error) {
	d.conn.sockets.Inc()
	return d.wrap(d.inProcess.InProcessConn())
}

func (d dialer) wrap(raw net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: raw, received: &d.conn.received}
	s.tap = tap{from: readerFunc(s.read), handler: d.conn.handler}
	s.watch = time.AfterFunc(time.Hour, s.check)
	s.watch.Reset(pingInterval)
	d.conn.socket.Store(s)
	return s, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

// SkipTLSHandshake passes on the answer of a dialer that does its own.
func (d dialer) SkipTLSHandshake() bool {
	own, ok := d.CustomDialer.(interface{ SkipTLSHandshake() bool })
	return ok && own.SkipTLSHandshake()
}

func (c *Conn) dropSocket() {
	if s := c.socket.Load(); s != nil {
		s.Close()
	}
}

type socket struct {
	net.Conn
	received *atomic.Int64
	quiet    atomic.Int32 // it counts checks, not time, so that a process that was paused does not blame the link
	closed   atomic.Bool
	watch    *time.Timer

	// The first write shows what the socket carries. The library makes it before it reads on another goroutine.
	written, plain bool
	tap            tap
}

func (s *socket) Read(into []byte) (int, error) {
	if s.plain {
		return s.tap.Read(into)
	}
	return s.read(into)
}

func (s *socket) read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	s.received.Add(int64(n))
	s.quiet.Store(0)
	return n, err
}

// Write counts only large writes as progress. The kernel takes small ones for a long time after a link has died.
func (s *socket) Write(data []byte) (written int, err error) {
	const large, most = 16 << 10, 128 << 10
	if !s.written {
		s.written, s.plain = true, bytes.HasPrefix(data, []byte("CONNECT "))
	}
	for written < len(data) && err == nil {
		var n int
		n, err = s.Conn.Write(data[written:min(written+most, len(data))])
		if written += n; n >= large {
			s.quiet.Store(0)
		}
	}
	return written, err
}

func (s *socket) check() {
	if s.quiet.Inc() > quietPings {
		s.Close()
	} else if !s.closed.Load() {
		s.watch.Reset(pingInterval)
	}
}

func (s *socket) Close() error {
	s.closed.Store(true)
	s.watch.Stop()
	return s.Conn.Close()
}
