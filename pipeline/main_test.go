package pipeline_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// atThreadCounts runs test with the pool's own schedule and with a random one,
// which uses every thread however little work there is.
func atThreadCounts(t *testing.T, test func(t *testing.T, build func(pipeline.Config) *pipeline.Pipeline)) {
	t.Helper()
	for _, threads := range []int{1, 2, 3, 8} {
		for _, shuffle := range []uint64{0, 1} {
			t.Run(fmt.Sprintf("threads=%d,shuffle=%d", threads, shuffle), func(t *testing.T) {
				test(t, func(config pipeline.Config) *pipeline.Pipeline {
					config.Threads = threads
					p := open(t, config)
					p.ShuffleSchedule(shuffle)
					return p
				})
			})
		}
	}
}

func open(t *testing.T, config pipeline.Config) *pipeline.Pipeline {
	p := pipeline.New(config)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func steps(t *testing.T, p *pipeline.Pipeline, n int) {
	t.Helper()
	for range n {
		must(t, p.Step())
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func mentions(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("missing %q in:\n%v", part, text)
		}
	}
}

// eventually waits for a condition. Its limit only keeps a fault from hanging the tests.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(30 * time.Second); !holds(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// someStackHas reports whether one goroutine's stack has all the parts.
func someStackHas(parts ...string) bool {
	buf := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(stack, part) }) {
			return true
		}
	}
	return false
}

// background starts Run, and returns a function that waits for its result.
func background(t *testing.T, p *pipeline.Pipeline) func() error {
	result := make(chan error, 1)
	go func() { result <- p.Run(t.Context()) }()
	return func() error { return <-result }
}

func do(f func()) stage.Func {
	return func(*stage.Frame) error {
		f()
		return nil
	}
}

// numbers emits each frame's number.
func numbers() stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[int](s)
		return func(f *stage.Frame) error {
			out.Emit(int(f.Number))
			return nil
		}
	})
}

// reading calls tick with each batch.
func reading[T any](tick func(*stage.Frame, []T)) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[T](s)
		return func(f *stage.Frame) error {
			tick(f, in.Events())
			return nil
		}
	})
}

func collect[T any](into *[]T) stage.Stage {
	return reading(func(_ *stage.Frame, batch []T) { *into = append(*into, batch...) })
}

func upTo(n int) (list []int) {
	for i := range n {
		list = append(list, i)
	}
	return list
}

// logBook is a log that a test can read while it is written.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logBook) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
