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
	Config    Config
	Steps     uint64
	Ruled     bool
	Dt        float32
	SleepStep uint64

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
	Slack, Rest, ETA, Brace       float32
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
		Config: w.config, Steps: w.steps, Dt: w.dt, Ruled: w.ruled, SleepStep: w.sleepStep,
		BodyGeneration: w.bodies.blank.generation, JointGeneration: w.joints.blank.generation,
	}
	saved.Events.add(&w.events) // an empty slice is written otherwise than a nil one, so these are copied
	saved.Pending.add(&w.pending)
	saved.takeBodies(&w.dynamics)
	saved.takeConstraints(&w.dynamics)
	saved.Order.take(&w.space)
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

func (saved *savedWorld) takeBodies(d *dynamics) {
	saved.Bodies, saved.Shapes = make([]savedBody, len(d.bodies.items)), make([]savedShape, d.shapes.end)
	for id := range int32(len(saved.Bodies)) {
		b := d.body(id)
		if saved.Bodies[id].Generation = b.generation; !d.bodies.used.Has(id) {
			continue
		}
		saved.Bodies[id] = savedBody{
			true, b.awake, d.dormant.Has(id), b.forced, b.teleports, b.generation, b.tag, d.settings(id), b.pose, b.from,
			b.center, b.velocity, b.force, b.spin, b.turn, b.torque, b.slack, b.rest, b.eta, b.brace, b.wound, b.nextShape,
		}
		for id, s := range d.shapesOf(b) {
			saved.Shapes[id] = savedShape{s.body, s.number, s.sensor, s.decided, s.bare, s.filter, s.material, s.density, s.hull, *d.box(id)}
			saved.ShapeList = append(saved.ShapeList, id)
		}
		for joint := range walk(b.joints, d.jointEdge) {
			saved.JointList = append(saved.JointList, edgeOf(joint, d.joint(joint).sideOf(id)))
		}
		for pair := range walk(b.pairs, d.pairEdge) {
			saved.PairList = append(saved.PairList, edgeOf(pair, d.pair(pair).sideOf(id)))
		}
	}
	slices.Reverse(saved.ShapeList)
	slices.Reverse(saved.JointList)
	slices.Reverse(saved.PairList)
}

func (saved *savedWorld) takeConstraints(d *dynamics) {
	saved.Joints, saved.Pairs = make([]savedJoint, len(d.joints.items)), make([]savedPair, d.pairs.end)
	for id := range saved.Joints {
		j := d.joint(int32(id))
		if saved.Joints[id].Generation = j.generation; j.alive {
			saved.Joints[id] = savedJoint{Alive: true, Generation: j.generation, Def: j.def, Reference: j.reference, Wound: j.wound}
			for place := range j.slots {
				saved.Joints[id].Impulses[place] = d.linkImpulses(j, place)
			}
		}
	}
	for id := range d.pairs.used.All() {
		p, to := d.pair(id), &saved.Pairs[id]
		if to.Shapes, to.State, to.Stale = p.shapes, p.state, p.stale; p.solid() {
			to.Impulses, to.Manifold = d.contactImpulses(p), *d.manifold(id)
		}
	}
}

func (order *savedOrder) take(sp *space) {
	*order = savedOrder{
		Method: method, Tides: sp.tides,
		Trees: [2]broad.Saved{sp.fixed.Save(), sp.dynamic.Save()}, Summaries: [2]summary{sp.fixed.summary, sp.dynamic.summary},
	}
	if order.Layout.broken = sp.layout.broken; sp.layout.broken {
		return
	}
	order.Layout, order.Cuts, order.Solver = sp.layout.layoutState, append(order.Cuts, sp.layout.cuts...), sp.solver.Save()
	for i := range sp.strips {
		order.Watches = append(order.Watches, sp.strips[i].watches.Save())
	}
	order.ContactLanes, order.LinkLanes = make([]int32, sp.pairs.end), make([]savedLanes, sp.joints.end)
	for id := range sp.pairs.used.All() {
		order.ContactLanes[id] = sp.pair(id).slot.Lane()
	}
	for id := range sp.joints.used.All() {
		for place, slot := range sp.joint(id).slots {
			if to := &order.LinkLanes[id]; slot.Used() {
				to.Lanes[place] = slot.Lane()
				_, to.Angles[place] = sp.solver.LinkState(slot)
			}
		}
	}
}
