package netplay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"
	"unicode"
)

// ErrRefused is wrapped by the error of a Dial that reached a host, and was turned away.
var ErrRefused = errors.New("netplay: the host has refused")

// DialOptions are the options of [Dial].
type DialOptions struct {
	Name     string // for Presence events; at most MaxNameSize bytes
	Spectate bool   // watch, with no seat
	Token    string // for the host's Admit
	// Key is the secret by which the host knows a player who comes back. "" is a random one,
	// which outlasts a lost link. Keep one of your own for a seat that outlasts the process.
	Key string

	Window   time.Duration // how far a guest predicts before it waits, which is 4 frames at least; 0 is 500 ms
	MaxDelay time.Duration // the most by which its input is delayed, to keep rollbacks short; 0 is 100 ms, and a negative one is none
	Patience time.Duration // how long it dials again after losing the link; 0 is a minute

	Evidence string       // the directory for the states of a desync; "" is the system's temporary one
	OnDesync func(Desync) // if not nil, it is called in the background

	Conditions Conditions
	WebSocket  bool   // do not try UDP first
	Roots      []byte // PEM, for a host with its own certificate; nil is the system's, as it always is in a browser
}

// A Connection has been let into a match. Give it to [Join], or else close it.
type Connection struct {
	machine *machine
	options DialOptions
	invite  invitation
	hello   []byte
	open    opener
	link    *link
	welcome welcome
}

// An opener connects, sends the hello, and returns the host's first message.
type opener func(ctx context.Context, c *Connection) (*link, []byte, error)

// Dial reaches the match of an invite: by QUIC, or from a browser by WebTransport, and
// by WebSocket where UDP is blocked. ctx bounds only the dialling.
func Dial(ctx context.Context, invite string, options DialOptions) (*Connection, error) {
	return connect(ctx, realMachine, invite, options, openLink)
}

func connect(ctx context.Context, on *machine, invite string, options DialOptions, open opener) (_ *Connection, err error) {
	options.Window, options.MaxDelay = cmp.Or(options.Window, 500*time.Millisecond), cmp.Or(options.MaxDelay, 100*time.Millisecond)
	options.Key, options.Patience = cmp.Or(options.Key, rand.Text()), cmp.Or(options.Patience, time.Minute)
	c := &Connection{machine: on, options: options, open: open}
	if c.invite, err = parseInvite(invite); err != nil {
		return nil, err
	}
	c.hello = jsonMessage(kindHello, hello{protocol, c.invite.secret, options.Token, options.Name, options.Key, options.Spectate})
	if len(c.hello) > maxToHost {
		return nil, fmt.Errorf("netplay: the name, key and token take more than %d bytes", maxToHost)
	}
	if c.link, c.welcome, err = c.dial(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Connection) dial(ctx context.Context) (_ *link, w welcome, _ error) {
	l, answer, err := c.open(ctx, c)
	if err != nil {
		return nil, w, fmt.Errorf("netplay: %s cannot be reached: %w", c.invite.address, err)
	}
	if err = parseJSON(answer, kindWelcome, &w); err == nil && w.Refusal != "" {
		err = fmt.Errorf("%w: %.1000s", ErrRefused, printable(w.Refusal))
	}
	if err != nil {
		l.hangUp()
		l.await()
		return nil, w, err
	}
	return l, w, nil
}

// Settings returns those of the host's options, from which to build the pipeline.
func (c *Connection) Settings() map[string]string { return maps.Clone(c.welcome.Settings) }

// Rate returns the host's frames per second, which the pipeline must have too.
func (c *Connection) Rate() float64 { return c.welcome.Rate }

// Close hangs up a connection that was not given to Join.
func (c *Connection) Close() {
	c.link.hangUp()
	c.link.await()
}

// printable keeps another machine's text from acting on a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// An invitation is written framerail://address/secret/key, which no shell needs quoted.
// Without a key, the certificate is checked as a web site's is.
type invitation struct {
	address, secret string
	key             *hostKey
}

const inviteScheme = "framerail"

func (i invitation) String() string {
	text := inviteScheme + "://" + i.address + "/" + url.PathEscape(i.secret)
	if i.key != nil {
		text += "/" + base64.RawURLEncoding.EncodeToString(i.key[:])
	}
	return text
}

func parseInvite(text string) (i invitation, err error) {
	// The errors leave the text out, since most of it may be a secret.
	u, err := url.Parse(strings.Trim(strings.TrimPrefix(strings.TrimSpace(text), "invite "), ` "'<>`))
	if err != nil || u.Scheme != inviteScheme || u.Hostname() == "" || u.Port() == "" {
		return i, errors.New("netplay: that is not an invite; give the whole URL that the host printed, which begins with " + inviteScheme + "://")
	}
	secret, encoded, pinned := strings.Cut(strings.Trim(u.EscapedPath(), "/"), "/")
	i.address = u.Host
	if key, err := base64.RawURLEncoding.DecodeString(encoded); err == nil && len(key) == len(hostKey{}) {
		i.key = (*hostKey)(key)
	}
	if i.secret, err = url.PathUnescape(secret); err != nil || i.secret == "" || pinned && i.key == nil {
		return i, errors.New("netplay: the invite was cut short or changed; copy the whole of it")
	}
	return i, nil
}
