package component

import (
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// crowd has every kind of component at work. If nosy, each bot has a trigger too.
func crowd(t testing.TB, bots, crates int, nosy bool) *rig {
	r, random, picture := newRig(t, Config{}), rand.New(rand.NewPCG(1, 2)), Sprite{Image: square(image.White)}
	spot := func(i int) Body { return ball(float32(i%100)*2, float32(i/100)*2) }
	for i := range crates {
		r.spawn("", spot(bots+i), picture)
	}
	for i := range bots {
		e := r.spawn("", spot(i), Movable{}, picture, Tags{"bot"})
		r.Steer(e, geom.V(random.Float32()-0.5, random.Float32()-0.5).Scale(4))
		if nosy {
			if err := r.Add(e, Trigger{Zone: Proximity(1.5), Filter: Filter{Tags: []string{"bot"}}, OnEnter: Fire(Other, "Jump")}); err != nil {
				t.Fatal(err)
			}
		}
	}
	r.spawn("door", doorLogic())
	r.spawn("player", ball(-5, 0), Movable{}, InputMapper{Bindings: WASD()}, Emitter{Rate: 300, Speed: 2})
	r.spawn("plate", Place{Position: geom.V(-6, 0)}, Trigger{Zone: Proximity(0.5), OnEnter: Fire("door", "Unlock(gold)")})
	r.spawn("goal", Trigger{Zone: Proximity(9), Filter: Filter{Tags: []string{"bot"}}})
	return r
}

func TestAPlayedSceneReplaysOnAnyNumberOfThreads(t *testing.T) {
	var (
		r        *rig
		keys     *pipeline.Inbox[input.Event]
		requests *pipeline.Inbox[entity.Request]
	)
	build := func() (*pipeline.Pipeline, error) {
		p := pipeline.New(pipeline.Config{Pace: pipeline.Free, Frames: 30})
		r, keys, requests = crowd(t, 100, 20, true), input.NewInbox(p), pipeline.NewInbox[entity.Request](p, "requests")
		r.AddTo(p, "world")
		return p, nil
	}
	journal, p := filepath.Join(t.TempDir(), "run"), must(build())
	p.Record(journal, pipeline.RecordOptions{})
	must(keys.PostAll([]input.Event{{Kind: input.Press, Key: input.KeyA}}))
	must(requests.PostAll([]entity.Request{{Name: "player", Action: entity.Do("Burst")}}))
	if err := p.Run(t.Context()); err != nil || r.StateOf(must(r.world.Find("door"))) != "open" {
		t.Fatalf("%v, with notes %q", err, r.notes)
	}
	hash, err := pipeline.Check(t.Context(), build, pipeline.CheckOptions{Journal: journal, Threads: []int{1, 2, 8}, Repeats: 1})
	if err != nil || hash != p.RunHash() {
		t.Errorf("replayed as %x, not %x: %v", hash, p.RunHash(), err)
	}
}

func TestASecondEntityStageIsRefused(t *testing.T) {
	p, scene := pipeline.New(pipeline.Config{Frames: 1}), NewScene(Config{})
	p.Add("scene", scene)
	p.Add("entities", entity.NewStage(scene.Entities()))
	wantError(t, p.Run(t.Context()), `stage "scene" already runs`)
}

func TestASteadyFrameAllocatesNothing(t *testing.T) {
	r := crowd(t, 200, 50, true)
	var list render.List
	frame := func() {
		if err := r.Update(nil, frameTime); err != nil {
			t.Fatal(err)
		}
		list.Reset()
		r.Draw(nil, &list)
	}
	for range 100 {
		frame()
	}
	if allocs := alloctest.PerRun(20, frame); allocs != 0 {
		t.Errorf("%v allocations a frame", allocs)
	}
}

func BenchmarkCrowd(b *testing.B) {
	for _, nosy := range []bool{false, true} {
		r := crowd(b, 2000, 5000, nosy)
		r.run(30)
		b.Run(fmt.Sprint("update/triggers=", r.triggers.Len()), func(b *testing.B) {
			for b.Loop() {
				if err := r.Update(nil, frameTime); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for _, hashed := range []bool{false, true} {
		b.Run(fmt.Sprint("stage/hashed=", hashed), func(b *testing.B) {
			r, p := crowd(b, 2000, 5000, false), pipeline.New(pipeline.Config{Threads: 1})
			defer p.Close()
			r.run(30)
			if p.Add("scene", r.Scene); hashed {
				p.HashRun()
			}
			for b.Loop() {
				if err := p.Step(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("draw", func(b *testing.B) {
		r := crowd(b, 2000, 5000, false)
		var list render.List
		for b.Loop() {
			list.Reset()
			r.Draw(nil, &list)
		}
	})
	b.Run("spawn", func(b *testing.B) {
		r, picture := newRig(b, Config{}), Sprite{Image: square(image.White)}
		for b.Loop() {
			r.world.Remove(r.spawn("", ball(0, 0), Movable{}, picture))
		}
	})
}
