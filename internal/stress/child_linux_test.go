package stress_test

// The test's binary is also its two programs: a server of rooms, and the players of those.
// Each reads its orders from the environment, answers each line of input with a status, and
// ends with the input.

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

const ordersVariable = "FRAMERAIL_STRESS_ORDERS"

type orders struct {
	Dir       string
	Rooms     int
	Address   string   // for a server
	FileLimit uint64   // likewise, if its disk is full from the start
	Invites   []string // for players
	Life      int
}

type status struct {
	Invites    []string
	Members    []member // the rooms, or the players
	Logged     map[string]int
	Heap       uint64
	Goroutines int
}

// A member is what one pipeline has done in this process. A guest counts only confirmed frames.
type member struct {
	Frames, Loads, Files int
	First, Last          moment
	Ended                bool
	Error                string
}

// A moment is a frame's number, and the run's hash after that frame.
type moment struct{ Frame, Hash uint64 }

func TestMain(m *testing.M) {
	text := os.Getenv(ordersVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	c := &child{status: status{Logged: map[string]int{}}}
	if err := c.run(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type child struct {
	orders
	running errgroup.Group
	meter   *bench.Rooms

	mu     sync.Mutex
	status status
}

func (c *child) update(change func(*status)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.status)
}

func (c *child) run(text string) error {
	if err := json.Unmarshal([]byte(text), &c.orders); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c.meter, c.status.Members = bench.NewRooms(bench.Options{}), make([]member, max(c.Rooms, 2*len(c.Invites)))
	if c.Invites == nil {
		listener, err := c.serve(ctx, netplay.ListenOptions{Key: filepath.Join(c.Dir, "key.pem")})
		if err != nil {
			return err
		}
		defer listener.Close()
	}
	for i := range 2 * len(c.Invites) {
		c.start(i, func() error { return c.play(ctx, i) })
	}
	var err error
	for lines := bufio.NewScanner(os.Stdin); err == nil && lines.Scan(); {
		err = c.answer()
	}
	cancel()
	return errors.Join(err, c.running.Wait(), c.answer())
}

func (c *child) answer() error {
	c.meter.Report()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var s status
	c.update(func(now *status) {
		s = status{now.Invites, slices.Clone(now.Members), maps.Clone(now.Logged), memory.HeapAlloc, runtime.NumGoroutine()}
	})
	return json.NewEncoder(os.Stdout).Encode(s)
}

func (c *child) start(i int, run func() error) {
	c.running.Go(func() error {
		err := run()
		c.update(func(s *status) {
			if s.Members[i].Ended = true; err != nil {
				s.Members[i].Error = err.Error()
			}
		})
		return nil
	})
}

func journalOf(dir string, room int) string { return filepath.Join(dir, fmt.Sprint(room, ".journal")) }
func saveOf(dir string, room int) string    { return filepath.Join(dir, fmt.Sprint(room, ".save")) }

// newRoom builds what a host, a guest and a replay have in common.
func newRoom(config pipeline.Config, dir string, room int, witness func(loads, files int)) (*pipeline.Pipeline, *pipeline.Inbox[grant]) {
	config.Rate, config.Watchdog = rate, patience
	p := pipeline.New(config)
	p.Add("witness", stage.New(func(s *stage.Setup) stage.Func {
		changed, filed := stage.Read[pipeline.Changed](s), stage.Read[pipeline.FileDone](s)
		return func(*stage.Frame) error {
			loads := slices.DeleteFunc(slices.Clone(changed.Events()), func(c pipeline.Changed) bool { return c.Op != pipeline.OpLoad || c.Error != "" })
			witness(len(loads), len(filed.Events()))
			return nil
		}
	}), stage.External())
	return p, addGame(p, saveOf(dir, room))
}

func (c *child) newMember(i, room int) (*pipeline.Pipeline, *pipeline.Inbox[grant]) {
	config := pipeline.Config{Seed: uint64(room), Threads: 1 + (i+c.Life)%2, Logger: slog.New(tally{c})}
	p, grants := newRoom(config, c.Dir, room, func(loads, files int) {
		c.update(func(s *status) {
			m := &s.Members[i]
			m.Frames, m.Loads, m.Files = m.Frames+1, m.Loads+loads, m.Files+files
		})
	})
	c.meter.Add(fmt.Sprint(i), p)
	return p, grants
}

func (c *child) serve(ctx context.Context, options netplay.ListenOptions) (*netplay.Listener, error) {
	if c.FileLimit > 0 {
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: c.FileLimit, Max: unix.RLIM_INFINITY}); err != nil {
			return nil, err
		}
	}
	listener, err := netplay.Listen(c.Address, options)
	if err != nil { // another program has taken its port
		if listener, err = netplay.Listen(":0", options); err != nil {
			return nil, err
		}
	}
	for room := range c.Rooms {
		p, grants := c.newMember(room, room)
		p.Recover(journalOf(c.Dir, room), pipeline.RecordOptions{Events: room%2 == 1})
		session := netplay.Host[pad](p, listener, netplay.HostOptions{Dedicated: room%2 == 0, Secret: fmt.Sprint("room", room), Grace: time.Second})
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
			now := moment{r.Number, p.RunHash()}
			c.update(func(s *status) {
				if s.Members[room].Last = now; s.Members[room].First == (moment{}) {
					s.Members[room].First = now
				}
			})
			if r.Number%16 == 0 {
				session.Set(pad{int8(r.Number % 5)})
				_ = grants.Post(grant{int(r.Number)}) // it is closed at the end
			}
		})
		c.update(func(s *status) { s.Invites = append(s.Invites, session.Invite()) })
		c.start(room, func() error { return p.Run(ctx) })
	}
	return listener, nil
}

// play is one of a room's two guests. One has a bad link, and the other uses WebSocket in every other life.
func (c *child) play(ctx context.Context, i int) error {
	options := netplay.DialOptions{Key: fmt.Sprint("key", i), Evidence: c.Dir, Patience: time.Hour, WebSocket: i%2 == 0 && c.Life%2 == 1}
	if i%2 == 1 {
		options.Conditions = netplay.Conditions{Lag: 40 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.05}
	}
	link, err := netplay.Dial(ctx, c.Invites[i/2], options)
	for ; err != nil && ctx.Err() == nil; link, err = netplay.Dial(ctx, c.Invites[i/2], options) {
		time.Sleep(50 * time.Millisecond) // the server may be stalled or dead
	}
	if err != nil {
		return nil //nolint:nilerr // it was told to end first
	}
	p, _ := c.newMember(i, i/2)
	p.Record(filepath.Join(c.Dir, fmt.Sprintf("%d-%d-%d.guest", i/2, i, c.Life)), pipeline.RecordOptions{})
	session := netplay.Join[pad](p, link)
	p.Add("thumb", stage.Func(func(*stage.Frame) error {
		if rand.IntN(8) == 0 {
			session.Set(pad{int8(rand.IntN(9) - 4)})
		}
		return nil
	}), stage.Presentation())
	err = p.Run(ctx)
	c.update(func(s *status) { s.Members[i].Last.Hash = p.RunHash() })
	return err
}

// tally is a log that counts warnings and errors by their message. It prints those that tell of a difference.
type tally struct{ c *child }

func (tally) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (t tally) WithAttrs([]slog.Attr) slog.Handler             { return t }
func (t tally) WithGroup(string) slog.Handler                  { return t }

func (t tally) Handle(ctx context.Context, r slog.Record) error {
	t.c.update(func(s *status) { s.Logged[r.Message]++ })
	if difference.MatchString(r.Message) {
		return slog.NewTextHandler(os.Stderr, nil).Handle(ctx, r)
	}
	return nil
}
