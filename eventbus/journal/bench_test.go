package journal

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// benchmarkShape writes and reads frames that have some events on each of some topics.
func benchmarkShape[T any](b *testing.B, name string, topics, perTopic int, event func(*rand.Rand, int) T) {
	b.Run(fmt.Sprintf("%s/topics=%d/events=%d", name, topics, perTopic), func(b *testing.B) {
		size := int(reflect.TypeFor[T]().Size())
		// More events than a block holds, so that repeats do not help the compressor.
		random, events := rand.New(rand.NewPCG(1, 1)), make([]T, max(1<<20/size/perTopic, 1)*perTopic)
		for i := range events {
			events[i] = event(random, i)
		}
		var header Header
		for topic := range topics {
			channel, _ := NewChannel(RoleInbox, fmt.Sprint(topic), "event", reflect.TypeFor[T]())
			header.Channels = append(header.Channels, channel)
		}
		frames := max(min(48<<20/size, 1<<20)/(topics*perTopic), 4)
		write := func(out io.Writer) error {
			w, err := NewWriter(out, header)
			if err != nil {
				return err
			}
			for frame, next := 0, 0; frame < frames; frame++ {
				w.BeginFrame(0)
				for topic := range topics {
					Append(w, topic, events[next:][:perTopic])
					if next += perTopic; next == len(events) {
						next = 0
					}
				}
				_, _ = w.EndInputs(), w.EndFrame() // Close returns any failure.
			}
			return w.Close(Ending{})
		}
		var file bytes.Buffer
		var decoded []T
		read := func() error {
			r, err := NewReader(bytes.NewReader(file.Bytes()))
			for i := 0; i < frames && err == nil; i++ {
				var frame *Frame
				frame, err = r.Next()
				for topic := 0; topic < topics && err == nil; topic++ {
					decoded, err = Decode(r, decoded[:0], frame.Inputs[topic])
				}
			}
			return err
		}
		timed := func(run func() error) time.Duration {
			began := time.Now()
			if err := run(); err != nil {
				b.Fatal(err)
			}
			return time.Since(began)
		}
		timed(func() error { return write(&file) })
		var writing, reading time.Duration
		for b.Loop() {
			writing += timed(func() error { return write(io.Discard) })
			reading += timed(read)
		}
		count := float64(frames * topics * perTopic)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(writing)/count/float64(b.N), "write-ns/event")
		b.ReportMetric(float64(reading)/count/float64(b.N), "read-ns/event")
		b.ReportMetric(float64(file.Len())/count, "B/event")
	})
}

func BenchmarkShapes(b *testing.B) {
	type move struct {
		ID, Tick uint64
		X, Y     float32
		Aim      float64
	}
	type chat struct {
		Player uint32
		Text   string
		To     []uint16
	}
	moves := func(r *rand.Rand, i int) move {
		return move{uint64(i % 1000), uint64(i / 1000), r.Float32(), r.Float32(), float64(r.IntN(360))}
	}
	benchmarkShape(b, "8B", 1, 1000, func(r *rand.Rand, _ int) uint64 { return r.Uint64N(1 << 20) })
	for _, n := range []int{1, 10, 1000, 1_000_000} {
		benchmarkShape(b, "32B", 1, n, moves)
	}
	benchmarkShape(b, "32B", 1000, 1, moves)
	benchmarkShape(b, "1024B", 1, 1000, func(r *rand.Rand, i int) (event [32]move) {
		for j := range event {
			event[j] = moves(r, i+j)
		}
		return event
	})
	benchmarkShape(b, "text", 1, 1000, func(r *rand.Rand, i int) chat {
		const text = "well played, meet me at the north gate and bring the flag"
		return chat{uint32(i % 1000), text[r.IntN(20):][:r.IntN(30)], []uint16{1, 2, uint16(i % 1000)}[:r.IntN(4)]}
	})
	benchmarkShape(b, "map", 1, 1000, func(r *rand.Rand, i int) (event struct {
		ID    [7]int
		Stock map[string]int
	}) {
		event.ID[0], event.Stock = i, map[string]int{"arrows": r.IntN(50), "gold": r.IntN(999), "bread": r.IntN(5)}
		return event
	})
}
