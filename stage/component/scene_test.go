package component

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

const frameTime = 20 * time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a scene with a physics world, and an entity "log" whose Note action keeps its parameters.
type rig struct {
	*Scene
	t     testing.TB
	notes []string
}

func newRig(t testing.TB, config Config) *rig {
	config.Physics = must(physics.NewWorld(physics.Config{}))
	r := &rig{Scene: NewScene(config), t: t}
	must(r.world.Connect(r.spawn("log"), entity.Handler{Action: "Note", Func: func(c *entity.Call) error {
		r.notes = append(r.notes, strings.Join(c.Action.Params, " "))
		return nil
	}}))
	return r
}

func (r *rig) spawn(name string, components ...Component) entity.ID {
	return must(r.Spawn(name, components...))
}

func (r *rig) do(e entity.ID, actions ...string) (value string) {
	r.t.Helper()
	for _, action := range actions {
		result, err := r.world.Exec(entity.Local, e, entity.MustParse(action))
		if err != nil || result.Handled == 0 {
			r.t.Fatalf("%s: %+v, %v", action, result, err)
		}
		value = result.Value()
	}
	return value
}

func (r *rig) run(frames int) {
	r.t.Helper()
	for range frames {
		if err := errors.Join(r.Update(nil, frameTime), r.Physics().Step(nil, float32(frameTime.Seconds()))); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) wantNotes(want string) {
	r.t.Helper()
	if got := strings.Join(r.notes, ", "); got != want {
		r.t.Errorf("notes are %q; want %q", got, want)
	}
	r.notes = nil
}

func (r *rig) wantAt(e entity.ID, x, y, within float32) {
	r.t.Helper()
	if at := r.Position(e); !(at.Sub(geom.V(x, y)).Len() <= within) {
		r.t.Errorf("%s is at %v; want (%v, %v)", r.world.Name(e), at, x, y)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v; want an error with %q", err, part)
	}
}

func ball(x, y float32) Body {
	return Body{Position: geom.V(x, y), Shapes: []physics.Shape{physics.Circle(0.5)}}
}

func square(c color.Color) *render.Sprite {
	img := image.NewRGBA(image.Rect(0, 0, 4, 4))
	draw.Draw(img, img.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return must(render.NewSprite(img, render.Nearest))
}

func (r *rig) pixel(x, y int) color.RGBA {
	var list render.List
	r.Draw(nil, &list)
	return must(new(render.Renderer).Draw(nil, &render.Scene{Width: 32, Height: 32, Lists: []*render.List{&list}})).RGBAAt(x, y)
}

func TestBadComponentsLeaveNothingBehind(t *testing.T) {
	r, nan := newRig(t, Config{}), float32(math.NaN())
	two := []State{{Name: "shut"}, {Name: "open"}}
	for want, c := range map[string]Component{
		"Movable of thing: Speed is NaN": Movable{Speed: nan},
		"is not finite":                  Place{Angle: nan},
		"has no Zone":                    Trigger{},
		"distance is -1":                 Trigger{Zone: Proximity(-1)},
		"closing bracket":                Trigger{Zone: Proximity(1), OnExit: Fire(Self, "Hide(")},
		`did you mean "open"`:            Logic{States: two, Transitions: []Transition{{From: "shut", To: "opn", On: "Go"}}},
		"either an action or":            Logic{States: two, Transitions: []Transition{{From: "shut", To: "open"}}},
		"only a trigger has":             Logic{States: []State{{Name: "a", OnExit: Fire(Other, "Hide")}}},
		"either an Image or Frames":      Sprite{},
		"its Max is -1":                  Emitter{Max: -1},
		"needs a Grid":                   Navigator{},
		"no script host":                 Script{File: "a.js"},
		"its Bus is 99":                  Speaker{Bus: 99},
		"is nil":                         nil,
	} {
		_, err := r.Spawn("thing", ball(0, 0), c)
		wantError(t, err, want)
		if r.world.Len() != 1 || r.Physics().Len() != 0 {
			t.Fatalf("%q left %d entities and %d bodies", want, r.world.Len(), r.Physics().Len())
		}
	}
}

func TestReplacingAndDetachingKeepsHandlersInStep(t *testing.T) {
	r := newRig(t, Config{})
	e := r.spawn("", ball(0, 0), Movable{}, Movable{Speed: 2}, ball(1, 1))
	if result := must(r.Exec(e, "Reset")); result.Handled != 2 || r.Physics().Len() != 1 || r.EntityOf(r.BodyOf(e)) != e {
		t.Errorf("%d handlers, %d bodies", result.Handled, r.Physics().Len())
	}
	Movable{}.Detach(r.Scene, e)
	Body{}.Detach(r.Scene, e)
	if actions := r.world.Actions(e); len(actions) != 0 || r.Physics().Len() != 0 {
		t.Errorf("left with %v", actions)
	}
}

func TestPeersEditOnlyIfTrusted(t *testing.T) {
	r := newRig(t, Config{Trust: func(o entity.Origin) bool { return o == "server" }})
	e := r.spawn("", ball(0, 0), Movable{})
	must(r.world.ExecFrom("eve", e, entity.Do("Jump")))
	if _, err := r.world.ExecFrom("eve", e, entity.Do("Remove")); !errors.Is(err, entity.ErrRefused) || !r.world.Alive(e) {
		t.Errorf("eve's Remove gave %v", err)
	}
	must(r.world.ExecFrom("server", e, entity.Do("Remove")))
	if r.world.Alive(e) || r.Physics().Len() != 0 {
		t.Error("the server could not remove it")
	}
}

func TestEffectsEditTheSceneWhoeverSetThemOff(t *testing.T) {
	r := newRig(t, Config{})
	door := r.spawn("", Place{}, Logic{
		States:      []State{{Name: "shut"}, {Name: "open", OnEnter: Fire(Self, "Teleport(0, 3)")}},
		Transitions: []Transition{{From: "shut", On: "Unlock", To: "open"}},
	})
	must(r.world.ExecFrom("ann", door, entity.Do("Unlock")))
	if _, err := r.world.ExecFrom("ann", door, entity.Do("Teleport", "9", "9")); !errors.Is(err, entity.ErrRefused) {
		t.Errorf("ann's own Teleport gave %v", err)
	}
	r.wantAt(door, 0, 3, 0)
}

func TestADoorThatIsNotSolidLetsBodiesThrough(t *testing.T) {
	r := newRig(t, Config{})
	door := r.spawn("", Body{Kind: physics.Static, Position: geom.V(3, 0), Shapes: []physics.Shape{physics.Box(1, 9)}})
	e := r.spawn("", ball(0, 0), Movable{})
	for _, step := range []struct {
		action string
		x      float32
	}{{"Solid", 2}, {"Solid(off)", 5}, {"Reset", 2}} {
		r.do(door, step.action)
		r.do(e, "Reset", "WalkRight(5)")
		r.run(80)
		r.wantAt(e, step.x, 0, 0.1)
	}
}

func TestVisibilityAndResetReachWhateverHasThem(t *testing.T) {
	r, red := newRig(t, Config{}), color.RGBA{255, 0, 0, 255}
	e := r.spawn("", Place{Position: geom.V(8, 8)}, Sprite{Image: square(color.White), Size: geom.V(4, 4), Tint: render.Hex(0xff0000)},
		Emitter{Size: 4, Life: time.Hour, Colors: []render.Color{render.Hex(0x0000ff)}})
	r.do(e, "Burst(1, 24, 24)")
	if r.pixel(8, 8) != red || r.pixel(24, 24).B != 255 {
		t.Errorf("drawn as %v and %v", r.pixel(8, 8), r.pixel(24, 24))
	}
	r.do(e, "hide")
	if r.pixel(8, 8).A+r.pixel(24, 24).A != 0 || r.Visible(e) {
		t.Error("still visible")
	}
	r.do(e, "ToggleVisibility", "SetTint(#00ff00)", "Teleport(16, 8)")
	if got := r.pixel(16, 8); got != (color.RGBA{0, 255, 0, 255}) || r.do(e, "GetPosition") != "16, 8" {
		t.Errorf("drawn as %v", got)
	}
	r.do(e, "Hide", "Reset")
	if r.pixel(8, 8) != red || r.Particles(e) != 0 {
		t.Error("not reset")
	}
}

func TestFramesPlayInTurn(t *testing.T) {
	r := newRig(t, Config{})
	r.spawn("", Sprite{Frames: []*render.Sprite{square(color.White), square(color.Black)}, Size: geom.V(9, 9)})
	for _, want := range []uint8{255, 0, 255} {
		if got := r.pixel(1, 1); got.R != want || got.A != 255 {
			t.Errorf("at %v it is %v", r.Time(), got)
		}
		r.run(5)
	}
}

func TestAnEmitterKeepsItsRateAndItsLimit(t *testing.T) {
	r := newRig(t, Config{})
	e := r.spawn("", Emitter{Rate: 75, Speed: 1, Max: 100})
	r.run(20)
	if n := r.Particles(e); n < 29 || n > 30 {
		t.Errorf("%d particles after 0.4 s", n)
	}
	r.do(e, "Emit(stop)", "Burst(999999999)")
	full := r.Particles(e)
	r.run(51)
	if full != 100 || r.Particles(e) != 0 {
		t.Errorf("%d particles, then %d", full, r.Particles(e))
	}
}

func TestASpeakerPlaysFromItsPlace(t *testing.T) {
	r := newRig(t, Config{Sounds: map[string]audio.Sound{"bell": 7}})
	e := r.spawn("", ball(3, 4), Speaker{Spatial: true, Bus: 2})
	r.do(e, "PlaySound(bell, 0.5)")
	want := audio.Play{Sound: 7, Bus: 2, Gain: audio.Amplitude(0.5), Spatial: true, Position: geom.V(3, 4)}
	if got := r.TakeSounds(); len(got) != 1 || got[0] != want {
		t.Errorf("played %+v", got)
	}
	_, err := r.Exec(e, "PlaySound", "bel")
	wantError(t, err, `did you mean "bell"`)
}

func TestTheMemoryOfACrowdIsGivenBack(t *testing.T) {
	held := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	s := NewScene(Config{})
	run := func(frames int) {
		for range frames {
			if err := s.Update(nil, time.Second); err != nil {
				t.Fatal(err)
			}
		}
	}
	fountain := must(s.Spawn("", Emitter{Max: MaxParticles}))
	before := held()
	var crowd []entity.ID
	for i := range 3000 {
		crowd = append(crowd, must(s.Spawn(fmt.Sprint("bot", i), Place{}, Movable{})))
	}
	must(s.Exec(fountain, "Burst", "30000"))
	burst := held() - before
	for _, e := range crowd {
		s.Entities().Remove(e)
	}
	run(1100)
	if kept := held() - before; kept > burst/8 {
		t.Errorf("%d of %d bytes are still held", kept, burst)
	}
	if result := must(s.Exec(must(s.Spawn("late", Place{})), "GetPosition")); result.Value() != "0, 0" {
		t.Errorf("a later entity answers %+v", result)
	}
}

func TestLimitsAreRefused(t *testing.T) {
	s := NewScene(Config{Sounds: map[string]audio.Sound{"bell": 1}})
	e := must(s.Spawn(""))
	for want, c := range map[string]struct {
		allowed int
		do      func(i int) error
	}{
		"64":                 {MaxTags, func(i int) error { return s.Add(e, Tags{fmt.Sprint(i)}) }},
		"4096 sounds":        {maxWaitingSounds, func(int) error { return s.PlaySound(e, "bell", 1) }},
		"its Max is 1048577": {1, func(i int) error { return s.Add(e, Emitter{Max: MaxParticles + i}) }},
	} {
		for i := range c.allowed + 1 {
			if err := c.do(i); (err != nil) != (i == c.allowed) || err != nil && !strings.Contains(err.Error(), want) {
				t.Fatalf("%s: number %d gave %v", want, i+1, err)
			}
		}
	}
}
