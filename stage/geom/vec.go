package geom

import "math"

// Vec is a point or a direction.
type Vec struct{ X, Y float32 }

// V returns Vec{x, y}.
func V(x, y float32) Vec { return Vec{x, y} }

// A conversion rounds, and so keeps a product from fusing with a sum, even one in the caller.

// Add returns v+w.
func (v Vec) Add(w Vec) Vec { return Vec{float32(v.X) + float32(w.X), float32(v.Y) + float32(w.Y)} }

// Sub returns v-w.
func (v Vec) Sub(w Vec) Vec { return Vec{float32(v.X) - float32(w.X), float32(v.Y) - float32(w.Y)} }

// Scale returns v times s.
func (v Vec) Scale(s float32) Vec { return Vec{float32(v.X * s), float32(v.Y * s)} }

// Neg returns -v.
func (v Vec) Neg() Vec { return Vec{-v.X, -v.Y} }

// Dot returns the dot product of v and w.
func (v Vec) Dot(w Vec) float32 { return float32(v.X*w.X) + float32(v.Y*w.Y) }

// Cross returns the z of the cross product, positive when w is to the left of v.
func (v Vec) Cross(w Vec) float32 { return float32(v.X*w.Y) - float32(v.Y*w.X) }

// Perp returns v turned a quarter turn, from +X toward +Y.
func (v Vec) Perp() Vec { return Vec{-v.Y, v.X} }

// LenSq returns the squared length of v.
func (v Vec) LenSq() float32 { return v.Dot(v) }

// Len returns the length of v.
func (v Vec) Len() float32 { return float32(math.Sqrt(float64(v.LenSq()))) }

// Unit returns v at length 1, or the zero vector if v has no direction.
func (v Vec) Unit() Vec {
	if l := v.Len(); l > 0 {
		return v.Scale(1 / l)
	}
	return Vec{}
}

// Limit returns v at no more than the given length, even if the square of its own overflows.
func (v Vec) Limit(length float32) Vec {
	if v.LenSq() <= length*length {
		return v
	}
	return v.Scale(1 / max(v.X, -v.X, v.Y, -v.Y)).Unit().Scale(length)
}

// Lerp returns the point a fraction t of the way from v to w.
func (v Vec) Lerp(w Vec, t float32) Vec { return v.Add(w.Sub(v).Scale(t)) }

// Finite reports whether v is free of NaN and infinity.
func (v Vec) Finite() bool { return Finite(v.X) && Finite(v.Y) }

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float32) bool { return x >= -math.MaxFloat32 && x <= math.MaxFloat32 }
