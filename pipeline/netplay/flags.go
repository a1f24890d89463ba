package netplay

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/framerail/framerail/pipeline"
)

// Flags are a program's part in a match, as its command line says. With none, it plays alone.
type Flags struct {
	Serve, Join, Spectate string
	Name                  string
	Public                string
	Certificate, Key      string // PEM files
	Net                   Conditions

	// What the flags leave open, for the program to set.
	HostOptions HostOptions
	DialOptions DialOptions
	Output      io.Writer // gets the line "invite URL"; nil is standard output

	connection *Connection
}

// Register defines --serve, --join, --spectate, --name, --public, --tls-cert, --tls-key and --net.
func (f *Flags) Register(set *flag.FlagSet) {
	set.Var((*setting)(&f.Serve), "serve", "host a match at `address`, and print its invite; :4000 is on loopback, and 0.0.0.0:4000 is open to others")
	set.Var((*setting)(&f.Join), "join", "play in the match of an invite's `URL`")
	set.Var((*setting)(&f.Spectate), "spectate", "watch the match of an invite's `URL`")
	set.Var((*setting)(&f.Name), "name", "in a match, your `name`")
	set.Var((*setting)(&f.Public), "public", "with --serve, the `host` that the invite names, such as your router's address")
	set.Var((*setting)(&f.Certificate), "tls-cert", "with --serve, a certificate of your own, as a PEM `file`")
	set.Var((*setting)(&f.Key), "tls-key", "with --tls-cert, its private key, as a PEM `file`")
	set.Var(&f.Net, "net", "in a match, make the link worse by `conditions` such as lag=100ms,jitter=20ms,loss=5%")
}

// A setting is a text flag that package bench knows to be about the network, so that a replay need not repeat it.
type setting string

func (s *setting) String() string        { return string(*s) }
func (s *setting) Set(text string) error { *s = setting(text); return nil }
func (*setting) IsNetworkFlag()          {}

// Check reports flags that do not go together.
func (f *Flags) Check() error {
	guest := f.Join+f.Spectate != ""
	switch {
	case f.Serve != "" && guest, f.Join != "" && f.Spectate != "":
		return errors.New("choose one of --serve, --join and --spectate")
	case f.Serve == "" && f.Certificate+f.Key != "", (f.Certificate == "") != (f.Key == ""):
		return errors.New("--tls-cert and --tls-key need each other, and --serve")
	case f.Serve == "" && f.Public != "":
		return errors.New("--public needs --serve")
	case f.Serve == "" && !guest && (f.Name != "" || f.Net != Conditions{}):
		return errors.New("--name and --net need --serve, --join or --spectate")
	case !isName(f.Name):
		return fmt.Errorf("--name: %w", errName)
	}
	return nil
}

// Dial reaches the host ahead of [Open], for a program that needs its settings to build the
// pipeline. It returns nil unless the flags make this process a guest.
func (f *Flags) Dial(ctx context.Context) (_ *Connection, err error) {
	if err = f.Check(); err == nil && f.connection == nil && f.Join+f.Spectate != "" {
		options := f.DialOptions
		options.Name, options.Spectate, options.Conditions = cmp.Or(f.Name, options.Name), f.Spectate != "", cmp.Or(f.Net, options.Conditions)
		f.connection, err = Dial(ctx, f.Join+f.Spectate, options)
	}
	return f.connection, err
}

// Open gives the pipeline the part that the flags name. Call it after Replay, under which it uses no network.
func Open[T any](ctx context.Context, p *pipeline.Pipeline, f *Flags) (*Session[T], error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	if p.Replaying() || f.Serve+f.Join+f.Spectate == "" {
		return Solo[T](p), nil
	}
	if c, err := f.Dial(ctx); err != nil {
		return nil, err
	} else if c != nil {
		return Join[T](p, c), nil
	}
	l, err := Listen(f.Serve, ListenOptions{Public: f.Public, Certificate: f.Certificate, Key: f.Key, Conditions: f.Net})
	if err != nil {
		return nil, err
	}
	options, output := f.HostOptions, f.Output
	if options.Name = cmp.Or(f.Name, options.Name); output == nil {
		output = os.Stdout
	}
	s := Host[T](p, l, options)
	s.onEnd = func() { _ = l.Close() } // every guest has been seen off
	_, err = fmt.Fprintln(output, "invite", s.Invite())
	return s, err
}
