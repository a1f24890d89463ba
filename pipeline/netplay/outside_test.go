package netplay_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

func TestOutsideStages(t *testing.T) {
	m := newTable(t, 1, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: rough})
	var oracles [2]int
	var stored, archived, drawn [2][]shot
	for i, each := range []*game{m.host, g} {
		each.playAtRandom(uint64(i), 60, 400)
		each.p.Add("oracle", stage.New(func(s *stage.Setup) stage.Func {
			gifts := stage.Write[gift](s)
			return func(f *stage.Frame) error {
				if oracles[i]++; f.Number%30 == 0 {
					gifts.Emit(gift{time.Now().Nanosecond() % 1000})
				}
				return nil
			}
		}), stage.External())
		each.p.Add("planner", stage.New(func(s *stage.Setup) stage.Func {
			shots, gifts, seen := stage.Read[shot](s), stage.Write[gift](s), new(int)
			s.State("seen", seen)
			return func(*stage.Frame) error {
				if *seen += len(shots.Events()); len(shots.Events()) > 0 {
					gifts.Emit(gift{*seen})
				}
				return nil
			}
		}), stage.Async(stage.Conserve))
		collect := func(into *[]shot) stage.Stage {
			return stage.New(func(s *stage.Setup) stage.Func {
				shots := stage.ReadConfirmed[shot](s)
				return func(*stage.Frame) error { *into = append(*into, shots.Events()...); return nil }
			})
		}
		each.p.Add("database", collect(&stored[i]), stage.External())
		each.p.Add("archive", collect(&archived[i]), stage.Async(stage.Conserve))
		each.p.Add("map", collect(&drawn[i]), stage.Async(stage.Combine), stage.Presentation(), stage.Every(7))
	}
	m.run(8 * time.Second)
	_ = g.gifts.Post(gift{1000})
	m.run(time.Second)
	m.finish(g)
	if oracles[0] == 0 || oracles[1] > 0 || g.session.Status().Desyncs > 0 || !strings.Contains(g.log.String(), "only by its player's input") {
		t.Errorf("the oracles ticked %v times, with the log\n%s", oracles, g.log.String())
	}
	for name, got := range map[string][2][]shot{"External": stored, "Async": archived, "Presentation": drawn} {
		if len(got[1]) == 0 || !slices.Equal(got[0], m.host.confirmed) || !slices.Equal(got[1], m.host.confirmed) {
			t.Errorf("of %d shots, the %s stages got %d and %d", len(m.host.confirmed), name, len(got[0]), len(got[1]))
		}
	}
}

func TestGroupsLoadAndCloseOnce(t *testing.T) {
	m := newTable(t, 2, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: rough})
	var inits, closes, ticks [2]atomic.Int32
	for i, each := range []*game{m.host, g} {
		each.playAtRandom(uint64(i), 0, 1000)
		pipeline.Define(each.p, "level", func(level *pipeline.Group, points int) error {
			level.Add("bonus", stage.New(func(s *stage.Setup) stage.Func {
				inits[i].Add(1)
				s.Cleanup(func() error { closes[i].Add(1); return nil })
				sum, inputs := new(int), stage.Read[netplay.Input[pad]](s)
				s.State("sum", sum)
				return func(*stage.Frame) error { ticks[i].Add(1); *sum += points * len(inputs.Events()); return nil }
			}))
			return nil
		})
		each.p.Add("director", stage.New(func(s *stage.Setup) stage.Func {
			changes, changed, since := stage.Write[pipeline.Change](s), stage.Read[pipeline.Changed](s), new(uint64)
			s.State("since", since)
			return func(f *stage.Frame) error {
				if slices.ContainsFunc(changed.Events(), func(c pipeline.Changed) bool { return c.Op == pipeline.OpLoad }) {
					*since = f.Number
				}
				switch {
				case f.Number == 60:
					changes.Emit(pipeline.Load("level", 3))
				case *since > 0 && f.Number == *since+20:
					changes.Emit(pipeline.Disable("level"))
				case *since > 0 && f.Number == *since+40:
					changes.Emit(pipeline.Unload("level"))
				}
				return nil
			}
		}))
	}
	for ticks[0].Load() == 0 { // the load takes real time
		m.run(100 * time.Millisecond)
	}
	m.run(3 * time.Second)
	m.finish(g)
	if got := fmt.Sprint(inits[0].Load(), inits[1].Load(), closes[0].Load(), closes[1].Load(), ticks[0].Load(), g.session.Status().Desyncs); got != "1 1 1 1 21 0" {
		t.Errorf("the Inits, Closes, Ticks and desyncs were %s", got)
	}
}

func TestKeysStayOnTheirMachine(t *testing.T) {
	m := newTable(t, 3, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: rough})
	var seen [2][]gift
	for i, each := range []*game{m.host, g} {
		each.p.Add("menu", stage.New(func(s *stage.Setup) stage.Func {
			keys := stage.Read[gift](s)
			return func(*stage.Frame) error { seen[i] = append(seen[i], keys.Events()...); return nil }
		}), stage.Presentation())
	}
	m.run(time.Second)
	_, _ = m.host.gifts.Post(gift{1}), g.gifts.Post(gift{2})
	m.run(time.Second)
	if m.finish(g); fmt.Sprint(seen, m.host.board.Crafts[0].Score) != "[[{1}] [{2}]] 0" {
		t.Errorf("the menus saw %v, and the score is %d", seen, m.host.board.Crafts[0].Score)
	}
}

type spark struct {
	Frame uint64
	At    int
}

func (s spark) MatchKey() uint64 { return s.Frame }

func TestEventsMatchByKey(t *testing.T) {
	m := newTable(t, 4, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: rough})
	m.host.playAtRandom(1, 0, 1000)
	seen := [2]map[uint64]int{{}, {}}
	for i, each := range []*game{m.host, g} {
		each.p.Add("sparks", stage.New(func(s *stage.Setup) stage.Func {
			sparks := stage.Write[spark](s)
			return func(f *stage.Frame) error {
				if f.Number > 60 && f.Number < 200 {
					sparks.Emit(spark{f.Number, each.board.Crafts[0].At})
				}
				return nil
			}
		}), stage.Stateless(), stage.After("rules"))
		each.p.Add("glow", stage.New(func(s *stage.Setup) stage.Func {
			stage.On(s, func(_ *stage.Frame, e spark) error { seen[i][e.Frame]++; return nil })
			return nil
		}), stage.Presentation())
	}
	m.run(5 * time.Second)
	if m.finish(g); !maps.Equal(seen[0], seen[1]) || g.session.Status().Rollbacks == 0 {
		t.Errorf("the guest saw %v", seen[1])
	}
}

func TestAnotherOrderOfStagesIsRefused(t *testing.T) {
	m := newTable(t, 5, pipeline.Config{}, netplay.HostOptions{})
	for i, g := range []*game{m.host, m.join(netplay.DialOptions{})} {
		for _, name := range [2][]string{{"a", "b"}, {"b", "a"}}[i] {
			g.p.Add(name, stage.Func(func(*stage.Frame) error { return nil }), stage.Stateless())
		}
	}
	if err := m.Run(time.Second); !strings.Contains(fmt.Sprint(err), `in the order "rules b a"`) {
		t.Errorf("the guest ended with %v", err)
	}
}

func TestAnotherProgramIsRefused(t *testing.T) {
	for want, change := range map[string]func(*game){
		`only this program has the stage "extra"`: func(g *game) {
			g.p.Add("extra", stage.Func(func(*stage.Frame) error { return nil }), stage.Stateless())
		},
		`needs a plan that can be saved`: func(g *game) { g.p.Add("extra", stage.Func(func(*stage.Frame) error { return nil })) },
	} {
		m := newTable(t, 5, pipeline.Config{}, netplay.HostOptions{})
		change(m.join(netplay.DialOptions{}))
		if err := m.Run(time.Second); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error is %v, and lacks %q", err, want)
		}
	}
}

func TestOnlyTheHostSavesAndLoads(t *testing.T) {
	m := newTable(t, 4, pipeline.Config{}, netplay.HostOptions{})
	guest := m.join(netplay.DialOptions{Conditions: rough})
	path := filepath.Join(t.TempDir(), "save")
	var heard [2]string
	for i, g := range []*game{m.host, guest} {
		g.p.Add("menu", stage.New(func(s *stage.Setup) stage.Func {
			saves, loads, results := stage.Write[pipeline.SaveFile](s), stage.Write[pipeline.LoadFile](s), stage.Read[pipeline.FileDone](s)
			return func(*stage.Frame) error {
				for _, done := range results.Events() {
					heard[i] += fmt.Sprintf("%v %.20q; ", done.Loaded, done.Error)
				}
				switch g.ticks {
				case 60:
					saves.Emit(pipeline.SaveFile{Path: path})
				case 600:
					loads.Emit(pipeline.LoadFile{Path: path})
				}
				return nil
			}
		}), stage.Presentation(), stage.After("show"))
	}
	eventually(t, "the load", func() bool { m.run(time.Second / 10); return m.host.jumps > 0 })
	before := len(m.host.confirmed)
	m.host.session.Set(pad{Fire: true})
	m.run(2 * time.Second)
	m.finish(guest)
	if heard[0] != `false ""; true ""; ` || strings.Count(heard[1], "in a match") != 2 || len(m.host.confirmed) != before+1 || len(m.host.read) != 1 {
		t.Errorf("the menus heard %q, and after the load the host saw the shots %v", heard, m.host.read)
	}
}
