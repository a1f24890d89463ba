package host

// This file is the queue between the groups' goroutines and the frame. The server's lock guards it.

import (
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// arrival is a client's batch, or else a status.
type arrival struct {
	from   *session
	body   wire.Body
	status wire.Status
}

type arrivals struct {
	list   []arrival
	keeper reuse.Keeper[arrival]
}

func (s *Server) arrive(a arrival) {
	s.mu.Lock()
	s.arrivals.list = append(s.arrivals.list, a)
	s.mu.Unlock()
	s.Wake()
}

// Report queues a status for the next gather. Any goroutine may call it.
func (s *Server) Report(status wire.Status) {
	const linesPerSecond = 20
	s.arrive(arrival{status: status})
	transport.Signal(s.changed)
	s.mu.Lock()
	worthLogging := s.logged.Spend(1, linesPerSecond, clock.Now())
	s.mu.Unlock()
	if worthLogging {
		s.Log(status)
	}
}

// WantFrame has Waiting report true until the next gather. Any goroutine may call it.
func (s *Server) WantFrame() {
	s.mu.Lock()
	s.wanted = true
	s.mu.Unlock()
	s.Wake()
}

// Waiting reports whether a frame has something to do.
func (s *Server) Waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted || len(s.arrivals.list) > 0
}

// Gather empties the queue, in order. Statuses go to report, and batches to their groups' Deliver.
func (s *Server) Gather(report func(wire.Status)) {
	s.mu.Lock()
	s.taken, s.arrivals, s.wanted = s.arrivals, s.taken, false
	s.mu.Unlock()
	for _, a := range s.taken.list {
		if a.from == nil {
			report(a.status)
			continue
		}
		a.from.queued.Sub(int64(len(a.body)))
		a.from.group.Deliver(a.from.name, a.body)
	}
	s.taken.list = s.taken.keeper.Empty(s.taken.list)
}
