package geom

// Bounds returns the smallest box around points, or the zero Rect if there are none.
func Bounds(points []Vec) Rect {
	if len(points) == 0 {
		return Rect{}
	}
	r := Rect{points[0], points[0]}
	for _, p := range points[1:] {
		r.Min = Vec{min(r.Min.X, p.X), min(r.Min.Y, p.Y)}
		r.Max = Vec{max(r.Max.X, p.X), max(r.Max.Y, p.Y)}
	}
	return r
}
