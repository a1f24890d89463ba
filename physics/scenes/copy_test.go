package scenes_test

import (
	"testing"
	"time"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/stage/geom"
)

// among has 100 bodies that never sleep, in stacks of four, among others of a kind. They were added together, or one
// in every thousand.
func among(others int, kind physics.Kind, scattered bool) scenes.Scene {
	s, box := scenes.Scene{Config: physics.Config{Gravity: geom.V(0, -10)}}, []physics.Shape{physics.Box(1, 1)}
	s.Bodies = append(s.Bodies, physics.BodyDef{Kind: physics.Static, Position: geom.V(0, -1), Shapes: []physics.Shape{physics.Box(200, 2)}})
	awake := 0
	for i := range others + 100 {
		def := physics.BodyDef{Kind: kind, Tag: uint64(i + 1), Asleep: true, Position: geom.V(float32(i%300), float32(10+i/300)), Shapes: box}
		if scattered && i%1001 == 0 || !scattered && i >= others {
			def = physics.BodyDef{Tag: def.Tag, NoSleep: true, Position: geom.V(float32(awake/4*2), float32(awake%4)+0.5), Shapes: box}
			awake++
		}
		s.Bodies = append(s.Bodies, def)
	}
	return s
}

// BenchmarkCopy saves every step into a ring of eight worlds, and goes back eight steps after every sixteenth.
func BenchmarkCopy(b *testing.B) {
	for _, c := range []struct {
		name  string
		scene func() scenes.Scene
	}{
		{"pyramid-210", scenes.Small},
		{"pyramid-820", func() scenes.Scene { return scenes.Pyramid(40) }},
		{"pyramid-5050", func() scenes.Scene { return scenes.Pyramid(100) }},
		{"tumbler", scenes.Suite[8].Scene},
		{"100-alone", func() scenes.Scene { return among(0, physics.Static, false) }},
		{"100-among-static", func() scenes.Scene { return among(100_000, physics.Static, false) }},
		{"100-among-asleep", func() scenes.Scene { return among(100_000, physics.Dynamic, false) }},
		{"100-scattered-asleep", func() scenes.Scene { return among(100_000, physics.Dynamic, true) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := must(c.scene().World())
			var ring [8]physics.World
			var saving, restoring time.Duration
			round := func() {
				for i := range 16 {
					start := time.Now()
					ring[i%8].CopyFrom(w)
					saving += time.Since(start)
					if err := w.Step(nil, scenes.Dt); err != nil {
						b.Fatal(err)
					}
				}
				start := time.Now()
				w.CopyFrom(&ring[0])
				restoring += time.Since(start)
			}
			for range 38 {
				round()
			}
			saving, restoring = 0, 0
			b.ReportAllocs()
			for b.Loop() {
				round()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(saving.Seconds()*1e6/float64(16*b.N), "µs/save")
			b.ReportMetric(restoring.Seconds()*1e6/float64(b.N), "µs/restore")
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	w := must(scenes.Pyramid(100).World())
	if err := w.Step(nil, scenes.Dt); err != nil {
		b.Fatal(err)
	}
	data := must(w.MarshalBinary())
	b.Run("marshal", func(b *testing.B) {
		for b.Loop() {
			must(w.MarshalBinary())
		}
		b.ReportMetric(float64(len(data)), "bytes")
	})
	b.Run("unmarshal", func(b *testing.B) {
		for b.Loop() {
			if err := w.UnmarshalBinary(data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
