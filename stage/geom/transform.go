package geom

// Rot is a rotation from +X toward +Y, kept as its cosine and sine. The zero
// value is not a rotation: start from [Angle].
type Rot struct{ Cos, Sin float32 }

// Angle returns the rotation by the given radians.
func Angle(radians float32) Rot {
	sin, cos := Sincos(float64(radians))
	return Rot{float32(cos), float32(sin)}
}

// Radians returns the angle of r, in [-π, π].
func (r Rot) Radians() float32 { return float32(Atan2(float64(r.Sin), float64(r.Cos))) }

// Apply returns v rotated by r.
func (r Rot) Apply(v Vec) Vec {
	return Vec{float32(r.Cos*v.X) - float32(r.Sin*v.Y), float32(r.Sin*v.X) + float32(r.Cos*v.Y)}
}

// Inverse returns the rotation that undoes r.
func (r Rot) Inverse() Rot { return Rot{r.Cos, -r.Sin} }

// Mul returns the rotation by both angles.
func (r Rot) Mul(q Rot) Rot {
	v := r.Apply(Vec{q.Cos, q.Sin})
	return Rot{v.X, v.Y}
}

// Lerp returns a rotation between r and q, the short way round. Its speed is
// not uniform in t, which is invisible across the small turn of one frame.
func (r Rot) Lerp(q Rot, t float32) Rot {
	v := Vec{r.Cos, r.Sin}.Lerp(Vec{q.Cos, q.Sin}, t).Unit()
	if v == (Vec{}) {
		return q
	}
	return Rot{v.X, v.Y}
}

// Transform is a rotation followed by a translation.
type Transform struct {
	Pos Vec
	Rot Rot
}

// At returns the transform to pos, turned by the given radians.
func At(pos Vec, radians float32) Transform { return Transform{pos, Angle(radians)} }

// Apply takes a local point to the world.
func (t Transform) Apply(p Vec) Vec { return t.Rot.Apply(p).Add(t.Pos) }

// Local takes a world point to t's own frame.
func (t Transform) Local(p Vec) Vec { return t.Rot.Inverse().Apply(p.Sub(t.Pos)) }

// Lerp returns the transform a fraction f of the way from t to u.
func (t Transform) Lerp(u Transform, f float32) Transform {
	return Transform{t.Pos.Lerp(u.Pos, f), t.Rot.Lerp(u.Rot, f)}
}
