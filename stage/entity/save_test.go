package entity_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/entity"
)

// A town is a world that changes at random, and a log of all that its handlers see.
type town struct {
	*entity.World
	t      testing.TB
	purses *entity.Store[[]int]
	links  *entity.Store[entity.Connection]
	log    strings.Builder
}

func newTown(t testing.TB) *town {
	w := &town{World: entity.NewWorld(), t: t}
	w.purses, w.links = entity.NewStore[[]int](w.World), entity.NewStore[entity.Connection](w.World)
	err := w.Register(entity.Handler{Name: "clerk", Func: func(c *entity.Call) error {
		purse := w.purses.Get(c.Entity)
		*purse = append(*purse, len(c.Arg()))
		fmt.Fprintln(&w.log, w.Name(c.Entity), c.Action, c.Arg(), *purse)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *town) live(seed uint64, steps int) string {
	w.log.Reset()
	random := rand.New(rand.NewPCG(seed, 0))
	for range steps {
		all := append(slices.Collect(w.All()), 0)
		e, other, action := all[random.IntN(len(all))], all[random.IntN(len(all))], fmt.Sprint("Do", random.IntN(3))
		var err error
		switch random.IntN(10) {
		case 0:
			err = w.purses.Set(w.Spawn(), nil)
		case 1:
			if e, err = w.SpawnNamed(fmt.Sprint("n", random.IntN(9))); err == nil {
				err = w.purses.Set(e, nil)
			}
		case 2:
			w.Remove(e)
		case 3, 4, 5:
			var c entity.Connection
			c, err = w.Connect(e, entity.Handler{Action: action, Name: "teller", Registered: "clerk", Owner: other, Arg: fmt.Sprint(random.IntN(200))})
			_ = w.links.Set(other, c) // other may be none
		case 6:
			if c := w.links.Get(e); c != nil {
				fmt.Fprintln(&w.log, w.Disconnect(*c))
			}
		case 7:
			fmt.Fprintln(&w.log, w.Revoke(other, "ann"), w.Grant(e, "ann"))
		default:
			_, err = w.Exec(entity.Local, e, entity.Do(action))
		}
		fmt.Fprintln(&w.log, err, w.Len(), w.Actions(e), w.Hash())
	}
	return w.log.String()
}

func (w *town) written() []byte {
	data, err := w.MarshalBinary()
	if err != nil {
		w.t.Fatal(err)
	}
	return data
}

func TestGoingBackGivesTheSameWorld(t *testing.T) {
	w, twin, loaded := newTown(t), newTown(t), newTown(t)
	var saved entity.World
	for seed := range uint64(60) {
		steps := 1 + int(seed%5*30)
		saved.CopyFrom(w.World)
		data := w.written()
		want := w.live(seed, steps)
		w.live(seed+1000, steps)
		w.CopyFrom(&saved)
		twin.CopyFrom(&saved)
		if err := loaded.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		for name, again := range map[string]*town{"itself": w, "a twin": twin, "a loaded one": loaded} {
			if again.live(seed, steps) != want {
				t.Fatalf("round %d differs in %s", seed, name)
			}
		}
	}
}

func TestClosuresAreKeptInMemoryAndNamedWhenWritten(t *testing.T) {
	w, calls := entity.NewWorld(), 0
	ogre, _ := w.SpawnNamed("ogre")
	if _, err := w.Connect(ogre, entity.Handler{Action: "Hurt(points)", Name: "Health", Func: func(*entity.Call) error { calls++; return nil }}); err != nil {
		t.Fatal(err)
	}
	if _, err := w.MarshalBinary(); err == nil || !strings.Contains(err.Error(), `"Health" of "Hurt(points)" on ogre is not registered`) {
		t.Errorf("writing gave %v", err)
	}
	var saved entity.World
	saved.CopyFrom(w)
	w.Remove(ogre)
	w.CopyFrom(&saved)
	if _, err := w.Exec(entity.Local, ogre, entity.Do("Hurt")); err != nil || calls != 1 {
		t.Errorf("%d calls, %v", calls, err)
	}
}

func TestALoadThatLacksSomethingChangesNothing(t *testing.T) {
	source := newTown(t)
	source.live(1, 200)
	w := entity.NewWorld()
	e := w.Spawn()
	for _, want := range []string{`"teller" of "Do`, "a store of []int"} {
		if err := w.UnmarshalBinary(source.written()); err == nil || !strings.Contains(err.Error(), want) || w.Len() != 1 || !w.Alive(e) {
			t.Errorf("got %v and %d entities; want an error with %q", err, w.Len(), want)
		}
		_ = w.Register(entity.Handler{Name: "clerk", Func: func(*entity.Call) error { return nil }}) // the second time is refused
	}
}

func TestSavingAWarmWorldAllocatesNothing(t *testing.T) {
	w, saved := newTown(t), new(entity.World)
	w.live(1, 300)
	frame := func() {
		w.Remove(w.Spawn())
		saved.CopyFrom(w.World)
	}
	if allocs := alloctest.PerRun(50, frame); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestReplacingAComponentMovesNoOther(t *testing.T) {
	w := entity.NewWorld()
	store, a, b := entity.NewStore[int](w), w.Spawn(), w.Spawn()
	_, _ = store.Set(a, 1), store.Set(b, 2) // both are alive
	held := store.Get(b)
	_ = store.Set(a, 3)
	if *held = 4; *store.Get(a) != 3 || *store.Get(b) != 4 {
		t.Errorf("the store holds %v", store.Values())
	}
}

func FuzzLoadWorld(f *testing.F) {
	source := newTown(f)
	for seed := range uint64(2) {
		source.live(seed, 25)
		f.Add(source.written())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newTown(t)
		if w.UnmarshalBinary(data) != nil && w.Len() != 0 {
			t.Error("a failed load changed the world")
		}
		for e := range w.All() {
			if w.purses.Get(e) == nil {
				w.Remove(e)
			}
		}
		w.live(1, 50)
	})
}

func TestAStalePointerIntoASparseStoreChangesNoEntity(t *testing.T) {
	w, rng := entity.NewWorld(), rand.New(rand.NewPCG(1, 2))
	store := entity.NewSparseStore[entity.ID](w)
	var living []entity.ID
	kept := map[*entity.ID]entity.ID{}
	for step := range 3000 {
		if len(living) == 0 || rng.IntN(100) < 70-step/60 {
			e := w.Spawn()
			_ = store.Set(e, e) // it is alive
			living, kept[store.Get(e)] = append(living, e), e
		} else {
			i := rng.IntN(len(living))
			kept[store.Get(living[i])] = living[i]
			w.Remove(living[i])
			living = slices.Delete(living, i, i+1)
		}
		if step%50 != 0 {
			continue
		}
		for pointer, e := range kept {
			*pointer = e
		}
		var seen []entity.ID
		for e, value := range store.All() {
			if seen = append(seen, e); *value != e {
				t.Fatalf("step %d: a pointer from %v changed %v", step, *value, e)
			}
		}
		if !slices.Equal(seen, living) || store.Len() != len(living) || len(store.Values()) > 2*len(living)+33 {
			t.Fatalf("step %d: got %v in %d places, want %v", step, seen, len(store.Values()), living)
		}
	}
}

func TestALoopOverASparseStoreMaySetAndDelete(t *testing.T) {
	w := entity.NewWorld()
	store := entity.NewSparseStore[int](w)
	var all []entity.ID
	for i := range 300 {
		all = append(all, w.Spawn())
		_ = store.Set(all[i], i) // it is alive
	}
	var seen []int
	for e, value := range store.All() {
		seen = append(seen, *value)
		for _, next := range all[*value+1 : *value+10] {
			store.Delete(next)
		}
		_ = store.Set(w.Spawn(), -1)
		*store.Get(e) = -2
	}
	if len(seen) != 30 || seen[29] != 290 || store.Len() != 60 {
		t.Errorf("it saw %v, and left %d", seen, store.Len())
	}
	data, err := w.MarshalBinary()
	loaded := entity.NewWorld()
	other := entity.NewSparseStore[int](loaded)
	if err := errors.Join(err, loaded.UnmarshalBinary(data)); err != nil || other.Len() != 60 || !slices.Equal(other.Entities(), store.Entities()) {
		t.Errorf("the loaded store has %v, with %v", other.Entities(), err)
	}
}

func TestAStoreMadeAfterTheStartIsLoadedToo(t *testing.T) {
	start := func() (*entity.World, *pipeline.Pipeline) {
		w, p := entity.NewWorld(), pipeline.New(pipeline.Config{})
		t.Cleanup(func() { p.Close() })
		entity.NewStore[int](w) // which makes the type known to checkpoints
		p.Add("entities", entity.NewStage(w))
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
		return w, p
	}
	w, p := start()
	e, store := w.Spawn(), entity.NewSparseStore[int](w)
	var saved, read pipeline.Checkpoint
	if err := errors.Join(store.Set(e, 1), p.Save(&saved), store.Set(e, 2)); err != nil {
		t.Fatal(err)
	}
	data, err := saved.MarshalBinary()
	if err := errors.Join(err, read.UnmarshalBinary(data), p.Restore(&read), p.Step()); err != nil || *store.Get(e) != 1 {
		t.Errorf("the store holds %v, with %v", store.Values(), err)
	}
	other, q := start()
	err = q.Restore(&read)
	if values := entity.NewSparseStore[int](other).Values(); err != nil || !slices.Equal(values, []int{1}) {
		t.Errorf("a store made after the load holds %v, with %v", values, err)
	}
}
