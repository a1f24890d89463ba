package collide

import (
	"testing"

	"github.com/framerail/framerail/stage/geom"
)

func TestMassAgreesWithSampling(t *testing.T) {
	triangle, err := Polygon([]geom.Vec{{X: -1}, {X: 1, Y: -0.5}, {Y: 1}}, 0.3)
	if err != nil {
		t.Fatal(err)
	}
	for name, hull := range map[string]Hull{
		"circle": Circle(geom.V(0.5, 0), 1), "capsule": Capsule(geom.V(-1, 0), geom.V(0.5, 1), 0.4),
		"box": Box(geom.V(1, 0.5), geom.At(geom.V(0.2, 0.1), 0.6), 0), "rounded triangle": triangle,
	} {
		const side, cell = 400, 0.01
		got := hull.Mass()
		var area, inertia float32
		var moment geom.Vec
		for i := range side * side {
			p := geom.V(float32(i%side)*cell-2, float32(i/side)*cell-2)
			if _, distance := hull.Distance(p); distance < 0 {
				p = p.Sub(got.Centroid)
				area, moment, inertia = area+cell*cell, moment.Add(p.Scale(cell*cell)), inertia+p.LenSq()*cell*cell
			}
		}
		if Abs(area/got.Area-1) > 0.005 || moment.Len() > 0.005 || Abs(inertia/got.Inertia-1) > 0.005 {
			t.Errorf("%s: got %+v; sampling gives area %v, inertia %v and a moment of %v", name, got, area, inertia, moment)
		}
	}
}
