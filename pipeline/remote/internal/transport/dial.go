package transport

// This file makes a connection, and keeps it and its subscriptions up.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// The errors that package remote documents.
var (
	ErrRefused  = errors.New("refused")
	ErrNoServer = errors.New("no server")
)

// Config says where to connect, and as whom.
type Config struct {
	Name, URL string
	Options   []nats.Option
	// Guess, if set, gives a login to try unless Options has one. If the broker
	// refuses it, the connection is anonymous.
	Guess func() (user, password string, err error)
	// Patience is how long to wait for a broker that is not there yet.
	Patience time.Duration
	// With Eager set, Post writes at once. That saves a wake-up where no frame
	// could be held up, and one goroutine at a time may post.
	Eager bool
	Log   *slog.Logger

	// These are called on goroutines of the connection's. Reconnected may be nil.
	Reconnected func()
	Failed      func(error) // the connection is closed for good, or the broker has turned down a subject
}

const (
	handshake  = 5 * time.Second
	retryPause = 100 * time.Millisecond
)

// Dial connects, and waits for a broker that has yet to start.
func Dial(ctx context.Context, config Config) (*Conn, error) {
	c := &Conn{config: config, subscriptions: map[*subscription]bool{}, tapped: map[string]Handler{}, wake: make(chan struct{}, 1), written: make(chan struct{})}
	if err := c.configure(); err != nil {
		return nil, c.explain(err)
	}
	for start, first := time.Now(), true; ; first = false {
		err := c.login()
		switch {
		case err == nil:
			c.writer.Go(c.write)
			return c, nil
		case !notUpYet(err) || config.Patience == 0:
			return nil, c.explain(err)
		case time.Since(start) >= config.Patience:
			return nil, fmt.Errorf("remote: %w: no broker has answered at %s for %v (%w); start the server or its broker, or check the address", ErrNoServer, config.URL, config.Patience, err)
		case first:
			config.Log.Info("waiting for the broker", "url", config.URL, "for", config.Patience)
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Conn) configure() error {
	// The library writes when this much waits, and otherwise on a goroutine of its
	// own, which lets a run of small messages share one write.
	buffered := PieceSize / 2
	if c.config.Eager {
		buffered = 1
	}
	c.options = nats.GetDefaultOptions()
	c.options.Servers = strings.Split(c.config.URL, ",")
	for _, option := range slices.Concat([]nats.Option{
		nats.Name(c.config.Name), nats.NoEcho(), nats.NoCallbacksAfterClientClose(), nats.SkipSubjectValidation(),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause/2, retryPause),
		nats.ReconnectBufSize(-1), nats.Timeout(handshake), nats.WriteBufferSize(buffered), nats.ReconnectOnFlusherError(),
		// On a slow link, pongs and writes wait behind large messages. The socket judges whether it is dead.
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(math.MaxInt), nats.FlusherTimeout(0),
		nats.ErrorHandler(c.complained), nats.ReconnectHandler(c.reconnected), nats.ClosedHandler(c.closed),
	}, c.config.Options) {
		if option == nil {
			continue
		}
		if err := option(&c.options); err != nil {
			return err
		}
	}
	d := dialer{c, platformDialer(&c.options), c.options.InProcessServer}
	if c.options.CustomDialer = d; d.inProcess != nil {
		c.options.InProcessServer = d
	}
	return nil
}

// login connects with the guessed login, if there is one, and else without.
func (c *Conn) login() error {
	o := &c.options
	ownLogin := o.User != "" || o.Token != "" || o.Nkey != "" || o.UserInfo != nil || o.TokenHandler != nil || o.UserJWT != nil
	if c.config.Guess == nil || ownLogin {
		return c.connect()
	}
	user, password, guessErr := c.config.Guess()
	if guessErr == nil {
		o.User, o.Password = user, password
		err := c.connect()
		if err == nil {
			return nil
		}
		if o.User, o.Password = "", ""; !errors.Is(err, nats.ErrAuthorization) {
			return err
		}
	}
	err := c.connect()
	if errors.Is(err, nats.ErrAuthorization) {
		return errors.Join(err, guessErr)
	}
	return err
}

// connect makes the library's connection, with all the subscriptions so far.
func (c *Conn) connect() error {
	conn, err := c.options.Connect()
	if err != nil {
		return err
	}
	socket := c.sockets.Load()
	if err := conn.FlushTimeout(handshake); err != nil {
		conn.Close()
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.subscriptions {
		err = cmp.Or(err, s.open(conn))
	}
	if err != nil || c.closing {
		conn.Close()
		return err
	}
	c.nats.Store(conn)
	c.settled.Store(socket)
	return nil
}

// notUpYet reports whether a dial may succeed once a broker has started. A port
// forwarder that has no broker behind it accepts, and then hangs up or says nothing.
func notUpYet(err error) bool {
	_, failed := errors.AsType[net.Error](err)
	lookup, lookedUp := errors.AsType[*net.DNSError](err)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, nats.ErrConnectionClosed)
	return (!lookedUp || !lookup.IsNotFound) && !errors.Is(err, nats.ErrTLS) &&
		(failed || hungUp || errors.Is(err, nats.ErrNoServers) || errors.Is(err, nats.ErrTimeout))
}

func (c *Conn) complained(_ *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		c.config.Failed(c.explain(err))
	} else {
		c.config.Log.Warn("NATS reports an error", "error", err)
	}
}

func (c *Conn) reconnected(conn *nats.Conn) {
	socket := c.sockets.Load()
	// The limits come before any message, so they are in even if the pong is held up.
	if err := conn.FlushTimeout(handshake); err == nil || errors.Is(err, nats.ErrTimeout) {
		c.settled.Store(socket)
		c.announce()
	}
}

func (c *Conn) announce() {
	if c.config.Reconnected != nil {
		c.config.Reconnected()
	}
}

func (c *Conn) closed(conn *nats.Conn) {
	err := cmp.Or(conn.LastError(), nats.ErrConnectionClosed)
	// A broker that reloads its settings lowers max_payload without a word. The library gives up, but a new login learns it.
	if strings.Contains(strings.ToLower(err.Error()), "maximum payload violation") {
		if err = c.connect(); err == nil {
			c.announce()
			return
		}
	}
	c.config.Failed(c.explain(err))
}

// explain says why a connection could not be made, or has ended for good.
func (c *Conn) explain(err error) error {
	url, name := c.config.URL, c.config.Name
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fmt.Errorf("remote: the broker at %s %w the credentials of %q; they are missing, wrong, expired or withdrawn (framerail credentials issues them from that broker's key): %w", url, ErrRefused, name, err)
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Errorf("remote: the broker at %s keeps %q from a subject that it needs (allow what remote.Permissions lists): %w", url, name, err)
	case errors.Is(err, nats.ErrMaxSubscriptionsExceeded):
		return fmt.Errorf("remote: the broker at %s allows %q too few subscriptions (raise its max_subscriptions): %w", url, name, err)
	default:
		return fmt.Errorf("remote: cannot reach the broker at %s: %w", url, err)
	}
}

type subscription struct {
	subscribe func(*nats.Conn) (*nats.Subscription, error)
	current   *nats.Subscription
}

func (s *subscription) open(conn *nats.Conn) (err error) {
	s.current, err = s.subscribe(conn)
	return err
}

// Subscribe has handle called with a subject's messages, in order, on a goroutine of its own.
func (c *Conn) Subscribe(subject string, handle nats.MsgHandler) (cancel func(), err error) {
	return c.add(func(conn *nats.Conn) (*nats.Subscription, error) { return conn.Subscribe(subject, handle) })
}

// Forward sends the messages of several subjects to one channel, in the order of the connection.
func (c *Conn) Forward(to chan *nats.Msg, subjects ...string) error {
	for _, subject := range subjects {
		if _, err := c.add(func(conn *nats.Conn) (*nats.Subscription, error) { return conn.ChanSubscribe(subject, to) }); err != nil {
			return err
		}
	}
	return nil
}

// Tap has handle take those messages of a subject that need not go through the library, until
// cancel is called. It runs on the goroutine that reads the socket, so it must be quick.
// A subscription must bring the subject's messages, and gets the others.
func (c *Conn) Tap(subject string, handle Handler) (cancel func()) {
	c.tapping.Lock()
	defer c.tapping.Unlock()
	c.tapped[subject] = handle
	return func() {
		c.tapping.Lock()
		defer c.tapping.Unlock()
		delete(c.tapped, subject)
	}
}

func (c *Conn) handler(subject []byte) Handler {
	c.tapping.RLock()
	defer c.tapping.RUnlock()
	return c.tapped[string(subject)]
}

func (c *Conn) add(subscribe func(*nats.Conn) (*nats.Subscription, error)) (cancel func(), err error) {
	s := &subscription{subscribe: subscribe}
	if err := s.open(c.nats.Load()); err != nil { // not under the lock, which frames need
		return nil, c.explain(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscriptions[s] = true
	return func() {
		c.mu.Lock()
		delete(c.subscriptions, s)
		current := s.current
		c.mu.Unlock()
		_ = current.Unsubscribe() // it fails only once the connection has closed
	}, nil
}

// Flush waits until the broker has the subscriptions so far. If the link is down
// or busy it gives up: they are made as soon as they can be.
func (c *Conn) Flush() { _ = c.nats.Load().FlushTimeout(handshake) }
