package broad

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

func checkMeetings(t *testing.T, met [][2]int32, now, then map[int32]geom.Rect) {
	times := map[[2]int32]int{}
	for _, m := range met {
		key := [2]int32{min(m[0], m[1]), max(m[0], m[1])}
		if times[key]++; times[key] > 1 || m[0] == m[1] || !now[m[0]].Overlaps(now[m[1]]) {
			t.Fatalf("%v is repeated or wrong", m)
		}
	}
	for a, box := range now {
		for b := a + 1; b < 1000 && box != then[a]; b += 3 {
			if other, in := now[b]; in && box.Overlaps(other) && !then[a].Overlaps(then[b]) && times[[2]int32{a, b}] == 0 {
				t.Fatalf("%d met %d unnoticed", a, b)
			}
		}
	}
}

func TestEveryFormAgreesWithBruteForce(t *testing.T) {
	simdtest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		vec := func(size float32) geom.Vec { return geom.V(rng.Float32()*size, rng.Float32()*size) }
		boxAt := func(p geom.Vec) geom.Rect { return geom.Rect{Min: p, Max: p.Add(vec(6))} }
		var tree Tree
		boxes, settled := map[int32]geom.Rect{}, map[int32]geom.Rect{}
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
			var search Search
			for leaf := range tree.Changed() {
				search.Within(&tree, leaf)
			}
			if round%5 == 0 {
				checkMeetings(t, search.Met, boxes, settled)
			}
			tree.Settle()
			settled = maps.Clone(boxes)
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
