package collide

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

func TestKernelsSeeAHullAsRows(t *testing.T) {
	var h Hull
	if unsafe.Offsetof(h.Center) != 0 || unsafe.Offsetof(h.Radius) != 8 || unsafe.Offsetof(h.Vertices) != 16 {
		t.Error("the layout differs from what the kernels read")
	}
}

func randomHull(rng *rand.Rand) Hull {
	vec := func() geom.Vec { return geom.V(rng.Float32()-0.5, rng.Float32()-0.5) }
	radius := float32(rng.IntN(2)) * 0.1
	switch corners := 1 + rng.IntN(7); corners {
	case 1:
		return Circle(vec(), 0.3)
	case 2:
		return Capsule(vec(), vec(), 0.1)
	case 7:
		return Box(geom.V(0.5, 0.2), geom.At(vec(), rng.Float32()), radius)
	default:
		var points []geom.Vec
		for i := range corners {
			points = append(points, geom.Angle((float32(i)+rng.Float32()/2)*6.28/float32(corners)).Apply(geom.V(0.5, 0)))
		}
		return fromCorners(radius, points...)
	}
}

func same(a, b *Manifold) bool {
	ok := a.Count == b.Count && Abs(a.Separation-b.Separation) < 1e-4 && a.Normal.Sub(b.Normal).Len() < 1e-3
	for i := 0; ok && i < a.Count; i++ {
		ok = a.Points[i].Sub(b.Points[i]).Len() < 1e-3 && Abs(a.Gaps[i]-b.Gaps[i]) < 1e-4
	}
	return ok
}

func TestEveryFormOfABatchAgreesWithCollide(t *testing.T) {
	var first []Manifold
	simdtest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		var all []Manifold
		var counts [3]int
		for range 200 {
			var hulls [2 * 50]Hull
			var rels [50]geom.Transform
			var places [50]int
			var batches [Methods]Batch
			for i := range rels {
				a, b := &hulls[2*i], &hulls[2*i+1]
				if *a, *b = randomHull(rng), randomHull(rng); !Ordered(a, b) {
					*a, *b = *b, *a
				}
				size := int32(unsafe.Sizeof(*a))
				rels[i] = geom.At(geom.Angle(7*rng.Float32()).Apply(geom.V(1.2*rng.Float32(), 0)), 7*rng.Float32())
				places[i] = batches[MethodFor(a, b)].Add(int32(2*i)*size, int32(2*i+1)*size, rels[i])
			}
			for method := Disc; method < Methods; method++ {
				batches[method].Collide(method, &hulls[0])
			}
			for i, rel := range rels {
				if method := MethodFor(&hulls[2*i], &hulls[2*i+1]); method != Single {
					var got, want Manifold
					batches[method].Result(places[i], &got)
					if Collide(&hulls[2*i], &hulls[2*i+1], rel, &want); !same(&got, &want) {
						t.Fatalf("method %d gave %+v, want %+v", method, got, want)
					}
					clear(got.Points[got.Count:])
					clear(got.Gaps[got.Count:])
					all = append(all, got)
					counts[got.Count]++
				}
			}
		}
		if first == nil {
			first = all
		}
		for i := range all {
			if all[i] != first[i] {
				t.Fatalf("got %+v, and the first form %+v", all[i], first[i])
			}
		}
		if min(counts[0], counts[1], counts[2]) < 500 {
			t.Errorf("the manifolds of each size number %v", counts)
		}
	})
}
