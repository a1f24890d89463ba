package remote

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// brokerPayload is the size in bytes of the largest message that a Broker carries.
const brokerPayload = 8 << 20

// keyUser stands for the key's empty name in a NATS login. No server can have this name.
const keyUser = "(key)"

// BrokerConfig holds the settings of an embedded NATS server. An address is
// "host:port". An empty host is 127.0.0.1, and port 0 is any free one. Any host
// but loopback needs both Key and TLS.
type BrokerConfig struct {
	Listen    string // "" is ":0"
	WebSocket string // for browsers; "" is none
	Leaves    string // for multiplexers; "" is none

	// Key admits every name that it can issue. The default is [LocalKey].
	Key Credentials
	TLS *tls.Config

	// Upstream makes this broker a multiplexer: a leaf node of the broker whose
	// LeafURL it is. Key, which must then name a server or a role, is its login.
	Upstream    string
	UpstreamTLS *tls.Config // nil trusts the system's authorities

	Logger *slog.Logger // nil is slog.Default()
}

// Broker is a NATS server inside this process. It lets each name use only the
// subjects that [Permissions] lists.
type Broker struct {
	nats    *server.Server
	key     Credentials
	leafURL string
}

// StartBroker starts a broker, and returns when it is listening.
func StartBroker(config BrokerConfig) (*Broker, error) {
	options, err := config.options()
	if err != nil {
		return nil, fmt.Errorf("remote: %w", err)
	}
	b := new(Broker)
	if b.key, err = config.Key.orLocal(); err != nil {
		return nil, err
	}
	options.CustomClientAuthentication = doorman{b.key}
	if config.Upstream != "" {
		if options.LeafNode.Remotes, err = config.upstream(b.key); err != nil {
			return nil, err
		}
	}
	if b.nats, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("remote: setting up the broker: %w", err)
	}
	log := &brokerLog{Logger: orDefault(config.Logger).With("part", "broker"), fatal: make(chan string, 1)}
	b.nats.SetLogger(log, false, false)
	b.nats.Start()
	if err := b.awaitReady(log.fatal); err != nil {
		b.Close()
		return nil, err
	}
	if config.Leaves != "" {
		scheme, _, _ := strings.Cut(b.URL(), ":")
		b.leafURL = scheme + "://" + net.JoinHostPort(options.LeafNode.Host, strconv.Itoa(options.LeafNode.Port))
	}
	return b, nil
}

func (b *Broker) awaitReady(fatal <-chan string) error {
	for start := time.Now(); time.Since(start) < 10*time.Second; {
		select {
		case cause := <-fatal:
			return fmt.Errorf("remote: the broker could not start: %s", cause)
		default:
		}
		if b.nats.ReadyForConnections(time.Millisecond) {
			return nil
		}
	}
	return errors.New("remote: the broker did not start within 10 s")
}

// URL is where servers, units and clients connect.
func (b *Broker) URL() string { return b.nats.ClientURL() }

// WebSocketURL is where browsers connect, if BrokerConfig.WebSocket is set.
func (b *Broker) WebSocketURL() string { return b.nats.WebsocketURL() }

// LeafURL is the Upstream of multiplexers, if BrokerConfig.Leaves is set.
func (b *Broker) LeafURL() string { return b.leafURL }

// Close stops the broker and waits for it.
func (b *Broker) Close() {
	b.nats.Shutdown()
	b.nats.WaitForShutdown()
}

func (c *BrokerConfig) options() (o *server.Options, err error) {
	const handshake = 10 // seconds
	o = &server.Options{
		NoSigs: true, NoSystemAccount: true, NoHeaderSupport: true,
		// One slow reader must not hold up the server's ticks. What it loses is repaired.
		NoFastProducerStall: true,
		MaxPayload:          brokerPayload, MaxSubs: 1024,
		PingInterval: 10 * time.Second, AuthTimeout: handshake,
		TLSConfig: c.TLS, TLSTimeout: handshake,
	}
	if o.Host, o.Port, err = c.address("Listen", c.Listen); err != nil {
		return nil, err
	}
	if c.WebSocket != "" {
		o.Websocket = server.WebsocketOpts{NoTLS: c.TLS == nil, TLSConfig: c.TLS}
		if o.Websocket.Host, o.Websocket.Port, err = c.address("WebSocket", c.WebSocket); err != nil {
			return nil, err
		}
	}
	o.LeafNode = server.LeafNodeOpts{ReconnectInterval: 250 * time.Millisecond, AuthTimeout: handshake, TLSTimeout: handshake, NoAdvertise: true}
	if c.Leaves != "" {
		o.LeafNode.TLSConfig = c.TLS
		o.LeafNode.Host, o.LeafNode.Port, err = c.address("Leaves", c.Leaves)
	}
	return o, err
}

// address splits an address for the NATS server, to which no host means all and port 0 means 4222.
func (c *BrokerConfig) address(setting, address string) (host string, port int, err error) {
	if address == "" {
		address = ":0"
	}
	host, portText, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf(`the broker's %s address %q is not of the form "host:port", such as "127.0.0.1:4222"`, setting, address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	if !isLoopback(host) && (c.TLS == nil || c.Key.Password.Reveal() == "") {
		return "", 0, fmt.Errorf("the broker's %s address %q is not loopback, so it needs both a key and TLS", setting, address)
	}
	if number == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

func (c *BrokerConfig) upstream(key Credentials) ([]*server.RemoteLeafOpts, error) {
	target, err := parseURL(c.Upstream)
	if err != nil {
		return nil, err
	}
	local := isLoopback(target.Hostname())
	if key.Name == "" || !local && c.Key.Password.Reveal() == "" {
		return nil, errors.New(`remote: a multiplexer needs the credentials of a server or a role, such as "game.players", as its key`)
	}
	target.User = url.UserPassword(key.Name, key.Password.Reveal())
	secure := !local || target.Scheme == "tls" || c.UpstreamTLS != nil
	return []*server.RemoteLeafOpts{{URLs: []*url.URL{target}, TLS: secure, TLSConfig: c.UpstreamTLS, TLSTimeout: 10, IgnoreDiscoveredServers: true}}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// doorman checks a login against the key, and binds the connection to its name's subjects.
type doorman struct{ key Credentials }

func (d doorman) Check(c server.ClientAuthentication) bool {
	login := c.GetOpts()
	name := strings.TrimPrefix(login.Username, keyUser)
	expected, err := d.key.Issue(name)
	if err != nil || subtle.ConstantTimeCompare([]byte(expected.Password.Reveal()), []byte(login.Password)) != 1 {
		return false
	}
	publish, subscribe, _ := Permissions(name) // Issue has checked the name
	c.RegisterUser(&server.User{Username: login.Username, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}})
	return true
}

// brokerLog passes on the NATS server's warnings and errors. Traces, which hold payloads, are never on.
type brokerLog struct {
	*slog.Logger
	fatal chan string
}

func (l *brokerLog) Noticef(string, ...any)            {}
func (l *brokerLog) Debugf(string, ...any)             {}
func (l *brokerLog) Tracef(string, ...any)             {}
func (l *brokerLog) Warnf(format string, args ...any)  { l.Warn(fmt.Sprintf(format, args...)) }
func (l *brokerLog) Errorf(format string, args ...any) { l.Warn(fmt.Sprintf(format, args...)) }

func (l *brokerLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
	}
}

func orDefault(logger *slog.Logger) *slog.Logger {
	if logger == nil {
		return slog.Default()
	}
	return logger
}
