package remote

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

type (
	input struct {
		Seen uint64 // the frame that it answers
		X, Y float32
	}
	world struct{ Players [128][2]float32 } // 1 KiB
)

var players = remote.Role{Name: "players", Seats: 4096, Down: []remote.Topic{remote.Snapshots[world]()}, Up: []remote.Topic{remote.Signed[input]()}}

// runClients runs several clients, each with its own pipeline and connection.
func runClients(ctx context.Context, args []string) error {
	count, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(1) // the clients share the server's CPUs, so they must be frugal
	var clients errgroup.Group
	for i := range count {
		p := pipeline.New(pipeline.Config{Pace: pipeline.OnEvent, Threads: 1, Pin: pipeline.PinNever, KeepGOMAXPROCS: true, Logger: quiet})
		remote.Join(p, at(args[0], fmt.Sprint("game.players.", args[1], "-", i)), players)
		p.Add("play", stage.New(func(s *stage.Setup) stage.Func {
			ticks, view, out := stage.Read[remote.Tick](s), stage.Latest[world](s), stage.Write[input](s)
			return func(*stage.Frame) error {
				for _, tick := range ticks.Events() {
					out.Emit(input{Seen: tick.Frame, X: view.Get().Players[0][0]})
				}
				return nil
			}
		}))
		if _, err := p.Plan(); err != nil {
			return err
		}
		clients.Go(func() error { return p.Run(ctx) })
	}
	fmt.Println()
	return clients.Wait()
}

// BenchmarkRemoteClients runs a server at 60 Hz. Each client gets a snapshot in
// every tick and answers with its input, which is on time if the next frame has it.
func BenchmarkRemoteClients(b *testing.B) {
	for _, c := range []struct{ clients, processes int }{{200, 200}, {200, 4}, {300, 4}, {400, 4}, {600, 4}, {800, 4}} {
		b.Run(fmt.Sprintf("%d-in-%d/framerail", c.clients, c.processes), func(b *testing.B) {
			for b.Loop() { // unlike b.N, it sets up once
				crowd(b, c.clients, c.processes)
			}
		})
	}
}

func crowd(b *testing.B, clients, processes int) {
	const warmup, measured, drain = 20, 300, 10
	p := pipeline.New(pipeline.Config{Frames: warmup + measured + drain, Logger: quiet})
	server := remote.NewServer(p, remote.Config{Endpoint: at("", "game")})
	server.Admit(players)
	counts := func(frame uint64) bool { return frame >= warmup && frame < warmup+measured }
	onTime, missed, ends := 0, 0, make([]time.Duration, 0, measured)
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[remote.From[input]](s), stage.Publish[world](s)
		return func(f *stage.Frame) error {
			next := out.Next()
			for i, from := range in.Events() {
				next.Players[i%len(next.Players)] = [2]float32{from.Event.X + 1, from.Event.Y}
				if counts(from.Event.Seen) && from.Event.Seen+1 == f.Number {
					onTime++
				}
			}
			return nil
		}
	}))
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
		if counts(r.Number) {
			if ends = append(ends, r.End-r.Due); r.Missed {
				missed++
			}
		}
	})
	_, err := p.Plan()
	must(b, err)
	var waits []func() string
	for i := range processes {
		waits = append(waits, start(b, "clients", server.URL(), i, clients/processes))
	}
	for _, wait := range waits {
		wait()
	}
	must(b, p.Run(context.Background()))
	slices.Sort(ends)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ends[measured*99/100]), "p99-ns")
	b.ReportMetric(100*float64(missed)/measured, "missed-%")
	b.ReportMetric(100-100*float64(onTime)/float64(clients*measured), "late-inputs-%")
}
