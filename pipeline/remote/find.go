package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// About is what a server tells anyone on its NATS system.
type About struct {
	Name    string      `json:"name"`
	Version int         `json:"version"` // of the protocol
	Rate    float64     `json:"rate"`
	Frames  uint64      `json:"frames"`
	Roles   []Occupancy `json:"roles"`
	Units   []Occupancy `json:"units"`
}

// Occupancy says how many have joined as a role or a unit.
type Occupancy struct {
	Name   string `json:"name"`
	Joined int    `json:"joined"`
	Seats  int    `json:"seats"`
}

// Find returns, by name, the servers that answer within the given time. Any credentials will do.
func Find(ctx context.Context, at Endpoint, wait time.Duration) ([]About, error) {
	conn, err := dial(at, false, slog.Default(), hooks{})
	if err != nil {
		return nil, err
	}
	defer conn.close()
	answers := make(chan *nats.Msg, 4096)
	if _, err := conn.ChanSubscribe(wire.AboutSubject("*"), answers); err != nil {
		return nil, fmt.Errorf("remote: subscribing: %w", err)
	}
	found := map[string]About{}
	again, done := time.NewTicker(max(wait/4, 10*time.Millisecond)), time.After(wait)
	defer again.Stop()
	conn.post(wire.Find, nil)
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-done:
			return slices.SortedFunc(maps.Values(found), func(a, b About) int { return cmp.Compare(a.Name, b.Name) }), nil
		case <-again.C:
			conn.post(wire.Find, nil)
		case msg := <-answers:
			if about, ok := readAbout(msg.Subject, msg.Data); ok {
				found[about.Name] = about
			}
		}
	}
}

// readAbout takes the server's name from the subject, and only names that are safe to print.
func readAbout(subject string, text []byte) (about About, ok bool) {
	ok = json.Unmarshal(text, &about) == nil
	about.Name = strings.Split(subject, ".")[1]
	for _, o := range slices.Concat(about.Roles, about.Units, []Occupancy{{Name: about.Name}}) {
		ok = ok && wire.CheckName("name", o.Name) == nil
	}
	return about, ok
}

func (s *Server) answerFinders() error {
	const answersPerSecond = 50
	var answers allowance
	_, err := s.conn.Subscribe(wire.Find, func(*nats.Msg) {
		if s.failure.Load() == nil && answers.spend(1, answersPerSecond, clock.Now()) {
			text, _ := json.Marshal(s.About()) // it holds only plain data
			s.conn.post(wire.AboutSubject(s.config.Name), text)
		}
	})
	return err
}

// lookForNamesake fails a server that has just started if another of its name
// answers, since each would take the other's peers for its own.
func (s *Server) lookForNamesake() error {
	if s.broker != nil && s.config.Broker.Upstream == "" {
		return nil // it was the first on its broker
	}
	asked := clock.Now()
	_, err := s.conn.Subscribe(wire.AboutSubject(s.config.Name), func(*nats.Msg) {
		if clock.Now()-asked < s.config.Timeout {
			s.fail(fmt.Errorf("remote: another server is named %q at %s; stop it, or give this one another Config.Name", s.config.Name, s.URL()))
		}
	})
	s.conn.post(wire.Find, nil)
	return err
}

// About describes the server now. After the pipeline's start, any goroutine may call it.
func (s *Server) About() About {
	about := About{Name: s.config.Name, Version: wire.Version, Rate: s.world.Rate, Frames: s.pipeline.Stats().Frames}
	for _, g := range s.groups {
		g.mu.Lock()
		joined := len(g.sessions)
		g.mu.Unlock()
		if g.unit != nil {
			about.Units = append(about.Units, Occupancy{g.id, joined, 1})
		} else {
			about.Roles = append(about.Roles, Occupancy{g.role, joined, g.seats})
		}
	}
	return about
}
