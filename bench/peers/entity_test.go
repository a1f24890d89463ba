package peers

import (
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/stage/entity"
)

type entityWalker interface{ Walk(params []string) }

type entityBot struct{ steps int }

func (b *entityBot) Walk(params []string) { b.steps += len(params) }

// entityDoor is a second walker, so that the compiler cannot devirtualise the call.
type entityDoor struct{ steps int }

func (d *entityDoor) Walk([]string) { d.steps++ }

// The floor is a map lookup and an interface call. Each of our entities has
// eight handlers, and the one that is called is the fifth.
func entityExec(b *testing.B, entities int, shuffled bool, listeners int) {
	w, walkers := entity.NewWorld(), map[entity.ID]entityWalker{0: &entityDoor{}}
	ids := make([]entity.ID, entities)
	for i := range ids {
		bot := &entityBot{}
		ids[i] = w.Spawn()
		walkers[ids[i]] = bot
		handle := func(c *entity.Call) error { bot.Walk(c.Action.Params); return nil }
		for _, name := range []string{"Hide", "Show", "Reset", "Jump", "WalkForward", "WalkBackward", "WalkLeft", "WalkRight"} {
			if _, err := w.Connect(ids[i], entity.Handler{Action: name, Func: handle}); err != nil {
				b.Fatal(err)
			}
		}
	}
	for range listeners {
		for _, e := range ids {
			if _, err := w.Connect(e, entity.Handler{Action: "WalkForward", Func: func(*entity.Call) error { return nil }}); err != nil {
				b.Fatal(err)
			}
		}
	}
	if shuffled {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	}
	action := entity.Do("walkforward", "start")
	b.Run("framerail", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if i == len(ids) {
				i = 0
			}
			if result, err := w.Exec(entity.Local, ids[i], action); result.Handled != 1+listeners {
				b.Fatal(result, err)
			}
		}
	})
	b.Run("floor", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if i == len(ids) {
				i = 0
			}
			walkers[ids[i]].Walk(action.Params)
		}
	})
}

func BenchmarkExecInOrder(b *testing.B)  { entityExec(b, 100_000, false, 0) }
func BenchmarkExecShuffled(b *testing.B) { entityExec(b, 100_000, true, 0) }
func BenchmarkExecSmall(b *testing.B)    { entityExec(b, 100, true, 0) }

// Each action reaches a second handler too, which the floor does not have.
func BenchmarkExecShuffledTwoHandlers(b *testing.B) { entityExec(b, 100_000, true, 1) }
