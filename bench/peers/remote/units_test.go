package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

const (
	patience  = 10 * time.Second
	eventSize = 32
)

type (
	event struct{ Value, A, B, C uint64 }
	total struct{ Sum uint64 }
)

// adder answers each tick with the sum of all events so far.
func adder() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in, out, sum := stage.Read[event](s), stage.Write[total](s), uint64(0)
		return func(*stage.Frame) error {
			for _, e := range in.Events() {
				sum += e.Value
			}
			out.Emit(total{sum})
			return nil
		}
	})
}

func runUnit(ctx context.Context, args []string) error {
	return remote.Serve(ctx, at(args[0], "game.units.adder"), adder(), remote.ServeOptions{Logger: quiet, Joined: func() { fmt.Println() }})
}

// runResponder is the adder in bare NATS. It answers the events that ask.
func runResponder(ctx context.Context, args []string) error {
	sum, reply := uint64(0), make([]byte, 8)
	return respond(ctx, args[0], func(m *nats.Msg) {
		for data := m.Data; len(data) > 0; data = data[eventSize:] {
			sum += binary.LittleEndian.Uint64(data)
		}
		if m.Reply != "" {
			binary.LittleEndian.PutUint64(reply, sum)
			_ = m.Respond(reply) // the asker would time out
		}
	})
}

// ticks sends b.N events to a unit in another process, so many to a tick, and
// checks the sum that comes back. The broker is in this process unless url is given.
func ticks(b *testing.B, url string, perTick int, drive func(*pipeline.Pipeline) error, pin pipeline.Pin) {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Pin: pin, Logger: quiet})
	server := remote.NewServer(p, remote.Config{Endpoint: at(url, "game")})
	left, batch := b.N, make([]event, perTick)
	for i := range batch {
		batch[i].Value = 1
	}
	p.Add("source", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[event](s)
		return func(*stage.Frame) error {
			n := min(left, perTick)
			out.EmitAll(batch[:n])
			left -= n
			return nil
		}
	}))
	server.Add("adder", adder(), remote.Unit{Deadline: patience}, stage.After("source"))
	p.Add("check", stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[total](s)
		return func(f *stage.Frame) error {
			if got := in.Events(); len(got) != 1 || got[0].Sum != uint64(b.N-left) {
				return fmt.Errorf("got %v after %d events", got, b.N-left)
			} else if left == 0 {
				b.StopTimer()
				f.Stop()
			}
			return nil
		}
	}), stage.After("adder"))
	_, err := p.Plan()
	must(b, err)
	start(b, "unit", server.URL())()
	b.ResetTimer()
	must(b, drive(p))
}

func run(p *pipeline.Pipeline) error { return p.Run(context.Background()) }

func step(p *pipeline.Pipeline) error {
	for {
		if err := p.Step(); errors.Is(err, pipeline.ErrStopped) {
			break
		} else if err != nil {
			return err
		}
	}
	return p.Close()
}

// messages sends b.N events as a NATS message each, and waits for the sum after each window.
func messages(b *testing.B, url string, window int) {
	conn, url := connect(b, url)
	start(b, "responder", url)()
	data := make([]byte, eventSize)
	data[0] = 1
	b.ResetTimer()
	for sent := 1; sent <= b.N; sent++ {
		if sent%window != 0 && sent != b.N {
			if err := conn.Publish("e", data); err != nil {
				b.Fatal(err)
			}
		} else if reply, err := conn.Request("e", data, patience); err != nil || binary.LittleEndian.Uint64(reply.Data) != uint64(sent) {
			b.Fatalf("got %v and %v after %d events", reply, err, sent)
		}
	}
	b.StopTimer()
}

// batches sends a tick's events as one request. Nothing that waits for each tick over NATS can do less.
func batches(b *testing.B, perTick int) {
	conn, url := connect(b, "")
	start(b, "responder", url)()
	data := make([]byte, perTick*eventSize)
	for i := range perTick {
		data[i*eventSize] = 1
	}
	b.ResetTimer()
	for sent := 0; sent < b.N; {
		n := min(b.N-sent, perTick)
		sent += n
		if reply, err := conn.Request("e", data[:n*eventSize], patience); err != nil || binary.LittleEndian.Uint64(reply.Data) != uint64(sent) {
			b.Fatalf("got %v and %v after %d events", reply, err, sent)
		}
	}
	b.StopTimer()
}

// BenchmarkRemoteRoundTrip is one event of 32 bytes to another process, and one back.
func BenchmarkRemoteRoundTrip(b *testing.B) {
	for _, where := range []string{"embedded", "external"} {
		url := func(b *testing.B) string {
			if where == "embedded" {
				return ""
			}
			return start(b, "broker")()
		}
		b.Run(where+"/framerail", func(b *testing.B) { ticks(b, url(b), 1, run, pipeline.PinAuto) })
		// Thread 0 is locked to an OS thread here, as it is in a paced run.
		b.Run(where+"/framerail-pinned", func(b *testing.B) { ticks(b, url(b), 1, run, pipeline.PinAlways) })
		b.Run(where+"/framerail-step", func(b *testing.B) { ticks(b, url(b), 1, step, pipeline.PinAuto) })
		b.Run(where+"/nats", func(b *testing.B) { messages(b, url(b), 1) })
	}
}

// inFlight is how many events a streaming contestant may send ahead of their sum.
const inFlight = 20_000

// stream is ticks for an async unit.
func stream(b *testing.B, perTick int) {
	type more struct{}
	p := pipeline.New(pipeline.Config{Pace: pipeline.OnEvent, Logger: quiet})
	server, again := remote.NewServer(p, remote.Config{Endpoint: at("", "game")}), pipeline.NewInbox[more](p, "again")
	sent, summed, batch := 0, 0, slices.Repeat([]event{{Value: 1}}, perTick)
	p.Add("source", stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[total](s), stage.Write[event](s)
		return func(f *stage.Frame) error {
			for _, t := range in.Events() {
				summed = int(t.Sum)
			}
			n := min(b.N-sent, perTick)
			if summed == b.N {
				b.StopTimer()
				f.Stop()
			} else if n > 0 && sent-summed+n <= inFlight {
				out.EmitAll(batch[:n])
				sent += n
				return again.Post(more{})
			}
			return nil
		}
	}))
	server.Add("adder", adder(), remote.Unit{}, stage.Async(stage.Combine))
	_, err := p.Plan()
	must(b, err)
	start(b, "unit", server.URL())()
	b.ResetTimer()
	must(b, run(p))
}

// BenchmarkRemoteThroughput is the time for one event of 32 bytes. Both framerail
// and nats stream; framerail-sync and nats-batch also wait for a reply to every tick.
func BenchmarkRemoteThroughput(b *testing.B) {
	for _, perTick := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(perTick, "-a-tick/framerail"), func(b *testing.B) { stream(b, perTick) })
		b.Run(fmt.Sprint(perTick, "-a-tick/framerail-sync"), func(b *testing.B) { ticks(b, "", perTick, run, pipeline.PinAuto) })
		b.Run(fmt.Sprint(perTick, "-a-tick/nats"), func(b *testing.B) { messages(b, "", inFlight) })
		b.Run(fmt.Sprint(perTick, "-a-tick/nats-batch"), func(b *testing.B) { batches(b, perTick) })
	}
}
