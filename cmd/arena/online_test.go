package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline/netplay"
)

// A relay is badLink for one guest's UDP packets. Unlike --net, it also hinders QUIC's
// handshake and congestion control. It counts bytes with their IP and UDP headers.
type relay struct {
	invite   string
	up, down atomic.Int64
}

func newRelay(t testing.TB, invite string) *relay {
	u, _ := url.Parse(invite)
	front, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	back, err := net.Dial("udp", u.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = front.Close(), back.Close() })
	r := &relay{invite: strings.Replace(invite, u.Host, front.LocalAddr().String(), 1)}
	var guest atomic.Value
	go forward(&r.up, back.Write, func(into []byte) (int, error) {
		n, from, err := front.ReadFrom(into)
		if err == nil {
			guest.Store(from)
		}
		return n, err
	})
	go forward(&r.down, func(packet []byte) (int, error) { return front.WriteTo(packet, guest.Load().(net.Addr)) }, back.Read)
	return r
}

// forward keeps the packets in order, as a queue that varies does.
func forward(count *atomic.Int64, write, read func([]byte) (int, error)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, 4096)
	defer close(queue)
	go func() {
		for p := range queue {
			time.Sleep(time.Until(p.due))
			_, _ = write(p.data) // it is lost, like others
		}
	}()
	for buffer := make([]byte, 2048); ; {
		n, err := read(buffer)
		if err != nil {
			return
		}
		if count.Add(int64(n) + 28); rand.Float64() >= badLink.Loss {
			queue <- packet{slices.Clone(buffer[:n]), time.Now().Add((badLink.Lag - badLink.Jitter) / 2).Add(rand.N(badLink.Jitter))}
		}
	}
}

// BenchmarkOnline is the arena with 8 players in real time, each guest behind a relay. One guest is
// the real program, which paints and mixes; the others share this process. An operation is a second.
func BenchmarkOnline(b *testing.B) {
	for _, crates := range []int{600, 6000} {
		b.Run(fmt.Sprint("crates=", crates), func(b *testing.B) { playOnline(b, crates) })
	}
}

func playOnline(b *testing.B, crates int) {
	listener, err := netplay.Listen(":0", netplay.ListenOptions{})
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	var running sync.WaitGroup
	defer running.Wait()
	launch := func(g *peer) *peer {
		g.stopPainting(b)
		running.Go(func() {
			if err := g.p.Run(context.Background()); err != nil {
				b.Error(withStack(err))
			}
		})
		return g
	}
	host := launch(newPeer(b, 150, crates, 1, listener, nil))
	defer host.p.Stop()
	time.Sleep(5 * time.Second) // the race is on

	var relays []*relay
	var guests []*peer
	var joining sync.WaitGroup
	joins := make([]time.Duration, maxPlayers-2)
	for i := range joins {
		r, began := newRelay(b, host.Invite()), time.Now()
		link, err := netplay.Dial(b.Context(), r.invite, netplay.DialOptions{})
		if err != nil {
			b.Fatal(err)
		}
		g := launch(newPeer(b, 150, crates, uint64(2+i), nil, link))
		relays, guests = append(relays, r), append(guests, g)
		joining.Go(func() {
			for s := g.Status(); (s.Ahead == 0 || s.Waiting) && !b.Failed(); s = g.Status() {
				time.Sleep(5 * time.Millisecond)
			}
			joins[i] = time.Since(began)
			b.Logf("joined in %v, after %d kB", joins[i], r.down.Load()/1000)
		})
		time.Sleep(time.Second)
	}
	joining.Wait()
	program := start(b, "--headless", "--threads", "1", "--json", "--warmup", "120", "--join", newRelay(b, host.Invite()).invite)
	until(b, "the last guest", func() bool { return host.Status().Players == maxPlayers })
	time.Sleep(3 * time.Second)

	for _, r := range relays {
		r.up.Store(0)
		r.down.Store(0)
	}
	before, delay := host.Status(), 0
	for b.Loop() {
		time.Sleep(time.Second)
	}
	var up, down int64
	for i, r := range relays {
		up, down, delay = max(up, r.up.Load()), max(down, r.down.Load()), max(delay, guests[i].Status().Delay)
	}
	b.ReportMetric(float64(host.Status().Late-before.Late)/float64(b.N), "late-keys/s")
	host.p.Stop()
	program.state()
	output := program.printed()
	run, err := report.Read(strings.NewReader(output[strings.Index(output, "{") : strings.LastIndex(output, "}")+1]))
	if err != nil {
		b.Fatal(err)
	}
	slices.Sort(joins)
	for unit, value := range map[string]float64{
		"ns/op": 0, "up-B/s": float64(up) / float64(b.N), "down-B/s": float64(down) / float64(b.N), "delay-frames": float64(delay),
		"join-p50-s": joins[len(joins)/2].Seconds(), "join-max-s": joins[len(joins)-1].Seconds(),
		"frames": float64(run.Frames), "missed": float64(run.Missed), "frame-p99-ms": run.FrameTime.P99.Seconds() * 1000,
	} {
		b.ReportMetric(value, unit)
	}
}
