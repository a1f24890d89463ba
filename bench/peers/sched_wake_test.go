//go:build unix

package peers

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// schedInBackground runs until the benchmark ends.
func schedInBackground(b *testing.B, run func(context.Context) error) {
	var group sync.WaitGroup
	group.Go(func() { schedCheck(b, run(b.Context())) })
	b.Cleanup(group.Wait)
}

// BenchmarkUDP measures from another process's send to a goroutine's read, while
// frames of four stages of 50 µs run back to back.
func BenchmarkUDP(b *testing.B) {
	load := schedFourStages()
	b.Run("framerail", func(b *testing.B) {
		schedInBackground(b, load.pipeline(b, pipeline.Config{Pace: pipeline.Free}).Run)
		schedReadUDP(b)
	})
	b.Run("errgroup", func(b *testing.B) {
		frame := load.goFrame(b, schedErrgroup)
		schedInBackground(b, func(ctx context.Context) error {
			for ctx.Err() == nil {
				frame()
			}
			return nil
		})
		schedReadUDP(b)
	})
	b.Run("no-frames", schedReadUDP)
}

func schedReadUDP(b *testing.B) {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { socket.Close() })
	schedStartHelper(b, fmt.Sprint("udp ", socket.LocalAddr().(*net.UDPAddr).Port))
	samples, packet := schedNewSamples(time.Millisecond), make([]byte, 8)
	schedCheck(b, socket.SetDeadline(time.Now().Add(time.Minute+10*samples.period*time.Duration(samples.total()))))
	for samples.wanted() {
		if _, err := socket.Read(packet); err != nil {
			b.Fatal(err)
		}
		samples.add(time.Duration(binary.LittleEndian.Uint64(packet)), time.Duration(time.Now().UnixNano()))
	}
	samples.reportLatency(b)
}

// BenchmarkWake measures from a post to its idle receiver. Go runs the receiver
// on the sender's thread if the sender then blocks, so both cases are here.
func BenchmarkWake(b *testing.B) {
	for _, sender := range []struct {
		name string
		next work.Job
	}{{"sender-blocks", 0}, {"sender-works", work.Lasting(300 * time.Microsecond)}} {
		run := func(b *testing.B, start func(b *testing.B, received func()) (post func())) {
			samples, times := schedNewSamples(time.Millisecond), make(chan time.Duration, 1)
			post := start(b, func() { times <- clock.Now() })
			for samples.wanted() {
				time.Sleep(samples.period)
				sent := clock.Now()
				post()
				sender.next.Do()
				samples.add(sent, <-times)
			}
			samples.reportLatency(b)
			samples.reportCPU(b)
		}
		b.Run(sender.name, func(b *testing.B) {
			b.Run("framerail", func(b *testing.B) { run(b, schedWakeOnEvent) })
			b.Run("channel", func(b *testing.B) { run(b, schedWakeChannel) })
		})
	}
}

func schedWakeOnEvent(b *testing.B, received func()) (post func()) {
	p := pipeline.New(pipeline.Config{Pace: pipeline.OnEvent})
	inbox := pipeline.NewInbox[int](p, "posts")
	p.Add("receiver", stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[int](s)
		return func(*stage.Frame) error {
			for range in.Events() {
				received()
			}
			return nil
		}
	}))
	schedInBackground(b, p.Run)
	return func() {
		if err := inbox.Post(1); err != nil {
			b.Fatal(err)
		}
	}
}

func schedWakeChannel(b *testing.B, received func()) (post func()) {
	posts := make(chan int, 4096)
	go func() {
		for range posts {
			received()
		}
	}()
	b.Cleanup(func() { close(posts) })
	return func() { posts <- 1 }
}

// BenchmarkTimerLateness measures how late wall-clock timers of 0.5 to 2.5 ms
// fire, each started by the last, while a million others are pending.
func BenchmarkTimerLateness(b *testing.B) {
	b.Run("framerail", func(b *testing.B) {
		s := timer.NewScheduler()
		defer s.Close()
		for _, d := range timersDelays(time.Hour, time.Hour) {
			s.After(d, func(timer.Timer) {})
		}
		schedTimerLateness(b, func(d time.Duration, f func()) { s.After(d, func(timer.Timer) { f() }) })
	})
	b.Run("afterfunc", func(b *testing.B) {
		for _, d := range timersDelays(time.Hour, time.Hour) {
			defer time.AfterFunc(d, func() {}).Stop()
		}
		schedTimerLateness(b, func(d time.Duration, f func()) { time.AfterFunc(d, f) })
	})
}

func schedTimerLateness(b *testing.B, after func(time.Duration, func())) {
	samples, done := schedNewSamples(1500*time.Microsecond), make(chan struct{})
	random := rand.New(rand.NewPCG(1, 2))
	var startNext func()
	startNext = func() {
		if !samples.wanted() {
			close(done)
			return
		}
		d := 500*time.Microsecond + time.Duration(random.Int64N(int64(2*time.Millisecond)))
		due := clock.Now() + d
		after(d, func() {
			samples.add(due, clock.Now())
			startNext()
		})
	}
	runtime.GC()
	startNext()
	<-done
	samples.reportLatency(b)
	samples.reportCPU(b)
}
