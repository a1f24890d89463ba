//go:build unix

package peers

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/native"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const fanoutEvents = 10_000

type (
	fanoutA queueEvent
	fanoutB queueEvent
	fanoutC queueEvent
	fanoutD queueEvent

	fanoutEvent interface {
		fanoutA | fanoutB | fanoutC | fanoutD
	}
)

// fanoutSums holds what each consumer summed in the last frame.
type fanoutSums [4]struct {
	sum uint64
	_   [120]byte
}

// BenchmarkFanout times one event of a frame in which a producer makes 10,000 of
// four types in turn, and four consumers each sum one type.
func BenchmarkFanout(b *testing.B) {
	run := func(name string, contestant func(*testing.B, *fanoutSums) time.Duration) {
		b.Run(name, func(b *testing.B) {
			var sums fanoutSums
			elapsed := contestant(b, &sums)
			queueCheckSum(b, sums[0].sum+sums[1].sum+sums[2].sum+sums[3].sum, fanoutEvents)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(elapsed)/float64(b.N)/fanoutEvents, "ns/event")
		})
	}
	ours := func(producer func(*stage.Setup) stage.Func) func(*testing.B, *fanoutSums) time.Duration {
		return func(b *testing.B, sums *fanoutSums) time.Duration { return schedFreeRun(b, fanoutLoad(producer, sums)) }
	}
	run("framerail", ours(fanoutProducer))
	run("framerail-spare", ours(fanoutSpareProducer))
	run("serial", fanoutBucketed(schedSerial))
	run("errgroup", fanoutBucketed(schedErrgroup))
	run("channels", fanoutChannels)
	for _, peer := range []struct{ name, program string }{{"cpp-serial", "openmp-serial"}, {"cpp-openmp", "openmp"}, {"moodycamel", "moodycamel"}} {
		run(peer.name, func(b *testing.B, sums *fanoutSums) time.Duration {
			report := schedFreeNative(b, schedLoad{settings: native.Settings{"workload": "fanout", "items": fanoutEvents}}, peer.program)
			sums[0].sum = report.Sum
			return report.Elapsed
		})
	}
}

func fanoutLoad(producer func(*stage.Setup) stage.Func, sums *fanoutSums) schedLoad {
	return schedLoad{add: func(p *pipeline.Pipeline) {
		p.Add("producer", stage.New(producer))
		for i, consumer := range []stage.Stage{
			fanoutConsumer[fanoutA](&sums[0].sum), fanoutConsumer[fanoutB](&sums[1].sum),
			fanoutConsumer[fanoutC](&sums[2].sum), fanoutConsumer[fanoutD](&sums[3].sum),
		} {
			p.Add(fmt.Sprint("consumer-", i), consumer, stage.After("producer"))
		}
	}}
}

func fanoutProducer(s *stage.Setup) stage.Func {
	a, b, c, d := stage.Write[fanoutA](s), stage.Write[fanoutB](s), stage.Write[fanoutC](s), stage.Write[fanoutD](s)
	return func(*stage.Frame) error {
		for i := uint64(0); i < fanoutEvents; i += 4 {
			a.Emit(fanoutA(queueEventNumber(i)))
			b.Emit(fanoutB(queueEventNumber(i + 1)))
			c.Emit(fanoutC(queueEventNumber(i + 2)))
			d.Emit(fanoutD(queueEventNumber(i + 3)))
		}
		return nil
	}
}

// fanoutSpareProducer writes into the streams' own memory, as the hand-bucketed peers write into theirs.
func fanoutSpareProducer(s *stage.Setup) stage.Func {
	const each = fanoutEvents / 4
	toA, toB, toC, toD := stage.Write[fanoutA](s), stage.Write[fanoutB](s), stage.Write[fanoutC](s), stage.Write[fanoutD](s)
	return func(*stage.Frame) error {
		a, b, c, d := toA.Spare(each)[:each], toB.Spare(each)[:each], toC.Spare(each)[:each], toD.Spare(each)[:each]
		for n := range uint64(each) {
			a[n] = fanoutA(queueEventNumber(4 * n))
			b[n] = fanoutB(queueEventNumber(4*n + 1))
			c[n] = fanoutC(queueEventNumber(4*n + 2))
			d[n] = fanoutD(queueEventNumber(4*n + 3))
		}
		toA.EmitAll(a)
		toB.EmitAll(b)
		toC.EmitAll(c)
		toD.EmitAll(d)
		return nil
	}
}

// fanoutConsumer is not inlined, since Go would then inline nothing in its closures.
//
//go:noinline
func fanoutConsumer[T fanoutEvent](total *uint64) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[T](s)
		return func(*stage.Frame) error {
			var sum uint64
			for _, event := range in.Events() {
				sum += queueEvent(event).value
			}
			*total = sum
			return nil
		}
	})
}

// fanoutBucketed sorts the events by hand, into arrays of the right size.
// It is not inlined, since Go would then inline nothing in its closures.
//
//go:noinline
func fanoutBucketed(start schedExecutor) func(*testing.B, *fanoutSums) time.Duration {
	return func(b *testing.B, sums *fanoutSums) time.Duration {
		buckets := new([4][fanoutEvents / 4]queueEvent)
		var consumers []schedTask
		for i := range buckets {
			consumers = append(consumers, func() error { sums[i].sum = queueSum(buckets[i][:]); return nil })
		}
		runAll := start(b, len(consumers))
		return schedFreeLoop(b, func() {
			for i := range uint64(fanoutEvents / 4) {
				buckets[0][i] = queueEventNumber(4 * i)
				buckets[1][i] = queueEventNumber(4*i + 1)
				buckets[2][i] = queueEventNumber(4*i + 2)
				buckets[3][i] = queueEventNumber(4*i + 3)
			}
			runAll(consumers)
		})
	}
}

func fanoutChannels(b *testing.B, sums *fanoutSums) time.Duration {
	var channels [4]chan queueEvent
	for i := range channels {
		channels[i] = make(chan queueEvent, fanoutEvents/4)
	}
	return schedFreeLoop(b, func() {
		var consumers sync.WaitGroup
		for i, channel := range channels {
			consumers.Go(func() {
				var sum uint64
				for range fanoutEvents / 4 {
					sum += (<-channel).value
				}
				sums[i].sum = sum
			})
		}
		for i := range uint64(fanoutEvents) {
			channels[i%4] <- queueEventNumber(i)
		}
		consumers.Wait()
	})
}
