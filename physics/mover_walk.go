// What a character does about each thing that it meets in a step.

package physics

import "github.com/framerail/framerail/stage/geom"

// motion returns the character's present velocity.
func (t *stride) motion() geom.Vec {
	if t.floor < 0 {
		return t.airVelocity()
	}
	return t.surface.Add(t.along().Scale(t.run))
}

// along returns the direction of the floor, toward +X.
func (t *stride) along() geom.Vec {
	along := t.normal.Perp()
	if along.Dot(t.side) < 0 {
		return along.Neg()
	}
	return along
}

// travel spends the step's time.
func (t *stride) travel() {
	const mostHits = 8
	var wall geom.Vec // the normal of the last one that it met in the air
	for range mostHits {
		left := t.dt - t.clock
		hit := t.cast(t.motion().Scale(left), left)
		if t.advance(hit); hit.obstacle < 0 {
			break
		}
		switch {
		case t.bounce(hit):
		case t.standable(hit):
			t.bent = t.bent || t.floor >= 0
			t.land(hit)
		case t.floor < 0:
			t.push(hit)
			t.glance(hit, wall)
			wall = hit.normal
		case !t.stepUp():
			t.push(hit)
			t.stop(hit)
		}
	}
	if t.clock = t.dt; t.floor < 0 {
		return
	}
	// Over a crest the ground falls away by up to one and a half times the distance covered.
	if hit, floor := t.probe(t.step + float32(1.5*abs(t.run)*t.dt)); floor && t.reachable(hit) {
		t.settle(hit)
	} else {
		t.floor = -1
	}
}

// reachable tells a slope that falls away from a ledge that is more than a step high.
func (t *stride) reachable(hit strike) bool {
	tilt := abs(hit.normal.Dot(t.side)) + abs(t.normal.Dot(t.side))
	return hit.move.Len() <= t.step+skin+float32(1.5*abs(t.run)*t.dt*min(tilt, 1))
}

// standable reports whether the character can stand where it has struck. Round
// feet meet the edge of a step at any angle, so there it is the top that counts.
func (t *stride) standable(hit strike) bool {
	const grazing, inset = 0.1, 2 * skin
	switch slope := hit.normal.Dot(t.up); {
	case slope >= t.flat:
		return true
	case t.floor < 0 && t.rise > t.obstacles[hit.obstacle].velocity.Dot(t.up) && !t.OnGround(): // an edge must not end a jump
		return false
	case slope < grazing || t.height(hit.point)-hit.ahead(t.up) > t.step:
		return false
	}
	o := &t.obstacles[hit.obstacle]
	inward := t.side.Scale(-hit.normal.Dot(t.side)).Unit().Scale(inset)
	at, from := o.placeAt(t.clock+hit.takes), hit.point.Add(inward).Add(t.up.Scale(2*inset))
	_, top, found := o.hull.Ray(at.Local(from), at.Rot.Inverse().Apply(t.up.Scale(-4*inset)), 1)
	return found && at.Rot.Apply(top).Dot(t.up) >= t.flat && !t.covered(from)
}

// height returns how far a point is above the feet.
func (t *stride) height(point geom.Vec) float32 { return point.Sub(t.place().Pos).Dot(t.up) - t.feet }

// probe looks for a floor within depth of the feet.
func (t *stride) probe(depth float32) (hit strike, floor bool) {
	look := func() (strike, bool) {
		hit := t.cast(t.up.Scale(-depth-skin), 0)
		hit.pending = true
		return hit, hit.obstacle >= 0 && t.standable(hit)
	}
	if hit, floor = look(); floor || hit.obstacle < 0 {
		return hit, floor
	}
	// At the foot of a steep slope, the floor is a hair further than the slope.
	steep := &t.obstacles[hit.obstacle]
	steep.passing, depth = true, hit.move.Len()
	hit, floor = look()
	steep.passing = false
	return hit, floor
}

// settle lowers the character onto a floor that probe found.
func (t *stride) settle(hit strike) {
	t.bent = t.bent || hit.move.Len() > skin/2
	t.advance(hit)
	t.land(hit)
}

func (t *stride) land(hit strike) {
	o := &t.obstacles[hit.obstacle]
	under := o.velocity.Sub(hit.normal.Perp().Scale(o.conveyor))
	if t.floor < 0 && !t.OnGround() {
		t.run += t.carry - under.Dot(t.side)
	}
	t.floor, t.normal, t.foothold, t.surface = hit.obstacle, hit.normal, hit.point, under
	t.carry, t.rise, t.jumping = under.Dot(t.side), under.Dot(t.up), false
}

// bounce gives a character in the air the rebound of an elastic shape.
func (t *stride) bounce(hit strike) bool {
	o := &t.obstacles[hit.obstacle]
	closing, restitution := o.velocity.Sub(t.motion()).Dot(hit.normal), max(o.restitution, t.self.restitution)
	if t.floor >= 0 || restitution == 0 || o.mass > 0 || closing <= t.world.config.BounceSpeed {
		return false
	}
	t.add(hit.normal.Scale(closing * (1 + restitution)))
	t.jumping = false
	return true
}

func (t *stride) add(velocity geom.Vec) {
	t.run, t.rise = t.run+velocity.Dot(t.side), t.rise+velocity.Dot(t.up)
}

// stepUp tries going up, ahead and down again. It keeps the result if that stands on a step.
func (t *stride) stepUp() bool {
	before, left := t.moved, t.dt-t.clock
	if t.step <= skin || t.run == 0 {
		return false
	}
	lift := t.cast(t.up.Scale(t.step), 0)
	t.advance(lift)
	// However slow it is, it must get a toe over the edge.
	ahead := t.side.Scale(t.run).Unit().Scale(max(abs(t.run)*left, 3*skin))
	forward := t.cast(ahead, 0)
	t.advance(forward)
	hit, floor := t.probe(lift.move.Len())
	if !floor || forward.move.Len() < 2*skin || t.height(hit.point)+lift.move.Len() > t.step+skin {
		t.moved = before
		return false
	}
	t.settle(hit)
	// The time that going ahead took is spent, and the floor moves meanwhile.
	spent := min(forward.move.Len()/abs(t.run), left)
	t.advance(t.cast(t.surface.Scale(spent), spent))
	t.bent = true
	return true
}

// push shares the character's momentum with a dynamic body, as in a collision with no rebound.
func (t *stride) push(hit strike) {
	o := &t.obstacles[hit.obstacle]
	closing := o.velocity.Sub(t.motion()).Dot(hit.normal)
	if o.mass == 0 || closing <= 0 {
		return
	}
	yield := t.world.yield(o.part.Body, hit.point, hit.normal)
	impulse := closing / (yield + 1/t.self.mass)
	if t.world.ApplyImpulseAt(o.part.Body, hit.normal.Scale(-impulse), hit.point) == nil {
		o.velocity = o.velocity.Sub(hit.normal.Scale(impulse * yield))
	}
}

// stop holds a character on the ground to the pace of a wall.
func (t *stride) stop(hit strike) {
	closing := t.obstacles[hit.obstacle].velocity.Sub(t.motion()).Dot(hit.normal)
	const parallel = 0.05
	if across := t.along().Dot(hit.normal); abs(across) > parallel {
		t.run += closing / across
	} else {
		t.run, t.obstacles[hit.obstacle].passing = 0, true // it is being crushed, which is the solver's business
	}
}

// glance turns a character in the air along a wall or a ceiling. A wall never
// slows its fall, however steep, and however it leans on it.
func (t *stride) glance(hit strike, before geom.Vec) {
	const overhang, wedge = -0.1, -0.01
	closing := max(t.obstacles[hit.obstacle].velocity.Sub(t.airVelocity()).Dot(hit.normal), 0)
	across, slope := hit.normal.Dot(t.side), hit.normal.Dot(t.up)
	switch {
	case across*before.Dot(t.side) < wedge && slope+before.Dot(t.up) > 0: // it can jump out of a V
		t.run, t.rise, t.coyote = -t.carry, 0, t.dt+tick
	case slope < overhang || across == 0:
		t.add(hit.normal.Scale(closing))
	default:
		t.run += closing / across
	}
}
