package physics

// A body that is dynamic and awake has a row in the solver. A pair or a joint
// with an awake body is filed: it is listed in a strip, and its constraints are
// in that strip's lanes.
//
// When a strip runs out of rows the layout is broken. Nothing more is filed
// until the step plans a new one, which files everything.

import (
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// A strip holds the work of one task, and what the task leaves for the step to collect.
type strip struct {
	watches solver.Watches // of pairs

	dealtPairs, dealtJoints []int32 // by a plan
	parted, unsettled       []int32 // pairs
	changed, measured       []int32 // pairs, and their manifolds, for the logs
	impacts                 []int32 // pairs to relay
	fast                    []int32 // bodies that may have crossed a sensor
	wild                    []int32 // bodies that went far past a limit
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
func (w *World) serial() *strip { return &w.strips[len(w.strips)-1] }

func (w *World) home(c *connection) int {
	a, b := w.body(c.bodies[0]).row, w.body(c.bodies[1]).row
	if a == solver.None && b == solver.None {
		return w.solver.Strips()
	}
	return w.solver.Home(a, b)
}

func (w *World) giveRow(id int32, strip int) {
	b := w.bodies.edit(id)
	if b.row = w.solver.AddRow(strip, id); b.row == solver.None {
		w.layout.broken = true
	}
	w.writeRow(b)
}

// writeRow copies a body to its row, if it has one.
func (w *World) writeRow(b *body) {
	if b.row == solver.None {
		return
	}
	s, inverse := &w.solver, b.inverse()
	s.Pose[b.row], s.Inverse[b.row] = b.pose, inverse
	s.SetLock(b.row, b.lock&^noRotation)
	s.Vel[b.row] = solver.Row{Linear: b.velocity, Angular: b.spin}
	s.Drag[b.row] = solver.Row{Linear: geom.V(b.damping, b.damping), Angular: b.spinDamping}
	s.Accel[b.row] = solver.Row{
		Linear:  w.config.Gravity.Scale(b.gravityScale).Add(b.force.Scale(inverse.Mass)).Limit(maxAcceleration),
		Angular: clamp(b.torque*inverse.Inertia, maxAcceleration),
	}
}

const maxAcceleration = 1e7

func (w *World) writeGhost(row int32, b *body) {
	w.solver.Pose[row], w.solver.Vel[row] = b.pose, solver.Row{Linear: b.velocity, Angular: b.spin}
}

func (w *World) refreshGhosts(strip int) {
	lo, hi := w.solver.Rows(strip)
	for i, owner := range w.solver.Owner[lo:hi] {
		if owner < solver.None {
			// A static body's ghosts are made anew if it is moved.
			if b := w.body(solver.Ghost(owner)); b.kind == Kinematic {
				w.writeGhost(lo+int32(i), b)
			}
		}
	}
}

// rowsFor returns the rows for one constraint, making a ghost if it needs one.
// It fails if a dynamic body has no row or the strip is full.
func (w *World) rowsFor(c *connection, strip int) (a, b int32, ok bool) {
	var rows [2]int32
	for side, id := range c.bodies {
		if rows[side] = w.body(id).row; rows[side] == solver.None && w.body(id).kind == Dynamic {
			return 0, 0, false
		}
	}
	for side, id := range c.bodies {
		if rows[side] != solver.None {
			continue
		}
		if rows[side] = w.solver.AddRow(strip, solver.Ghost(id)); rows[side] == solver.None {
			return 0, 0, false
		}
		w.writeGhost(rows[side], w.body(id))
	}
	return rows[0], rows[1], true
}

func (w *World) attachContact(id int32) bool {
	p := w.pair(id)
	a, b, ok := w.rowsFor(&p.connection, int(p.strip))
	if ok {
		p.slot = w.solver.AddContact(w.contactKind(p), int(p.strip), a, b)
		w.loadContact(id)
	}
	return ok
}

func (g *graph) contactKind(p *pair) solver.Kind {
	// Dynamic is 0, and one of the two is dynamic.
	return [...]solver.Kind{Dynamic: solver.Contact, Static: solver.Wall, Kinematic: solver.Mover}[g.body(p.bodies[0]).kind|g.body(p.bodies[1]).kind]
}

// loadContact fills the lane that a pair has been given.
func (w *World) loadContact(id int32) {
	p := w.pair(id)
	w.solver.SetContactImpulses(p.slot, p.warm)
	w.solver.SetManifold(&p.slot, w.manifolds.items, id)
}

func (w *World) contactImpulses(p *pair) solver.ContactImpulses {
	if p.slot.Used() {
		return w.solver.ContactImpulses(p.slot)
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
func (w *World) filePair(id int32) {
	p := w.pair(id)
	if p.strip != unfiled || !w.needsWatch(p) {
		return
	}
	w.pairs.log.Mark(id)
	w.layout.pairs.Add(id)
	if !w.layout.broken {
		w.park(p)
		w.layout.broken = !w.filePairIn(w.home(&p.connection), id)
	}
}

// park readies a pair's bodies for its watch.
func (w *World) park(p *pair) {
	for _, id := range p.bodies {
		if w.body(id).row == solver.None {
			b := w.bodies.edit(id)
			b.parked = w.solver.Park(id, b.parked, b.pose)
		}
	}
}

// filePairIn touches only the pair and its strip. It fails if the strip is full.
func (w *World) filePairIn(strip int, id int32) bool {
	w.watch(strip, id)
	p := w.pair(id)
	return !p.solid() || !w.ready(&p.connection) || w.attachContact(id)
}

func (w *World) watch(strip int, id int32) {
	p := w.pair(id)
	var rows [2]int32
	for side, body := range p.bodies {
		if rows[side] = w.body(body).row; rows[side] == solver.None {
			rows[side] = w.solver.Parked(body, w.body(body).parked)
		}
	}
	p.strip, p.watch = uint8(strip), w.strips[strip].watches.Add(id, rows[0], rows[1], w.shape(p.shapes[1]).reach)
}

func (w *World) unfilePair(id int32) {
	p := w.pair(id)
	if p.strip == unfiled {
		return
	}
	if w.pairs.log.Mark(id); p.slot.Used() {
		p.warm = w.solver.ContactImpulses(p.slot)
		w.solver.RemoveContact(&p.slot)
	}
	w.pairs.edit(w.strips[p.strip].watches.Remove(&w.solver, p.watch)).watch = p.watch
	p.strip = unfiled
}

func (w *World) fileAll(b *body) {
	for id := range walk(b.joints, w.jointEdge) {
		w.fileJoint(id)
	}
	for id := range walk(b.pairs, w.pairEdge) {
		w.filePair(id)
	}
}

func (w *World) unfileAll(b *body) {
	for id := range walk(b.joints, w.jointEdge) {
		w.unfileJoint(id)
	}
	for id := range walk(b.pairs, w.pairEdge) {
		w.unfilePair(id)
	}
}
