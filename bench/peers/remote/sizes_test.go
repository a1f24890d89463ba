package remote

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/stage"
)

type (
	word  struct{ Value uint64 }
	block struct{ Values [128]uint64 }
	line  struct {
		Speaker uint64
		Text    string
	}
)

// mirror sends back every event that it gets.
func mirror[T any]() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in, out := stage.Read[T](s), stage.Write[T](s, "back")
		return func(*stage.Frame) error {
			out.EmitAll(in.Events())
			return nil
		}
	})
}

var mirrors = map[string]func() stage.Stage{"remote.word": mirror[word], "remote.block": mirror[block], "remote.line": mirror[line], "remote.event": mirror[event]}

func runMirror(ctx context.Context, args []string) error {
	return remote.Serve(ctx, at(args[0], "game.units."+args[1]), mirrors[args[2]](), remote.ServeOptions{Logger: quiet, Joined: func() { fmt.Println() }})
}

func runBareMirror(ctx context.Context, args []string) error {
	return respond(ctx, args[0], func(m *nats.Msg) {
		_ = m.Respond(m.Data) // the asker would time out
	})
}

// mirrored runs b.N frames, each of which has every unit send the batch back.
func mirrored[T any](b *testing.B, units int, batch []T) {
	p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: uint64(b.N), Logger: quiet})
	server := remote.NewServer(p, remote.Config{Endpoint: at("", "game")})
	p.Add("source", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[T](s)
		return func(*stage.Frame) error {
			out.EmitAll(batch)
			return nil
		}
	}))
	var names []string
	for i := range units {
		names = append(names, fmt.Sprint("mirror", i))
		server.Add(names[i], mirror[T](), remote.Unit{Deadline: patience}, stage.After("source"))
	}
	p.Add("check", stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[T](s, "back")
		return func(f *stage.Frame) error {
			if got := len(in.Events()); got != units*len(batch) {
				return fmt.Errorf("%d events came back", got)
			} else if f.Number+1 == uint64(b.N) {
				b.StopTimer()
			}
			return nil
		}
	}), stage.After(names...))
	_, err := p.Plan()
	must(b, err)
	for _, name := range names {
		start(b, "mirror", server.URL(), name, fmt.Sprintf("%T", batch[0]))()
	}
	b.ResetTimer()
	must(b, run(p))
}

// bareMirrored sends as many bytes, already encoded, in as few messages as the broker
// takes. One copy serves all the responders, and nothing is decoded.
func bareMirrored(b *testing.B, responders, size int) {
	conn, url := connect(b, "")
	replies := make(chan *nats.Msg, 1024)
	_, err := conn.ChanSubscribe("back", replies)
	must(b, err)
	for range responders {
		start(b, "bare-mirror", url)()
	}
	parts := slices.Collect(slices.Chunk(make([]byte, size), int(conn.MaxPayload())))
	b.ResetTimer()
	for range b.N {
		for _, part := range parts {
			must(b, conn.PublishRequest("e", "back", part))
		}
		for left := responders * size; left > 0; {
			left -= len((<-replies).Data)
		}
	}
	b.StopTimer()
}

func compareMirrors[T any](b *testing.B, name string, units, count, size int, event T) {
	b.Run(name+"/framerail", func(b *testing.B) { mirrored(b, units, slices.Repeat([]T{event}, count)) })
	b.Run(name+"/nats", func(b *testing.B) { bareMirrored(b, units, count*size) })
}

// BenchmarkRemoteSizes is the time for a tick's events to reach a synchronous unit, and come back.
func BenchmarkRemoteSizes(b *testing.B) {
	chat := line{Text: "twenty-three characters"}
	for _, count := range []int{1, 1000, 100_000} {
		compareMirrors(b, fmt.Sprint(count, "-of-8B"), 1, count, int(unsafe.Sizeof(word{})), word{})
		compareMirrors(b, fmt.Sprint(count, "-strings"), 1, count, 8+1+len(chat.Text), chat)
	}
	for _, count := range []int{1000, 100_000} { // as many bytes as the strings take
		compareMirrors(b, fmt.Sprint(count, "-of-32B"), 1, count, eventSize, event{})
	}
	for _, count := range []int{1, 100, 1000, 10_000} {
		compareMirrors(b, fmt.Sprint(count, "-of-1KiB"), 1, count, int(unsafe.Sizeof(block{})), block{})
	}
}

// BenchmarkRemoteUnits is the time for a frame that waits for many units, each in a process of its own.
func BenchmarkRemoteUnits(b *testing.B) {
	for _, units := range []int{4, 16} {
		compareMirrors(b, fmt.Sprint(units, "-units"), units, 1, int(unsafe.Sizeof(word{})), word{})
	}
}
