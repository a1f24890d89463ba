package physics

// Nothing that is loaded is trusted. The world is built anew through the same steps that link and file things in a
// running one, and each id, row and lane is checked first, since the kernels check nothing. Impulses and manifolds may
// hold any floats: those decide no address, and a step stops a body whose motion is not finite.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// UnmarshalBinary makes w the world that [World.MarshalBinary] wrote, with the same handles. W may be a zero World,
// and keeps its own contact rule: see [World.SetContactRule].
// The data may come from a stranger; after an error w is unchanged.
func (w *World) UnmarshalBinary(data []byte) error {
	var saved savedWorld
	if err := saved.unmarshal(data); err != nil {
		return fmt.Errorf("physics: UnmarshalBinary: %w", err)
	}
	loaded, err := saved.load()
	if err != nil {
		return fmt.Errorf("physics: UnmarshalBinary: the saved world is not valid: %w", err)
	}
	w.CopyFrom(loaded)
	return nil
}

func (saved *savedWorld) unmarshal(data []byte) error {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return errors.New("the data is not a saved world")
	}
	if version := binary.LittleEndian.Uint16(data[len(magic):]); version != format {
		return fmt.Errorf("the world was saved in format %d, and this release reads %d; use a newer release", version, format)
	}
	if binary.LittleEndian.Uint32(data[headerSize-crc32.Size:]) != crc32.ChecksumIEEE(data[headerSize:]) {
		return errors.New("the saved world is damaged or cut short")
	}
	return state.Unmarshal(data[headerSize:], saved)
}

// A loader builds a world. Each of its steps may rely on those before it having had no complaint.
type loader struct {
	*World
	checker
	saved *savedWorld
}

func (saved *savedWorld) load() (*World, error) {
	w, err := NewWorld(saved.Config)
	if err != nil {
		return nil, err
	}
	l := loader{World: w, saved: saved}
	l.within("the last step's duration", saved.Dt, 0, 1)
	w.ruled, w.sleepStep = saved.Ruled, min(saved.SleepStep, saved.Steps+longestSleepWait)
	w.steps, w.epochStep, w.dt, w.events, w.pending, w.layout.broken = saved.Steps, saved.Steps, saved.Dt, saved.Events, saved.Pending, true
	for _, step := range []func(){l.loadBodies, l.loadShapes, l.weighBodies, l.loadJoints, l.loadPairs, l.loadTrees, l.loadRows, l.loadWatches, l.loadLanes} {
		if l.err == nil {
			step()
		}
	}
	return w, l.err
}

// farthest is beyond where any body gets to, and keeps boxes finite.
const farthest = 1e15

func (l *loader) pose(t geom.Transform) {
	l.coordinates("a position", t.Pos, farthest)
	l.transform(geom.Transform{Rot: t.Rot})
}

func (l *loader) loadBodies() {
	for i := range l.saved.Bodies {
		id, s := int32(i), &l.saved.Bodies[i]
		if l.bodies.reach(id, body{generation: s.Generation}); !s.Alive || id == 0 {
			continue
		}
		s.Settings.check(&l.checker)
		l.pose(s.Pose)
		l.pose(s.From)
		l.coordinates("a centre of mass", s.Center, 4*maxLength)
		l.coordinates("a velocity", s.Velocity, farthest)
		l.number("a spin", s.Spin)
		l.that(!s.Awake || s.Settings.Kind != Static && !s.Settings.Disabled, "a static or disabled body is awake")
		*l.bodies.claim(id) = body{
			generation: s.Generation, tag: s.Tag, teleports: s.Teleports, row: solver.None, awake: s.Awake,
			pose: s.Pose, center: s.Center, velocity: s.Velocity, spin: s.Spin, wound: s.Wound, rest: s.Rest, eta: s.ETA, brace: s.Brace,
			force: s.Force, torque: s.Torque, forced: s.Forced, nextShape: s.NextShape,
		}
		l.apply(id, &s.Settings)
		l.tags.count(s.Tag, id, 1)
		if l.amount("a brace", s.Brace); s.Brace > 0 {
			l.braced.Add(id)
		}
		if s.Dormant {
			l.dormant.Add(id)
		}
		if s.Awake && s.Settings.Kind == Dynamic {
			l.awake++
			l.awakeSet.Add(id)
		} else if s.Awake {
			l.moving.Add(id)
			l.aiming = true
		}
	}
	l.bodies.blank.generation = l.saved.BodyGeneration
}

func (l *loader) hasBody(id int32) bool { return id > 0 && l.bodies.used.Has(id) }

func (l *loader) loadShapes() {
	for _, id := range l.saved.ShapeList {
		if l.that(id > 0 && int(id) < len(l.saved.Shapes) && !l.shapes.used.Has(id) && l.hasBody(l.saved.Shapes[id].Body), "a shape is listed wrongly"); l.err != nil {
			return
		}
		s := &l.saved.Shapes[id]
		b := l.body(s.Body)
		s.Material.check(&l.checker)
		l.within("Density", s.Density, 0, maxLength)
		l.that(s.Hull.Valid(4*maxLength), "a shape's geometry is not valid")
		l.that(!s.Hull.OneSided || b.kind != Dynamic, dynamicChain)
		l.that(s.Number >= 0 && s.Number < b.nextShape, "a shape's number has not been given out")
		l.coordinates("a box", s.Box.Min, 2*farthest)
		l.coordinates("a box", s.Box.Max, 2*farthest)
		*l.shapes.claim(id) = shape{
			body: s.Body, number: s.Number, sensor: s.Sensor, decided: s.Decide, bare: s.Bare, filter: s.Filter,
			material: s.Material, density: s.Density, hull: s.Hull,
		}
		l.link(b, id)
		*l.box(id) = s.Box
	}
}

func (l *loader) weighBodies() {
	for id := range l.bodies.used.All() {
		l.weigh(id)
		b, s := l.body(id), &l.saved.Bodies[id]
		b.from, b.turn, b.slack = s.From, s.Turn, s.Slack
		l.number("a turn", s.Turn)
		l.that(b.pose.Pos.Finite() && geom.Finite(b.mass), "a body's shapes have no centre of mass")
	}
}

// linkEdges builds every body's list of joints or of pairs.
func (l *loader) linkEdges(order []edge, used ids.Set, at func(edge) *connection, list func(*body) *edges) {
	var seen ids.Set
	l.that(len(order) == 2*used.Len(), "a joint or a contact is not listed twice")
	for _, e := range order {
		if l.that(e > 0 && used.Has(e.owner()) && !seen.Has(int32(e)), "a joint or a contact is listed wrongly"); l.err != nil {
			return
		}
		seen.Add(int32(e))
		list(l.body(at(e).bodies[e.side()])).insert(e, at)
	}
}

func (l *loader) loadJoints() {
	for i := range l.saved.Joints {
		id, s := int32(i), &l.saved.Joints[i]
		if l.joints.reach(id, joint{generation: s.Generation}); !s.Alive || id == 0 {
			continue
		}
		// In the bodies' frames, the anchors may be farther out than a new joint's.
		def, a, b := s.Def, l.lookUp(s.Def.A), l.lookUp(s.Def.B)
		l.vector("an anchor", def.AnchorA)
		l.vector("an anchor", def.AnchorB)
		l.amount("Length", def.Length)
		def.AnchorA, def.AnchorB, def.Length = geom.Vec{}, geom.Vec{}, 0
		l.transform(geom.Transform{Rot: s.Reference})
		l.that(a != 0 && b != 0 && a != b && def.A.Index != 0 && def.B.Index != 0, "a joint does not join two bodies")
		if l.err == nil {
			l.checker = def.check()
		}
		if l.err != nil {
			return
		}
		j := l.joints.claim(id)
		*j = joint{
			connection: connection{bodies: [2]int32{a, b}}, generation: s.Generation, alive: true, strip: unfiled,
			def: s.Def, reference: s.Reference, wound: s.Wound, warm: s.Impulses,
		}
		l.body(a).joined, l.body(b).joined = true, true
		if l.fileJoint(id); def.MaxLoad != (Load{}) {
			l.gauged.Add(id)
		}
	}
	l.joints.blank.generation = l.saved.JointGeneration
	l.linkEdges(l.saved.JointList, l.joints.used, l.jointEdge, func(b *body) *edges { return &b.joints })
}

func (l *loader) loadPairs() {
	enabled := func(id int32) bool { return id > 0 && l.shapes.used.Has(id) && !l.body(l.shape(id).body).disabled }
	l.that(len(l.saved.Pairs) <= maxPairs+1, "it has too many pairs")
	for i := range l.saved.Pairs {
		id, s := int32(i), &l.saved.Pairs[i]
		if s.Shapes[0] == 0 || id == 0 {
			continue
		}
		ok := enabled(s.Shapes[0]) && enabled(s.Shapes[1]) && l.mayPair(l.shape(s.Shapes[0]), l.shape(s.Shapes[1])) && s.State <= dropping &&
			collide.Ordered(&l.shape(s.Shapes[0]).hull, &l.shape(s.Shapes[1]).hull)
		if l.that(ok, "a contact is between shapes that cannot meet"); l.err != nil {
			return
		}
		p := l.pairs.claim(id)
		*p = l.newPair(s.Shapes)
		p.state, p.stale, p.warm = s.State, s.Stale, s.Impulses
		l.manifolds.reach(id, solver.Manifold{})
		*l.manifold(id) = s.Manifold
		l.filePair(id)
	}
	l.linkEdges(l.saved.PairList, l.pairs.used, l.pairEdge, func(b *body) *edges { return &b.pairs })
}

func (l *loader) loadTrees() {
	order := &l.saved.Order
	for i, layer := range [...]*layer{&l.fixed, &l.dynamic} {
		if order.Method == method {
			layer.summary = order.Summaries[i]
		}
		var items ids.Set
		for id := range l.shapes.used.All() {
			if s := l.shape(id); l.layer(s) == layer && !l.body(s.body).disabled {
				items.Add(id)
				if layer.note(s); order.Method != method {
					layer.Insert(id, *l.box(id))
				}
			}
		}
		if layer.Refit(); order.Method == method {
			l.tides = order.Tides
			l.that(layer.Load(&order.Trees[i], items, l.boxes.items), "the index of its shapes is not a tree of them")
		}
	}
}

const misplaced = "its bodies and contacts are not where the solver has them"

func (l *loader) loadRows() {
	order := &l.saved.Order
	if order.Method != method || order.Layout.broken {
		return
	}
	strips := len(order.Solver.Strips)
	if l.that(strips <= mostStrips+1 && len(order.Cuts) < strips-1 && len(order.Watches) == strips && l.solver.Load(&order.Solver), misplaced); l.err != nil {
		return
	}
	l.layout.layoutState, l.layout.cuts = order.Layout, order.Cuts
	l.resizeStrips(strips)
	var placed int
	for row, id := range l.solver.Owner {
		if id == solver.None {
			continue
		}
		if l.that(l.awakeSet.Has(id) && l.body(id).row == solver.None, misplaced); l.err != nil {
			return
		}
		l.body(id).row = int32(row)
		l.writeRow(l.body(id))
		placed++
	}
	l.that(placed == l.awake, misplaced)
}

func (l *loader) loadWatches() {
	if l.layout.broken {
		return
	}
	for strip, watches := range l.saved.Order.Watches {
		for _, watch := range watches {
			id := watch.Owner
			if l.that(id > 0 && l.pairs.used.Has(id) && l.pair(id).strip == unfiled && l.home(&l.pair(id).connection) == strip, misplaced); l.err != nil {
				return
			}
			l.layout.pairs.Add(id)
			l.park(l.pair(id).bodies)
			l.watch(strip, id)
			l.strips[strip].watches.Resume(l.pair(id).watch, &watch)
		}
	}
}

func (l *loader) loadLanes() {
	order := &l.saved.Order
	if l.layout.broken {
		return
	}
	l.that(len(order.ContactLanes) >= l.pairs.end && len(order.LinkLanes) >= l.joints.end, misplaced)
	for id := range l.pairs.used.All() {
		p := l.pair(id)
		if l.that(p.strip != unfiled || !l.needsWatch(p), misplaced); l.err == nil && p.solid() && l.ready(&p.connection) {
			if p.slot = l.lane(&p.connection, l.contactKind(p), order.ContactLanes[id]); l.err == nil {
				l.loadContact(id)
			}
		}
	}
	for id := range l.layout.joints.All() {
		j := l.joint(id)
		j.strip = uint8(l.home(&j.connection))
		for place, kind := range j.def.linkKinds() {
			if kind == 0 || l.err != nil {
				continue
			}
			if j.slots[place] = l.lane(&j.connection, kind, order.LinkLanes[id].Lanes[place]); l.err == nil {
				link := l.describeLink(j, place, kind)
				link.Angle = order.LinkLanes[id].Angles[place]
				l.solver.SetLink(j.slots[place], &link, &j.warm[place])
			}
		}
	}
	l.that(l.err != nil || l.solver.LoadSpares(&order.Solver), misplaced)
}

// lane gives a constraint the lane that it had.
func (l *loader) lane(c *connection, kind solver.Kind, lane int32) solver.Slot {
	rows := [2]int32{l.body(c.bodies[0]).row, l.body(c.bodies[1]).row}
	slot := l.solver.LoadLane(&l.saved.Order.Solver, kind, l.home(c), lane, &rows, c.bodies)
	l.that(slot.Used(), misplaced)
	for side, id := range c.bodies {
		if b := l.body(id); l.err == nil && b.row == solver.None {
			l.writeGhost(rows[side], b)
		}
	}
	return slot
}
