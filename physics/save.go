package physics

// The written form is specified in docs/physics.md. Fields match by name, so none of these may be renamed, nor any in
// the types that they hold. What can be derived is left out, which also spares checking it.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/physics/internal/broad"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

const (
	magic  = "FRPHYS"
	format = 1
	// method changes whenever the meaning of a savedOrder does.
	method     = 1
	headerSize = len(magic) + 2 + crc32.Size
)

type savedWorld struct {
	Config Config
	Steps  uint64
	Dt     float32

	// These are by id. An item that is not in use has at most a generation.
	Bodies []savedBody
	Shapes []savedShape
	Joints []savedJoint
	Pairs  []savedPair

	BodyGeneration, JointGeneration uint32 // of ids beyond those
	// Each body's lists, from last to first.
	ShapeList           []int32
	JointList, PairList []edge

	Events, Pending Events
	Order           savedOrder
}

type savedBody struct {
	Alive, Awake, Dormant, Forced bool
	Teleports                     uint8
	Generation                    uint32
	Tag                           uint64
	Settings                      Settings
	Pose, From                    geom.Transform // of Center
	Center, Velocity, Force       geom.Vec
	Spin, Turn, Torque            float32
	Slack, Rest, ETA              float32
	Wound                         float64
	NextShape                     int32
}

type savedShape struct {
	Body, Number         int32
	Sensor, Decide, Bare bool
	Filter               Filter
	Material             Material
	Density              float32
	Hull                 collide.Hull
	Box                  geom.Rect
}

type savedJoint struct {
	Alive      bool
	Generation uint32
	Def        JointDef // in the bodies' frames
	Reference  geom.Rot
	Wound      float64
	Impulses   [maxLinks]solver.LinkImpulses
}

type savedPair struct {
	Shapes   [2]int32
	State    pairState
	Stale    bool
	Impulses solver.ContactImpulses
	Manifold solver.Manifold
}

// savedOrder is all that decides the order of the arithmetic, and so the exact bits. A release with another method
// drops it, and lays the world out afresh.
type savedOrder struct {
	Method    int
	Tides     [5]tide
	Trees     [2]broad.Saved
	Summaries [2]summary

	// The rest is empty if the next step would plan a new layout anyway.
	Layout       layoutState
	Cuts         []float32
	Solver       solver.Saved
	Watches      [][]solver.Watch // of each strip
	ContactLanes []int32          // by pair
	LinkLanes    []savedLanes     // by joint
}

type savedLanes struct {
	Lanes  [maxLinks]int32
	Angles [maxLinks]float32
}

// MarshalBinary returns the world in a form that any machine and any later release can load. Under the same release it
// goes on with the same bits.
func (w *World) MarshalBinary() ([]byte, error) {
	if len(w.strips) == 0 {
		return nil, errors.New("physics: MarshalBinary: the world is a zero World; make it with NewWorld")
	}
	saved := savedWorld{
		Config: w.config, Steps: w.steps, Dt: w.dt,
		BodyGeneration: w.bodies.blank.generation, JointGeneration: w.joints.blank.generation,
	}
	saved.Events.add(&w.events) // an empty slice is written otherwise than a nil one, so these are copied
	saved.Pending.add(&w.pending)
	w.saveBodies(&saved)
	w.saveConstraints(&saved)
	w.saveOrder(&saved.Order)
	return saved.marshal()
}

func (saved *savedWorld) marshal() ([]byte, error) {
	content, err := state.Marshal(saved)
	if err != nil {
		return nil, fmt.Errorf("physics: MarshalBinary: %w", err)
	}
	data := binary.LittleEndian.AppendUint16(append(make([]byte, 0, headerSize+len(content)), magic...), format)
	return append(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(content)), content...), nil
}

func (w *World) saveBodies(saved *savedWorld) {
	saved.Bodies, saved.Shapes = make([]savedBody, len(w.bodies.items)), make([]savedShape, w.shapes.end)
	for id := range int32(len(saved.Bodies)) {
		b := w.body(id)
		if saved.Bodies[id].Generation = b.generation; !w.bodies.used.Has(id) {
			continue
		}
		saved.Bodies[id] = savedBody{
			true, b.awake, w.dormant.Has(id), b.forced, b.teleports, b.generation, b.tag, w.settings(id), b.pose, b.from,
			b.center, b.velocity, b.force, b.spin, b.turn, b.torque, b.slack, b.rest, b.eta, b.wound, b.nextShape,
		}
		for id, s := range w.shapesOf(b) {
			saved.Shapes[id] = savedShape{s.body, s.number, s.sensor, s.decided, s.bare, s.filter, s.material, s.density, s.hull, *w.box(id)}
			saved.ShapeList = append(saved.ShapeList, id)
		}
		for joint := range walk(b.joints, w.jointEdge) {
			saved.JointList = append(saved.JointList, edgeOf(joint, w.joint(joint).sideOf(id)))
		}
		for pair := range walk(b.pairs, w.pairEdge) {
			saved.PairList = append(saved.PairList, edgeOf(pair, w.pair(pair).sideOf(id)))
		}
	}
	slices.Reverse(saved.ShapeList)
	slices.Reverse(saved.JointList)
	slices.Reverse(saved.PairList)
}

func (w *World) saveConstraints(saved *savedWorld) {
	saved.Joints, saved.Pairs = make([]savedJoint, len(w.joints.items)), make([]savedPair, w.pairs.end)
	for id := range saved.Joints {
		j := w.joint(int32(id))
		if saved.Joints[id].Generation = j.generation; j.alive {
			saved.Joints[id] = savedJoint{Alive: true, Generation: j.generation, Def: j.def, Reference: j.reference, Wound: j.wound}
			for place := range j.slots {
				saved.Joints[id].Impulses[place] = w.linkImpulses(j, place)
			}
		}
	}
	for id := range w.pairs.used.All() {
		p, to := w.pair(id), &saved.Pairs[id]
		if to.Shapes, to.State, to.Stale = p.shapes, p.state, p.stale; p.solid() {
			to.Impulses, to.Manifold = w.contactImpulses(p), *w.manifold(id)
		}
	}
}

func (w *World) saveOrder(order *savedOrder) {
	*order = savedOrder{
		Method: method, Tides: w.tides,
		Trees: [2]broad.Saved{w.fixed.Save(), w.dynamic.Save()}, Summaries: [2]summary{w.fixed.summary, w.dynamic.summary},
	}
	if order.Layout.broken = w.layout.broken; w.layout.broken {
		return
	}
	order.Layout, order.Cuts, order.Solver = w.layout.layoutState, append(order.Cuts, w.layout.cuts...), w.solver.Save()
	for i := range w.strips {
		order.Watches = append(order.Watches, w.strips[i].watches.Save())
	}
	order.ContactLanes, order.LinkLanes = make([]int32, w.pairs.end), make([]savedLanes, w.joints.end)
	for id := range w.pairs.used.All() {
		order.ContactLanes[id] = w.pair(id).slot.Lane()
	}
	for id := range w.joints.used.All() {
		for place, slot := range w.joint(id).slots {
			if to := &order.LinkLanes[id]; slot.Used() {
				to.Lanes[place] = slot.Lane()
				_, to.Angles[place] = w.solver.LinkState(slot)
			}
		}
	}
}
