package physics

import "github.com/framerail/framerail/stage/geom"

// An Explosion throws dynamic bodies away from a point. It passes through walls.
type Explosion struct {
	Center  geom.Vec
	Radius  float32 // within which it has its full strength
	Falloff float32 // the further distance over which it fades to nothing
	Impulse float32 // for each metre of a shape's width as seen from the centre; negative draws bodies in
	Query   Query   // which solid shapes it moves
}

// Explode applies an explosion at once.
func (w *World) Explode(e Explosion) error {
	var c checker
	c.position("Center", e.Center)
	c.within("Radius", e.Radius, 0, maxLength)
	c.within("Falloff", e.Falloff, 0, maxLength)
	if c.number("Impulse", e.Impulse); c.err != nil || e.Impulse == 0 {
		return c.result("Explode")
	}
	sieve, reach := w.sieve(e.Query), e.Radius+e.Falloff
	w.dynamic.Query(geom.Rect{Min: e.Center, Max: e.Center}.Grow(reach), func(id int32) bool {
		s := w.shape(id)
		b := w.body(s.body)
		origin := b.origin()
		center := origin.Local(e.Center)
		toward, distance := s.hull.Distance(center)
		if s.sensor || !sieve.passes(s) || distance > reach {
			return true
		}
		strength, at := e.Impulse, center.Sub(toward.Scale(distance))
		if distance > e.Radius {
			strength *= (reach - distance) / e.Falloff
		} else if distance <= 0 && center != s.hull.Center {
			toward, at = center.Sub(s.hull.Center).Unit(), s.hull.Center
		}
		b.kick(origin.Apply(at), origin.Rot.Apply(toward).Scale(clamp(-strength*s.hull.Width(toward.Perp()), maxNumber)))
		w.setMotion(s.body, b.velocity, b.spin)
		return true
	})
	return nil
}
