//go:build linux

package remote_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/remote"
	"github.com/framerail/framerail/pipeline/remote/internal/rig"
	"github.com/framerail/framerail/stage"
)

// This file runs a server, a unit and a client as real processes: copies of the test binary.

const partVariable = "FRAMERAIL_TEST_PART"

func TestMain(m *testing.M) {
	part := os.Getenv(partVariable)
	if part == "" {
		// The parallel tests mostly wait, so more may run at once than there are CPUs. Fuzzers do not.
		flag.Parse()
		if parallel := flag.Lookup("test.parallel"); flag.Lookup("test.fuzz").Value.String() == "" && parallel.Value.String() == parallel.DefValue {
			_ = parallel.Value.Set("8")
		}
		os.Exit(m.Run())
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	if err := playPart(ctx, part); err != nil {
		fmt.Println("failed:", err)
		os.Exit(1)
	}
}

// partEndpoint uses TLS if the test has made a certificate.
func partEndpoint(name string) (at remote.Endpoint, err error) {
	at = rig.At(os.Getenv("URL"), name)
	at.TLS, err = remote.TrustTLS(os.Getenv("CERT"))
	return at, err
}

// playBroker does what the nats-server program's main does, which spares the tests linking that.
func playBroker(ctx context.Context) error {
	options, err := server.ConfigureOptions(flag.NewFlagSet("nats-server", flag.ExitOnError), os.Args[1:], nil, nil, nil)
	if err != nil {
		return err
	}
	broker, err := server.NewServer(options)
	if err != nil {
		return err
	}
	broker.ConfigureLogger()
	broker.Start()
	<-ctx.Done()
	return nil
}

func playPart(ctx context.Context, name string) error {
	if name == "nats-server" {
		return playBroker(ctx)
	}
	at, err := partEndpoint(name)
	if err != nil {
		return err
	}
	if name == "game.units.echo" {
		return remote.Serve(ctx, at, echo(nil), remote.ServeOptions{Threads: 1, Logger: rig.Quiet})
	}
	p := pipeline.New(pipeline.Config{Rate: 200, Threads: 1, Pin: pipeline.PinNever, Logger: rig.Quiet})
	if name != "game" {
		return playClient(ctx, p, at)
	}
	config := remote.Config{Endpoint: at, Listening: func(url string) { fmt.Println("listening", url) }}
	config.Broker.Listen = os.Getenv("LISTEN")
	if config.Broker.TLS, err = remote.ServerTLS(os.Getenv("CERT"), os.Getenv("KEY")); err != nil {
		return err
	}
	if config.Timeout, err = time.ParseDuration(os.Getenv("TIMEOUT")); err != nil {
		return err
	}
	buildServer(p, config, os.Stdout)
	p.Record(os.Getenv("JOURNAL"), pipeline.RecordOptions{})
	return p.Run(ctx)
}

// playClient sends numbered notes, and fails if the server's numbers skip or repeat with no report.
func playClient(ctx context.Context, p *pipeline.Pipeline, at remote.Endpoint) error {
	remote.Join(p, at, players)
	p.Add("play", stage.New(func(s *stage.Setup) stage.Func {
		in, statuses, out, next := stage.Read[Number](s), stage.Read[remote.LinkStatus](s), stage.Write[Note](s), uint64(0)
		excused := false
		return func(f *stage.Frame) error {
			excused = excused || len(statuses.Events()) > 0
			for _, n := range in.Events() {
				if n.N < next || n.N > next && !excused {
					return fmt.Errorf("got the number %d, want %d", n.N, next)
				}
				next, excused = n.N+1, excused && n.N == next
			}
			out.Emit(Note{fmt.Sprint(f.Number)})
			return nil
		}
	}))
	return p.Run(ctx)
}

type served struct {
	echoes   *rig.Seen[Echo]
	notes    *rig.Seen[remote.From[Note]]
	statuses *rig.Seen[remote.Status]
}

// buildServer prints each status, and in each frame the totals so far.
func buildServer(p *pipeline.Pipeline, config remote.Config, out io.Writer) served {
	server := rig.Server(p, config)
	p.Add("counter", counter(), stage.Inline())
	server.Add("echo", echo(nil), remote.Unit{})
	server.Admit(players)
	p.Add("report", stage.New(func(s *stage.Setup) stage.Func {
		statuses, echoes, notes := stage.Read[remote.Status](s), stage.Read[Echo](s), stage.Read[remote.From[Note]](s)
		var totals [2]int
		s.Hash("totals", &totals)
		return func(f *stage.Frame) error {
			for _, status := range statuses.Events() {
				fmt.Fprintln(out, status)
			}
			totals[0], totals[1] = totals[0]+len(echoes.Events()), totals[1]+len(notes.Events())
			fmt.Fprintln(out, "totals", f.Number, totals[0], totals[1])
			return nil
		}
	}))
	return served{rig.Watch[Echo](p, "echoes"), rig.Watch[remote.From[Note]](p, "notes"), rig.Watch[remote.Status](p, "statuses")}
}

// child is a process that a test has started. It is killed when the test ends.
type child struct {
	t     *testing.T
	cmd   *exec.Cmd
	stdin io.Closer
	lines rig.Seen[string]
	wait  func() error
}

func spawn(t *testing.T, env []string, command ...string) *child {
	t.Helper()
	c := &child{t: t, cmd: exec.Command(command[0], command[1:]...)}
	c.cmd.Env = slices.Concat(os.Environ(), env, []string{"GORACE=atexit_sleep_ms=0"})
	out, err := c.cmd.StdoutPipe()
	must(t, err)
	c.cmd.Stderr = c.cmd.Stdout
	c.stdin, err = c.cmd.StdinPipe()
	must(t, err)
	must(t, c.cmd.Start())
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			c.lines.Add(0, lines.Text())
		}
	}()
	c.wait = sync.OnceValue(func() error { <-drained; return c.cmd.Wait() })
	t.Cleanup(func() {
		if c.kill(); t.Failed() {
			t.Log(env, slices.DeleteFunc(c.lines.All(), func(line string) bool { return strings.HasPrefix(line, "totals") }))
		}
	})
	return c
}

// part starts one of the parts, under a command such as ip netns exec if there is one.
func part(t *testing.T, name string, env []string, under ...string) *child {
	return spawn(t, append(slices.Clip(env), partVariable+"="+name), append(under, os.Args[0])...)
}

func (c *child) signal(s syscall.Signal) { must(c.t, c.cmd.Process.Signal(s)) }

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have ended
	_ = c.wait()
}

func (c *child) finish() {
	c.t.Helper()
	c.stdin.Close()
	must(c.t, c.wait())
}

// await waits for the nth line that holds marker, and returns what follows that.
func (c *child) await(marker string, nth int) (rest string) {
	c.t.Helper()
	rig.Until(c.t, marker, func() bool {
		seen := 0
		return slices.ContainsFunc(c.lines.All(), func(line string) bool {
			_, after, found := strings.Cut(line, marker)
			if found {
				seen, rest = seen+1, strings.TrimSpace(after)
			}
			return seen == nth
		})
	})
	return rest
}

// advance waits until a server has had so many more frames, echoes and notes.
func (c *child) advance(frames, echoes, notes int) {
	c.t.Helper()
	totals := func() (n [3]int) {
		for _, line := range slices.Backward(c.lines.All()) {
			if _, err := fmt.Sscanf(line, "totals %d %d %d", &n[0], &n[1], &n[2]); err == nil {
				break
			}
		}
		return n
	}
	from := totals()
	rig.Until(c.t, "progress", func() bool {
		now := totals()
		return now[0] >= from[0]+frames && now[1] >= from[1]+echoes && now[2] >= from[2]+notes
	})
}
