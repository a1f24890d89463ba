package remote

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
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
	// Patience is how long a unit or a client waits for a broker that is not there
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

// addresses returns the URL as the NATS library takes it.
func (e Endpoint) addresses() string {
	var all []string
	for address := range strings.SplitSeq(e.URL, ",") {
		all = append(all, withHost(address))
	}
	return strings.Join(all, ",")
}

// nobodyListens reports whether a dial may succeed once a broker has started. The
// library knows a refused connection by its text, and so misses it on Windows.
func nobodyListens(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	_, unknownHost := errors.AsType[*net.DNSError](err)
	return errors.Is(err, nats.ErrNoServers) || ok && failed.Op == "dial" && !unknownHost
}

// explain says why a connection could not be made, or has ended for good.
func (e Endpoint) explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("remote: the broker at %s refused the credentials of %q (issue them from that broker's key): %w", e.URL, e.Name, err)
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Errorf("remote: the broker at %s keeps %q from a subject that it needs (allow what remote.Permissions lists): %w", e.URL, e.Name, err)
	default:
		return fmt.Errorf("remote: cannot reach the broker at %s: %w", e.URL, err)
	}
}
