package component

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

func (r *rig) runAt(rate, frames int) {
	r.t.Helper()
	for range frames {
		if err := errors.Join(r.Update(nil, time.Second/time.Duration(rate)), r.Physics().Step(nil, 1/float32(rate))); err != nil {
			r.t.Fatal(err)
		}
	}
}

func upright(x, y float32) Body {
	return Body{Position: geom.V(x, y), FixedRotation: true, Shapes: []physics.Shape{physics.Box(0.8, 0.8)}}
}

func TestACharacterWalksRidesAndDrops(t *testing.T) {
	for _, up := range []float32{1, -1} {
		r := newRig(t, Config{YUp: up > 0})
		if err := r.Physics().SetGravity(geom.V(0, -20*up)); err != nil {
			t.Fatal(err)
		}
		r.spawn("", Body{Kind: physics.Static, Position: geom.V(0, -3*up), Shapes: []physics.Shape{physics.Box(40, 2)}})
		r.spawn("", Body{Kind: physics.Kinematic, Velocity: geom.V(1, 0), Shapes: []physics.Shape{physics.Chain(geom.V(-9*up, 0), geom.V(9*up, 0))}})
		e := r.spawn("", upright(0, 0.4*up), Movable{SideView: true, JumpSpeed: 10})
		r.do(e, "WalkLeft(2)")
		r.run(100)
		r.wantAt(e, 0, 0.4*up, 0.1)
		if velocity := r.Velocity(e); !r.OnGround(e) || velocity.Sub(geom.V(1, 0)).Len() > 0.01 {
			t.Errorf("riding at %v", velocity)
		}
		r.do(e, "Drop")
		r.run(50)
		r.wantAt(e, 0.5, -1.6*up, 0.15)
		r.do(e, "Jump(start)")
		r.run(2)
		r.do(e, "Jump(stop)")
		r.run(50)
		r.wantAt(e, 0.5, -1.6*up, 0.15)
		r.do(e, "Jump")
		r.run(50)
		r.wantAt(e, 0.7, 0.4*up, 0.2)
	}
}

func TestASideViewSpriteIsMirroredAndStaysUpright(t *testing.T) {
	img := image.NewRGBA(image.Rect(0, 0, 2, 2))
	img.Set(1, 0, color.White) // its nose, at the top right
	r := newRig(t, Config{})
	e := r.spawn("", upright(16, 16), Movable{SideView: true, Speed: 0.01},
		Sprite{Image: must(render.NewSprite(img, render.Nearest)), Size: geom.V(8, 8), Offset: geom.V(4, 0), Face: true})
	for _, c := range []struct {
		action string
		nose   int
	}{{"WalkRight(0.001)", 22}, {"WalkLeft(0.001)", 10}, {"Steer(0, 1)", 10}} {
		r.do(e, c.action)
		if r.run(10); r.pixel(c.nose, 14).A != 255 || r.pixel(32-c.nose, 14).A+r.pixel(c.nose, 18).A != 0 {
			t.Errorf("after %s the nose is not at x=%d, above the middle", c.action, c.nose)
		}
	}
}

func TestNavigatorsArriveAtAnySpeedAndRate(t *testing.T) {
	for i, grid := range []*ai.Grid{aitest.Maze(9, 1, 1), aitest.Scatter(12, 0.2, 3)} {
		ends := aitest.OpenCells(grid, 40, 1)
		from, to, longest := ends[0], ends[0], 0.0
		for _, end := range ends {
			if path, _ := ai.NewPathfinder(grid).Find(from, end); path.Length > longest {
				to, longest = end, path.Length
			}
		}
		goal := ai.Center(to).Add(geom.V(0.45, -0.45))
		for _, rate := range []int{10, 60} {
			for _, m := range []Movable{{Speed: 3}, {Speed: 20}, {Speed: 60}, {Speed: 200}, {Speed: 10, Acceleration: 4}} {
				r, start := newRig(t, Config{}), ai.Center(from)
				for cell, cost := range grid.Cells() {
					if cost == ai.Blocked {
						r.spawn("", Body{Kind: physics.Static, Position: ai.Center(cell), Shapes: []physics.Shape{physics.Box(1, 1)}})
					}
				}
				e := r.spawn("", upright(start.X, start.Y), m, Navigator{Grid: grid, OnArrive: Fire("log", "Note(there)")})
				r.do(e, fmt.Sprintf("GoTo(%v, %v)", goal.X, goal.Y))
				r.runAt(rate, rate*int(longest))
				if r.runAt(rate, 2*rate); len(r.notes) != 1 || r.Position(e).Sub(goal).Len() > 0.8 {
					t.Errorf("map %d, %+v at %d Hz: it ended at %v, not %v, with %q", i, m, rate, r.Position(e), goal, r.notes)
				}
			}
		}
	}
}

func TestANavigatorFreesItselfFromASeamBetweenTiles(t *testing.T) {
	r, grid := newRig(t, Config{}), ai.NewGrid(10, 3)
	grid.Fill(image.Rect(0, 2, 10, 3), ai.Blocked)
	r.spawn("", Body{Kind: physics.Static, Position: geom.V(5.5, 2.48), Shapes: []physics.Shape{physics.Box(1, 1)}})
	e := r.spawn("", Body{Position: geom.V(6.4, 1.599), FixedRotation: true, Shapes: []physics.Shape{physics.Box(0.8, 0.8)}}, Movable{Speed: 60}, Navigator{Grid: grid})
	r.do(e, "GoTo(0.5, 1.5)")
	r.run(120)
	r.wantAt(e, 0.5, 1.5, 0.25)
}

func TestANavigatorFindsANewWayWhenItIsBlocked(t *testing.T) {
	r, grid := newRig(t, Config{}), ai.NewGrid(10, 5)
	e := r.spawn("", upright(0.5, 0.5), Movable{}, Navigator{Grid: grid})
	r.do(e, "GoTo(9.5, 0.5)")
	grid.Fill(image.Rect(4, 0, 5, 4), ai.Blocked)
	r.spawn("", Body{Kind: physics.Static, Position: geom.V(4.5, 2), Shapes: []physics.Shape{physics.Box(1, 4)}})
	r.run(250)
	r.wantAt(e, 9.5, 0.5, 0.25)
}

func TestTriggersSeeWhatCrossesBetweenLooks(t *testing.T) {
	for _, zone := range []Zone{Area(geom.Rect{Min: geom.V(-0.1, -1), Max: geom.V(0.1, 1)}), Proximity(1), Volume(physics.Box(0.2, 1))} {
		for _, others := range []int{0, 30} {
			r := newRig(t, Config{})
			for i := range others {
				r.spawn("", Place{Position: geom.V(5*float32(i), 50)}, noting(zone))
			}
			gate := r.spawn("gate", Place{Position: geom.V(25, 0)}, noting(zone))
			fly := func(name string, y float32) entity.ID {
				b := ball(0, y)
				b.Velocity = geom.V(500, 0)
				return r.spawn(name, b)
			}
			fly("hit", 0.7)
			fly("miss", -1.3)
			r.run(6)
			r.wantNotes("in hit, out hit")

			still := r.spawn("still", ball(0, 0))
			r.run(1)
			r.do(still, "Teleport(50, 0)")
			r.run(1)
			if err := r.Physics().SetTransform(r.BodyOf(still), geom.At(geom.V(-5, 0), 0)); err != nil {
				t.Fatal(err)
			}
			r.run(1)
			r.do(gate, "Teleport(-30, 0)")
			r.run(2)
			r.wantNotes("")

			if err := r.Add(gate, Movable{Speed: 500, Acceleration: 1e6}); err != nil {
				t.Fatal(err)
			}
			r.do(gate, "WalkRight(40)")
			r.run(6)
			r.wantNotes("in still, out still")
		}
	}
}

func TestTriggersCountTheSameAtAnyRate(t *testing.T) {
	count := func(rate int) int {
		r, random := newRig(t, Config{}), rand.New(rand.NewPCG(1, 2))
		spot := func() geom.Vec { return geom.V(40*random.Float32(), 40*random.Float32()) }
		for i := range 30 {
			trigger := noting([]Zone{Proximity(0.5), Area(geom.Rect{Max: geom.V(2, 0.1)}), Volume(physics.Box(1, 0.1))}[i%3])
			trigger.Filter.Tags = []string{"bird"}
			r.spawn("", Place{spot(), float32(i)}, trigger)
		}
		for i := range 60 {
			shape := physics.Circle(0.2).WithFilter(physics.Filter{Group: -1})
			r.spawn("", Body{Position: spot(), Velocity: spot().Sub(geom.V(20, 20)).Scale(1 / float32(1+i%20)), Shapes: []physics.Shape{shape}}, Tags{"bird"})
		}
		r.runAt(rate, 4*rate+1)
		return len(r.notes)
	}
	if slow, fast := count(2), count(200); slow != fast || fast < 20 {
		t.Errorf("%d entries and exits at 2 Hz, and %d at 200 Hz", slow, fast)
	}
}

func TestTimedStatesDoNotDrift(t *testing.T) {
	for _, rate := range []int{30, 60, 144} {
		for _, period := range []time.Duration{time.Second, time.Second / 4} {
			r := newRig(t, Config{})
			r.spawn("", Logic{States: []State{{Name: "a"}}, Transitions: []Transition{{From: "a", To: "a", After: period, Fire: Fire("log", "Note")}}})
			if r.runAt(rate, 20*rate); len(r.notes) != int(20*time.Second/period) {
				t.Errorf("%d Hz: %d states of %v in 20 s", rate, len(r.notes), period)
			}
		}
	}
}

func TestANavigatorThatIsTooWideSaysSo(t *testing.T) {
	r, grid := newRig(t, Config{}), ai.NewGrid(9, 5)
	for _, y := range []int{0, 1, 3, 4} {
		grid.Set(image.Pt(5, y), ai.Blocked)
		r.spawn("", Body{Kind: physics.Static, Position: ai.Center(image.Pt(5, y)), Shapes: []physics.Shape{physics.Box(1, 1)}})
	}
	body := Body{Position: geom.V(1.5, 2.5), FixedRotation: true, Shapes: []physics.Shape{physics.Box(1.5, 1.5)}}
	r.do(r.spawn("truck", body, Movable{}, Navigator{Grid: grid}), "GoTo(7.5, 2.5)")
	var err error
	for frame := 0; frame < 200 && err == nil; frame++ {
		err = errors.Join(r.Update(nil, frameTime), r.Physics().Step(nil, float32(frameTime.Seconds())))
	}
	wantError(t, err, "truck has stopped: its body is 1.50 cells wide")
	r.run(100) // it says so once
}
