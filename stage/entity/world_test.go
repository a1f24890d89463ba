package entity

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/proptest"
)

func connect(t testing.TB, w *World, e ID, action string, handle func(*Call) error) Connection {
	t.Helper()
	c, err := w.Connect(e, Handler{Action: action, Func: handle})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func named(t testing.TB, w *World, name string) ID {
	t.Helper()
	e, err := w.SpawnNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func logs(log *string, word string) func(*Call) error {
	return func(*Call) error { *log += word; return nil }
}

func TestEveryHandlerRunsInOrderWhateverTheOthersDo(t *testing.T) {
	w, broken := NewWorld(), errors.New("broken")
	e := named(t, w, "door")
	for _, h := range []Handler{
		{Action: "Open", Name: "lock", Func: func(*Call) error { return broken }},
		{Action: "OPEN(speed)", Name: "bomb", Func: func(c *Call) error { w.Remove(c.Entity); return nil }},
		{Action: "Close", Name: "other", Func: func(*Call) error { return broken }},
		{Action: "open", Name: "hinge", Func: func(c *Call) error { c.Return(fmt.Sprint(c.Param(0), w.Alive(e))); return nil }},
	} {
		if _, err := w.Connect(e, h); err != nil {
			t.Fatal(err)
		}
	}
	listed := []ActionInfo{{"Open", []string{"speed"}, []string{"lock", "bomb", "hinge"}}, {"Close", nil, []string{"other"}}}
	if got := w.Actions(e); !reflect.DeepEqual(got, listed) {
		t.Errorf("Actions = %v", got)
	}
	if result, err := w.Exec(Local, e, Do("Unknown")); result.Handled != 0 || err != nil {
		t.Errorf("an unknown action gave %v, %v", result, err)
	}
	result, err := w.Exec(Local, e, Do("oPeN", "2"))
	want := Result{Handled: 3, Replies: []Reply{{Handler: "lock", Error: "broken"}, {Handler: "hinge", Value: "2true"}}}
	if !reflect.DeepEqual(result, want) || result.Value() != "2true" {
		t.Errorf("result = %+v", result)
	}
	if !errors.Is(err, broken) || err.Error() != "entity: oPeN(2) on door: lock: broken" {
		t.Errorf("err = %v", err)
	}
	if _, err := w.Exec(Local, e, Do("Open")); !errors.Is(err, ErrNoEntity) {
		t.Errorf("after removal, err = %v", err)
	}
}

func TestConnectingAndDisconnectingInsideAHandler(t *testing.T) {
	w, log := NewWorld(), ""
	e := w.Spawn()
	var first, third Connection
	first = connect(t, w, e, "Go", func(*Call) error {
		log += "1"
		w.Disconnect(first)
		for range 40 { // enough to move the slots and the links
			w.Spawn()
			connect(t, w, e, "Other", logs(&log, "x"))
		}
		connect(t, w, e, "Go", logs(&log, "5"))
		w.Disconnect(third)
		return nil
	})
	connect(t, w, e, "Go", logs(&log, "2"))
	third = connect(t, w, e, "Go", logs(&log, "3"))
	connect(t, w, e, "Go", logs(&log, "4"))
	must(w.Exec(Local, e, Do("Go")))
	must(w.Exec(Local, e, Do("Go")))
	if log != "124245" || w.Connected(first) || len(w.Actions(e)[0].Handlers) != 3 || len(w.Actions(e)[1].Handlers) != 40 {
		t.Errorf("log = %s, with %v", log, w.Actions(e))
	}
}

func TestAManagerListensToManyAndLeaksNothing(t *testing.T) {
	w, log := NewWorld(), ""
	manager, keeper := w.Spawn(), w.Spawn()
	listener := Handler{Action: "Die", Owner: manager, Func: logs(&log, ".")}
	must(w.Connect(keeper, listener))
	for range 1000 {
		e := w.Spawn()
		must(w.Connect(e, listener))
		must(w.Exec(Local, e, Do("Die")))
		w.Remove(e)
	}
	if len(log) != 1000 || len(w.listens[manager]) > 8 || len(w.slots) != 4 {
		t.Errorf("%d calls, %d connections kept, %d slots", len(log), len(w.listens[manager]), len(w.slots))
	}
	w.Remove(manager)
	if result, _ := w.Exec(Local, keeper, Do("Die")); result.Handled != 0 {
		t.Error("the handler outlived its owner")
	}
}

func TestEndlessActionsAreStopped(t *testing.T) {
	w, calls := NewWorld(), 0
	a, b := named(t, w, "a"), named(t, w, "b")
	twice := func(e ID, action Action) func(*Call) error {
		return func(c *Call) error { calls++; _, _ = c.Exec(e, action); _, _ = c.Exec(e, action); return nil }
	}
	connect(t, w, a, "Start", twice(a, Do("Ping")))
	connect(t, w, a, "Ping", twice(b, Do("Pong", "1")))
	connect(t, w, b, "Pong", twice(a, Do("Ping")))
	connect(t, w, b, "Rest", func(*Call) error { return nil })
	_, err := w.Exec(Local, a, Do("Start"))
	var loop *LoopError
	if !errors.As(err, &loop) || !strings.Contains(err.Error(), ": a.Start -> a.Ping -> b.Pong(1) -> a.Ping -> ...") || calls != MaxDepth {
		t.Errorf("after %d calls: %v", calls, err)
	}
	if result, err := w.Exec(Local, b, Do("Rest")); result.Handled != 1 || err != nil {
		t.Errorf("afterwards: %v, %v", result, err)
	}
}

func TestTheWorldOutlivesAPanic(t *testing.T) {
	w := NewWorld()
	e := w.Spawn()
	connect(t, w, e, "Go", func(*Call) error { w.Remove(e); panic("no") })
	defer func() {
		if recover() == nil || w.depth != 0 || w.Alive(e) {
			t.Errorf("depth %d, alive %v", w.depth, w.Alive(e))
		}
	}()
	must(w.Exec(Local, e, Do("Go")))
}

func TestTheOriginatorFollowsTheChain(t *testing.T) {
	w := NewWorld()
	e := w.Spawn()
	connect(t, w, e, "Outer", func(c *Call) error {
		inner, _ := c.Exec(e, Do("Admin"))
		c.Return(fmt.Sprint(inner.Replies))
		return nil
	})
	connect(t, w, e, "Admin", func(c *Call) error {
		if !c.From.IsLocal() {
			return c.Refuse()
		}
		return nil
	})
	for from, want := range map[Origin]string{Here: "[]", "eve": `[{handler  refused: peer "eve" may not do this true}]`} {
		if result, _ := w.ExecFrom(from, e, Do("Outer")); result.Value() != want || len(result.Replies) != 1 {
			t.Errorf("from %v: %+v", from, result)
		}
	}
}

func TestEveryPlaceInEveryRole(t *testing.T) {
	// By Where, from 1 to 7: whether it runs here, and where it is sent.
	for role, want := range map[Role]string{
		Alone:    "1- 1- 1- 0- 1- 1- 1- ",
		AsServer: "1- 1- 1- 0-peers 1-peers 1-peers 1-peers ",
		AsClient: "1- 0-server 1-server 0-peers 1-peers 0-server|peers 1-server|peers ",
	} {
		w, got := NewWorld(), ""
		w.SetRole(role)
		e := named(t, w, "door")
		connect(t, w, e, "Go", func(*Call) error { return nil })
		for where := Local; where <= Local|Server|Peers; where++ {
			result, _ := w.Exec(where, e, Do("Go"))
			got += fmt.Sprint(result.Handled, "-")
			for _, f := range w.TakeForwards() {
				got += f.Where.String()
				if f.Name != "door" || f.Tag != result.Tag || f.Tag == 0 {
					t.Errorf("sent %+v for %+v", f, result)
				}
			}
			got += " "
		}
		if got != want {
			t.Errorf("role %d: %s", role, got)
		}
	}
}

func TestNames(t *testing.T) {
	w := NewWorld()
	w.Remove(w.Spawn())
	door := named(t, w, "Big Door")
	for _, name := range []string{"big door", "#1.1", door.String()} {
		if e, err := w.Find(name); e != door {
			t.Errorf("Find(%q) = %v, %v", name, e, err)
		}
	}
	for _, name := range []string{"#1", "#0", "#", "#99", ""} {
		if _, err := w.Find(name); !errors.Is(err, ErrNoEntity) {
			t.Errorf("Find(%q): %v", name, err)
		}
	}
	if _, err := w.Find("big dor"); !strings.Contains(err.Error(), `did you mean "Big Door"`) {
		t.Error(err)
	}
	for _, name := range []string{"BIG DOOR", "", "#3", " a", "a\nb", strings.Repeat("a", MaxName+1)} {
		if _, err := w.SpawnNamed(name); err == nil {
			t.Errorf("%q was taken as a name", name)
		}
	}
	w.Remove(door)
	named(t, w, "big door")
}

func TestAStoreMatchesAMap(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w, model, held := NewWorld(), map[ID]int{}, 0
		store, ever := NewStore[int](w), []ID{w.Spawn()}
		store.OnDelete = func(ID, int) { held-- }
		for step, op := range rapid.SliceOfN(rapid.IntRange(0, 1000), 1, 80).Draw(t, "ops") {
			switch e := ever[op/4%len(ever)]; op % 4 {
			case 0:
				ever = append(ever, w.Spawn())
			case 1:
				if store.Set(e, step) == nil {
					model[e] = step
					held++
				}
			case 2:
				store.Delete(e)
				delete(model, e)
			case 3:
				w.Remove(e)
				delete(model, e)
			}
		}
		got := map[ID]int{}
		for _, e := range ever {
			if value := store.Get(e); value != nil {
				got[e] = *value
			}
		}
		if !maps.Equal(got, model) || held != len(model) || store.Len() != held || len(slices.Collect(w.All())) != w.Len() {
			t.Fatalf("store %v, model %v, held %d", got, model, held)
		}
	})
}

func TestHandlersMatchAList(t *testing.T) {
	type handler struct {
		Connection
		action, word string
	}
	proptest.Check(t, func(rt *rapid.T) {
		w, log := NewWorld(), ""
		ever, made, model := []ID{w.Spawn()}, []Connection{{}}, []handler{}
		for step, op := range rapid.SliceOfN(rapid.IntRange(0, 9999), 1, 120).Draw(rt, "ops") {
			e, action := ever[op/16%len(ever)], []string{"A", "B"}[op/8%2]
			switch op % 8 {
			case 0:
				ever = append(ever, w.Spawn())
			case 1:
				w.Remove(e)
				model = slices.DeleteFunc(model, func(h handler) bool { return h.entity == e })
			case 2, 3:
				c := made[op/8%len(made)]
				w.Disconnect(c)
				model = slices.DeleteFunc(model, func(h handler) bool { return h.Connection == c })
			default:
				word := fmt.Sprint(step, " ")
				if c, err := w.Connect(e, Handler{Action: action, Func: logs(&log, word)}); err == nil {
					made, model = append(made, c), append(model, handler{c, action, word})
				}
			}
			for _, e := range ever {
				want := ""
				for _, h := range model {
					if h.entity == e && h.action == action {
						want += h.word
					}
				}
				log = ""
				if _, err := w.Exec(Local, e, Do(action)); log != want || (err == nil) != w.Alive(e) {
					rt.Fatalf("%s on %v ran %q, not %q: %v", action, e, log, want, err)
				}
			}
		}
	})
}

func TestExecAllocatesNothing(t *testing.T) {
	w, sum := NewWorld(), float32(0)
	walk := func(c *Call) error { x, err := c.Float(0, 0); sum += x; return err }
	for range 100_000 {
		connect(t, w, w.Spawn(), "Walk", walk)
	}
	action := Do("walk", "1")
	allocs := alloctest.PerRun(8, func() { // several runs, so that a stray allocation by the runtime rounds away
		for e := range w.All() {
			must(w.Exec(Local|Server, e, action))
		}
	})
	if allocs != 0 || sum != 900_000 { // one warm-up and eight runs
		t.Errorf("%v allocations, sum %v", allocs, sum)
	}
}

func TestHandlersOfOneActionComeAndGoInAnyOrder(t *testing.T) {
	w, r := NewWorld(), rand.New(rand.NewPCG(1, 2))
	e, connections := w.Spawn(), map[int]Connection{}
	var want, got []int
	for id := range 2000 {
		if len(want) > 0 && r.IntN(8) < len(want) {
			i := r.IntN(len(want))
			w.Disconnect(connections[want[i]])
			want = slices.Delete(want, i, i+1)
		} else {
			connections[id], _ = w.Connect(e, Handler{Action: "Go", Func: func(*Call) error { got = append(got, id); return nil }})
			want = append(want, id)
		}
		got = got[:0]
		if _, err := w.Exec(Local, e, Do("Go")); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v ran (error: %v); want %v", got, err, want)
		}
		if links := len(w.slots[e.index()].links); links > 2*len(want)+1 {
			t.Fatalf("%d handlers keep %d links", len(want), links)
		}
	}
}

// BenchmarkManyListeners connects listeners to one entity and removes them, oldest first. Its cost for each should not grow.
func BenchmarkManyListeners(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			w := NewWorld()
			bell, listeners := w.Spawn(), make([]ID, n)
			for b.Loop() {
				for i := range listeners {
					listeners[i] = w.Spawn()
					if _, err := w.Connect(bell, Handler{Action: "Ring", Owner: listeners[i], Func: func(*Call) error { return nil }}); err != nil {
						b.Fatal(err)
					}
				}
				for _, e := range listeners {
					w.Remove(e)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/listener")
		})
	}
}
