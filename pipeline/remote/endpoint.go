package remote

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote/internal/broker"
	"github.com/framerail/framerail/pipeline/remote/internal/peer"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
)

// ErrRefused is wrapped by the error of a process that a server or a broker turns away.
var ErrRefused = transport.ErrRefused

// ErrNoServer is wrapped by the error of a process whose broker or server does not answer, or has gone.
var ErrNoServer = transport.ErrNoServer

// Endpoint says where a process connects, and as whom.
type Endpoint struct {
	// URL is a NATS server, or several with commas between. Any host but loopback is reached by TLS.
	URL string
	// Credentials holds the process's name, such as "game.players.alice", and its
	// password or token. With none, it tries [LocalKey] on loopback, and then no login.
	Credentials
	// TLS replaces the default settings, for instance to trust an authority of your own.
	TLS *tls.Config
	// NATS has further options, such as the login for a NATS system of your own.
	NATS []nats.Option
	// Patience is how long the process waits for a broker that is not there
	// yet, or for a server that does not answer. 0 is 15 s.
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

// dialing returns how to connect, and never lets a password leave the machine in the clear.
func (e Endpoint) dialing(log *slog.Logger) (transport.Config, error) {
	config := transport.Config{Name: e.Name, Patience: cmp.Or(e.Patience, 15*time.Second), Log: log}
	var addresses []string
	local := true
	for text := range strings.SplitSeq(e.URL, ",") {
		parsed, err := parseURL(text)
		if err != nil {
			return config, err
		}
		addresses, local = append(addresses, withHost(text)), local && isLoopback(parsed.Hostname())
	}
	config.URL = strings.Join(addresses, ",")
	switch {
	case e.TLS != nil:
		config.Options = append(config.Options, nats.Secure(e.TLS))
	case !local:
		config.Options = append(config.Options, nats.Secure())
	default:
		config.Options = append(config.Options, nats.IgnoreDiscoveredServers())
	}
	user := cmp.Or(e.Name, broker.KeyUser)
	if password := e.Password.Reveal(); password != "" {
		config.Options = append(config.Options, nats.UserInfo(user, password))
	} else if local {
		config.Guess = func() (string, string, error) {
			login, err := e.orLocal()
			return user, login.Password.Reveal(), err
		}
	}
	config.Options = append(config.Options, e.NATS...)
	return config, nil
}

func (e Endpoint) peer(log *slog.Logger, wake func()) (*peer.Peer, error) {
	config, err := e.dialing(log)
	if err != nil {
		return nil, err
	}
	return peer.New(config, wake)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
