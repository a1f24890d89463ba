package scenes_test

import (
	"errors"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/stage/geom"
)

func run(t testing.TB, scene scenes.Scene, steps int) *physics.World {
	w, err := scene.World()
	for i := 0; i < steps && err == nil; i++ {
		err = w.Step(nil, scenes.Dt)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestStandardSizes(t *testing.T) {
	got := [...]int{len(scenes.Pyramid(100).Bodies) - 1, len(scenes.Tumbler(45).Bodies) - 1, len(scenes.JointGrid(100).Joints), len(scenes.Small().Bodies) - 1}
	if got != [...]int{5050, 2025, 19800, 210} {
		t.Errorf("the sizes are %v", got)
	}
}

func TestPyramidStands(t *testing.T) {
	base := 100
	if testing.Short() {
		base = 20
	}
	scene := scenes.Pyramid(base)
	var top, drift float32
	for b := range run(t, scene, 500).Bodies() {
		moved := b.Transform.Pos.X - scene.Bodies[b.Body.Tag-1].Position.X
		top, drift = b.Transform.Pos.Y, max(drift, moved, -moved)
	}
	if t.Logf("top %v, drift %v", top, drift); top < float32(base)-1.5 || drift > 0.3 {
		t.Error("the pyramid sank or spread")
	}
}

func TestTumblerKeepsItsBoxes(t *testing.T) {
	drum := geom.Rect{Min: geom.V(-9.5, -9.5), Max: geom.V(9.5, 9.5)}
	w := run(t, scenes.Tumbler(24), 400)
	state, _ := w.State(physics.Tagged(1))
	for b := range w.Bodies() {
		if !drum.Contains(state.Transform.Local(b.Transform.Pos)) {
			t.Fatalf("a box escaped to %v", b.Transform.Pos)
		}
	}
}

func TestSteadyStepDoesNotAllocate(t *testing.T) {
	for name, c := range map[string]struct {
		scene  scenes.Scene
		settle int
	}{"pyramid": {scenes.Pyramid(33), 50}, "joint grid": {scenes.JointGrid(24), 200}, "tumbler": {scenes.Tumbler(12), 1500}} {
		w := run(t, c.scene, c.settle)
		if allocs := alloctest.PerRun(100, func() { _ = w.Step(nil, scenes.Dt) }); allocs != 0 {
			t.Errorf("%s: %v allocations a step", name, allocs)
		}
	}
}

// The net braces its bodies, and the tumbler wears out its layouts.
func TestALoadedSceneGoesOnWithTheSameBits(t *testing.T) {
	for name, scene := range map[string]scenes.Scene{"net": scenes.JointGrid(50), "tumbler": scenes.Tumbler(28)} {
		w := run(t, scene, 0)
		var loaded, copied physics.World
		for step := range 160 {
			if step%40 == 0 {
				if err := loaded.UnmarshalBinary(must(w.MarshalBinary())); err != nil {
					t.Fatal(err)
				}
				copied.CopyFrom(w)
			}
			err := errors.Join(w.Step(nil, scenes.Dt), loaded.Step(nil, scenes.Dt), copied.Step(nil, scenes.Dt))
			if err != nil || loaded.Hash() != w.Hash() || copied.Hash() != w.Hash() {
				t.Fatalf("%s: the worlds differ after step %d, with %v", name, step, err)
			}
		}
	}
}
