package rig

import (
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"
)

// Link stands between a process and a broker of the test's, as a network would.
// Until it has a target it accepts and hangs up, as a port forwarder does.
type Link struct {
	Delay    atomic.Duration // each way
	Rate     atomic.Int64    // bytes a second, each way; 0 is any
	CutEvery atomic.Int64    // a connection is dropped after so many bytes either way; 0 is never
	Frozen   atomic.Bool     // nothing moves, and nothing is lost
	Down     atomic.Int64    // bytes that have come from the broker
	Accepted atomic.Int64

	listener net.Listener
	target   atomic.String
	closed   atomic.Bool
	tasks    sync.WaitGroup
	mu       sync.Mutex
	sockets  []net.Conn
}

// NewLink listens on loopback until the test ends. target is a URL, or "".
func NewLink(t testing.TB, target string) *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{listener: listener}
	l.PointAt(target)
	l.tasks.Go(l.accept)
	t.Cleanup(l.Close)
	return l
}

// URL is where to connect.
func (l *Link) URL() string { return "nats://" + l.listener.Addr().String() }

// PointAt sets the target of later connections.
func (l *Link) PointAt(target string) {
	if parsed, err := url.Parse(target); err == nil {
		l.target.Store(parsed.Host)
	}
}

// Cut drops the connections, and all that is on its way.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, socket := range l.sockets {
		socket.Close()
	}
	l.sockets = nil
}

// Close ends the link.
func (l *Link) Close() {
	l.closed.Store(true)
	l.listener.Close()
	l.Cut()
	l.tasks.Wait()
}

func (l *Link) accept() {
	defer l.Cut()
	for {
		near, err := l.listener.Accept()
		if err != nil {
			return
		}
		var far net.Conn
		if l.Accepted.Inc(); l.target.Load() != "" {
			far, _ = net.Dial("tcp", l.target.Load())
		}
		if far == nil {
			near.Close()
			continue
		}
		l.mu.Lock()
		l.sockets = append(l.sockets, near, far)
		l.mu.Unlock()
		l.carry(near, far, &l.Down)
		l.carry(far, near, new(atomic.Int64))
	}
}

func (l *Link) carry(to, from net.Conn, count *atomic.Int64) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 16)
	l.tasks.Go(func() {
		defer close(packets)
		for {
			data := make([]byte, 4096)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			packets <- packet{data[:n], time.Now().Add(l.Delay.Load())}
		}
	})
	l.tasks.Go(func() {
		carried, free := int64(0), time.Now()
		for p := range packets {
			if p.due.After(free) {
				free = p.due
			}
			if rate := l.Rate.Load(); rate > 0 {
				free = free.Add(time.Duration(len(p.data)) * time.Second / time.Duration(rate))
			}
			for time.Sleep(time.Until(free)); l.Frozen.Load() && !l.closed.Load(); {
				time.Sleep(time.Millisecond)
			}
			count.Add(int64(len(p.data)))
			carried += int64(len(p.data))
			if _, err := to.Write(p.data); err != nil || l.CutEvery.Load() > 0 && carried > l.CutEvery.Load() {
				break
			}
		}
		from.Close()
		to.Close()
		for range packets { // lets the reader end
		}
	})
}
