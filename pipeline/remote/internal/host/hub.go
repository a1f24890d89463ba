// Package host is the server's side of the protocol. It deals in bytes, and knows
// nothing of pipelines.
//
// A [Hub] is one connection. It carries any number of [Server] values, each with
// a [Group] for each role and each unit, and a group has a session for each peer.
package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// ErrNameTaken is wrapped by the error of a server whose name another on its hub has.
var ErrNameTaken = errors.New("another server is named")

// Hub is a connection that servers share. Any goroutine may use it.
type Hub struct {
	conn *transport.Conn
	// Others may serve on this NATS system, so a server looks for one of its name.
	others bool

	mu      sync.Mutex
	servers map[string]*Server
	newest  *Server
	failure error

	listings transport.Allowance // answerFinder's own
}

// Connect makes a hub. others says whether servers of other processes may be on its NATS system.
func Connect(ctx context.Context, config transport.Config, others bool) (h *Hub, err error) {
	h = &Hub{servers: map[string]*Server{}, others: others}
	config.Failed = h.Fail
	if h.conn, err = transport.Dial(ctx, config); err != nil {
		return nil, err
	}
	if _, err := h.conn.Subscribe(wire.Find, h.answerFinder); err != nil {
		h.conn.Close()
		return nil, err
	}
	return h, nil
}

// Close fails the servers that are left, and disconnects.
func (h *Hub) Close() {
	h.Fail(errors.New("remote: the hub was closed before its server; close the pipelines first"))
	h.conn.Close()
}

// Fail fails the server that a broker's complaint is about, or else all, now and to come.
func (h *Hub) Fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(err, nats.ErrMaxSubscriptionsExceeded) && h.newest != nil {
		h.newest.fail(err)
		return
	}
	for name, s := range h.servers {
		if errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), `"framerail.`+name+".") {
			s.fail(err)
			return
		}
	}
	h.failure = err
	for _, s := range h.servers {
		s.fail(err)
	}
}

func (h *Hub) add(s *Server) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure != nil {
		return h.failure
	}
	if h.servers[s.Name] != nil {
		return fmt.Errorf("remote: %w %q on this hub; give each its own Config.Name", ErrNameTaken, s.Name)
	}
	h.servers[s.Name], h.newest = s, s
	return nil
}

func (h *Hub) remove(s *Server) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.servers, s.Name); h.newest == s {
		h.newest = nil
	}
}

// answerFinder describes the server that the question names, or all of them.
func (h *Hub) answerFinder(question *nats.Msg) {
	const perServer, perHub = 50, 2000 // answers a second
	var asked []*Server
	h.mu.Lock()
	if s := h.servers[string(question.Data)]; s != nil {
		asked = append(asked, s)
	} else if len(question.Data) == 0 && h.listings.Spend(len(h.servers), perHub, clock.Now()) {
		asked = slices.Collect(maps.Values(h.servers))
	}
	h.mu.Unlock()
	for _, s := range asked {
		if s.Err() == nil && s.answers.Spend(1, perServer, clock.Now()) {
			h.conn.Post(wire.AboutSubject(s.Name), transport.Whole(s.About()))
		}
	}
}
