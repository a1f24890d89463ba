package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type (
	replayOrder struct {
		Unit int
		Say  string
		At   time.Time
	}
	replayRoute   struct{ Steps []int }
	replayVerdict struct{ Good bool }
	replayMap     struct{ Cost map[string]int }
	replayReceipt struct{ Stamp time.Time }
	replayPulse   struct{ Beat uint8 }
	replayMove    struct{ Unit, To int }
)

// replayGame uses every way into a frame, and each depends on timing.
type replayGame struct {
	*pipeline.Pipeline
	orders        *pipeline.Inbox[replayOrder]
	logs          bytes.Buffer
	outsideTicks  [2]int
	speed         int
	steadyPlanner bool
	state         struct {
		Mix   uint64
		Units [8]int
	}
}

func newReplayGame(config pipeline.Config) *replayGame {
	g := &replayGame{speed: 1}
	config.Logger, config.Pin = slog.New(slog.NewTextHandler(&g.logs, &slog.HandlerOptions{Level: slog.LevelWarn})), pipeline.PinNever
	g.Pipeline = pipeline.New(config)
	g.orders = pipeline.NewInbox[replayOrder](g.Pipeline, "orders")
	mix := func(value int64) { g.state.Mix = g.state.Mix*1099511628211 + uint64(value) + 1 }

	g.Add("planner", stage.New(func(s *stage.Setup) stage.Func {
		routes, verdicts, maps := stage.Write[replayRoute](s), stage.Write[replayVerdict](s), stage.Publish[replayMap](s)
		return func(f *stage.Frame) error {
			g.outsideTicks[0]++
			now := time.Now().Nanosecond()
			if g.steadyPlanner {
				now = int(f.Number)
			}
			routes.Emit(replayRoute{[]int{now}})
			verdicts.Emit(replayVerdict{now%3 == 0})
			routes.Emit(replayRoute{})
			*maps.Next() = replayMap{map[string]int{"a": now, "b": 1}}
			return nil
		}
	}), stage.Async(stage.Conserve), stage.LandAfter(2))
	g.Add("bank", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[replayReceipt](s)
		return func(*stage.Frame) error {
			g.outsideTicks[1]++
			out.Emit(replayReceipt{time.Now()})
			return nil
		}
	}), stage.External())
	g.Add("rules", stage.New(func(s *stage.Setup) stage.Func {
		orders, receipts, pulses := stage.Read[replayOrder](s), stage.Read[replayReceipt](s), stage.Read[replayPulse](s)
		costs, moves, random := stage.Latest[replayMap](s), stage.Write[replayMove](s), s.Rand()
		stage.Timers[replayPulse](s).Every(50*time.Millisecond, replayPulse{3})
		stage.On(s, func(_ *stage.Frame, r replayRoute) error { mix(int64(slices.Max(append(r.Steps, 0)))); return nil })
		stage.On(s, func(_ *stage.Frame, _ replayVerdict) error {
			moves.Emit(replayMove{To: len(g.state.Units)})
			mix(2)
			return nil
		})
		var previous time.Time
		return func(*stage.Frame) error {
			for _, order := range orders.Events() {
				mix(int64(order.At.Sub(previous)))
				previous = order.At
				moves.Emit(replayMove{order.Unit, g.speed * (len(order.Say) + random.IntN(100))})
			}
			for _, receipt := range receipts.Events() {
				mix(int64(len(receipt.Stamp.String())) + receipt.Stamp.UnixNano()) // The text shows a monotonic reading.
			}
			if latest := costs.Get(); latest != nil {
				mix(int64(latest.Cost["a"] + len(pulses.Events())))
			}
			return nil
		}
	}), stage.After("bank"), stage.Mutates(&g.state))
	g.Add("world", stage.New(func(s *stage.Setup) stage.Func {
		moves := stage.Read[replayMove](s)
		s.Hash("units", &g.state)
		return func(*stage.Frame) error {
			for _, move := range moves.Events() {
				g.state.Units[move.Unit] += move.To
			}
			return nil
		}
	}), stage.Mutates(&g.state))
	return g
}

const replayFrames = 40

func recordReplayGame(t *testing.T, options pipeline.RecordOptions, changes ...func(*replayGame)) (path string, recorded *replayGame) {
	t.Helper()
	path, g := filepath.Join(t.TempDir(), "run.journal"), newReplayGame(pipeline.Config{Seed: 99, Threads: 2})
	for _, change := range changes {
		change(g)
	}
	g.Record(path, options)
	var errs []error
	for frame := range replayFrames {
		if frame >= 5 {
			errs = append(errs, g.orders.Post(replayOrder{frame % 8, "go", time.Now()}), g.orders.Post(replayOrder{1, "", time.Now()}))
		}
		switch frame {
		case 20:
			errs = append(errs, g.Disable("world"))
		case 25:
			errs = append(errs, g.Enable("world"))
		}
		errs = append(errs, g.Step())
	}
	if err := errors.Join(append(errs, g.Close())...); err != nil {
		t.Fatal(err)
	}
	return path, g
}

func wantReplayError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q", err, part)
		}
	}
}

func TestReplayIsExactAtAnyThreadCount(t *testing.T) {
	for _, events := range []bool{false, true} {
		path, recorded := recordReplayGame(t, pipeline.RecordOptions{Events: events})
		for _, threads := range []int{1, 2, 8} {
			g := newReplayGame(pipeline.Config{Threads: threads, Pace: pipeline.OnEvent})
			g.Replay(path, pipeline.ReplayOptions{})
			if err := errors.Join(g.orders.Post(replayOrder{Say: "muted"}), g.Run(t.Context())); err != nil {
				t.Fatal(err)
			}
			if g.state != recorded.state || g.RunHash() != recorded.RunHash() || g.outsideTicks != [2]int{} || g.logs.Len() > 0 {
				t.Errorf("%d threads: got %v after %v outside ticks, want %v\n%s", threads, g.state, g.outsideTicks, recorded.state, &g.logs)
			}
		}
	}
}

func TestReplayStopsAtAFrame(t *testing.T) {
	path, recorded := recordReplayGame(t, pipeline.RecordOptions{})
	g := newReplayGame(pipeline.Config{})
	g.Replay(path, pipeline.ReplayOptions{Frames: 7})
	if err := g.Run(t.Context()); err != nil || g.Stats().Frames != 7 || g.RunHash() == recorded.RunHash() {
		t.Errorf("%d frames, %v", g.Stats().Frames, err)
	}
}

func TestPacedReplayKeepsTheRecordedDeadlines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.journal")
	w, err := journal.Create(path, journal.Header{Rate: 60}, false)
	if err != nil {
		t.Fatal(err)
	}
	want := []time.Duration{0, time.Millisecond, 30 * time.Millisecond}
	for _, elapsed := range want {
		w.BeginFrame(elapsed)
		_, _ = w.EndInputs(), w.EndFrame() // Close returns any failure.
	}
	p := pipeline.New(pipeline.Config{Threads: 1})
	p.Add("idle", stage.Func(nil))
	p.Replay(path, pipeline.ReplayOptions{Paced: true})
	var records []pipeline.Record
	p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) { records = append(records, *r) })
	if err := errors.Join(w.Close(journal.Ending{}), p.Run(t.Context())); err != nil || len(records) != len(want) {
		t.Fatal(len(records), err)
	}
	for i, r := range records {
		if r.Due-records[0].Due != want[i] || r.Start < r.Due {
			t.Errorf("frame %d: %+v", i, r)
		}
	}
}

func TestReplayNamesWhatChanged(t *testing.T) {
	for _, events := range []bool{false, true} {
		path, _ := recordReplayGame(t, pipeline.RecordOptions{Events: events})
		g := newReplayGame(pipeline.Config{})
		g.speed = -1
		g.Replay(path, pipeline.ReplayOptions{})
		d, ok := errors.AsType[*pipeline.Divergence](g.Run(t.Context()))
		if !ok || d.Frame != 5 || d.Stage != "rules" || d.Topic != "pipeline_test.replayMove" || !slices.Equal(d.Others, []string{"world"}) {
			t.Fatalf("got %v", d)
		}
		if events && (d.Index != 0 || !strings.HasPrefix(d.Recorded, `{"Unit":5,"To":`) || d.Replayed != strings.Replace(d.Recorded, `"To":`, `"To":-`, 1)) {
			t.Errorf("got %v", d)
		}
		if !events {
			wantReplayError(t, d, `The replay made 2: {"Unit":5,"To":-`)
		}

		g = newReplayGame(pipeline.Config{})
		g.state.Units[3] = 1
		g.Replay(path, pipeline.ReplayOptions{})
		wantReplayError(t, g.Run(t.Context()), `stage "world" diverged in frame 0: its state "units" differs`, `Stage "rules" also mutates`)

		g = newReplayGame(pipeline.Config{})
		g.speed = -1
		g.Replay(path, pipeline.ReplayOptions{Unchecked: true})
		if err := g.Run(t.Context()); err != nil || g.Stats().Frames != replayFrames {
			t.Errorf("unchecked: %v", err)
		}
	}
}

func TestReplayOfBrokenJournals(t *testing.T) {
	path, recorded := recordReplayGame(t, pipeline.RecordOptions{})
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	replay := func(data []byte) (*replayGame, error) {
		g := newReplayGame(pipeline.Config{})
		g.Replay(path, pipeline.ReplayOptions{})
		return g, errors.Join(os.WriteFile(path, data, 0o600), g.Run(t.Context()))
	}
	if g, err := replay(whole[:len(whole)-1]); err != nil || g.state != recorded.state || !strings.Contains(g.logs.String(), "cut short") {
		t.Errorf("cut: %v, %s", err, &g.logs)
	}
	whole[len(whole)-200]++
	if _, err := replay(whole); !errors.Is(err, journal.ErrDamaged) {
		t.Errorf("damaged: %v", err)
	}
	if _, err := replay([]byte("a shopping list")); !errors.Is(err, journal.ErrForeign) {
		t.Errorf("foreign: %v", err)
	}
}

func TestReplayRefusesAnotherProgram(t *testing.T) {
	path, _ := recordReplayGame(t, pipeline.RecordOptions{})
	type replayOrder struct{ Unit int32 }
	var logs bytes.Buffer
	p := pipeline.New(pipeline.Config{Logger: slog.New(slog.NewTextHandler(&logs, nil))})
	pipeline.NewInbox[replayOrder](p, "orders")
	p.Add("idle", stage.Func(nil))
	p.Replay(path, pipeline.ReplayOptions{})
	wantReplayError(t, p.Run(t.Context()), `from "planner": the program has no such async source`)
	if strings.Contains(logs.String(), "not compared") {
		t.Errorf("the error is buried under:\n%s", &logs)
	}

	g := newReplayGame(pipeline.Config{Rate: 30})
	g.Replay(path, pipeline.ReplayOptions{})
	wantReplayError(t, g.Run(t.Context()), "recorded at 60 Hz")

	g = newReplayGame(pipeline.Config{})
	g.Replay(path, pipeline.ReplayOptions{})
	g.Record(path, pipeline.RecordOptions{Overwrite: true})
	wantReplayError(t, g.Run(t.Context()), "both replayed and recorded")

	g = newReplayGame(pipeline.Config{})
	g.Record(path, pipeline.RecordOptions{})
	if err := g.Run(t.Context()); !errors.Is(err, fs.ErrExist) {
		t.Errorf("existing file: %v", err)
	}
}

func TestRecordRefusesWhatItCannotKeepWhole(t *testing.T) {
	type request struct{ Reply chan int }
	path, p := filepath.Join(t.TempDir(), "run.journal"), pipeline.New(pipeline.Config{})
	pipeline.NewInbox[request](p, "requests")
	pipeline.NewInbox[eventbus.Named](p, "console")
	p.Add("ui", stage.New(func(s *stage.Setup) stage.Func { s.Hash("menu", &struct{ Click func() }{}); return nil }))
	p.Record(path, pipeline.RecordOptions{})
	err := p.Run(t.Context())
	wantReplayError(t, err, `"requests"`, "request.Reply is a channel", `state "menu"`, ".Click is a function")
	if _, statErr := os.Stat(path); statErr == nil || strings.Contains(err.Error(), "console") {
		t.Errorf("got a file, or %v", err)
	}
}

func TestReplayRepeatsAFailure(t *testing.T) {
	for name, options := range map[string][]stage.Option{"sync": nil, "async": {stage.Async(stage.Conserve)}, "external": {stage.External()}} {
		path := filepath.Join(t.TempDir(), "run.journal")
		run := func(connect func(*pipeline.Pipeline)) (uint64, error) {
			p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Logger: slog.New(slog.DiscardHandler)})
			p.Add(name, stage.Func(func(f *stage.Frame) error {
				if f.Number == 3 {
					return errors.New("out of cheese")
				}
				return nil
			}), options...)
			connect(p)
			err := p.Run(context.Background())
			return p.RunHash(), err
		}
		recorded, want := run(func(p *pipeline.Pipeline) { p.Record(path, pipeline.RecordOptions{}) })
		replayed, err := run(func(p *pipeline.Pipeline) { p.Replay(path, pipeline.ReplayOptions{}) })
		if wantReplayError(t, err, "out of cheese", want.Error()); replayed != recorded {
			t.Errorf("%s: the hashes differ", name)
		}
	}
}
