package script_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/script"
)

// busy keeps callbacks of every origin waiting: the top level's, functions that set each other's
// timers, and closures over what a callback was told, made by callbacks that other callbacks made.
var busy = []string{
	`⟨const luck = [Math.random(), Date.now(), get("n")] | local luck = {math.random(), time(), get("n")} | luck = [random(), time(), get("n")]⟩`,
	`⟨function ping() { after(random() / 10, pong) } | function ping() after(random() / 10, pong) end | def ping(): after(random() / 10, pong)⟩`,
	`⟨function pong() { ping(); shout(random()) } | function pong() ping() shout(random()) end | def pong(): [ping(), shout(random())]⟩`,
	`⟨function shout(x) { emit("shout", {x}) } | function shout(x) emit("shout", {x = x}) end | def shout(x): emit("shout", {"x": x})⟩`,
	`⟨function later(e, x) { const h = every(0.03, () => log(self, e, x, luck)); after(x / 4, () => cancel(h)) }` +
		` | function later(e, x) local h = every(0.03, function() log(self, e, x, luck) end) after(x / 4, function() cancel(h) end) end` +
		" | def later(e, x):\n h = every(0.03, lambda: log(self, e, x, luck))\n after(x / 4, lambda: cancel(h))⟩",
	`on("shout", «e: after(e.x / 5, «: later(e, random())»)»)`,
	`connect("Poke", «n: put("n", (get("n") ⟨?? | or | or⟩ 0) + 1)»)`,
	`watch("update", «: log(exec(self, "Poke").handled, get("n"))»)`,
	`ping()`,
}

// game spawns and removes entities as it goes.
type game struct {
	*rig
	*pipeline.Pipeline
}

func newGame(t testing.TB, extension string, lines ...string) game {
	g := game{newRig(t, extension, script.Config{}), pipeline.New(pipeline.Config{Seed: 3, Threads: 1, Logger: slog.New(slog.DiscardHandler)})}
	t.Cleanup(func() { g.Close() })
	must(g.Spawn("first", g.write("a", lines...)))
	g.write("b", lines...)
	g.host.AddTo(g.Pipeline)
	g.Add("scene", g.Scene)
	g.Add("spawner", stage.Func(func(f *stage.Frame) error {
		if e, err := g.Entities().Find("guest"); f.Number%13 != 7 {
			return nil
		} else if err == nil {
			g.Entities().Remove(e)
			return nil
		}
		_, err := g.Spawn("guest", component.Script{File: "b" + extension})
		return err
	}), g.Mutates(), stage.Stateless())
	return g
}

// play returns what some frames log.
func (g game) play(frames int) string {
	g.logs = nil
	for range frames {
		if err := g.Step(); err != nil || len(g.failures) > 0 {
			g.t.Fatal(err, g.failures)
		}
	}
	return strings.Join(g.logs, "; ")
}

func (g game) save() *pipeline.Checkpoint {
	c := new(pipeline.Checkpoint)
	if err := g.Save(c); err != nil {
		g.t.Fatal(err)
	}
	return c
}

func (g game) restore(c *pipeline.Checkpoint) {
	if err := g.Restore(c); err != nil {
		g.t.Fatal(err)
	}
}

func TestGoingBackGivesTheSameFuture(t *testing.T) {
	const frames = 60
	each(t, func(t *testing.T, r *rig) {
		first, other := newGame(t, r.extension, busy...), newGame(t, r.extension, busy...)
		var (
			saved  []*pipeline.Checkpoint
			logs   []string
			hashes []uint64
		)
		for range frames {
			saved, logs, hashes = append(saved, first.save()), append(logs, first.play(1)), append(hashes, first.RunHash())
		}
		if all := strings.Join(logs, ""); !strings.Contains(all, "guest {") || !strings.Contains(all, "first {") {
			t.Fatalf("the closures never ran: %s", all)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for try := range 30 {
			from, g := random.IntN(frames), first
			c := saved[from]
			if try%3 > 0 {
				g = other
			}
			if try%2 > 0 {
				c = new(pipeline.Checkpoint)
				if err := c.UnmarshalBinary(must(saved[from].MarshalBinary())); err != nil {
					t.Fatal(err)
				}
			}
			g.restore(c)
			for frame := from; frame < min(from+15, frames); frame++ {
				if got := g.play(1); got != logs[frame] || g.RunHash() != hashes[frame] {
					t.Fatalf("try %d, from frame %d: frame %d logged\n%s\nnot\n%s", try, from, frame, got, logs[frame])
				}
			}
		}
	})
}

func TestRecordsOfCallbacksDoNotGrow(t *testing.T) {
	g := newGame(t, ".lua", append(slices.Clone(busy[:4]), `ping()`)...)
	g.play(26)
	early := len(must(g.save().MarshalBinary()))
	g.play(26 * 40)
	if late := len(must(g.save().MarshalBinary())); late > early*3/2 {
		t.Errorf("a checkpoint grew from %d to %d bytes", early, late)
	}
}

func TestTheCheckerFindsNothingLeftOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		t.Parallel() // it sleeps
		build := func() (*pipeline.Pipeline, error) { return newGame(t, r.extension, busy...).Pipeline, nil }
		if _, err := pipeline.Check(t.Context(), build, pipeline.CheckOptions{Frames: 40, Threads: []int{2}, Repeats: 1}); err != nil {
			t.Error(err)
		}
	})
}

func TestASavedGameTakesUpAChangedFile(t *testing.T) {
	old := newGame(t, ".lua", `put("n", 1)`, `watch("update", «: log("old")»)`)
	old.play(2)
	g := newGame(t, ".lua", `watch("update", «: log("new", get("n"))»)`)
	g.play(2)
	g.restore(old.save())
	if got := g.play(1); got != "new 1" {
		t.Errorf("logged %q", got)
	}
}

func TestSaveNamesTheLineThatKeepsState(t *testing.T) {
	g := newGame(t, ".lua", `log(1)`)
	g.play(1)
	before := g.save()
	g.write("a", `local n = 0`, `every(1, function() n = n + 1 end)`)
	g.play(1)
	if bad, _ := errors.AsType[*script.Error](g.Save(new(pipeline.Checkpoint))); bad == nil || !strings.HasPrefix(bad.Error(), `a.lua:2: the script cannot be saved`) {
		t.Errorf("got %v", bad)
	}
	g.restore(before)
	g.save()
}

func TestTimersWaitWhileScriptsAreDisabled(t *testing.T) {
	g := newGame(t, ".lua", `if self == "first" then after(0.1, «: log(time())») end`)
	g.play(3)
	for _, name := range []string{script.RunStage, "scene"} {
		if err := g.Disable(name); err != nil {
			t.Fatal(err)
		}
	}
	g.play(60)
	if err := errors.Join(g.Enable(script.RunStage), g.Enable("scene")); err != nil {
		t.Fatal(err)
	}
	if early, due := g.play(2), g.play(3); early != "" || !strings.HasPrefix(due, "0.1") {
		t.Errorf("logged %q, and then %q", early, due)
	}
}

func TestAHostSavesWithoutAPipeline(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.start("a", busy...)
		r.run(20)
		copied, loaded := newRig(t, r.extension, script.Config{}), newRig(t, r.extension, script.Config{})
		copied.CopyFrom(r.Scene)
		copied.host.CopyFrom(r.host)
		if err := errors.Join(loaded.UnmarshalBinary(must(r.MarshalBinary())), loaded.host.UnmarshalBinary(must(r.host.MarshalBinary()))); err != nil {
			t.Fatal(err)
		}
		future := func(r *rig) string {
			r.write("a", busy...)
			r.logs = nil
			r.run(20)
			return fmt.Sprint(r.logs, r.failures, r.host.Get(entity.ID(1), "n"))
		}
		if want, a, b := future(r), future(copied), future(loaded); a != want || b != want {
			t.Errorf("the futures are\n%s\n%s\n%s", want, a, b)
		}
	})
}
