package remote

// This file is a server's life on the network, from the pipeline's start to its close.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

func (s *Server) start(pipeline.Plan) error {
	if err := s.checkTimers(); err != nil {
		return err
	}
	if s.world.Replaying {
		s.config.URL = ""
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	err := s.listen()
	if err == nil {
		s.tasks.Go(func() error { return s.sweep(ctx) })
		if s.config.Listening != nil {
			s.config.Listening(s.URL())
		}
		err = s.awaitUnits()
	}
	if err != nil {
		s.close()
	}
	return err
}

func (s *Server) listen() (err error) {
	at := s.config.Endpoint
	if at.URL == "" {
		config := s.config.Broker
		config.Logger = cmp.Or(config.Logger, s.log)
		if config.Key.Password.Reveal() == "" && at.Password.Reveal() != "" {
			config.Key = at.Credentials
		}
		if s.broker, err = StartBroker(config); err != nil {
			return err
		}
		s.config.URL = s.broker.URL()
		// The connection stays inside the process, so it needs no address and no TLS.
		at = Endpoint{URL: "nats://127.0.0.1", NATS: []nats.Option{nats.InProcessServer(s.broker.nats)}}
		if at.Credentials, err = s.broker.key.Issue(s.config.Name); err != nil {
			return err
		}
	}
	if s.conn, err = dial(at, false, s.log, hooks{closed: s.fail}); err != nil {
		return err
	}
	for _, g := range s.groups {
		if _, err := s.conn.Subscribe(wire.UpSubject(s.config.Name, g.role, g.id), g.receive); err != nil {
			return fmt.Errorf("remote: subscribing: %w", err)
		}
	}
	if err := errors.Join(s.answerFinders(), s.lookForNamesake(), s.conn.Flush(), s.conn.LastError()); err != nil {
		return fmt.Errorf("remote: subscribing as %q (see Permissions): %w", s.config.Name, err)
	}
	return nil
}

func (s *Server) awaitUnits() error {
	if s.config.AwaitUnits <= 0 {
		return nil
	}
	missing := s.await(s.config.AwaitUnits, func(g *group) bool {
		return g.unit != nil && len(g.sessions) == 0 && !s.world.Stopping.Load() && s.failure.Load() == nil
	})
	if missing != nil {
		return fmt.Errorf("remote: after %v, %s had not joined at %s", s.config.AwaitUnits, strings.Join(missing, " and "), s.URL())
	}
	return nil
}

// await waits until no group is pending, and returns those that still are at the limit.
func (s *Server) await(limit time.Duration, pending func(*group) bool) (names []string) {
	for deadline := time.After(limit); ; names = nil {
		for _, g := range s.groups {
			g.mu.Lock()
			if pending(g) {
				names = append(names, g.name())
			}
			g.mu.Unlock()
		}
		if names == nil {
			return nil
		}
		select {
		case <-s.changed:
		case <-deadline:
			return names
		}
	}
}

// sweep counts beats, not time, so that a server that was itself paused loses nobody.
func (s *Server) sweep(ctx context.Context) error {
	beat := time.NewTicker(s.config.Timeout / beatsPerTimeout)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-beat.C:
		}
		for _, g := range s.groups {
			g.sweep()
		}
		signal(s.changed)
	}
}

// close lets every peer take its last ticks, and then stops listening.
func (s *Server) close() {
	if s.stop == nil {
		return
	}
	if s.conn != nil && s.failure.Load() == nil {
		for _, g := range s.groups {
			g.sayGoodbye()
		}
		if slow := s.await(farewell, func(g *group) bool { return len(g.sessions) > 0 }); slow != nil {
			s.log.Warn("closing before all have confirmed their last tick", "peers", slow)
		}
	}
	s.stop()
	_ = s.tasks.Wait() // it returns no error
	if s.conn != nil {
		s.conn.close()
	}
	if s.broker != nil {
		s.broker.Close()
	}
}
