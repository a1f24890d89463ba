package ai_test

import (
	"image"
	"math"
	"testing"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/aitest"
	"github.com/framerail/framerail/stage/geom"
)

// touches reports, by separating axes, whether the segment between two cells' centres meets a cell.
func touches(a, b, cell image.Point) bool {
	d, c := b.Sub(a), cell.Sub(a)
	side := d.X*c.Y - d.Y*c.X
	box := image.Rectangle{a, b}.Canon()
	box.Max = box.Max.Add(image.Pt(1, 1))
	return cell.In(box) && 2*max(side, -side) <= max(d.X, -d.X)+max(d.Y, -d.Y)
}

func TestVisibleMatchesGeometry(t *testing.T) {
	g := aitest.Scatter(12, 0.1, 1)
	for a := range g.Cells() {
		for b := range g.Cells() {
			want := true
			for cell, cost := range g.Cells() {
				want = want && (cost != ai.Blocked || !touches(a, b, cell))
			}
			if g.Visible(a, b) != want {
				t.Fatalf("%v to %v: want visible %v", a, b, want)
			}
		}
	}
	if g.Visible(image.Pt(-1, 0), image.Pt(1, 1)) {
		t.Error("a point outside is visible")
	}
}

// sampleCost integrates the cost along a path in small steps.
func sampleCost(g *ai.Grid, path ai.Path) (cost float64) {
	const samples = 2000
	for i, to := range path.Points[1:] {
		a, b := ai.Center(path.Points[i]), ai.Center(to)
		for s := range samples {
			cost += float64(g.At(ai.CellAt(a.Lerp(b, (float32(s)+0.5)/samples)))) * float64(b.Sub(a).Len()) / samples
		}
	}
	return cost
}

func TestSmoothShortensWithoutCrossingWalls(t *testing.T) {
	eachKind(t, 40, func(t *testing.T, g *ai.Grid) {
		f, ends := ai.NewPathfinder(g), aitest.OpenCells(g, 12, 1)
		for i, to := range ends[1:] {
			path, ok := f.Find(ends[i], to)
			before := path.Cost
			if g.Smooth(&path); !ok {
				continue
			}
			if path.Cost > before+1e-6 || path.Points[0] != ends[i] || path.Points[len(path.Points)-1] != to {
				t.Fatalf("a path of cost %v became %+v", before, path)
			}
			for j, p := range path.Points[1:] {
				if !g.Visible(path.Points[j], p) {
					t.Fatalf("the leg to %v touches a wall", p)
				}
			}
			if want := sampleCost(g, path); math.Abs(path.Cost-want) > 0.01*want {
				t.Fatalf("cost %v, but %v by sampling", path.Cost, want)
			}
		}
	})
	g := ai.NewGrid(9, 9)
	path, _ := ai.NewPathfinder(g).Find(image.Pt(0, 0), image.Pt(4, 3))
	if g.Smooth(&path); len(path.Points) != 2 || path.Length != 5 {
		t.Errorf("open ground gave %+v", path)
	}
}

func TestSlideStopsAtWalls(t *testing.T) {
	g := readGrid(t, courtyard)
	for _, c := range []struct{ from, to, want geom.Vec }{
		{geom.V(0.5, 0.5), geom.V(4.25, 2.5), geom.V(4.25, 2.5)},
		{geom.V(1.5, 1.5), geom.V(5.5, 1.75), geom.V(math.Nextafter32(2, 0), 1.75)},
		{geom.V(4.5, 2.5), geom.V(-1e30, -7), geom.V(4, 0)},
		{geom.V(2.5, 1.5), geom.V(1.5, 1.5), geom.V(1.5, 1.5)},
		{geom.V(0.5, 0.5), geom.V(float32(math.NaN()), 1), geom.V(0.5, 0.5)},
	} {
		if got := g.Slide(c.from, c.to); got != c.want {
			t.Errorf("%v toward %v: got %v, want %v", c.from, c.to, got, c.want)
		}
	}
}
