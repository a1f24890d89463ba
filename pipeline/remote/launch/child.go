// Package launch is the side of `framerail up` that a child process sees.
//
//	ctx, me, err := launch.Attach(ctx)
//	...
//	err = remote.Serve(ctx, me.Endpoint, physics, remote.ServeOptions{Joined: me.Ready})
//
// The launcher writes one line of JSON to the child's standard input, with its
// settings and credentials, so neither is on a command line or in the environment.
// The end of that input tells the child to stop, also when the launcher was killed.
package launch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/framerail/framerail/internal/orders"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
)

// Process is what the launcher has told a child.
type Process struct {
	Type     string // "server", "unit" or "client"
	Name     string
	Role     string // a client's
	Restarts int    // how many times it has run before

	Endpoint remote.Endpoint
	// Config has the shared Rate and Seed. For the server it has Frames too.
	Config pipeline.Config

	settings json.RawMessage
	ready    func()
}

// Attach reads the launcher's orders. The context ends when the launcher asks the
// process to stop or is gone, and on SIGINT or SIGTERM. A process whose launcher
// is gone is ended five seconds after the file's stop_timeout, if it has not ended by itself.
func Attach(ctx context.Context) (context.Context, *Process, error) {
	if os.Getenv(orders.Variable) == "" {
		return ctx, nil, errors.New("launch: this program is started by `framerail up FILE.toml`, not by hand")
	}
	in := bufio.NewReader(os.Stdin)
	var o orders.Orders
	// The parser's own error could quote the password.
	if line, err := in.ReadBytes('\n'); err != nil || json.Unmarshal(line, &o) != nil || o.Version != orders.Version {
		return ctx, nil, errors.New("launch: the launcher's orders cannot be read; build framerail and this program with one release")
	}
	p := &Process{
		Type: o.Type, Name: o.Name, Role: o.Role, Restarts: o.Restarts, settings: o.Settings,
		Endpoint: remote.Endpoint{URL: o.URL, Credentials: remote.Credentials{Name: o.Login, Password: remote.NewSecret(o.Password)}},
		Config:   pipeline.Config{Rate: o.Rate, Seed: o.Seed, Frames: o.Frames},
	}
	var err error
	if p.Endpoint.TLS, err = remote.TrustTLS(o.CAFile); err != nil {
		return ctx, nil, err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	begin := make(chan struct{})
	go func() {
		if _, err := in.ReadBytes('\n'); err == nil {
			close(begin)
		}
		_, _ = io.Copy(io.Discard, in)
		stop()
		time.Sleep(time.Duration(o.StopTimeout)*time.Millisecond + 5*time.Second) // a living launcher acts first
		os.Exit(1)
	}()
	p.ready = sync.OnceFunc(func() {
		fmt.Println(orders.Ready)
		if p.Type == "server" {
			select {
			case <-begin:
			case <-ctx.Done():
			}
		}
	})
	return ctx, p, nil
}

// Ready tells the launcher that the process has joined, or that a server is
// listening. A server then waits here until all the others are ready, so that they get frame 0.
func (p *Process) Ready() { p.ready() }

// ReadyAtStart has Ready called when the pipeline starts. Call it after remote.NewServer or remote.Join.
func (p *Process) ReadyAtStart(in *pipeline.Pipeline) {
	in.ObserveRun(func(pipeline.Plan) error { p.Ready(); return nil }, func() {})
}

// Settings fills a struct, as encoding/json does, from the file's shared settings
// with the process's own on top. A setting that the struct lacks is an error.
func (p *Process) Settings(into any) error {
	decoder := json.NewDecoder(bytes.NewReader(p.settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("launch: the settings of %q do not fit its program: %w", p.Name, err)
	}
	return nil
}
