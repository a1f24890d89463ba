package remote

// This file is the queue between the groups' goroutines and the frame. The server's lock guards it.

import (
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// arrival is a client's batch, or else a status.
type arrival struct {
	from   *session
	body   wire.Body
	status Status
}

type arrivals struct {
	list   []arrival
	keeper reuse.Keeper[arrival]
}

// arrive queues something for the next gather. Any goroutine may call it.
func (s *Server) arrive(a arrival) {
	s.mu.Lock()
	s.arrivals.list = append(s.arrivals.list, a)
	s.mu.Unlock()
	s.world.Idle.Unpark()
}

// report queues a status, and logs it unless the log is being flooded.
func (s *Server) report(status Status) {
	const linesPerSecond = 20
	s.arrive(arrival{status: status})
	signal(s.changed)
	s.mu.Lock()
	worthLogging := s.logged.spend(1, linesPerSecond, clock.Now())
	s.mu.Unlock()
	if worthLogging {
		status.log(s.log)
	}
}

// wantFrame starts a frame under pipeline.OnEvent.
func (s *Server) wantFrame() {
	s.mu.Lock()
	s.wanted = true
	s.mu.Unlock()
	s.world.Idle.Unpark()
}

// fail makes the next frame fail. Any goroutine may call it.
func (s *Server) fail(err error) {
	s.failure.Store(err)
	signal(s.changed)
	s.wantFrame()
}

func (s *Server) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted || len(s.arrivals.list) > 0
}

func (s *Server) gather() {
	s.frameStart = clock.Now()
	s.mu.Lock()
	s.taken, s.arrivals, s.wanted = s.arrivals, s.taken, false
	s.mu.Unlock()
	for _, a := range s.taken.list {
		if a.from == nil {
			*(*Status)(s.statuses(1, 0)) = a.status
			continue
		}
		a.from.queued.Sub(int64(len(a.body)))
		for section := range a.body.Sections {
			_ = a.from.group.up[section.Topic].deliver(section, 0, a.from.name) // it has been rehearsed
		}
	}
	s.taken.list = s.taken.keeper.Empty(s.taken.list)
}
