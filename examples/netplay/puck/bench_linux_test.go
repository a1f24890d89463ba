package puck_test

import (
	"bufio"
	"context"
	"flag"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

var (
	matches  = flag.Int("matches", 20, "for BenchmarkMatches")
	asGuests = flag.Bool("guests", false, "be the guests of BenchmarkMatches, whose invites are on standard input")
)

func TestMain(m *testing.M) {
	if flag.Parse(); !*asGuests {
		os.Exit(m.Run())
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	var guests sync.WaitGroup
	for invites := bufio.NewScanner(os.Stdin); invites.Scan(); {
		link, err := netplay.Dial(context.Background(), invites.Text(), netplay.DialOptions{})
		if err != nil {
			panic(err)
		}
		p, _ := newGame()
		session := netplay.Join[puck.Stick](p, link)
		p.Add("fingers", stage.Func(func(*stage.Frame) error {
			if rand.N(12) == 0 {
				session.Set(puck.Stick{X: rand.N[int8](3) - 1, Y: rand.N[int8](3) - 1})
			}
			return nil
		}), stage.Presentation())
		guests.Go(func() {
			if err := p.Run(context.Background()); err != nil {
				panic(err)
			}
		})
	}
	guests.Wait()
}

// BenchmarkMatches is one dedicated host, with four players in each match. They are in another
// process, over QUIC on loopback, and have the CPU time that the host leaves. If that is too little,
// their keys come late and the host has less to do, so the run shows nothing. An operation is a second.
func BenchmarkMatches(b *testing.B) {
	listener, err := netplay.Listen(":0", netplay.ListenOptions{})
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	var hosts []*pipeline.Pipeline
	invites := ""
	for range *matches {
		p, _ := newGame()
		session := netplay.Host[puck.Stick](p, listener, netplay.HostOptions{Dedicated: true})
		hosts, invites = append(hosts, p), invites+strings.Repeat(session.Invite()+"\n", 4)
		running.Go(func() {
			if err := p.Run(ctx); err != nil {
				b.Error(err)
			}
		})
	}
	guests := exec.Command("nice", "-n19", os.Args[0], "-guests")
	guests.Stdin, guests.Stderr = strings.NewReader(invites), os.Stderr
	running.Go(func() {
		if err := guests.Run(); err != nil {
			b.Error(err)
		}
	})
	defer running.Wait()
	defer stop()
	for listener.Status().Players < 4**matches && !b.Failed() {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(2 * time.Second)
	count := func() (frames, missed, cpu float64) {
		for _, p := range hosts {
			stats := p.Stats()
			frames, missed = frames+float64(stats.Frames), missed+float64(stats.Missed)
		}
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
		return frames, missed, float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	frames0, missed0, cpu0 := count()
	before := listener.Status()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	frames, missed, cpu := count()
	after, each := listener.Status(), b.Elapsed().Seconds()*float64(*matches)
	b.ReportMetric(float64(after.Late-before.Late)/each, "late-keys/s/match")
	b.ReportMetric(float64(after.Received-before.Received)/each, "received-B/s/match")
	b.ReportMetric(100*(missed-missed0)/(frames-frames0), "%missed")
	b.ReportMetric(100*(cpu-cpu0)/each, "%cpu/match")
}
