package remote

// Invariants:
//   - Publish can block for as long as a socket or a reconnection does. Unless the
//     connection is eager only the writer goroutine calls it, so no frame waits.
//   - post copies. What does not fit in the queue is dropped, like any other lost
//     message, and the sequence numbers repair it.

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Endpoint says where a process connects, and as whom.
type Endpoint struct {
	// URL is a NATS server, or several with commas between. Any host but loopback is reached by TLS.
	URL string
	// Credentials holds the process's name, such as "game.players.alice". On
	// loopback the password may be left out, and then comes from [LocalKey].
	Credentials
	// TLS replaces the default settings, for instance to trust an authority of your own.
	TLS *tls.Config
	// NATS has further options, such as the login for a NATS system of your own.
	NATS []nats.Option
	// Patience is how long a unit or a client waits for a server that does not answer. 0 is 15 s.
	Patience time.Duration
}

// withHost takes ":4222" for loopback, as a broker's Listen does.
func withHost(address string) string {
	if address = strings.TrimSpace(address); strings.HasPrefix(address, ":") {
		return "127.0.0.1" + address
	}
	return address
}

func parseURL(text string) (*url.URL, error) {
	if strings.Contains(text, "@") {
		return nil, errors.New("remote: the URL holds a login, which command lines and logs would show; give credentials instead")
	}
	if text = withHost(text); !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return nil, fmt.Errorf("remote: %q is not the URL of a broker, such as nats://127.0.0.1:4222", text)
	}
	return parsed, nil
}

// options returns how to log in, and never lets a password leave the machine in the clear.
func (e Endpoint) options() ([]nats.Option, error) {
	local := true
	for text := range strings.SplitSeq(e.URL, ",") {
		parsed, err := parseURL(text)
		if err != nil {
			return nil, err
		}
		local = local && isLoopback(parsed.Hostname())
	}
	var options []nats.Option
	switch {
	case e.TLS != nil:
		options = append(options, nats.Secure(e.TLS))
	case !local:
		options = append(options, nats.Secure())
	default:
		options = append(options, nats.IgnoreDiscoveredServers())
	}
	if e.Password.Reveal() == "" && !local {
		if len(e.NATS) == 0 {
			return nil, fmt.Errorf("remote: %s is not loopback, so %q needs credentials (framerail credentials issues them)", e.URL, e.Name)
		}
		return options, nil
	}
	login, err := e.orLocal()
	return append(options, nats.UserInfo(cmp.Or(e.Name, keyUser), login.Password.Reveal())), err
}

const maxQueued = 32 << 20 // bytes

// connection is a NATS connection whose sending side never blocks.
type connection struct {
	*nats.Conn
	maxPayload int
	eager      bool // post writes at once, which saves a wake-up where no frame could be held up

	mu      sync.Mutex
	queue   postbag
	wake    chan struct{}
	closing bool
	writer  errgroup.Group
	written chan struct{}
}

// postbag is messages back to back.
type postbag struct {
	data    []byte
	letters []letter
}

type letter struct {
	subject string
	size    int
}

// dial connects. reconnected, if not nil, is called each time that a lost connection is back.
func dial(e Endpoint, log *slog.Logger, reconnected func()) (*connection, error) {
	login, err := e.options()
	if err != nil {
		return nil, err
	}
	var addresses []string
	for address := range strings.SplitSeq(e.URL, ",") {
		addresses = append(addresses, withHost(address))
	}
	conn, err := nats.Connect(strings.Join(addresses, ","), slices.Concat([]nats.Option{
		nats.Name(e.Name), nats.NoEcho(), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 100*time.Millisecond),
		nats.ReconnectBufSize(-1), nats.Timeout(5 * time.Second),
		nats.PingInterval(2 * time.Second), nats.FlusherTimeout(5 * time.Second), nats.ReconnectOnFlusherError(),
		// The writer goroutine takes the place of the library's flusher, and of its wake-up.
		nats.WriteBufferSize(1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) {
			if reconnected != nil {
				reconnected()
			}
		}),
	}, login, e.NATS)...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, fmt.Errorf("remote: the broker at %s refused the credentials of %q (issue them from that broker's key): %w", e.URL, e.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("remote: cannot reach the broker at %s: %w", e.URL, err)
	}
	c := &connection{Conn: conn, maxPayload: int(conn.MaxPayload()), wake: make(chan struct{}, 1), written: make(chan struct{})}
	c.writer.Go(c.write)
	return c, nil
}

// post queues a message. Any goroutine may call it.
func (c *connection) post(subject string, message []byte) {
	if c.eager {
		_ = c.Publish(subject, message) // a failure is a lost message
		return
	}
	c.mu.Lock()
	if len(c.queue.data) < maxQueued {
		c.queue.data = append(c.queue.data, message...)
		c.queue.letters = append(c.queue.letters, letter{subject, len(message)})
	}
	c.mu.Unlock()
	signal(c.wake)
}

func (c *connection) tell(subject string, m wire.Message) { c.post(subject, m.Encode()) }

func (c *connection) write() error {
	defer close(c.written)
	var bag postbag
	for closing := false; !closing; {
		<-c.wake
		c.mu.Lock()
		bag, c.queue = c.queue, postbag{bag.data[:0], bag.letters[:0]}
		closing = c.closing
		c.mu.Unlock()
		rest := bag.data
		for _, l := range bag.letters {
			_ = c.Publish(l.subject, rest[:l.size]) // a failure is a lost message
			rest = rest[l.size:]
		}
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

// signal wakes the reader of a channel with room for one, without waiting.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
