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
