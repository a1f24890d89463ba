package component

import (
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// A fair has every kind of component, and a store of its own that it does not declare.
type fair struct {
	*rig
	grid   *ai.Grid
	scores *entity.Store[int]
}

func newFair(t testing.TB) *fair {
	f := &fair{rig: crowd(t, 20, 10, true), grid: ai.NewGrid(12, 12)}
	f.scores = entity.NewStore[int](f.world)
	f.spawn("guide", Place{Position: geom.V(1, 1)}, Movable{}, Navigator{Grid: f.grid, OnArrive: Fire("log", "Note(there)")})
	f.spawn("hero", upright(-9, 0), Movable{SideView: true}, Speaker{})
	return f
}

// stir does something at random.
func (f *fair) stir(random *rand.Rand) {
	name, spot := fmt.Sprint("guest", random.IntN(4)), func() float32 { return 10 * random.Float32() }
	guest, _ := f.world.Find(name)
	try := func(name, action string) {
		e, _ := f.world.Find(name)
		_, err := f.world.Exec(entity.Local, e, entity.MustParse(action))
		f.notes = append(f.notes, fmt.Sprint(err != nil))
	}
	switch random.IntN(8) {
	case 0:
		if f.world.Remove(guest); guest == 0 {
			guest = f.spawn(name, ball(spot(), spot()), Tags{name}, Movable{}, doorLogic(), noting(Volume(physics.Circle(2))),
				Sprite{Image: square(image.Black)}, Emitter{Rate: 100, Speed: 1}, InputMapper{Bindings: WASD()})
			_ = f.scores.Set(guest, random.Int()) // it is alive
		}
	case 1:
		try(name, "Unlock(gold)")
	case 2:
		try(name, fmt.Sprintf("AddTransition(*, %dms, open, log, Note(edited))", 1+random.IntN(200)))
	case 3:
		try("guide", fmt.Sprintf("GoTo(%v, %v)", spot(), spot()))
	case 4:
		try("hero", []string{"Jump", "WalkRight(3)"}[random.IntN(2)])
	case 5:
		f.Input([]input.Event{{Kind: []input.Kind{input.Press, input.Release}[random.IntN(2)], Key: input.KeyD}})
	}
}

// report returns all that the fair has seen since the last one, and all that it is now.
func (f *fair) report() string {
	seen := fmt.Sprint(f.notes, f.scores.Values(), f.world.Hash(), f.Physics().Hash(), f.Time(), f.pixel(3, 3))
	for _, k := range f.kinds {
		root := state.RootOf(k.name, k.store)
		seen += fmt.Sprintln(k.name, must(root.Type.Hash(root.Addr, 1)))
	}
	f.notes = nil
	return seen
}

func TestAPipelineGoesBackWithItsScene(t *testing.T) {
	build := func(threads int) (*fair, *pipeline.Pipeline) {
		f, p := newFair(t), pipeline.New(pipeline.Config{Threads: threads})
		t.Cleanup(func() { p.Close() })
		f.spawn("picky", Trigger{Zone: Proximity(9), Filter: Filter{Func: func(e entity.ID) bool { return f.scores.Get(e) != nil }}})
		p.Add("stir", stage.New(func(s *stage.Setup) stage.Func {
			s.State("grid", f.grid)
			random := s.Rand()
			return func(*stage.Frame) error {
				f.grid.Set(image.Pt(3+random.IntN(6), random.IntN(12)), ai.Cost(random.IntN(3)))
				f.stir(random)
				return nil
			}
		}), f.Mutates())
		p.Add("scene", f.Scene)
		p.Add("physics", physics.NewStage(f.Physics()))
		p.Add("draw", f.Drawing("world"))
		return f, p
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	f, p := build(1)
	var saved, read pipeline.Checkpoint
	for round := range 6 {
		run := func(f *fair, p *pipeline.Pipeline) string {
			for range 5 + 10*round {
				check(p.Step())
			}
			return f.report()
		}
		check(p.Save(&saved))
		check(read.UnmarshalBinary(must(saved.MarshalBinary())))
		want := run(f, p)
		for name, c := range map[string]*pipeline.Checkpoint{"in memory": &saved, "written": &read} {
			other, q := build(4)
			run(f, p)
			check(p.Restore(c))
			check(q.Restore(c))
			if here, there := run(f, p), run(other, q); here != want || there != want {
				t.Fatalf("round %d, %s: want\n%s\ngot here\n%s\nand in a new pipeline\n%s", round, name, want, here, there)
			}
		}
	}
}

func TestASceneGoesBackByItself(t *testing.T) {
	newLibrary := func() *fair {
		f := newFair(t)
		log := must(f.world.Find("log"))
		f.world.DisconnectNamed(log, "handler")
		note := entity.Handler{Action: "Note", Name: "log", Func: func(c *entity.Call) error {
			f.notes = append(f.notes, c.Action.Params...)
			return nil
		}}
		if err := f.world.Register(note); err != nil {
			t.Fatal(err)
		}
		must(f.world.Connect(log, note))
		return f
	}
	f := newLibrary()
	var saved Scene
	for seed := range uint64(5) {
		run := func(f *fair, seed uint64) string {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 40 {
				f.stir(random)
				f.run(1)
			}
			return f.report()
		}
		saved.CopyFrom(f.Scene)
		loaded := newLibrary()
		if err := loaded.UnmarshalBinary(must(f.MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		want := run(f, seed)
		run(f, seed+100)
		f.CopyFrom(&saved)
		if here, there := run(f, seed), run(loaded, seed); here != want || there != want {
			t.Fatalf("round %d: want\n%s\ngot here\n%s\nand after loading\n%s", seed, want, here, there)
		}
	}
}

func TestASaveKeepsItsMeaningInAProgramWithMoreEntities(t *testing.T) {
	build := func(later bool) (*rig, *pipeline.Pipeline) {
		r, p := newRig(t, Config{}), pipeline.New(pipeline.Config{})
		t.Cleanup(func() { p.Close() })
		if later {
			r.spawn("new", Sprite{Image: square(image.Black)}, Emitter{Rate: 99}, Trigger{Zone: Proximity(1), Filter: Filter{Func: func(entity.ID) bool { return false }}})
		}
		gate := noting(Proximity(9))
		gate.Filter.Func = func(entity.ID) bool { return true }
		r.spawn("gate", Sprite{Frames: []*render.Sprite{square(image.White)}, Size: geom.V(9, 9)}, Emitter{}, gate)
		r.spawn("ann", Place{Position: geom.V(5, 0)})
		r.AddTo(p, "")
		return r, p
	}
	_, old := build(false)
	r, p := build(true)
	var saved, read pipeline.Checkpoint
	if err := errors.Join(old.Save(&saved), read.UnmarshalBinary(must(saved.MarshalBinary())), p.Restore(&read), p.Step()); err != nil {
		t.Fatal(err)
	}
	if r.wantNotes("in ann"); r.pixel(1, 1).R != 255 || r.Particles(must(r.world.Find("gate"))) != 0 {
		t.Errorf("the gate is drawn as %v, or has another's emitter", r.pixel(1, 1))
	}
}

func TestALateClosureIsNamedWhenACheckpointIsWritten(t *testing.T) {
	r, p := newRig(t, Config{}), pipeline.New(pipeline.Config{})
	defer p.Close()
	p.Add("scene", r.Scene)
	if err := p.Step(); err != nil {
		t.Fatal(err)
	}
	must(r.world.Connect(r.spawn("ogre"), entity.Handler{Action: "Hurt", Func: func(*entity.Call) error { r.notes = nil; return nil }}))
	var saved pipeline.Checkpoint
	if err := p.Save(&saved); err != nil {
		t.Fatal(err)
	}
	_, err := saved.MarshalBinary()
	wantError(t, err, `"Hurt" on ogre is not registered`)
}

func TestStoresMayHoldAnythingUntilTheyAreSaved(t *testing.T) {
	r, p := newRig(t, Config{}), pipeline.New(pipeline.Config{})
	defer p.Close()
	_ = entity.NewStore[chan int](r.world).Set(r.spawn(""), make(chan int)) // it is alive
	p.Add("scene", r.Scene)
	p.HashRun()
	if err := p.Step(); err != nil {
		t.Fatal(err)
	}
	var saved pipeline.Checkpoint
	err := p.Save(&saved)
	if err == nil {
		_, err = saved.MarshalBinary()
	}
	if err == nil || !strings.Contains(err.Error(), "chan") {
		t.Errorf("saving a channel gave %v", err)
	}
}

func TestADisabledScenesTimeStandsStill(t *testing.T) {
	r, p := newRig(t, Config{}), pipeline.New(pipeline.Config{})
	defer p.Close()
	e := r.spawn("", Logic{States: []State{{Name: "a"}, {Name: "b"}}, Transitions: []Transition{{From: "a", To: "b", After: time.Second}}})
	p.Add("scene", r.Scene)
	for i, c := range []struct {
		change func(string) error
		frames int
		want   string
	}{{p.Enable, 31, "a"}, {p.Disable, 100, "a"}, {p.Enable, 29, "a"}, {p.Enable, 1, "b"}} {
		err := c.change("scene")
		for range c.frames {
			if err == nil {
				err = p.Step()
			}
		}
		if err != nil || r.StateOf(e) != c.want {
			t.Fatalf("step %d: in state %s at %v, with %v", i, r.StateOf(e), r.Time(), err)
		}
	}
}
