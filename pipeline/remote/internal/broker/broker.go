// Package broker runs a NATS server inside the process, and checks its logins. A
// program for a browser leaves the server out.
package broker

import (
	"crypto/tls"
	"log/slog"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"
)

// KeyUser stands for the key's empty name in a NATS login. No server can have this name.
const KeyUser = "(key)"

// Address is where a broker listens. Port 0 is any free one.
type Address struct {
	Host string
	Port int
}

// Config holds settings that have been checked.
type Config struct {
	Listen            Address
	WebSocket, Leaves *Address // nil is none
	TLS               *tls.Config

	Upstream       *url.URL // with its login; nil is none
	UpstreamSecure bool
	UpstreamTLS    *tls.Config

	// Password returns the one that the key issues for a name, or "" if it cannot.
	Password func(name string) string
	// Login, if set, checks a client's password that the key did not issue.
	Login func(name, token string) (expires time.Time, err error)
	Log   *slog.Logger
}

// Broker is a running NATS server. Any goroutine may use it.
type Broker interface {
	nats.InProcessConnProvider
	URLs() (client, webSocket, leaf string)
	// Withdraw ends a name's connections, and refuses their passwords from now on.
	Withdraw(name string)
	// Done is closed when the broker closes or its upstream refuses it. Err then tells which.
	Done() <-chan struct{}
	Err() error
	Close()
}
