package component

import (
	"bytes"
	"image"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// spoil changes one number, length or pointer somewhere in v. It does not enter the types that check their own bytes.
func spoil(v reflect.Value, rng *rand.Rand) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	whole := [...]int64{0, 1, -1, rng.Int64N(8), rng.Int64N(300), math.MaxInt32, math.MaxInt64, math.MinInt64}[rng.IntN(8)]
	switch kind := v.Kind(); {
	case kind == reflect.Struct && v.NumField() > 0:
		if i := rng.IntN(v.NumField()); v.Type().Field(i).Tag.Get("framerail") != "-" {
			spoil(v.Field(i), rng)
		}
	case kind == reflect.Pointer && !v.IsNil():
		switch v.Interface().(type) {
		case *ai.Grid, *render.Sprite:
			v.SetZero()
		default:
			if rng.IntN(10) == 0 {
				v.SetZero()
			} else {
				spoil(v.Elem(), rng)
			}
		}
	case kind == reflect.Slice && rng.IntN(10) == 0:
		v.SetLen(rng.IntN(v.Len() + 1))
	case (kind == reflect.Slice || kind == reflect.Array) && v.Len() > 0:
		spoil(v.Index(rng.IntN(v.Len())), rng)
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case kind == reflect.String:
		v.SetString([...]string{"", "99", "$other", "*"}[rng.IntN(4)])
	case v.CanInt():
		v.SetInt(whole)
	case v.CanUint():
		v.SetUint(uint64(whole))
	case v.CanFloat():
		v.SetFloat([...]float64{float64(whole), math.NaN(), math.Inf(1), math.Inf(-1), 1e30, 1e-40}[rng.IntN(6)])
	}
}

// A show is a small scene with every kind of component, in a pipeline that runs all their actions.
type show struct {
	*rig
	*pipeline.Pipeline
}

func newShow(t testing.TB) show {
	r, p := newRig(t, Config{}), pipeline.New(pipeline.Config{Threads: 1, Logger: slog.New(slog.DiscardHandler)})
	r.spawn("guide", Place{Position: geom.V(1, 1)}, Movable{}, Navigator{Grid: ai.NewGrid(8, 8), OnArrive: Fire("log", "Note(there)")}, Tags{"guide"})
	r.spawn("hero", upright(1, 2), Movable{SideView: true}, Speaker{}, InputMapper{Bindings: SideKeys()}, Sprite{Frames: []*render.Sprite{square(image.White)}})
	r.spawn("door", ball(2, 2), doorLogic(), noting(Volume(physics.Circle(2))), Sprite{Image: square(image.Black)}, Emitter{Rate: 100, Speed: 1, Max: 50})
	for i := range 2 * fewZones {
		r.spawn("", Place{Position: geom.V(float32(i), 1)}, noting(Proximity(1)))
	}
	p.Add("stir", stage.New(func(s *stage.Setup) stage.Func {
		keys := stage.Write[input.Event](s)
		return func(f *stage.Frame) error {
			keys.Emit(input.Event{Kind: [...]input.Kind{input.Press, input.Release}[f.Number%2], Key: input.KeyD})
			action := [...]string{"GoTo(6, 6)", "Unlock(gold)", "Burst(9)", "GetState", "Jump", "Solid(off)", "Reset", "GetInside"}[f.Number%8]
			for e := range r.world.All() {
				_, _ = r.world.Exec(entity.Local, e, entity.MustParse(action)) // a spoiled scene may fail, but not panic
			}
			return nil
		}
	}), r.Mutates(), stage.Stateless())
	r.AddTo(p, "world")
	return show{r, p}
}

func (s show) frames(n int) {
	for range n {
		if err := s.Step(); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s show) written() ([]byte, error) {
	var saved pipeline.Checkpoint
	if err := s.Save(&saved); err != nil {
		return nil, err
	}
	return saved.MarshalBinary()
}

func loadSpoiled(t testing.TB, seed uint64) (refused bool) {
	from, to, rng := newShow(t), newShow(t), rand.New(rand.NewPCG(seed, 1))
	defer from.Close()
	defer to.Close()
	from.frames(3)
	to.frames(1)
	for range 1 + rng.IntN(3) {
		part := reflect.ValueOf(from.kinds[rng.IntN(len(from.kinds))].store).Elem()
		if rng.IntN(12) == 0 {
			part = reflect.ValueOf(&from.memory).Elem()
		} else if rng.IntN(8) > 0 {
			part = part.FieldByName("values")
		}
		spoil(part, rng)
	}
	data, err := from.written()
	if err != nil {
		return true
	}
	var read pipeline.Checkpoint
	if err := read.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	before := must(to.written())
	if refused = to.Restore(&read) != nil; refused && !bytes.Equal(must(to.written()), before) {
		t.Fatalf("seed %d: a refused checkpoint changed the pipeline", seed)
	}
	to.frames(9)
	to.pixel(1, 1)
	for e := range to.world.All() {
		to.world.Remove(e)
	}
	return refused
}

func TestASpoiledSceneIsRefusedOrRunsSafely(t *testing.T) {
	const tries = 100
	refused := 0
	for seed := range uint64(tries) {
		if loadSpoiled(t, seed) {
			refused++
		}
	}
	if refused == 0 || refused > tries/2 {
		t.Errorf("%d of %d were refused", refused, tries)
	}
}

func FuzzSpoiledScene(f *testing.F) {
	f.Add(uint64(0))
	f.Add(uint64(1308)) // a refused checkpoint with other parameters in a shared action
	f.Fuzz(func(t *testing.T, seed uint64) { loadSpoiled(t, seed) })
}

func TestARefusedSceneIsLeftAsItWas(t *testing.T) {
	from, to := NewScene(Config{}), NewScene(Config{})
	must(from.Spawn("ghost", Sprite{Image: square(image.White)}))
	must(to.Spawn("keeper", Place{}))
	from.sprites.Values()[0].born = 1
	wantError(t, to.UnmarshalBinary(must(from.MarshalBinary())), "the Sprite of ghost")
	if _, placed := to.Transform(must(to.world.Find("keeper"))); !placed || to.world.Len() != 1 {
		t.Error("the scene changed")
	}
}
