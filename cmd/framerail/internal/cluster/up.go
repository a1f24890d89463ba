package cluster

// Invariants:
//   - Each process has one goroutine, which alone starts it, waits for it and
//     ends it. Up returns only after them all, so it leaves no child behind.
//   - The server starts first and stops first: the others need it to join, and
//     end by themselves once they have its last tick.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/internal/orders"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline/remote"
)

// launcher is one run of a file.
type launcher struct {
	*File
	stdout, stderr io.Writer
	output         sync.Mutex // keeps lines whole
	begin          chan struct{}
	ending         chan struct{} // closed once nothing is to be started again
	children       []*child
}

// Up runs the file's processes until its server ends, all have ended, one fails
// for good, or ctx is cancelled. Their output goes to stdout and stderr, under their names.
func (f *File) Up(ctx context.Context, stdout, stderr io.Writer) (err error) {
	l := &launcher{File: f, stdout: stdout, stderr: stderr, begin: make(chan struct{}), ending: make(chan struct{})}
	binaries, err := os.MkdirTemp("", "framerail-up")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	if err := l.build(ctx, binaries); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	key, url := remote.Credentials{}, f.Broker.URL
	if f.Broker.Key != "" {
		if key, err = remote.ReadCredentials(f.path(f.Broker.Key)); err != nil {
			return err
		}
	}
	if f.Broker.starts() {
		var broker *remote.Broker
		if broker, err = l.startBroker(key); err != nil {
			return err
		}
		defer broker.Close()
		url = cmp.Or(url, broker.URL())
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		go func() { <-broker.Done(); cancel() }()
		defer func() { err = errors.Join(broker.Err(), err) }()
	}
	for _, c := range l.children {
		if err := l.brief(c, key, url); err != nil {
			return err
		}
	}
	defer passSignalsOn(l.children)()
	return l.run(ctx)
}

func (l *launcher) say(format string, args ...any) {
	l.print(l.stderr, "up", fmt.Sprintf(format, args...))
}

func (l *launcher) print(to io.Writer, name, line string) {
	l.output.Lock()
	defer l.output.Unlock()
	fmt.Fprintf(to, "%-10s | %s\n", name, line)
}

// build builds each Go package once, so that a child is the program itself and gets its own signals.
func (l *launcher) build(ctx context.Context, binaries string) error {
	built := map[string]string{}
	for _, p := range l.Processes {
		if p.GoPackage != "" {
			if built[p.GoPackage] == "" {
				l.say("building %s", text.Plain(p.GoPackage))
				built[p.GoPackage] = filepath.Join(binaries, fmt.Sprint(l.Name, "-", len(built), ".exe"))
				build := exec.CommandContext(ctx, "go", "build", "-o", built[p.GoPackage], "--", p.GoPackage)
				build.Dir, build.WaitDelay = l.folder, time.Second
				if output, err := build.CombinedOutput(); err != nil {
					return fmt.Errorf("building the go_package %q in %s: %w\n%s", p.GoPackage, l.folder, err, output)
				}
			}
			p.Command = []string{built[p.GoPackage]}
		} else if strings.ContainsAny(p.Command[0], `/\`) {
			p.Command = append([]string{l.path(p.Command[0])}, p.Command[1:]...)
		}
		l.children = append(l.children, &child{launcher: l, process: p, ready: make(chan struct{}), signals: make(chan os.Signal, 8)})
	}
	return nil
}

func (l *launcher) startBroker(key remote.Credentials) (*remote.Broker, error) {
	b := l.Broker
	config := remote.BrokerConfig{
		Listen: b.Listen, WebSocket: b.WebSocket, Leaves: b.Leaves, Upstream: b.Upstream, Key: key,
		Logger: slog.New(slog.NewTextHandler(&lines{each: func(line string) { l.print(l.stderr, "broker", line) }}, nil)),
	}
	var serverErr, trustErr error
	config.TLS, serverErr = remote.ServerTLS(l.path(b.TLSCert), l.path(b.TLSKey))
	config.UpstreamTLS, trustErr = remote.TrustTLS(l.path(b.TLSCA))
	if err := errors.Join(serverErr, trustErr); err != nil {
		return nil, err
	}
	broker, err := remote.StartBroker(config)
	if err != nil {
		return nil, err
	}
	for _, name := range b.Withdrawn {
		broker.Withdraw(name)
	}
	l.say("the broker is at %s", broker.URL())
	if b.WebSocket != "" {
		l.say("browsers connect to %s", broker.WebSocketURL())
	}
	if b.Leaves != "" {
		l.say("multiplexers connect to %s", broker.LeafURL())
	}
	return broker, nil
}

// brief makes up a child's orders. Each gets its own credentials, and never the key.
func (l *launcher) brief(c *child, key remote.Credentials, url string) (err error) {
	var login remote.Credentials
	switch {
	case c.Credentials != "":
		if login, err = remote.ReadCredentials(l.path(c.Credentials)); err == nil && login.Name != c.login {
			err = fmt.Errorf("%s holds the credentials of %q, but the process is %q", c.Credentials, login.Name, c.login)
		}
	case l.Broker.Key != "":
		login, err = key.Issue(c.login)
	} // Otherwise the child uses the local key, which it does on loopback only.
	c.orders = orders.Orders{
		Version: orders.Version, Type: c.Type, Name: c.Name, Role: c.Role, StopTimeout: l.StopTimeout.Milliseconds(),
		URL: url, Login: c.login, Password: login.Password.Reveal(),
		Rate: l.Rate, Seed: l.Seed, Settings: c.settings,
	}
	if l.Broker.Upstream == "" || l.Broker.TLSCert != "" {
		c.orders.CAFile = l.path(l.Broker.TLSCA)
	}
	if c.Type == "server" {
		c.orders.Frames = l.Frames
	}
	return err
}

func (l *launcher) run(parent context.Context) error {
	ctx, end := context.WithCancel(parent)
	defer end()
	othersCtx, stopOthers := context.WithCancel(context.WithoutCancel(ctx))
	defer stopOthers()
	var server, others errgroup.Group
	hasServer := false
	for _, c := range l.children {
		if c.Type == "server" {
			hasServer = true
			server.Go(func() error { defer end(); return c.supervise(ctx) })
			c.awaitReady(ctx)
		}
	}
	for _, c := range l.children {
		if c.Type != "server" && ctx.Err() == nil {
			others.Go(func() error {
				err := c.supervise(othersCtx)
				if err != nil {
					end()
				}
				return err
			})
		}
	}
	othersDone := make(chan error, 1)
	go func() {
		othersDone <- others.Wait()
		if !hasServer && len(l.children) > 0 {
			end()
		}
	}()
	for _, c := range l.children {
		c.awaitReady(ctx)
	}
	if ctx.Err() == nil {
		l.say("ready")
		close(l.begin)
	}

	<-ctx.Done()
	close(l.ending)
	serverErr := server.Wait()
	grace := time.Duration(0)
	if hasServer && serverErr == nil {
		grace = l.StopTimeout.Duration
	}
	defer time.AfterFunc(grace, stopOthers).Stop()
	return errors.Join(serverErr, <-othersDone)
}
