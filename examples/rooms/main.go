// Rooms is a match server. Its lobby opens a pipeline for each match, and one meter covers
// them all. On Ctrl-C or SIGTERM it drains: no match begins, and those in play may finish.
// With --handover it saves them instead, and another server that has the same folder resumes them.
//
//	go run ./examples/rooms --live 8080
//	go run ./examples/rooms --matches 500
//	go run ./examples/rooms --handover moving    # twice, and then stop one
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/bench/live"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// server is a lobby and the matches that it has opened.
type server struct {
	meter    *bench.Rooms
	handover string // a folder, or ""
	playing  sync.WaitGroup
	finished atomic.Int64
	frames   atomic.Uint64 // of the finished matches, wherever they began
}

// build returns a match that has not started.
func (s *server) build(ctx context.Context, name string, seed uint64) *pipeline.Pipeline {
	p := pipeline.New(pipeline.Config{Rate: 30, Seed: seed})
	p.Add("players", stage.New(players))
	p.Add("referee", stage.New(referee), stage.After("players"))
	s.meter.Add(name, p)
	if s.handover != "" {
		s.saveIfCutShort(ctx, name, p)
	}
	return p
}

// play starts a match. It closes itself when somebody wins, or when ctx ends.
func (s *server) play(ctx context.Context, name string, p *pipeline.Pipeline) {
	s.playing.Go(func() {
		if err := p.Run(ctx); err != nil {
			log.Printf("%s: %v", name, err) // the other matches go on
		} else if ctx.Err() == nil {
			s.finished.Add(1)
			s.frames.Add(p.Stats().Frames)
		}
	})
}

// serve opens a match at each interval, until it has opened the limit or ctx ends.
// Then the matches in play have the grace period to finish.
func (s *server) serve(ctx context.Context, interval time.Duration, limit uint64, grace time.Duration) {
	matches, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cutShort) })()
	arrivals := time.NewTicker(interval)
	defer arrivals.Stop()
	for number := uint64(1); ctx.Err() == nil && (limit == 0 || number <= limit); number++ {
		name := fmt.Sprintf("match %d-%d", os.Getpid(), number)
		s.play(matches, name, s.build(matches, name, number))
		if s.handover != "" {
			s.adopt(matches)
		}
		select {
		case <-arrivals.C:
		case <-ctx.Done():
		}
	}
	s.playing.Wait()
}

func main() {
	limit := flag.Uint64("matches", 0, "stop after `N` matches; 0 is never")
	grace := flag.Duration("grace", 10*time.Second, "after a signal, let matches play on for this `time`")
	address := flag.String("live", "", "serve the live page on this `port`")
	handover := flag.String("handover", "", "pass matches to and from other servers through this `folder`")
	flag.Parse()

	s := &server{meter: bench.NewRooms(bench.Options{Name: "matches"})}
	if s.handover = *handover; s.handover != "" {
		if err := os.MkdirAll(s.handover, 0o755); err != nil {
			log.Fatal(err)
		}
		*grace = 0
	}
	if *address != "" {
		page, err := live.New(s.meter).Listen(*address)
		if err != nil {
			log.Fatal(err)
		}
		log.Println("live page:", page.URL())
		go func() { log.Print(page.Serve(context.Background())) }()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills the process
	s.serve(ctx, 5*time.Millisecond, *limit, *grace)

	run := s.meter.Report()
	if err := run.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d matches were played to the end\n", s.finished.Load(), run.Rooms.Opened)
}
