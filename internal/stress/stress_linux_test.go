package stress_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
)

var (
	lasting = flag.Duration("stress", 0, "after each mishap has come once, go on with random ones for this long")
	rooms   = flag.Int("rooms", 2, "how many rooms the server has")
	seed    = flag.Uint64("seed", 1, "for the order and the size of the mishaps")
)

const (
	patience = 2 * time.Minute // only keeps a fault from hanging the test

	// For a room or a player. The collector is told to stay under half of the memory.
	memoryCap, goroutineCap = 32 << 20, 100
)

// difference matches the log messages that say that two runs were not the same.
var difference = regexp.MustCompile(`differ|desync|diverge`)

// A process is a child, as its parent has it.
type process struct {
	*exec.Cmd
	in     io.WriteCloser
	out    *json.Decoder
	stderr bytes.Buffer
	status
	excuse string // what its pipelines may fail with, if anything
}

// A trial has a server and its players, and does things to them.
type trial struct {
	*testing.T
	dir             string
	random          *rand.Rand
	server, players *process
	address         string
	lives           int
	recorded        map[int]uint64 // frames, by room
	total           member
	logged          map[string]int
	heap            uint64
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) start(o orders) *process {
	self, err := os.Executable()
	t.must(err)
	t.lives++
	o.Dir, o.Life = t.dir, t.lives
	text, err := json.Marshal(o)
	t.must(err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self)}
	if o.FileLimit > 0 {
		p.excuse = unix.EFBIG.Error()
	}
	p.Env = append(os.Environ(), ordersVariable+"="+string(text), fmt.Sprint("GOMEMLIMIT=", *rooms*memoryCap/2), "GORACE=atexit_sleep_ms=0")
	p.Stderr = &p.stderr
	p.in, err = p.StdinPipe()
	t.must(err)
	out, err := p.StdoutPipe()
	t.must(errors.Join(err, p.Start()))
	p.out = json.NewDecoder(out)
	t.Cleanup(func() { _ = p.Wait() }) // the end of the test's context has killed it
	t.ask(p)
	return p
}

// ask brings the process's status up to date, and checks it.
func (t *trial) ask(p *process) {
	t.Helper()
	_, _ = fmt.Fprintln(p.in) // once that is closed, the answer is the last
	if p.status = (status{}); p.out.Decode(&p.status) != nil {
		t.Fatalf("a child has died: %v\n%s", p.Wait(), &p.stderr)
	}
	for i, m := range p.Members {
		if expected := p.excuse != "" && strings.Contains(m.Error, p.excuse); m.Error != "" && !expected {
			t.Fatalf("member %d of %d has failed: %s", i, len(p.Members), m.Error)
		}
	}
	if t.heap = max(t.heap, p.Heap); p.Heap > uint64(len(p.Members))*memoryCap || p.Goroutines > len(p.Members)*goroutineCap {
		t.Fatalf("%d pipelines have %d bytes and %d goroutines", len(p.Members), p.Heap, p.Goroutines)
	}
}

// progress waits until each pipeline of the processes has run frames, loaded a level and heard of a file.
func (t *trial) progress(processes ...*process) {
	t.Helper()
	for _, p := range processes {
		t.ask(p)
	}
	for _, p := range processes {
		before := p.Members
		onward := func(now, was member) bool {
			return now.Frames > was.Frames+10 && now.Loads > was.Loads && now.Files > was.Files
		}
		for limit := time.Now().Add(patience); !slices.EqualFunc(p.Members, before, onward); t.ask(p) {
			if time.Sleep(20 * time.Millisecond); time.Now().After(limit) || slices.ContainsFunc(p.Members, func(m member) bool { return m.Ended }) {
				t.must(p.Process.Signal(unix.SIGQUIT))
				t.Fatalf("no progress from\n%+v to\n%+v\n%v\n%s", before, p.status, p.Wait(), &p.stderr)
			}
		}
	}
}

// end stops a process, with SIGKILL or else gracefully.
func (t *trial) end(p *process, kill bool) {
	t.Helper()
	if kill {
		t.ask(p)
		time.Sleep(time.Duration(t.random.IntN(30_000)) * time.Microsecond)
		t.must(p.Process.Kill())
	} else {
		t.must(p.in.Close())
		t.ask(p)
	}
	if err := p.Wait(); err != nil && !kill || strings.Contains(p.stderr.String(), "DATA RACE") || difference.Match(p.stderr.Bytes()) {
		t.Fatalf("a child has ended with %v, and said:\n%s", err, &p.stderr)
	}
	for _, m := range p.Members {
		t.total.Frames, t.total.Loads, t.total.Files = t.total.Frames+m.Frames, t.total.Loads+m.Loads, t.total.Files+m.Files
	}
	for message, n := range p.Logged {
		t.logged[message] += n
	}
}

func (t *trial) startServer(fileLimit uint64) {
	t.server = t.start(orders{Rooms: *rooms, Address: t.address, FileLimit: fileLimit})
	invite, err := url.Parse(t.server.Invites[0])
	t.must(err)
	t.address = invite.Host
}

func (t *trial) restartPlayers(kill bool) {
	if t.players != nil {
		t.end(t.players, kill)
	}
	t.players = t.start(orders{Invites: t.server.Invites})
}

// endServer also checks the files: that no journal has lost frames, and that each saved game is whole.
func (t *trial) endServer(kill bool) {
	t.Helper()
	t.end(t.server, kill)
	for room := range *rooms {
		if index, err := journal.ReadIndex(journalOf(t.dir, room)); err == nil && index.Frames >= t.recorded[room] {
			t.recorded[room] = index.Frames
		} else if t.recorded[room] > 0 || !errors.Is(err, journal.ErrCut) {
			t.Fatalf("room %d had recorded %d frames, and now has %+v, %v", room, t.recorded[room], index, err)
		}
		var c pipeline.Checkpoint
		if err := c.ReadFile(saveOf(t.dir, room)); !errors.Is(err, fs.ErrNotExist) {
			p := t.alone(room)
			t.must(errors.Join(err, p.Restore(&c), p.Step(), p.Close()))
		}
	}
}

func (t *trial) alone(room int) *pipeline.Pipeline {
	p, _ := newRoom(pipeline.Config{Logger: slog.New(slog.DiscardHandler)}, t.dir, room, func(int, int) {})
	netplay.Solo[pad](p)
	return p
}

// recoverServer starts the server again. Its players take seconds to notice, so a short run gives it new ones.
func (t *trial) recoverServer() {
	address := t.address
	if t.startServer(0); *lasting == 0 || t.address != address || t.random.IntN(2) == 0 {
		t.restartPlayers(true)
	}
}

func (t *trial) stall(p *process) {
	longest := 100 * time.Millisecond
	if *lasting > 0 && t.random.IntN(4) == 0 {
		longest = 9 * time.Second // a player is dropped after five
	}
	t.must(p.Process.Signal(unix.SIGSTOP))
	time.Sleep(time.Duration(t.random.Int64N(int64(longest))))
	t.must(p.Process.Signal(unix.SIGCONT))
}

// fileLimit returns a size at which writes fail: within a saved game, or soon after a journal's end.
func (t *trial) fileLimit() uint64 {
	info, err := os.Stat(journalOf(t.dir, 0))
	t.must(err)
	return uint64(1 + t.random.Int64N(2)*info.Size() + t.random.Int64N(600))
}

func (t *trial) limitFiles(size uint64) {
	t.server.excuse = unix.EFBIG.Error()
	t.must(unix.Prlimit(t.server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

var mishaps = []struct {
	name   string
	happen func(*trial)
}{
	{"the server is killed", func(t *trial) {
		t.endServer(true)
		t.recoverServer()
	}},
	{"the server stalls", func(t *trial) { t.stall(t.server) }},
	{"the players stall", func(t *trial) { t.stall(t.players) }},
	{"the players are killed", func(t *trial) { t.restartPlayers(true) }},
	{"the disk fills up", func(t *trial) {
		t.limitFiles(t.fileLimit())
		t.progress(t.server, t.players)
		t.limitFiles(unix.RLIM_INFINITY)
		t.progress(t.server)
		t.endServer(true)
		t.recoverServer()
	}},
	{"the server is killed as it recovers, with a full disk or not", func(t *trial) {
		t.endServer(true)
		t.players.excuse = "the host has failed" // one may come back just as a room finds that it cannot write
		for _, limit := range []uint64{t.fileLimit(), 0} {
			t.startServer(limit)
			t.endServer(true)
		}
		t.startServer(0)
		t.restartPlayers(true)
	}},
	{"the server is restarted", func(t *trial) {
		t.endServer(false)
		t.startServer(0)
		t.restartPlayers(false)
	}},
}

// replay runs a journal, which fails if a frame differs, and returns its moments.
func (t *trial) replay(path string, room int) (moments []moment) {
	t.Helper()
	p := t.alone(room)
	p.Replay(path, pipeline.ReplayOptions{})
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { moments = append(moments, moment{r.Number, p.RunHash()}) })
	if err := p.Run(t.Context()); err != nil && !errors.Is(err, journal.ErrCut) { // a player may be killed before its header is whole
		t.Fatalf("%s: %v", path, err)
	}
	return moments
}

func TestRoomsOutliveKillsStallsAndFullDisks(test *testing.T) {
	t := &trial{T: test, dir: test.TempDir(), random: rand.New(rand.NewPCG(*seed, 0)), address: ":0", recorded: map[int]uint64{}, logged: map[string]int{}}
	t.startServer(0)
	t.restartPlayers(false)
	t.progress(t.server, t.players)
	count := 0
	for start := time.Now(); count < len(mishaps) || time.Since(start) < *lasting; count++ {
		next := count
		if count >= len(mishaps) {
			next = t.random.IntN(len(mishaps))
		}
		t.Logf("%.1f s: %s", time.Since(start).Seconds(), mishaps[next].name)
		mishaps[next].happen(t)
		t.progress(t.server, t.players)
	}
	t.end(t.players, false)
	t.endServer(false)

	for room, last := range t.server.Members {
		moments := t.replay(journalOf(t.dir, room), room)
		if !slices.Contains(moments, last.First) || moments[len(moments)-1] != last.Last {
			t.Errorf("room %d last ran from %v to %v, and its replay ends with %v", room, last.First, last.Last, moments[len(moments)-1])
		}
		for _, guest := range t.players.Members[2*room : 2*room+2] {
			if !slices.ContainsFunc(moments, func(m moment) bool { return m.Hash == guest.Last.Hash }) {
				t.Errorf("a guest of room %d has ended with a hash that its host never had", room)
			}
		}
		guests, err := filepath.Glob(filepath.Join(t.dir, fmt.Sprint(room, "-*.guest")))
		t.must(err)
		for _, path := range guests {
			t.replay(path, room)
		}
	}
	t.Logf("%d mishaps in %d processes: %d frames, %d loads, %d saves and restores; a heap of %d MB at most", count, t.lives, t.total.Frames, t.total.Loads, t.total.Files, t.heap>>20)
	t.Log("logged:", t.logged)
}
