// Package rig holds what the tests of the remote packages share.
package rig

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

// Patience bounds every wait. It is never reached unless a test fails.
const Patience = 60 * time.Second

// Key is the key of every test's broker, so that none touches the user's own.
var Key = remote.Credentials{Password: remote.NewSecret("a key for tests only")}

// Quiet is a logger that says nothing.
var Quiet = slog.New(slog.DiscardHandler)

// At returns an endpoint with credentials from Key.
func At(url, name string) remote.Endpoint {
	credentials, err := Key.Issue(name)
	if err != nil {
		panic(err)
	}
	return remote.Endpoint{URL: url, Credentials: credentials, Patience: Patience}
}

// Pipeline returns a pipeline, by default of one thread, that is closed when the test ends.
func Pipeline(t testing.TB, config pipeline.Config) *pipeline.Pipeline {
	config.Threads, config.Pin, config.KeepGOMAXPROCS = max(config.Threads, 1), pipeline.PinNever, true
	if config.Logger == nil {
		config.Logger = Quiet
	}
	p := pipeline.New(config)
	t.Cleanup(func() { p.Close() })
	return p
}

// Server makes p a server, which waits for units and times peers out only if config says so.
func Server(p *pipeline.Pipeline, config remote.Config) *remote.Server {
	if config.Broker.Key.Password.Reveal() == "" {
		config.Broker.Key = Key
	}
	if config.Timeout == 0 {
		config.Timeout = 10 * time.Second
	}
	if config.AwaitUnits == 0 {
		config.AwaitUnits = remote.NoWait
	}
	return remote.NewServer(p, config)
}

// Start starts p without running a frame.
func Start(t testing.TB, p *pipeline.Pipeline) {
	t.Helper()
	if _, err := p.Plan(); err != nil {
		t.Fatal(err)
	}
}

// Unit serves a stage until the test ends or stop is called, and returns once it has joined.
func Unit(t testing.TB, at remote.Endpoint, s stage.Stage) (stop func() error) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	joined, result := make(chan struct{}), make(chan error, 1)
	go func() {
		result <- remote.Serve(ctx, at, s, remote.ServeOptions{Threads: 2, Logger: Quiet, Joined: func() { close(joined) }})
	}()
	stop = sync.OnceValue(func() error { cancel(); return <-result })
	select {
	case <-joined:
	case err := <-result:
		cancel()
		t.Fatalf("%s did not join: %v", at.Name, err)
	}
	t.Cleanup(func() { _ = stop() })
	return stop
}

// Until steps the pipelines in turn until done reports true.
func Until(t testing.TB, what string, done func() bool, pipelines ...*pipeline.Pipeline) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
		for _, p := range pipelines {
			if err := p.Step(); err != nil && !errors.Is(err, pipeline.ErrStopped) {
				t.Fatalf("while waiting for %s: %v", what, err)
			}
		}
	}
}

// Steps runs n frames.
func Steps(t testing.TB, p *pipeline.Pipeline, n int) {
	t.Helper()
	for range n {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
}

// Seen is all the events of one topic so far. Any goroutine may use it.
type Seen[T any] struct {
	mu     sync.Mutex
	events []T
	frames []uint64
}

// Watch adds a stage of that name, which collects a topic.
func Watch[T any](p *pipeline.Pipeline, name string, opts ...stage.Option) *Seen[T] {
	seen := new(Seen[T])
	p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[T](s)
		return func(f *stage.Frame) error {
			seen.Add(f.Number, in.Events()...)
			return nil
		}
	}), opts...)
	return seen
}

// Add notes events.
func (s *Seen[T]) Add(frame uint64, events ...T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events, s.frames = append(s.events, events...), append(s.frames, slices.Repeat([]uint64{frame}, len(events))...)
}

// All returns the events.
func (s *Seen[T]) All() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// Frames returns the frame of each event.
func (s *Seen[T]) Frames() []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.frames)
}

// AtLeast returns a condition for Until.
func (s *Seen[T]) AtLeast(n int) func() bool { return func() bool { return len(s.All()) >= n } }

// Await steps the pipelines until a status with that peer and change has been seen, and returns it.
func Await[S remote.Status | remote.LinkStatus](t testing.TB, seen *Seen[S], peer string, change remote.Change, pipelines ...*pipeline.Pipeline) (found remote.Status) {
	t.Helper()
	Until(t, peer+" "+string(change), func() bool {
		return slices.ContainsFunc(seen.All(), func(s S) bool {
			found = remote.Status(s)
			return found.Peer == peer && found.Change == change
		})
	}, pipelines...)
	return found
}

// Contains fails the test unless err has all the parts in its text.
func Contains(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
