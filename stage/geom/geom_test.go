package geom_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/stage/geom"
)

func TestArithmetic(t *testing.T) {
	v, w, quarter := geom.V(3, 4), geom.V(-1, 2), geom.Angle(math.Pi/2)
	at, box := geom.At(w, math.Pi/2), geom.Rect{Min: w, Max: v}
	for name, c := range map[string][2]geom.Vec{
		"Add":             {v.Add(w), {X: 2, Y: 6}},
		"Sub, Neg":        {v.Sub(w).Neg(), {X: -4, Y: -2}},
		"Dot, Cross":      {{X: v.Dot(w), Y: v.Cross(w)}, {X: 5, Y: 10}},
		"Len, LenSq":      {{X: v.Len(), Y: v.LenSq()}, {X: 5, Y: 25}},
		"Unit":            {v.Unit(), {X: 0.6, Y: 0.8}},
		"Unit of zero":    {geom.Vec{}.Unit(), {}},
		"Lerp":            {v.Lerp(w, 0.25), {X: 2, Y: 3.5}},
		"Perp":            {v.Perp(), quarter.Apply(v)},
		"Inverse":         {quarter.Inverse().Apply(v), {X: 4, Y: -3}},
		"Mul wraps":       {{X: geom.Angle(3).Mul(geom.Angle(1)).Radians()}, {X: 4 - 2*math.Pi}},
		"Lerp, short way": {geom.Angle(3).Lerp(geom.Angle(-3), 0.5).Apply(v), v.Neg()},
		"Lerp, opposite":  {geom.Rot{Cos: 1}.Lerp(geom.Rot{Cos: -1}, 0.5).Apply(v), v.Neg()},
		"Apply":           {at.Apply(v), {X: -5, Y: 5}},
		"Local":           {at.Local(at.Apply(v)), v},
		"Transform.Lerp":  {at.Lerp(geom.At(v, -math.Pi/6), 0.5).Apply(geom.V(2, 0)), {X: 1 + math.Sqrt2*1.2247449, Y: 4}},
		"Size":            {box.Size(), {X: 4, Y: 2}},
		"Center":          {box.Center(), {X: 1, Y: 3}},
	} {
		if ok := c[0].Sub(c[1]).Len() < 1e-5; !ok {
			t.Errorf("%s gave %v, want %v", name, c[0], c[1])
		}
	}
}

func TestEdgesBelongToARect(t *testing.T) {
	box := geom.Rect{Max: geom.V(2, 1)}
	if !box.Contains(geom.V(2, 0)) || box.Contains(geom.V(1, 1.01)) {
		t.Error("Contains is wrong at an edge")
	}
	if !box.Overlaps(geom.Rect{Min: box.Max, Max: geom.V(5, 5)}) || box.Overlaps(geom.Rect{Min: geom.V(-3, 0), Max: geom.V(-0.01, 1)}) {
		t.Error("Overlaps is wrong at an edge")
	}
}

func TestFinite(t *testing.T) {
	for _, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if geom.V(float32(x), 0).Finite() || geom.V(0, float32(x)).Finite() {
			t.Errorf("%v counts as finite", x)
		}
	}
	if !geom.V(math.MaxFloat32, -math.MaxFloat32).Finite() {
		t.Error("the largest numbers do not count as finite")
	}
}

func TestLimitKeepsTheDirection(t *testing.T) {
	for v, want := range map[geom.Vec]geom.Vec{
		{}: {}, {X: 3}: {X: 3}, geom.V(30, -40): geom.V(3, -4), geom.V(-3e30, 4e30): geom.V(-3, 4),
	} {
		if got := v.Limit(5); !got.Finite() || got.Sub(want).Len() > 1e-5 {
			t.Errorf("%v gave %v, want %v", v, got, want)
		}
	}
}

func TestUnionAndGrow(t *testing.T) {
	if got := (geom.Rect{Min: geom.V(0, 0), Max: geom.V(1, 1)}).Union(geom.Rect{Min: geom.V(2, -3), Max: geom.V(4, 0)}).Grow(1); got != (geom.Rect{Min: geom.V(-1, -4), Max: geom.V(5, 2)}) {
		t.Errorf("got %v", got)
	}
}
