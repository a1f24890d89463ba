package eventbus

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

type benchEvent struct{ a, _, _, _ uint64 }

// BenchmarkGather times each side of an inbox's frame, on one goroutine.
func BenchmarkGather(b *testing.B) {
	for _, n := range []int{0, 1, 16, 4096} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			q, into := NewMPSC[benchEvent](4096), make([]benchEvent, n)
			for b.Loop() {
				for range n {
					_ = q.Push(benchEvent{})
				}
				if queued := q.Len(); queued > 0 {
					q.PopBatch(into[:queued])
				}
			}
		})
	}
}

func BenchmarkSPSCOnOneGoroutine(b *testing.B) {
	q := NewSPSC[benchEvent](4096)
	for b.Loop() {
		q.Push(benchEvent{})
		q.Pop()
	}
}

func BenchmarkDispatch(b *testing.B) {
	var d Dispatcher
	var sum uint64
	Handle(&d, func(e benchEvent) { sum += e.a })
	HandleNamed(&d, "hit", func(Named) { sum++ })
	hit, _ := NewNamed("hit", map[string]int{"damage": 3})
	b.Run("typed", func(b *testing.B) {
		for b.Loop() {
			Dispatch(&d, benchEvent{a: 1})
		}
	})
	b.Run("unhandled", func(b *testing.B) {
		for b.Loop() {
			Dispatch(&d, 1)
		}
	})
	b.Run("named", func(b *testing.B) {
		for b.Loop() {
			Dispatch(&d, hit)
		}
	})
	b.Run("get", func(b *testing.B) {
		for b.Loop() {
			_, _ = Get[int](hit, "damage")
		}
	})
}

// BenchmarkStream times one record of 32 bytes.
func BenchmarkStream(b *testing.B) {
	const records = 1000
	var s Stream
	payload := make([]byte, 32)
	fill := func() {
		s.Reset()
		for i := range records {
			s.Append(RecordType(i%4), payload)
		}
	}
	b.Run("append", func(b *testing.B) {
		for range b.N / records {
			fill()
		}
	})
	b.Run("walk", func(b *testing.B) {
		fill()
		var sum byte
		for range b.N / records {
			for recordType, data := range s.All() {
				if recordType == 1 {
					sum += data[0]
				}
			}
		}
		payload[0] = sum
	})
}

// BenchmarkPopBatch times one event of a full queue that was filled singly, beside a plain copy.
func BenchmarkPopBatch(b *testing.B) {
	const n = 4096
	q, from, into := NewMPSC[benchEvent](n), make([]benchEvent, n), make([]benchEvent, n)
	var popping, copying time.Duration
	for b.Loop() {
		for _, event := range from {
			_ = q.Push(event)
		}
		start := time.Now()
		q.PopBatch(into)
		popped := time.Now()
		copy(into, from)
		popping, copying = popping+popped.Sub(start), copying+time.Since(popped)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(popping)/float64(b.N*n), "pop-ns")
	b.ReportMetric(float64(copying)/float64(b.N*n), "copy-ns")
}

// benchmarkItems times one item from its producer to a consumer on another goroutine.
func benchmarkItems[T any](b *testing.B, size string) {
	const capacity, batch = 4096, 256
	run := func(name string, producers int, push func(T) bool, pop func([]T) int) {
		b.Run(fmt.Sprintf("%s/%s/producers=%d", size, name, producers), func(b *testing.B) {
			each := b.N/producers + 1
			for range producers {
				go func() {
					var item T
					for range each {
						for !push(item) {
							runtime.Gosched()
						}
					}
				}()
			}
			for left, into := each*producers, make([]T, batch); left > 0; {
				n := pop(into)
				if left -= n; n == 0 {
					runtime.Gosched()
				}
			}
		})
	}
	single := NewSPSC[T](capacity)
	run("spsc", 1, single.Push, single.PopBatch)
	for _, producers := range []int{1, 4, 256} {
		q, channel := NewMPSC[T](capacity), make(chan T, capacity)
		run("mpsc", producers, func(item T) bool { return q.Push(item) == nil }, q.PopBatch)
		run("channel", producers, func(item T) bool { channel <- item; return true }, func(into []T) int { into[0] = <-channel; return 1 })
	}
}

func BenchmarkItems(b *testing.B) {
	benchmarkItems[uint64](b, "8B")
	benchmarkItems[[2]string](b, "32B-pointers")
	benchmarkItems[[1024]byte](b, "1024B")
}
