package physics

import (
	"cmp"
	"math"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// maxLinks is the most solver constraints that make up a joint.
const maxLinks = 3

type joint struct {
	connection
	generation uint32
	alive      bool
	strip      uint8 // or unfiled
	slots      [maxLinks]solver.Slot

	def       JointDef                      // with its anchors and axis in the bodies' frames
	reference geom.Rot                      // of B from A at an angle of 0
	wound     float64                       // B's less A's at that angle
	warm      [maxLinks]solver.LinkImpulses // while it is not filed
}

func (j *joint) handle(id int32) Joint { return Joint{uint32(id), j.generation, j.def.Tag} }

// active reports whether anything acts on the joint's position.
func (def *JointDef) active() bool {
	return def.Limit.Enabled || def.Motor.MaxForce > 0 || def.Spring.Hertz > 0
}

// linkKinds returns the constraints that make up a joint. Each has its own place, which is 0 while it is not needed.
func (def *JointDef) linkKinds() [maxLinks]solver.Kind {
	when := func(needed bool, kind solver.Kind) solver.Kind {
		if needed {
			return kind
		}
		return 0
	}
	type kinds = [maxLinks]solver.Kind
	switch def.Kind {
	case RevoluteJoint:
		return kinds{cmp.Or(when(def.active(), solver.Hinge), solver.Pin)}
	case PrismaticJoint:
		return kinds{solver.Angle, solver.Slide, when(def.active(), solver.Slide)}
	case DistanceJoint:
		return kinds{solver.Length}
	case WheelJoint:
		return kinds{when(def.Motor.MaxForce > 0, solver.Angle), solver.Slide, when(def.Limit.Enabled || def.Spring.Hertz > 0, solver.Slide)}
	case WeldJoint:
		if def.LinearSpring.Hertz == 0 {
			return kinds{solver.Hinge}
		}
	}
	return kinds{when(def.Kind == WeldJoint || def.active(), solver.Angle), when(def.LinearSpring.Hertz > 0 || def.LinearMotor.MaxForce > 0, solver.Tow)}
}

// direction returns that of a joint's Slide, in A's frame.
func (def *JointDef) direction(place int) geom.Vec {
	if place == 1 {
		return def.Axis.Perp()
	}
	return def.Axis
}

// limbSpeed is the most radians a second at which a hinge with a limit turns, unless its motor is faster. A rag doll's
// limb that whips round any faster passes its limits, and its neighbours, before a step can see it.
const limbSpeed = 45

// describeLink returns the constraint in one of a joint's places.
func (g *graph) describeLink(j *joint, place int, kind solver.Kind) solver.Link {
	def := &j.def
	link := solver.Link{
		Kind:      kind,
		Anchors:   solver.Point{OnA: def.AnchorA.Sub(g.body(j.bodies[0]).center), OnB: def.AnchorB.Sub(g.body(j.bodies[1]).center)},
		Stiffness: def.Stiffness.Hertz, StiffDamping: def.Stiffness.Damping,
		Lower: -solver.Unlimited, Upper: solver.Unlimited, TopSpeed: solver.Unlimited, Reference: j.reference,
	}
	spring, motor, limit := def.Spring, def.Motor, def.Limit
	switch kind {
	case solver.Tow:
		spring, motor, limit = def.LinearSpring, Motor{MaxForce: def.LinearMotor.MaxForce}, Limit{}
		link.Direction = def.LinearMotor.Velocity
	case solver.Length:
		if link.Direction, link.Locked = geom.V(1, 0), !def.active(); link.Locked {
			spring = Spring{}
		}
		spring.Target += def.Length
	case solver.Slide:
		if link.Direction, link.Locked = def.direction(place), place == 1; link.Locked {
			spring, motor, limit = Spring{}, Motor{}, Limit{}
		} else if def.Kind == WheelJoint {
			motor = Motor{}
		}
	case solver.Angle, solver.Hinge:
		link.Angle, link.Locked = g.jointAngle(j), def.Kind == PrismaticJoint || def.Kind == WeldJoint && spring.Hertz == 0
		switch def.Kind {
		case PrismaticJoint:
			spring, motor, limit = Spring{}, Motor{}, Limit{}
		case WheelJoint:
			spring, limit = Spring{}, Limit{}
		}
	}
	link.Hertz, link.Damping, link.Target, link.SpringForce = spring.Hertz, spring.Damping, spring.Target, math.MaxFloat32
	if spring.MaxForce > 0 && !link.Locked {
		link.SpringForce = spring.MaxForce
	}
	if link.MotorSpeed, link.MotorForce = motor.Speed, motor.MaxForce; limit.Enabled {
		link.Lower, link.Upper = limit.Lower, limit.Upper
		if kind == solver.Hinge {
			link.TopSpeed = max(limbSpeed, motor.Speed, -motor.Speed)
		}
	}
	return link
}

// fileJoint files a joint, if it should be and is not.
func (d *dynamics) fileJoint(id int32) {
	j := d.joint(id)
	if j.strip != unfiled || !d.ready(&j.connection) {
		return
	}
	d.joints.log.Mark(id)
	d.layout.joints.Add(id)
	d.layout.broken = d.layout.broken || !d.fileJointIn(d.home(&j.connection), id)
}

// fileJointIn touches only the joint and its strip. It fails if the strip is full.
func (d *dynamics) fileJointIn(strip int, id int32) bool {
	j := d.joint(id)
	j.strip = uint8(strip)
	for place, kind := range j.def.linkKinds() {
		if kind == 0 {
			j.warm[place] = solver.LinkImpulses{}
			continue
		}
		a, b, ok := d.rowsFor(&j.connection, strip)
		if !ok {
			return false
		}
		link := d.describeLink(j, place, kind)
		j.slots[place] = d.solver.AddLink(kind, strip, a, b)
		d.solver.SetLink(j.slots[place], &link, &j.warm[place])
	}
	return true
}

func (d *dynamics) unfileJoint(id int32) {
	j := d.joints.edit(id)
	for place := range j.slots {
		if slot := &j.slots[place]; slot.Used() {
			j.warm[place], _ = d.solver.LinkState(*slot)
			d.solver.RemoveLink(slot)
		}
	}
	j.strip = unfiled
}

func (g *graph) wound(j *joint) float64 { return g.body(j.bodies[1]).wound - g.body(j.bodies[0]).wound }

// jointAngle returns the angle of B from A. The poses give it exactly, but for
// the whole turns, which come from how far the bodies have wound.
func (g *graph) jointAngle(j *joint) float32 {
	angle := g.body(j.bodies[0]).pose.Rot.Mul(j.reference).Inverse().Mul(g.body(j.bodies[1]).pose.Rot).Radians()
	return angle + float32(2*math.Pi*float32(math.RoundToEven((g.wound(j)-j.wound-float64(angle))/(2*math.Pi))))
}

// anchors returns where a joint's anchors are in the world.
func (g *graph) anchors(j *joint) (onA, onB geom.Vec) {
	return g.body(j.bodies[0]).origin().Apply(j.def.AnchorA), g.body(j.bodies[1]).origin().Apply(j.def.AnchorB)
}

// perSecond turns the impulse of a substep into a force.
func (d *dynamics) perSecond() float32 {
	if d.steps == 0 {
		return 0
	}
	return float32(d.substeps()) / d.dt
}

func (d *dynamics) linkImpulses(j *joint, place int) solver.LinkImpulses {
	if !j.slots[place].Used() {
		return j.warm[place]
	}
	last, _ := d.solver.LinkState(j.slots[place])
	return last
}

// jointLoad turns the impulses of the last substep into a force and a torque.
func (d *dynamics) jointLoad(j *joint) (force geom.Vec, torque float32) {
	for place, kind := range j.def.linkKinds() {
		last := d.linkImpulses(j, place)
		switch total := last.Spring + last.Motor + last.Lower - last.Upper; kind {
		case solver.Slide:
			force = force.Add(d.body(j.bodies[0]).pose.Rot.Apply(j.def.direction(place)).Scale(total))
		case solver.Length:
			onA, onB := d.anchors(j)
			force = force.Add(onB.Sub(onA).Unit().Scale(total))
		case solver.Pin, solver.Hinge, solver.Tow, solver.Angle:
			force, torque = force.Add(last.Linear).Add(last.LinearMotor), torque+total
		}
	}
	return force.Scale(d.perSecond()), torque * d.perSecond()
}

// reportOverloads looks at the joints that have a MaxLoad, and that the step solved.
func (d *dynamics) reportOverloads() {
	events := &d.serial().events
	for id := range d.gauged.All() {
		j := d.joint(id)
		if j.strip == unfiled {
			continue
		}
		force, torque := d.jointLoad(j)
		load, most := Load{force.Len(), max(torque, -torque)}, j.def.MaxLoad
		if most.Force > 0 && load.Force > most.Force || most.Torque > 0 && load.Torque > most.Torque {
			events.Overloads = append(events.Overloads, Overload{j.handle(id), load})
		}
	}
}
