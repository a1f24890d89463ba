package component

import (
	"image"
	"runtime"
	"testing"
	"weak"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func TestWalking(t *testing.T) {
	for _, yUp := range []bool{false, true} {
		for _, where := range []Component{Place{}, ball(0, 0)} {
			r := newRig(t, Config{YUp: yUp})
			e, up := r.spawn("", where, Movable{Speed: 4}), r.up().Y
			r.do(e, "WalkForward(start)")
			r.run(50)
			r.do(e, "WalkForward(STOP)")
			r.run(20)
			r.wantAt(e, 0, 4*up, 0.01)

			r.do(e, "WalkBackward(3)", "WalkLeft(3)")
			r.run(20)
			if speed := r.Velocity(e).Len(); speed < 3.99 || speed > 4.01 {
				t.Errorf("a diagonal goes at %v", speed)
			}
			r.run(80)
			r.wantAt(e, -3, up, 0.1)

			r.do(e, "Steer(100, 0)")
			r.run(50)
			r.do(e, "Stop")
			r.run(20)
			r.wantAt(e, 1, up, 0.1)

			for _, bad := range []string{"WalkLeft(fast)", "WalkLeft(-1)", "WalkLeft(NaN)", "Steer(1)", "Teleport(1e30, 0)"} {
				_, err := r.world.Exec(entity.Local, e, entity.MustParse(bad))
				wantError(t, err, bad)
			}
		}
	}
}

func TestJumpingNeedsGround(t *testing.T) {
	r := newRig(t, Config{YUp: true})
	if err := r.Physics().SetGravity(geom.V(0, -10)); err != nil {
		t.Fatal(err)
	}
	r.spawn("", Body{Kind: physics.Static, Position: geom.V(0, -1), Shapes: []physics.Shape{physics.Box(20, 1)}})
	e := r.spawn("", ball(0, 0), Movable{SideView: true})
	r.run(5)
	for range 25 { // those in the air do nothing
		r.do(e, "Jump")
		r.run(1)
	}
	r.wantAt(e, 0, 1.25, 0.15)
	r.run(60)
	r.wantAt(e, 0, 0, 0.05)
}

func TestAHopLiftsOnlyTheSprite(t *testing.T) {
	r := newRig(t, Config{})
	e := r.spawn("", Place{Position: geom.V(8, 20)}, Movable{JumpSpeed: 20}, Sprite{Image: square(image.White), Size: geom.V(4, 4)})
	r.do(e, "Jump")
	r.run(50)
	r.wantAt(e, 8, 20, 0)
	high := r.pixel(8, 10)
	r.run(55)
	if high.A != 255 || r.pixel(8, 20).A != 255 {
		t.Errorf("drawn as %v at the top, and %v after landing", high, r.pixel(8, 20))
	}
}

func TestAMapperSwitchesBetweenEntitiesWithNoKeyStuck(t *testing.T) {
	r := newRig(t, Config{})
	for _, name := range []string{"ann", "car"} {
		e := r.spawn(name)
		for _, action := range []string{"WalkForward", "Jump"} {
			must(r.world.Connect(e, entity.Handler{Action: action, Func: func(c *entity.Call) error {
				r.notes = append(r.notes, name+"."+c.Action.String())
				return nil
			}}))
		}
	}
	keys := func(kind input.Kind, keys ...input.Key) {
		for _, key := range keys {
			r.Input([]input.Event{{Kind: kind, Key: key}})
		}
	}
	pad := r.spawn("", InputMapper{Bindings: WASD(), Target: must(r.world.Find("ann"))})
	keys(input.Press, input.KeyW, input.KeyUp, input.KeySpace)
	keys(input.Release, input.KeyUp)
	r.wantNotes("ann.WalkForward(start), ann.Jump")
	r.do(pad, "Control(car)")
	r.wantNotes("ann.WalkForward(stop), car.WalkForward(start)")
	r.do(pad, "Disable")
	keys(input.Release, input.KeyW)
	keys(input.Press, input.KeyW)
	r.wantNotes("car.WalkForward(stop)")
	r.do(pad, "Enable")
	r.world.Remove(pad)
	r.wantNotes("car.WalkForward(start), car.WalkForward(stop)")
}

func TestAGridThatNoNavigatorUsesIsLetGo(t *testing.T) {
	s := NewScene(Config{})
	e := must(s.Spawn("bot", Place{}, Movable{}))
	var levels []weak.Pointer[ai.Grid]
	for range 3 {
		grid := ai.NewGrid(10, 10)
		if err := s.Add(e, Navigator{Grid: grid}); err != nil {
			t.Fatal(err)
		}
		must(s.Exec(e, "GoTo", "5", "5"))
		levels = append(levels, weak.Make(grid))
	}
	runtime.GC()
	for i, grid := range levels {
		if held := grid.Value() != nil; held != (i == len(levels)-1) {
			t.Errorf("the grid of level %d is held: %v", i, held)
		}
	}
	runtime.KeepAlive(s)
}

func TestANavigatorGoesRoundAWall(t *testing.T) {
	r, grid := newRig(t, Config{}), ai.NewGrid(10, 10)
	grid.Fill(image.Rect(4, 0, 6, 8), ai.Blocked)
	r.spawn("", Body{Kind: physics.Static, Position: geom.V(10, 8), Shapes: []physics.Shape{physics.Box(4, 16)}})
	r.spawn("flag", Place{Position: geom.V(17, 1)})
	e := r.spawn("bot", ball(1, 1), Movable{Speed: 8}, Navigator{Grid: grid, CellSize: 2, OnArrive: Fire("log", "Note($self)")})
	_, err := r.Exec(e, "GoTo", "10", "2")
	wantError(t, err, "no path")
	r.do(e, "GoTo(flag)")
	r.run(350)
	r.wantAt(e, 17, 1, 0.5)
	r.wantNotes("bot")
}
