package physics

import (
	"math"

	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// maxLinks is the most solver constraints that make up a joint.
const maxLinks = 3

type joint struct {
	connection
	def        JointDef // with its anchors and axis in the bodies' frames
	reference  geom.Rot // of B from A when it was made
	angle      float32  // since then, counting whole turns, as last measured
	wound      float64  // B's less A's at that time
	generation uint32
	alive      bool

	strip  int8  // solver.None unless it is filed
	angled int32 // its place in its strip's list, if it has an Angle link
	kinds  [maxLinks]solver.Kind
	slots  [maxLinks]solver.Slot
	warm   [maxLinks]solver.Impulses // while it is not filed
}

// active reports whether anything acts on the joint's position.
func (def *JointDef) active() bool {
	return def.Limit.Enabled || def.Motor.MaxForce > 0 || def.Spring.Hertz > 0
}

// links appends the constraints that make up a joint.
func (w *World) links(j *joint, out []solver.Link) []solver.Link {
	def := &j.def
	anchors := solver.Point{OnA: def.AnchorA.Sub(w.body(j.bodies[0]).center), OnB: def.AnchorB.Sub(w.body(j.bodies[1]).center)}
	// held is rigid unless it has a spring.
	held := func(kind solver.Kind, direction geom.Vec, spring Spring) solver.Link {
		return solver.Link{
			Kind: kind, Anchors: anchors, Direction: direction, Lower: -solver.Unlimited, Upper: solver.Unlimited,
			Locked: spring.Hertz == 0, Hertz: spring.Hertz, Damping: spring.Damping, Target: spring.Target,
		}
	}
	free := func(kind solver.Kind, direction geom.Vec) solver.Link {
		link := held(kind, direction, def.Spring)
		link.Locked, link.MotorSpeed, link.MaxForce = false, def.Motor.Speed, def.Motor.MaxForce
		if def.Limit.Enabled {
			link.Lower, link.Upper = def.Limit.Lower, def.Limit.Upper
		}
		return link
	}
	var none geom.Vec
	pin := solver.Link{Kind: solver.Pin, Anchors: anchors}
	switch def.Kind {
	case RevoluteJoint:
		if out = append(out, pin); def.active() {
			out = append(out, free(solver.Angle, none))
		}
	case PrismaticJoint:
		if out = append(out, held(solver.Angle, none, Spring{}), held(solver.Slide, def.Axis.Perp(), Spring{})); def.active() {
			out = append(out, free(solver.Slide, def.Axis))
		}
	case DistanceJoint:
		link := free(solver.Length, geom.V(1, 0))
		if link.Locked = !def.active(); link.Locked {
			link.Target = 0
		}
		link.Target += def.Length
		out = append(out, link)
	case WeldJoint:
		if out = append(out, held(solver.Angle, none, def.Spring)); def.LinearSpring.Hertz == 0 {
			return append(out, pin)
		}
		spring := Spring{Hertz: def.LinearSpring.Hertz, Damping: def.LinearSpring.Damping}
		out = append(out, held(solver.Slide, geom.V(1, 0), spring), held(solver.Slide, geom.V(0, 1), spring))
	}
	return out
}

// fileJoint files a joint, if it should be and is not.
func (w *World) fileJoint(id int32) {
	j := w.joint(id)
	if j.strip != solver.None || !w.ready(&j.connection) {
		return
	}
	if w.layout.joints.add(id); w.layout.broken {
		return
	}
	strip := w.home(&j.connection)
	j.strip = int8(strip)
	var buffer [maxLinks]solver.Link
	links := w.links(j, buffer[:0])
	clear(j.warm[len(links):])
	for i := range links {
		a, b, ok := w.rowsFor(&j.connection, strip)
		if !ok {
			w.layout.broken = true
			return
		}
		j.kinds[i], j.slots[i] = links[i].Kind, w.solver.AddLink(strip, a, b, &links[i], j.warm[i])
		if st := &w.strips[strip]; links[i].Kind == solver.Angle {
			j.angled, st.angled = int32(len(st.angled)), append(st.angled, id)
			w.measureAngle(j)
		}
	}
}

func (w *World) unfileJoint(id int32) {
	j := w.joint(id)
	for i, kind := range j.kinds {
		if !j.slots[i].Used() {
			continue
		}
		j.warm[i] = w.solver.LinkImpulses(kind, j.slots[i])
		w.solver.RemoveLink(kind, &j.slots[i])
		if st := &w.strips[j.strip]; kind == solver.Angle {
			last := st.angled[len(st.angled)-1]
			st.angled[j.angled], w.joint(last).angled = last, j.angled
			st.angled = st.angled[:len(st.angled)-1]
		}
	}
	j.strip = solver.None
}

func (w *World) wound(j *joint) float64 { return w.body(j.bodies[1]).wound - w.body(j.bodies[0]).wound }

// jointAngle returns the angle of B from A. The poses give it exactly, but for
// the whole turns, which come from how far the bodies have wound since it was measured.
func (w *World) jointAngle(j *joint) float32 {
	turned := w.body(j.bodies[0]).pose.Rot.Mul(j.reference).Inverse().Mul(w.body(j.bodies[1]).pose.Rot)
	angle, rough := turned.Radians(), float64(j.angle)+w.wound(j)-j.wound
	return angle + 2*math.Pi*float32(math.RoundToEven((rough-float64(angle))/(2*math.Pi)))
}

func (w *World) measureAngle(j *joint) {
	j.angle, j.wound = w.jointAngle(j), w.wound(j)
	link := 0
	if j.def.Kind == RevoluteJoint {
		link = 1
	}
	w.solver.SetAngle(j.slots[link], j.angle)
}

func (w *World) measureAngles(st *strip) {
	for _, id := range st.angled {
		w.measureAngle(w.joint(id))
	}
}

// jointLoad turns the impulses of the last substep into a force and a torque.
func (w *World) jointLoad(j *joint, apart geom.Vec) (force geom.Vec, torque float32) {
	if w.steps == 0 {
		return force, 0
	}
	var buffer [maxLinks]solver.Link
	for i, link := range w.links(j, buffer[:0]) {
		impulses := j.warm[i]
		if j.slots[i].Used() {
			impulses = w.solver.LinkImpulses(link.Kind, j.slots[i])
		}
		total := impulses[0] + impulses[1] + impulses[2] - impulses[3]
		switch link.Kind {
		case solver.Pin:
			force = force.Add(geom.V(impulses[0], impulses[1]))
		case solver.Angle:
			torque += total
		case solver.Slide:
			force = force.Add(w.body(j.bodies[0]).pose.Rot.Apply(link.Direction).Scale(total))
		case solver.Length:
			force = force.Add(apart.Unit().Scale(total))
		}
	}
	rate := float32(w.substeps()) / w.dt
	return force.Scale(rate), torque * rate
}
