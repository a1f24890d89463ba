package remote

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/framerail/framerail/pipeline/remote"
)

const childVariable = "FRAMERAIL_BENCH_CHILD"

var (
	key   = remote.Credentials{Password: remote.NewSecret("a key for benchmarks only")}
	quiet = slog.New(slog.DiscardHandler)
)

// children are the other processes. Each prints a line once it is ready, and ends with its standard input.
var children = map[string]func(ctx context.Context, args []string) error{
	"broker": runBroker, "unit": runUnit, "responder": runResponder, "clients": runClients,
	"mirror": runMirror, "bare-mirror": runBareMirror,
}

func TestMain(m *testing.M) {
	words := strings.Fields(os.Getenv(childVariable))
	if len(words) == 0 {
		os.Exit(m.Run())
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	if err := children[words[0]](ctx, words[1:]); err != nil {
		fmt.Fprintln(os.Stderr, words[0], err)
		os.Exit(1)
	}
}

// start starts a child, and returns a function that waits for its first line.
func start(b *testing.B, words ...any) (ready func() string) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+fmt.Sprintln(words...)), os.Stderr
	in, err := child.StdinPipe()
	must(b, err)
	out, err := child.StdoutPipe()
	must(b, err)
	must(b, child.Start())
	b.Cleanup(func() {
		in.Close()
		if err := child.Wait(); err != nil {
			b.Error(err)
		}
	})
	return func() string {
		line, err := bufio.NewReader(out).ReadString('\n')
		must(b, err)
		return strings.TrimSpace(line)
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func at(url, name string) remote.Endpoint {
	credentials, _ := key.Issue(name)
	return remote.Endpoint{URL: url, Credentials: credentials}
}

// plainBroker has no logins and no permissions, which is NATS at its fastest.
func plainBroker() (*server.Server, error) {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true})
	if err != nil {
		return nil, err
	}
	if broker.Start(); !broker.ReadyForConnections(patience) {
		return nil, nats.ErrTimeout
	}
	return broker, nil
}

func runBroker(ctx context.Context, _ []string) error {
	broker, err := plainBroker()
	if err != nil {
		return err
	}
	fmt.Println(broker.ClientURL())
	<-ctx.Done()
	broker.Shutdown()
	return nil
}

// connect returns a bare connection. Without a url the broker is in this process, as a server's is.
func connect(b *testing.B, url string) (*nats.Conn, string) {
	var options []nats.Option
	if url == "" {
		broker, err := plainBroker()
		must(b, err)
		b.Cleanup(broker.Shutdown)
		url, options = broker.ClientURL(), []nats.Option{nats.InProcessServer(broker)}
	}
	conn, err := nats.Connect(url, options...)
	must(b, err)
	b.Cleanup(conn.Close)
	return conn, url
}

// respond is the other end of a bare connection.
func respond(ctx context.Context, url string, handle nats.MsgHandler) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = conn.Subscribe("e", handle); err == nil {
		err = conn.Flush()
	}
	fmt.Println()
	<-ctx.Done()
	return err
}
