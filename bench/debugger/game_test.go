package debugger_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/debugger"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type (
	bid    struct{ Name string }
	payout struct{ Amount int }
	player struct {
		Score int
		name  string
	}
	table struct {
		players []player
		offers  map[string]int
		busy    bool
		speed   float32
		self    *table
		scratch []int `framerail:"-"`
	}
)

const (
	frames    = 300
	slowFrame = 40
)

var config = pipeline.Config{Rate: 60, Pace: pipeline.Free, Threads: 2, Logger: slog.New(slog.DiscardHandler)}

// game is a program whose history the tests can work out by hand.
type game struct {
	unsaveable bool
	bugIn      func(frame uint64) bool
	failIn     uint64

	table *table
	bids  *pipeline.Inbox[bid]
}

func (g *game) build(p *pipeline.Pipeline) error {
	t := &table{players: []player{{name: "ann"}, {name: "bob"}}, offers: map[string]int{}, scratch: []int{1}}
	t.self, g.table, g.bids = t, t, pipeline.NewInbox[bid](p, "bids")
	p.Add("scores", stage.New(func(s *stage.Setup) stage.Func {
		s.State("table", t)
		stage.On(s, func(_ *stage.Frame, b bid) error { t.offers[b.Name]++; return nil })
		payouts := stage.Write[payout](s)
		return func(f *stage.Frame) error {
			t.players[0].Score, t.busy, t.speed = t.players[0].Score+1, true, float32(f.Number)/10
			if f.Number%100 == 50 {
				payouts.Emit(payout{int(f.Number)})
			}
			if f.Number == slowFrame && !p.Replaying() {
				time.Sleep(90 * time.Millisecond) // which also earns a keyframe
			}
			return nil
		}
	}), stage.Mutates(t))
	p.Add("bonus", stage.New(func(s *stage.Setup) stage.Func {
		if !g.unsaveable {
			s.Apply(stage.Stateless())
		}
		payouts := stage.Read[payout](s)
		return func(f *stage.Frame) error {
			for _, e := range payouts.Events() {
				t.players[1].Score += e.Amount
			}
			if t.busy = false; g.bugIn != nil && g.bugIn(f.Number) {
				t.players[1].Score--
			}
			if g.failIn > 0 && f.Number == g.failIn {
				return errors.New("out of chips")
			}
			return nil
		}
	}), stage.Mutates(t), stage.After("scores"))
	return nil
}

// record posts a bid in frame 70, and calls between before each frame.
func (g game) record(t *testing.T, between func(p *pipeline.Pipeline, step int)) string {
	path, p := filepath.Join(t.TempDir(), "run.journal"), pipeline.New(config)
	p.Record(path, pipeline.RecordOptions{Flags: map[string]string{"bots": "3"}})
	must(t, g.build(p))
	for i := range frames {
		if between != nil {
			between(p, i)
		}
		if i == 70 {
			must(t, g.bids.Post(bid{"two words"}))
		}
		if err := p.Step(); err != nil && g.failIn > 0 {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	_ = p.Close() // it repeats a stage's failure
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (g game) open(t *testing.T, path string) *debugger.Session {
	t.Helper()
	s, err := debugger.Open(path, config, g.build)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// ask returns the answer as JSON, or the error's text.
func ask(t *testing.T, s *debugger.Session, question string) string {
	t.Helper()
	answer, err := s.Ask(t.Context(), question)
	if err != nil {
		return err.Error()
	}
	text, err := json.Marshal(answer)
	must(t, err)
	return string(text)
}
