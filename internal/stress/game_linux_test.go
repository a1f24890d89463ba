package stress_test

// The game checks the pipeline's promises from inside, and a broken one fails its Tick.

import (
	"errors"
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/stage"
)

const rate = 120

type (
	pad   struct{ Push int8 }
	beat  struct{ Phase string } // the running phase emits one in each frame
	coin  struct{ Level, Serial int }
	grant struct{ Amount int } // from the server's operator
	route struct{ Length int }
)

// books is the state that outlasts the levels.
type books struct {
	Scores  map[netplay.Player]int
	Granted int

	Level, Coins int  // the last level that paid, and how many it has
	Asked        int  // levels
	Changing     bool // a request has had no answer yet
	Loaded       bool
	Paused       bool
	Filing       bool // likewise a SaveFile or a LoadFile
	Saves        int
}

// addGame adds the simulation. It saves itself to the path, and now and then goes back to that.
func addGame(p *pipeline.Pipeline, path string) *pipeline.Inbox[grant] {
	b := &books{Scores: map[netplay.Player]int{}}
	phases := p.Phases("game")
	for _, name := range []string{"lobby", "paused"} {
		addBeat(phases.Group(name))
	}
	pipeline.Define(phases, "level", func(g *pipeline.Group, number int) error { return level(g, number, b) })
	p.Add("audit", audit(b), stage.After("game"), stage.Mutates(b))
	p.Add("director", director(b, path), stage.Mutates(b), stage.Stateless())
	return pipeline.NewInbox[grant](p, "grants")
}

func addBeat(g *pipeline.Group) {
	pipeline.ShareTopic[beat](g)
	g.Add("beat", stage.New(func(s *stage.Setup) stage.Func {
		beats := stage.Write[beat](s)
		return func(*stage.Frame) error {
			beats.Emit(beat{g.Name()})
			return nil
		}
	}), stage.Stateless())
}

// level has sub-steps, timers, an inbox, an async stage, a map, and a pointer to the shared books. Some levels
// load slowly, and some fail.
func level(g *pipeline.Group, number int, b *books) error {
	type field struct {
		Books  *books
		Cells  []int32
		Owners map[int]netplay.Player
		Serial int
	}
	f := &field{Books: b, Cells: make([]int32, 2000+number%5*3000), Owners: map[int]netplay.Player{}}
	addBeat(g)
	pipeline.ShareTopic[coin](g)
	pipeline.NewInbox[route](g, "hints")
	inner := g.Group("physics", stage.Substeps(3))
	inner.ShareAllTopics()
	inner.Add("push", stage.New(func(s *stage.Setup) stage.Func {
		if time.Sleep(time.Duration(number%3) * 10 * time.Millisecond); number%7 == 6 {
			s.Fail(errors.New("the map is missing"))
		}
		s.State("field", f)
		inputs, routes, coins := stage.Read[netplay.Input[pad]](s), stage.Read[route](s), stage.Write[coin](s)
		timers, random := stage.Timers[route](s), s.Rand()
		timers.Every(15*time.Millisecond, route{1})
		return func(*stage.Frame) error {
			for _, in := range inputs.Events() {
				cell := random.IntN(len(f.Cells))
				f.Cells[cell] += int32(in.Value.Push)
				f.Owners[cell%64] = in.Player
				f.Books.Scores[in.Player] += int(in.Value.Push)
			}
			for _, r := range routes.Events() {
				f.Cells[r.Length%len(f.Cells)]++
				f.Serial++
				coins.Emit(coin{number, f.Serial})
			}
			return nil
		}
	}), stage.Mutates(f, b))
	g.Add("planner", stage.New(func(s *stage.Setup) stage.Func {
		coins, routes, total := stage.Read[coin](s), stage.Write[route](s), 0
		s.State("total", &total)
		return func(*stage.Frame) error {
			for _, c := range coins.Events() {
				if total += c.Serial; c.Serial%8 == 0 {
					routes.Emit(route{total})
				}
			}
			return nil
		}
	}), stage.Async(stage.Combine))
	return nil
}

// audit checks that one phase runs, and that each coin comes once.
func audit(b *books) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.State("books", b)
		beats, coins, grants, presence := stage.Read[beat](s), stage.Read[coin](s), stage.Read[grant](s), stage.Read[netplay.Presence](s)
		return func(*stage.Frame) error {
			if len(beats.Events()) != 1 {
				return fmt.Errorf("these phases ran: %v", beats.Events())
			}
			for _, c := range coins.Events() {
				if c.Level != b.Level {
					b.Level, b.Coins = c.Level, 0
				}
				if b.Coins++; c.Serial != b.Coins {
					return fmt.Errorf("coin %d of level %d came in place of %d", c.Serial, c.Level, b.Coins)
				}
			}
			for _, g := range grants.Events() {
				b.Granted += g.Amount
			}
			for _, p := range presence.Events() {
				if p.Change == netplay.Left {
					delete(b.Scores, p.Player)
				}
			}
			return nil
		}
	})
}

// director waits for the answer to each request before it makes another, so one that is lost stops the progress.
// What it asks for depends on the players' input, which a guest may predict wrongly.
func director(b *books, path string) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		changes, changed, random := stage.Write[pipeline.Change](s), stage.Read[pipeline.Changed](s), s.Rand()
		saves, loads, filed := stage.Write[pipeline.SaveFile](s), stage.Write[pipeline.LoadFile](s), stage.Read[pipeline.FileDone](s)
		inputs := stage.Read[netplay.Input[pad]](s)
		return func(*stage.Frame) error {
			for _, c := range changed.Events() {
				switch b.Changing = false; {
				case c.Error != "":
				case c.Op == pipeline.OpLoad || c.Op == pipeline.OpUnload:
					b.Loaded = c.Op == pipeline.OpLoad
				case c.Op == pipeline.OpEnable:
					b.Paused = c.Name == "game/paused"
				}
			}
			for _, done := range filed.Events() {
				if b.Filing = false; done.Loaded {
					b.Saves = 0 // the dice come again, and might go back for ever
				}
			}
			dice := random.IntN(64)
			for _, in := range inputs.Events() {
				dice = (dice + int(in.Value.Push)) & 63
			}
			switch {
			case dice < 6 && !b.Changing:
				changes.EmitAll(b.nextChanges(dice))
				b.Changing = true
			case dice > 58 && !b.Filing:
				if b.Filing, b.Saves = true, b.Saves+1; dice == 63 && b.Saves%4 == 0 {
					loads.Emit(pipeline.LoadFile{Path: path})
				} else {
					saves.Emit(pipeline.SaveFile{Path: path})
				}
			}
			return nil
		}
	})
}

func (b *books) nextChanges(dice int) (list []pipeline.Change) {
	const level = "game/level"
	switch {
	case b.Loaded && b.Paused:
		return append(list, pipeline.Enable(level))
	case b.Loaded && dice == 0:
		return append(list, pipeline.Enable("game/paused"))
	case b.Loaded && dice == 1:
		return append(list, pipeline.Unload(level))
	case b.Loaded:
		list = append(list, pipeline.Unload(level))
	}
	b.Asked++
	return append(list, pipeline.Load(level, b.Asked), pipeline.Enable(level))
}
