package physics_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// The oracle here knows shapes only as outlines, and shares no code with the engine.

func outlines(w *physics.World) (all []physics.Outline) {
	w.Outlines(geom.Rect{Min: geom.V(-1e6, -1e6), Max: geom.V(1e6, 1e6)}, func(o physics.Outline) {
		o.Points = slices.Clone(o.Points)
		all = append(all, o)
	})
	return all
}

// gap is the distance between two convex cores, or 0 if they overlap.
func gap(a, b []geom.Vec) float32 {
	least := float32(math.MaxFloat32)
	for range 2 {
		for k, p := range b {
			inside, q := len(a) > 2, b[(k+1)%len(b)]
			for i, from := range a {
				edge := a[(i+1)%len(a)].Sub(from)
				inside = inside && edge.Cross(p.Sub(from)) > 0
				along := min(max(edge.Dot(p.Sub(from))/max(edge.LenSq(), 1e-12), 0), 1)
				least = min(least, from.Add(edge.Scale(along)).Sub(p).Len())
				if edge.Cross(p.Sub(from))*edge.Cross(q.Sub(from)) < 0 && q.Sub(p).Cross(from.Sub(p))*q.Sub(p).Cross(from.Add(edge).Sub(p)) < 0 {
					return 0
				}
			}
			if inside {
				return 0
			}
		}
		a, b = b, a
	}
	return least
}

// agree checks found against the solid outlines that lie within radius of core.
func agree(t *testing.T, what string, all []physics.Outline, core []geom.Vec, radius float32, found []physics.Part) {
	const tolerance = 2e-3
	gaps := map[physics.Part]float32{}
	for _, o := range all {
		g := gap(o.Points, core)
		if g == 0 {
			g = -1
		}
		if old, seen := gaps[o.Part]; !o.Sensor && (!seen || g-o.Radius-radius < old) {
			gaps[o.Part] = g - o.Radius - radius
		}
	}
	for part, g := range gaps {
		if has := slices.Contains(found, part); has && g > tolerance || !has && g < -tolerance {
			t.Errorf("%s at %v: found is %v for %v, whose gap is %v", what, core, has, part, g)
		}
	}
	for _, part := range found {
		if _, ok := gaps[part]; !ok {
			t.Errorf("%s found %v, which is not solid", what, part)
		}
	}
}

func TestSearchesAgreeWithBruteForce(t *testing.T) {
	c := newChaos(t, 7, 300)
	for range 30 {
		c.step(nil, 10)
	}
	c.change() // searches see a change at once
	all := outlines(c.World)
	var wg sync.WaitGroup
	for range 60 {
		p, size, shape := c.place(), geom.V(c.between(0, 3), c.between(0, 3)), c.shape()
		probe := newRig(t, space)
		probe.add(physics.BodyDef{Position: p, Angle: 2}, shape)
		wg.Go(func() {
			found, _ := c.AtPoint(nil, p, physics.Query{})
			agree(t, "AtPoint", all, []geom.Vec{p}, 0, found)
			found, _ = c.InBox(found[:0], geom.Rect{Min: p, Max: p.Add(size)}, physics.Query{})
			agree(t, "InBox", all, []geom.Vec{p, p.Add(geom.V(size.X, 0)), p.Add(size), p.Add(geom.V(0, size.Y))}, 0, found)
			found, _ = c.Overlapping(found[:0], shape, geom.At(p, 2), physics.Query{})
			outline := outlines(probe.World)[0]
			agree(t, "Overlapping", all, outline.Points, outline.Radius, found)
		})
	}
	wg.Wait()
}

func TestRaysAgreeWithBruteForce(t *testing.T) {
	c := newChaos(t, 8, 300)
	c.step(nil, 20)
	all := outlines(c.World)
	for range 100 {
		from, to := c.place(), c.place()
		hits, err := c.CastRayAll(nil, from, to, physics.Query{})
		c.ok(err)
		found, _ := c.AtPoint(nil, from, physics.Query{})
		for _, hit := range hits {
			c.expect(!slices.Contains(found, hit.Part), "the ray hit a shape that it started in")
			found = append(found, hit.Part)
			o := all[slices.IndexFunc(all, func(o physics.Outline) bool { return o.Part == hit.Part })]
			c.near("height of a point 10 cm along the normal", gap(o.Points, []geom.Vec{hit.Point.Add(hit.Normal.Scale(0.1))})-o.Radius, 0.1, 1e-3)
			c.expect(hit.Normal.Dot(to.Sub(from)) <= 0, "the ray hit a far side")
		}
		agree(t, "CastRayAll", all, []geom.Vec{from, to}, 0, found)
		first, err := c.CastRay(from, to, physics.Query{})
		c.expect(err == nil && first.Found == (len(hits) > 0) && (!first.Found || first == hits[0]), "CastRay gave %+v of %+v", first, hits)
	}
}

func TestCastShapeAndQueryOptions(t *testing.T) {
	r := newRig(t, space)
	r.floor()
	zone := r.add(fixed(2, 1), physics.Box(1, 2).AsSensor())
	glass := r.add(at(4, 1), physics.Box(1, 2).WithFilter(physics.Filter{Category: 2}))
	wall := r.add(fixed(6, 1), physics.Box(1, 2))
	for query, want := range map[physics.Query]physics.Body{{}: glass, {Sensors: true}: zone, {Ignore: 2}: wall, {Skip: glass}: wall} {
		for name, shape := range map[string]physics.Shape{"box": solids["box"], "circle": solids["circle"]} {
			hit, err := r.CastShape(shape, geom.At(geom.V(0, 0.5), 0), geom.V(10, 0), query) // along the floor
			r.expect(err == nil && hit.Body == want, "%s with %+v gave %+v, %v", name, query, hit, err)
			r.near("fraction", hit.Fraction, (r.pos(want).X-1)/10, 1e-3)
			r.near("point", hit.Point.X, r.pos(want).X-0.5, 1e-2)
			r.near("normal", hit.Normal.X, -1, 1e-3)
		}
	}
}

func TestCastShapeFindsTheGroundUnderALoadedBody(t *testing.T) {
	r := newRig(t, earth)
	floor, box := r.floor(), r.add(at(0, 0.5), physics.Box(1, 1))
	r.add(at(0, 1.5), physics.Box(1, 1).WithDensity(50))
	r.run(100)
	hit, err := r.CastShape(physics.Box(1, 1), r.state(box).Transform, geom.V(0, -0.1), physics.Query{Skip: box})
	r.ok(err)
	r.expect(hit.Body == floor && hit.Fraction == 0, "from %v it found %+v", r.pos(box), hit)
}

func TestTilesOfALargeBodyComeAndGo(t *testing.T) {
	r := newRig(t, space)
	var tiles []physics.Shape
	for i := range 50 {
		x := float32(3 * i)
		tiles = append(tiles, physics.Chain(geom.V(x+1, 0), geom.V(x, 0), geom.V(x-1, 0)))
	}
	level := r.add(fixed(0, 0), tiles...)
	for _, number := range []int{49, 0, 20, 21, 50, 48} {
		r.ok(r.RemoveShape(physics.Part{Body: level, Shape: number}))
		r.expect(r.RemoveShape(physics.Part{Body: level, Shape: number}) != nil, "tile %d was removed twice", number)
		_, err := r.AddShape(level, tiles[number%50].At(geom.V(0, 10), 0))
		r.ok(err)
	}
	links := map[int]int{}
	r.Outlines(geom.Rect{Min: geom.V(-9, -9), Max: geom.V(200, 20)}, func(o physics.Outline) { links[o.Shape]++ })
	for number := range 56 {
		want := 2
		if number == 0 || number == 20 || number == 21 || number >= 48 && number <= 50 {
			want = 0
		}
		r.expect(links[number] == want, "tile %d has %d links", number, links[number])
	}
	r.ok(r.Remove(level))
	r.ok(r.Audit())
}
