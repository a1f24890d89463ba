package broad

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

func TestEveryFormAgreesWithBruteForce(t *testing.T) {
	simdtest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		vec := func(size float32) geom.Vec { return geom.V(rng.Float32()*size, rng.Float32()*size) }
		boxAt := func(p geom.Vec) geom.Rect { return geom.Rect{Min: p, Max: p.Add(vec(6))} }
		var tree Tree
		boxes := map[int32]geom.Rect{}
		for round := range 150 {
			draining := round%75 >= 55 // empties the tree, then fills it again
			for i := range int32(50) {
				item := rng.Int32N(1000)
				if draining {
					item = int32(round%75-55)*50 + i
				}
				switch old, in := boxes[item]; {
				case in && (draining || i%8 == 0):
					tree.Remove(item)
					delete(boxes, item)
				case in:
					boxes[item] = boxAt(old.Min.Add(vec(8)).Sub(vec(8)))
					tree.Move(item, boxes[item])
				case !draining:
					boxes[item] = boxAt(vec(100))
					tree.Insert(item, boxes[item])
				}
			}
			tree.Refit()
			tree.Tidy()
			box, ray := boxAt(vec(100)), Ray{Origin: vec(100), Delta: vec(100).Sub(vec(100)), Limit: 1}
			got, want, crossed := map[int32]int{}, map[int32]int{}, map[int32]bool{}
			tree.Query(box, func(item int32) bool { got[item]++; return true })
			tree.Cast(&ray, func(item int32) { crossed[item] = true })
			for item, b := range boxes {
				if b.Overlaps(box) {
					want[item] = 1
				}
				for i := range 8 {
					if b.Contains(ray.Origin.Add(ray.Delta.Scale(float32(i)/7))) && !crossed[item] {
						t.Fatalf("round %d: the ray missed %v", round, b)
					}
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("round %d: got %v, want %v", round, got, want)
			}
		}
	})
}
