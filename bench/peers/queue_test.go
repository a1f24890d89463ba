package peers

import (
	"runtime"
	"sync"
	"testing"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/eventbus"
)

const (
	queueCapacity = 4096
	queueBatch    = 256
)

// queueEvent is 32 bytes.
type queueEvent struct{ value, a, b, c uint64 }

func queueEventNumber(i uint64) queueEvent { return queueEvent{i, i, i, i} }

// queueEnds is a contestant. Each has loops of its own, so that no indirect call
// is timed, and yields when its queue is full or empty.
type queueEnds struct {
	produce func(from, to uint64)
	consume func(count uint64) (sum uint64)
}

func queueCheckSum(b *testing.B, sum, count uint64) {
	b.Helper()
	if want := count * (count - 1) / 2; sum != want {
		b.Fatalf("the events sum to %d, want %d", sum, want)
	}
}

func queueRun(b *testing.B, name string, producers uint64, open func() queueEnds) {
	b.Run(name, func(b *testing.B) {
		ends, count := open(), uint64(b.N)
		var group sync.WaitGroup
		b.ResetTimer()
		for p := range producers {
			group.Go(func() { ends.produce(count*p/producers, count*(p+1)/producers) })
		}
		sum := ends.consume(count)
		group.Wait()
		queueCheckSum(b, sum, count)
	})
}

func queueRunNative(b *testing.B, program string, batch int) {
	b.Run(program, func(b *testing.B) {
		report := native.Run(b, program, native.Settings{"workload": "queue", "count": b.N, "capacity": queueCapacity, "batch": batch})
		queueCheckSum(b, report.Sum, uint64(b.N))
		b.ReportMetric(float64(report.Elapsed)/float64(b.N), "ns/op")
	})
}

// BenchmarkQueue times one event's way from a producer to a consumer.
func BenchmarkQueue(b *testing.B) {
	b.Run("single", func(b *testing.B) {
		b.Run("serial", queueSerial)
		queueRun(b, "framerail", 1, queueSPSC)
		queueRun(b, "framerail-mpsc", 1, queueMPSC)
		queueRun(b, "channel", 1, queueChannel)
		queueRun(b, "xsync-spsc", 1, queueXsyncSPSC)
		queueRun(b, "xsync-mpmc", 1, queueXsyncMPMC)
		queueRun(b, "xsync-umpsc", 1, queueXsyncUnbounded)
		queueRunNative(b, "moodycamel", 1)
		queueRunNative(b, "boost", 1)
	})
	b.Run("batched", func(b *testing.B) {
		b.Run("serial", queueSerial)
		queueRun(b, "framerail", 1, func() queueEnds {
			q := eventbus.NewSPSC[queueEvent](queueCapacity)
			return queueInBatches(q.PushBatch, q.PopBatch)
		})
		queueRun(b, "framerail-mpsc", 1, func() queueEnds {
			q := eventbus.NewMPSC[queueEvent](queueCapacity)
			return queueInBatches(func(events []queueEvent) int { n, _ := q.PushBatch(events); return n }, q.PopBatch)
		})
		queueRun(b, "channel", 1, queueChannel)
		queueRun(b, "channel-of-slices", 1, queueChannelOfSlices)
		queueRunNative(b, "boost", queueBatch)
	})
	b.Run("4-producers", func(b *testing.B) {
		queueRun(b, "framerail", 4, queueMPSC)
		queueRun(b, "channel", 4, queueChannel)
		queueRun(b, "xsync-mpmc", 4, queueXsyncMPMC)
		queueRun(b, "xsync-umpsc", 4, queueXsyncUnbounded)
	})
}

// queueSerial is the floor: one goroutine writes the events and reads them back.
func queueSerial(b *testing.B) {
	buffer := make([]queueEvent, queueBatch)
	var sum uint64
	for first := 0; first < b.N; first += queueBatch {
		events := buffer[:min(queueBatch, b.N-first)]
		for i := range events {
			events[i] = queueEventNumber(uint64(first + i))
		}
		sum += queueSum(events)
	}
	queueCheckSum(b, sum, uint64(b.N))
}

func queueSum(events []queueEvent) (sum uint64) {
	for i := range events {
		sum += events[i].value
	}
	return sum
}

func queueSPSC() queueEnds {
	q := eventbus.NewSPSC[queueEvent](queueCapacity)
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			for !q.Push(queueEventNumber(i)) {
				runtime.Gosched()
			}
		}
	}, func(count uint64) (sum uint64) {
		for count > 0 {
			if event, ok := q.Pop(); ok {
				sum, count = sum+event.value, count-1
			} else {
				runtime.Gosched()
			}
		}
		return sum
	}}
}

func queueMPSC() queueEnds {
	q := eventbus.NewMPSC[queueEvent](queueCapacity)
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			for q.Push(queueEventNumber(i)) != nil {
				runtime.Gosched()
			}
		}
	}, func(count uint64) (sum uint64) {
		for count > 0 {
			if event, ok := q.Pop(); ok {
				sum, count = sum+event.value, count-1
			} else {
				runtime.Gosched()
			}
		}
		return sum
	}}
}

func queueXsyncSPSC() queueEnds {
	q := xsync.NewSPSCQueue[queueEvent](queueCapacity)
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			for !q.TryEnqueue(queueEventNumber(i)) {
				runtime.Gosched()
			}
		}
	}, func(count uint64) (sum uint64) {
		for count > 0 {
			if event, ok := q.TryDequeue(); ok {
				sum, count = sum+event.value, count-1
			} else {
				runtime.Gosched()
			}
		}
		return sum
	}}
}

func queueXsyncMPMC() queueEnds {
	q := xsync.NewMPMCQueue[queueEvent](queueCapacity)
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			for !q.TryEnqueue(queueEventNumber(i)) {
				runtime.Gosched()
			}
		}
	}, func(count uint64) (sum uint64) {
		for count > 0 {
			if event, ok := q.TryDequeue(); ok {
				sum, count = sum+event.value, count-1
			} else {
				runtime.Gosched()
			}
		}
		return sum
	}}
}

func queueXsyncUnbounded() queueEnds {
	q := xsync.NewUMPSCQueue[queueEvent]()
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			q.Enqueue(queueEventNumber(i))
		}
	}, func(count uint64) (sum uint64) {
		for range count {
			sum += q.Dequeue().value
		}
		return sum
	}}
}

func queueChannel() queueEnds {
	q := make(chan queueEvent, queueCapacity)
	return queueEnds{func(from, to uint64) {
		for i := from; i < to; i++ {
			q <- queueEventNumber(i)
		}
	}, func(count uint64) (sum uint64) {
		for range count {
			sum += (<-q).value
		}
		return sum
	}}
}

// queueChannelOfSlices passes whole buffers, and recycles them.
func queueChannelOfSlices() queueEnds {
	const buffers = queueCapacity / queueBatch
	full, spare := make(chan []queueEvent, buffers), make(chan []queueEvent, buffers)
	for range buffers {
		spare <- make([]queueEvent, queueBatch)
	}
	return queueInBatches(func(events []queueEvent) int {
		full <- append((<-spare)[:0], events...)
		return len(events)
	}, func(into []queueEvent) int {
		events := <-full
		n := copy(into, events)
		spare <- events
		return n
	})
}

// queueInBatches is not inlined, since Go would then inline nothing in its closures.
//
//go:noinline
func queueInBatches(push, pop func([]queueEvent) int) queueEnds {
	return queueEnds{func(from, to uint64) {
		buffer := make([]queueEvent, queueBatch)
		for ; from < to; from += queueBatch {
			events := buffer[:min(queueBatch, to-from)]
			for i := range events {
				events[i].value = from + uint64(i)
			}
			for len(events) > 0 {
				n := push(events)
				if events = events[n:]; n == 0 {
					runtime.Gosched()
				}
			}
		}
	}, func(count uint64) (sum uint64) {
		buffer := make([]queueEvent, queueBatch)
		for count > 0 {
			n := pop(buffer)
			if sum, count = sum+queueSum(buffer[:n]), count-uint64(n); n == 0 {
				runtime.Gosched()
			}
		}
		return sum
	}}
}
