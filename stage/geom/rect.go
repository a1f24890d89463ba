package geom

// Rect is an axis-aligned box. Its edges belong to it.
type Rect struct{ Min, Max Vec }

// Size returns the width and height of r.
func (r Rect) Size() Vec { return r.Max.Sub(r.Min) }

// Center returns the middle of r.
func (r Rect) Center() Vec { return r.Min.Add(r.Max).Scale(0.5) }

// Contains reports whether p lies in r.
func (r Rect) Contains(p Vec) bool { return r.Overlaps(Rect{p, p}) }

// Overlaps reports whether r and s share a point.
func (r Rect) Overlaps(s Rect) bool {
	return r.Min.X <= s.Max.X && s.Min.X <= r.Max.X && r.Min.Y <= s.Max.Y && s.Min.Y <= r.Max.Y
}

// Union returns the smallest box around r and s.
func (r Rect) Union(s Rect) Rect {
	return Rect{Vec{min(r.Min.X, s.Min.X), min(r.Min.Y, s.Min.Y)}, Vec{max(r.Max.X, s.Max.X), max(r.Max.Y, s.Max.Y)}}
}

// Grow returns r with each edge moved out by the given distance.
func (r Rect) Grow(by float32) Rect {
	return Rect{r.Min.Sub(Vec{by, by}), r.Max.Add(Vec{by, by})}
}

// Bounds returns the smallest box around points, or the zero Rect if there are none.
func Bounds(points []Vec) Rect {
	if len(points) == 0 {
		return Rect{}
	}
	r := Rect{points[0], points[0]}
	for _, p := range points[1:] {
		r = r.Union(Rect{p, p})
	}
	return r
}
