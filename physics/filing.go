package physics

// A body that is dynamic and awake has a row in the solver. A pair or a joint
// with an awake body is filed: it is listed in a strip, and its constraints are
// in that strip's lanes.
//
// When a strip runs out of rows the layout is broken. Nothing more is filed
// until the step plans a new one, which files everything.

import (
	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// dynamics is the graph with all that is awake in it, and keeps the solver in step with the two.
type dynamics struct {
	graph
	counters

	solver   solver.Solver
	strips   []strip // one for each of the solver's
	layout   layout
	awakeSet ids.Set // dynamic bodies
	moving   ids.Set // kinematic bodies
	dormant  ids.Set // bodies added asleep since the last step
	braced   ids.Set // bodies that have a brace
	gauged   ids.Set // joints that have a MaxLoad

	pending     Events  // for the next step to report
	unpublished ids.Set // bodies that have changed since the last snapshot; one with a row need not be here

	island   []int32 // scratch
	hitsTask func(stage.Chunk)
}

// A strip holds the work of one task, and what the task leaves for the step to collect.
type strip struct {
	watches solver.Watches // of pairs

	dealtPairs, dealtJoints []int32 // by a plan
	parted, unsettled       []int32 // pairs
	changed, measured       []int32 // pairs, and their manifolds, for the logs
	impacts                 []int32 // pairs to relay
	fast                    []int32 // bodies that may have crossed a sensor
	wild                    []int32 // bodies that went far past a limit
	strained                []int32 // bodies under great tension
	flipped                 []int32 // pairs that have just begun or ceased to touch
	due                     []int32 // watches
	boxes                   []movedBox
	bullets                 []flight
	hits                    []solver.Hit
	events, later           Events  // later are for the next step to report
	sleepy                  int     // bodies that have rested long enough
	fetched                 float32 // never read; writing it makes the loads that fill the cache
	_                       [64]byte
}

// serial returns the spanning strip. It also takes the pairs in which no body has a row.
func (d *dynamics) serial() *strip { return &d.strips[len(d.strips)-1] }

func (d *dynamics) home(c *connection) int {
	a, b := d.body(c.bodies[0]).row, d.body(c.bodies[1]).row
	if a == solver.None && b == solver.None {
		return d.solver.Strips()
	}
	return d.solver.Home(a, b)
}

func (d *dynamics) giveRow(id int32, strip int) {
	b := d.bodies.edit(id)
	if b.row = d.solver.AddRow(strip, id); b.row == solver.None {
		d.layout.broken = true
	}
	d.writeRow(b)
}

// writeRow copies a body to its row, if it has one.
func (d *dynamics) writeRow(b *body) {
	if b.row == solver.None {
		return
	}
	s, inverse := &d.solver, b.inverse()
	s.Pose[b.row], s.Inverse[b.row] = b.pose, inverse
	s.SetLock(b.row, b.lock&^noRotation)
	s.Vel[b.row] = solver.Row{Linear: b.velocity, Angular: b.spin}
	s.Drag[b.row] = solver.Row{Linear: geom.V(b.damping, b.damping), Angular: b.spinDamping}
	s.Accel[b.row] = solver.Row{
		Linear:  d.config.Gravity.Scale(b.gravityScale).Add(b.force.Scale(inverse.Mass)).Limit(maxAcceleration),
		Angular: clamp(b.torque*inverse.Inertia, maxAcceleration),
	}
}

const maxAcceleration = 1e7

func (d *dynamics) writeGhost(row int32, b *body) {
	d.solver.Pose[row], d.solver.Vel[row] = b.pose, solver.Row{Linear: b.velocity, Angular: b.spin}
}

func (d *dynamics) refreshGhosts(strip int) {
	lo, hi := d.solver.Rows(strip)
	for i, owner := range d.solver.Owner[lo:hi] {
		if owner < solver.None {
			// A static body's ghosts are made anew if it is moved.
			if b := d.body(solver.Ghost(owner)); b.kind == Kinematic {
				d.writeGhost(lo+int32(i), b)
			}
		}
	}
}

// rowsFor returns the rows for one constraint, making a ghost if it needs one.
// It fails if a dynamic body has no row or the strip is full.
func (d *dynamics) rowsFor(c *connection, strip int) (a, b int32, ok bool) {
	var rows [2]int32
	for side, id := range c.bodies {
		if rows[side] = d.body(id).row; rows[side] == solver.None && d.body(id).kind == Dynamic {
			return 0, 0, false
		}
	}
	for side, id := range c.bodies {
		if rows[side] != solver.None {
			continue
		}
		if rows[side] = d.solver.AddRow(strip, solver.Ghost(id)); rows[side] == solver.None {
			return 0, 0, false
		}
		d.writeGhost(rows[side], d.body(id))
	}
	return rows[0], rows[1], true
}

func (d *dynamics) attachContact(id int32) bool {
	p := d.pair(id)
	a, b, ok := d.rowsFor(&p.connection, int(p.strip))
	if ok {
		p.slot = d.solver.AddContact(d.contactKind(p), int(p.strip), a, b)
		d.loadContact(id)
	}
	return ok
}

func (g *graph) contactKind(p *pair) solver.Kind {
	// Dynamic is 0, and one of the two is dynamic.
	return [...]solver.Kind{Dynamic: solver.Contact, Static: solver.Wall, Kinematic: solver.Mover}[g.body(p.bodies[0]).kind|g.body(p.bodies[1]).kind]
}

// loadContact fills the lane that a pair has been given.
func (d *dynamics) loadContact(id int32) {
	p := d.pair(id)
	d.solver.SetContactImpulses(p.slot, p.warm)
	d.solver.SetManifold(&p.slot, d.manifolds.items, id)
}

func (d *dynamics) contactImpulses(p *pair) solver.ContactImpulses {
	if p.slot.Used() {
		return d.solver.ContactImpulses(p.slot)
	}
	return p.warm
}

// ready reports whether the solver can take a constraint between two bodies.
func (g *graph) ready(c *connection) bool {
	a, b := g.body(c.bodies[0]), g.body(c.bodies[1])
	return (a.kind == Dynamic || b.kind == Dynamic) && (a.awake || a.kind != Dynamic) && (b.awake || b.kind != Dynamic) &&
		!a.disabled && !b.disabled
}

func (g *graph) needsWatch(p *pair) bool {
	return p.stale || g.body(p.bodies[0]).awake || g.body(p.bodies[1]).awake
}

// filePair files a pair, if it should be and is not.
func (d *dynamics) filePair(id int32) {
	p := d.pair(id)
	if p.strip != unfiled || !d.needsWatch(p) {
		return
	}
	d.pairs.log.Mark(id)
	d.layout.pairs.Add(id)
	if !d.layout.broken {
		d.park(p.bodies)
		d.layout.broken = !d.filePairIn(d.home(&p.connection), id)
	}
}

// park readies a pair's bodies for its watch.
func (d *dynamics) park(bodies [2]int32) {
	for _, id := range bodies {
		if d.body(id).row == solver.None {
			b := d.bodies.edit(id)
			b.parked = d.solver.Park(id, b.parked, b.pose)
		}
	}
}

// filePairIn touches only the pair and its strip. It fails if the strip is full.
func (d *dynamics) filePairIn(strip int, id int32) bool {
	d.watch(strip, id)
	p := d.pair(id)
	return !p.solid() || !d.ready(&p.connection) || d.attachContact(id)
}

func (d *dynamics) watch(strip int, id int32) {
	p := d.pair(id)
	var rows [2]int32
	for side, body := range p.bodies {
		if rows[side] = d.body(body).row; rows[side] == solver.None {
			rows[side] = d.solver.Parked(body, d.body(body).parked)
		}
	}
	p.strip, p.watch = uint8(strip), d.strips[strip].watches.Add(id, rows[0], rows[1], d.shape(p.shapes[1]).reach)
}

func (d *dynamics) unfilePair(id int32) {
	p := d.pair(id)
	if p.strip == unfiled {
		return
	}
	if d.pairs.log.Mark(id); p.slot.Used() {
		p.warm = d.solver.ContactImpulses(p.slot)
		d.solver.RemoveContact(&p.slot)
	}
	d.pairs.edit(d.strips[p.strip].watches.Remove(&d.solver, p.watch)).watch = p.watch
	p.strip = unfiled
}

func (d *dynamics) fileAll(b *body) {
	for id := range walk(b.joints, d.jointEdge) {
		d.fileJoint(id)
	}
	for id := range walk(b.pairs, d.pairEdge) {
		d.filePair(id)
	}
}

func (d *dynamics) unfileAll(b *body) {
	for id := range walk(b.joints, d.jointEdge) {
		d.unfileJoint(id)
	}
	for id := range walk(b.pairs, d.pairEdge) {
		d.unfilePair(id)
	}
}
