package physics

import (
	"strconv"

	"github.com/framerail/framerail/stage/geom"
)

// Inspect returns what the debugger shows of the world: the state of each body by its index, and its "joints" and "contacts".
func (w *World) Inspect() any {
	parts := make(map[string]any, w.Len()+2)
	for body := range w.Bodies() {
		parts[strconv.Itoa(int(body.Body.Index))] = &body
	}
	parts["joints"], parts["contacts"] = w.inspectJoints(), w.inspectContacts()
	return parts
}

// InspectPart returns one entry of Inspect, or nil, without making the others.
func (w *World) InspectPart(name string) any {
	switch id, err := strconv.ParseInt(name, 10, 32); {
	case name == "joints":
		return w.inspectJoints()
	case name == "contacts":
		return w.inspectContacts()
	case err == nil && id > 0 && int(id) < len(w.bodies.items) && w.bodies.used.Has(int32(id)):
		return w.body(int32(id)).state(int32(id))
	}
	return nil
}

type inspectedJoint struct {
	State JointState
	Def   JointDef
}

// inspectJoints lists them by index.
func (w *World) inspectJoints() map[int32]inspectedJoint {
	joints := map[int32]inspectedJoint{}
	for id := range w.joints.used.All() {
		j := w.joint(id)
		state, _ := w.JointState(j.handle(id)) // The joint exists.
		joints[id] = inspectedJoint{state, j.def}
	}
	return joints
}

type inspectedContact struct {
	Normal   geom.Vec
	Points   []ManifoldPoint
	Friction geom.Vec
}

// inspectContacts names each by its two bodies' indexes, as in "3-17", with a shape's number unless it is 0, as in "3.1-17".
func (w *World) inspectContacts() map[string]inspectedContact {
	name := func(p Part) string {
		if p.Shape == 0 {
			return strconv.Itoa(int(p.Body.Index))
		}
		return strconv.Itoa(int(p.Body.Index)) + "." + strconv.Itoa(p.Shape)
	}
	contacts := map[string]inspectedContact{}
	for id := range w.pairs.used.All() {
		if w.pair(id).solid() {
			m := w.describeManifold(id)
			contacts[name(m.A)+"-"+name(m.B)] = inspectedContact{m.Normal, m.Points[:m.Count], m.Friction}
		}
	}
	return contacts
}
