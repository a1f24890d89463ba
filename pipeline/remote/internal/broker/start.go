//go:build !js

package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"
)

const (
	maxPayload = 8 << 20
	// A multiplexer has a subscription for each client, and a hub one for each role and unit.
	maxSubscriptions = 1 << 16
	handshake        = 10 * time.Second
)

type embedded struct {
	*server.Server
	logins      *logins
	leafURL     string
	life        context.Context
	end         context.CancelCauseFunc
	unreachable atomic.Bool // a dial of the upstream has failed
	patrol      errgroup.Group
}

var errClosed = errors.New("closed")

// Start returns once the broker is listening, and its upstream has taken it or proved to be away.
func Start(config Config) (Broker, error) {
	b := &embedded{}
	b.life, b.end = context.WithCancelCause(context.Background())
	b.logins = newLogins(config)
	options := config.options()
	options.CustomClientAuthentication = b.logins
	var err error
	if b.Server, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("remote: setting up the broker: %w", err)
	}
	b.logins.server = b.Server
	b.SetLogger(&log{config.Log, b, config.Upstream}, false, false)
	b.Start()
	err = b.await("start", func() bool { return b.ReadyForConnections(time.Millisecond) })
	if err == nil && config.Upstream != nil {
		err = b.await("hear from its upstream", b.upstreamSettled)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	if config.Leaves != nil {
		scheme, _, _ := strings.Cut(b.ClientURL(), ":")
		b.leafURL = scheme + "://" + net.JoinHostPort(options.LeafNode.Host, strconv.Itoa(options.LeafNode.Port))
	}
	b.patrol.Go(func() error { return b.logins.patrol(b.life) })
	return b, nil
}

func (c *Config) options() *server.Options {
	port := func(a *Address) int {
		if a.Port == 0 {
			return server.RANDOM_PORT // to the NATS server, 0 is 4222
		}
		return a.Port
	}
	seconds := handshake.Seconds()
	o := &server.Options{
		Host: c.Listen.Host, Port: port(&c.Listen), TLSConfig: c.TLS, TLSTimeout: seconds, AuthTimeout: seconds,
		NoSigs: true, NoSystemAccount: true, NoHeaderSupport: true,
		MaxPayload: maxPayload, MaxSubs: maxSubscriptions, MaxControlLine: 16 << 10, // a login holds a token
		// One slow reader must not hold up the server's ticks. What it loses is repaired.
		NoFastProducerStall: true,
		// On a slow link a write takes long, and a ping waits behind it.
		WriteTimeout: server.WriteTimeoutPolicyRetry, PingInterval: 10 * time.Second, MaxPingsOut: 12,
		LeafNode: server.LeafNodeOpts{ReconnectInterval: 250 * time.Millisecond, AuthTimeout: seconds, TLSTimeout: seconds, NoAdvertise: true},
	}
	if a := c.WebSocket; a != nil {
		o.Websocket = server.WebsocketOpts{Host: a.Host, Port: port(a), NoTLS: c.TLS == nil, TLSConfig: c.TLS}
	}
	if a := c.Leaves; a != nil {
		o.LeafNode.Host, o.LeafNode.Port, o.LeafNode.TLSConfig = a.Host, port(a), c.TLS
	}
	if c.Upstream != nil {
		o.LeafNode.Remotes = []*server.RemoteLeafOpts{{
			URLs: []*url.URL{c.Upstream}, TLS: c.UpstreamSecure, TLSConfig: c.UpstreamTLS, TLSTimeout: seconds, IgnoreDiscoveredServers: true,
		}}
	}
	return o
}

func (b *embedded) await(what string, done func() bool) error {
	for start := time.Now(); time.Since(start) < 2*handshake; time.Sleep(time.Millisecond) {
		// An upstream that refuses also hangs up, which satisfies done. So the error is read after it.
		if done() || b.life.Err() != nil {
			return b.Err()
		}
	}
	return fmt.Errorf("remote: the broker did not %s within %v", what, 2*handshake)
}

// upstreamSettled goes by the upstream's subscriptions, since it sends none until it has accepted the login.
func (b *embedded) upstreamSettled() bool {
	if leaves, err := b.Leafz(nil); err == nil {
		for _, leaf := range leaves.Leafs {
			if leaf.IsSpoke && leaf.NumSubs > 0 {
				return true
			}
		}
	}
	return b.unreachable.Load()
}

func (b *embedded) URLs() (client, webSocket, leaf string) {
	return b.ClientURL(), b.WebsocketURL(), b.leafURL
}

func (b *embedded) Withdraw(name string) { b.logins.withdraw(name) }

func (b *embedded) Done() <-chan struct{} { return b.life.Done() }

func (b *embedded) Err() error {
	if err := context.Cause(b.life); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

func (b *embedded) Close() {
	b.end(errClosed)
	_ = b.patrol.Wait() // it returns no error
	b.logins.close()
	b.Shutdown()
	b.WaitForShutdown()
}

// log passes on the NATS server's warnings and errors. Traces, which hold payloads,
// are never on. It is also the only place where the server says how its upstream answered.
type log struct {
	*slog.Logger
	broker   *embedded
	upstream *url.URL
}

func (l *log) Debugf(string, ...any)            {}
func (l *log) Tracef(string, ...any)            {}
func (l *log) Warnf(format string, args ...any) { l.Warn(fmt.Sprintf(format, args...)) }

func (l *log) Noticef(format string, args ...any) {
	if strings.Contains(fmt.Sprintf(format, args...), "Leafnode connection closed") { // such as by a forwarder with no broker behind it
		l.broker.unreachable.Store(true)
	}
}

func (l *log) Errorf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	l.Warn(line)
	switch {
	case l.upstream == nil:
	case strings.Contains(line, "Leafnode Error 'Authorization Violation'"):
		l.broker.end(fmt.Errorf("remote: the upstream broker at %s refused the credentials of %q; issue them from that broker's key", l.upstream.Host, l.upstream.User.Username()))
	case strings.Contains(line, "TLS leafnode handshake error") && strings.Contains(line, "failed to verify certificate"),
		strings.Contains(line, server.ErrConnectedToWrongPort.Error()):
		l.broker.end(fmt.Errorf("remote: the upstream broker at %s cannot be used; check that it is the Leaves address, and whose certificate it has: %s", l.upstream.Host, line))
	case strings.Contains(line, "Error trying to connect as leafnode"):
		l.broker.unreachable.Store(true)
	}
}

func (l *log) Fatalf(format string, args ...any) {
	l.broker.end(fmt.Errorf("remote: the broker could not start: %s", fmt.Sprintf(format, args...)))
}
