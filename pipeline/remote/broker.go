package remote

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/broker"
)

// BrokerConfig holds the settings of an embedded NATS server. An address is
// "host:port". An empty host is 127.0.0.1, and port 0 is any free one. Any host
// but loopback needs both Key and TLS.
type BrokerConfig struct {
	Listen    string // "" is ":0"
	WebSocket string // for browsers; "" is none
	Leaves    string // for multiplexers; "" is none

	// Key admits every name that it can issue. The default is [LocalKey].
	Key Credentials
	// Login, if set, checks a token of your own, which a client gives as its password.
	// name is the one that it claims, such as "game.players.alice". An error refuses it.
	// Otherwise its session ends at expires, unless that is zero. Login is called on many
	// goroutines, at each connection, and has 10 s. A token never admits a unit or a server.
	Login func(name, token string) (expires time.Time, err error)
	TLS   *tls.Config

	// Upstream makes this broker a multiplexer: a leaf node of the broker whose
	// LeafURL it is. Key, which must then name a server or a role, is its login.
	Upstream    string
	UpstreamTLS *tls.Config // nil trusts the system's authorities

	Logger *slog.Logger // nil is slog.Default()
}

// Broker is a NATS server inside this process. It lets each name use only the
// subjects that [Permissions] lists. Any goroutine may use it.
type Broker struct {
	nats broker.Broker
	key  Credentials
}

// StartBroker starts a broker, and returns when it is listening. An upstream that
// refuses it is an error. One that is not there yet is tried until it is.
func StartBroker(config BrokerConfig) (*Broker, error) {
	settled, err := config.addresses()
	if err != nil {
		return nil, fmt.Errorf("remote: %w", err)
	}
	b := new(Broker)
	if b.key, err = config.Key.orLocal(); err != nil {
		return nil, err
	}
	settled.TLS, settled.Login, settled.Log = config.TLS, config.Login, orDefault(config.Logger).With("part", "broker")
	settled.Password = func(name string) string {
		issued, _ := b.key.Issue(name) // empty, if it cannot
		return issued.Password.Reveal()
	}
	if config.Upstream != "" {
		if err := config.upstream(&settled, b.key); err != nil {
			return nil, err
		}
	}
	if b.nats, err = broker.Start(settled); err != nil {
		return nil, err
	}
	return b, nil
}

// URL is where servers, units and clients connect.
func (b *Broker) URL() string { address, _, _ := b.nats.URLs(); return address }

// WebSocketURL is where browsers connect, if BrokerConfig.WebSocket is set.
func (b *Broker) WebSocketURL() string { _, address, _ := b.nats.URLs(); return address }

// LeafURL is the Upstream of multiplexers, if BrokerConfig.Leaves is set.
func (b *Broker) LeafURL() string { _, _, address := b.nats.URLs(); return address }

// Withdraw ends the login of one name, such as "game.players.alice", and its session.
// While the broker runs it refuses the password that the key issues for that name, and
// the tokens that the name is connected with. A new token still admits it.
func (b *Broker) Withdraw(name string) { b.nats.Withdraw(name) }

// Done is closed when the broker closes, or when its upstream comes to refuse it.
func (b *Broker) Done() <-chan struct{} { return b.nats.Done() }

// Err returns the upstream's refusal, or nil.
func (b *Broker) Err() error { return b.nats.Err() }

// Close stops the broker and waits for it.
func (b *Broker) Close() { b.nats.Close() }

func (c *BrokerConfig) addresses() (settled broker.Config, err error) {
	listen, listenErr := c.address("Listen", cmp.Or(c.Listen, ":0"))
	var socketErr, leavesErr error
	settled.WebSocket, socketErr = c.address("WebSocket", c.WebSocket)
	settled.Leaves, leavesErr = c.address("Leaves", c.Leaves)
	if err = cmp.Or(listenErr, socketErr, leavesErr); err == nil {
		settled.Listen = *listen
	}
	return settled, err
}

// address returns nil for "".
func (c *BrokerConfig) address(setting, address string) (*broker.Address, error) {
	if address == "" {
		return nil, nil
	}
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf(`the broker's %s address %q is not of the form "host:port", such as "127.0.0.1:4222"`, setting, address)
	}
	if host = cmp.Or(host, "127.0.0.1"); !isLoopback(host) && (c.TLS == nil || c.Key.Password.Reveal() == "") {
		return nil, fmt.Errorf("the broker's %s address %q is not loopback, so it needs both a key and TLS", setting, address)
	}
	return &broker.Address{Host: host, Port: int(port)}, nil
}

func (c *BrokerConfig) upstream(settled *broker.Config, key Credentials) error {
	target, err := parseURL(c.Upstream)
	if err != nil {
		return err
	}
	local := isLoopback(target.Hostname())
	if key.Name == "" || !local && c.Key.Password.Reveal() == "" {
		return errors.New(`remote: a multiplexer needs the credentials of a server or a role, such as "game.players", as its key`)
	}
	target.User = url.UserPassword(key.Name, key.Password.Reveal())
	settled.Upstream, settled.UpstreamTLS = target, c.UpstreamTLS
	settled.UpstreamSecure = !local || target.Scheme == "tls" || c.UpstreamTLS != nil
	return nil
}

func (c *BrokerConfig) isSet() bool {
	return c.Listen+c.WebSocket+c.Leaves+c.Upstream != "" || c.Login != nil
}
