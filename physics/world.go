package physics

import (
	"cmp"
	"math"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Config describes a world. The zero value has no gravity.
type Config struct {
	Gravity     geom.Vec // m/s²
	Substeps    int      // more make stacks and joints stiffer; 0 is one for each 1/240 s, from 2 to 16
	MaxSpeed    float32  // m/s; 0 is 1,000
	BounceSpeed float32  // slower impacts do not bounce; 0 is 1 m/s
	HitSpeed    float32  // slower impacts give no [Hit]; 0 is 1 m/s
	NoSleep     bool
}

// World holds bodies and joints. Between steps, any number of goroutines may
// call the methods that only read; a method that changes the world must be
// alone. A method that returns an error has changed nothing.
type World struct {
	config  Config
	bodies  store[body]
	shapes  store[shape]
	pairs   store[pair]
	joints  store[joint]
	tags    map[uint64]tagged
	indexes map[int32]partIndex // of some bodies that have many shapes

	manifolds []solver.Manifold // of each pair
	solver    solver.Solver
	strips    []strip // one for each of the solver's
	layout    layout
	awake     int   // dynamic bodies
	awakeSet  idSet // the same ones
	moving    idSet // kinematic bodies

	fixed, dynamic layer
	mostPairs      int
	pairRoom       atomic.Int64 // what the search for pairs has left of mostPairs

	events, pending Events // of the last step, and for the next to report
	steps, visits   uint64
	dt              float32
	keepForces      bool

	tasks  struct{ seek, collide, hits, finish, shoot, copyStale, copyRows func(stage.Chunk) }
	copier copier
	tides  [5]tide
	scratch
}

// scratch is kept only to spare allocations.
type scratch struct {
	seekers         []seeker
	hulls           []stagedHull
	island, relayed []int32
	bullets         []flight
}

// NewWorld returns an empty world.
func NewWorld(config Config) (*World, error) {
	var c checker
	c.vector("Gravity", config.Gravity)
	c.within("Substeps", float32(config.Substeps), 0, 256)
	c.within("MaxSpeed", config.MaxSpeed, 0, maxLength)
	c.amount("BounceSpeed", config.BounceSpeed)
	c.amount("HitSpeed", config.HitSpeed)
	if err := c.result("NewWorld"); err != nil {
		return nil, err
	}
	config.MaxSpeed = cmp.Or(config.MaxSpeed, 1000)
	config.BounceSpeed = cmp.Or(config.BounceSpeed, 1)
	config.HitSpeed = cmp.Or(config.HitSpeed, 1)
	w := &World{config: config, mostPairs: maxPairs, tags: map[uint64]tagged{}, indexes: map[int32]partIndex{}, manifolds: make([]solver.Manifold, 1)}
	w.tasks.seek, w.tasks.collide, w.tasks.hits = w.seekPairs, w.collideStrip, w.reportHits
	w.tasks.finish, w.tasks.shoot = w.finishStrip, w.sweepBullets
	w.tasks.copyStale, w.tasks.copyRows = w.copyStale, w.copyRows
	w.dynamic.thinnest = maxNumber
	w.plan()
	return w, nil
}

// Step advances the world by dt seconds, on par's threads or serially if it is
// nil. The result is the same on any number of threads. Keep dt constant.
func (w *World) Step(par stage.Parallel, dt float32) error { return w.step(par, dt, false) }

// step is Step, except that with keepForces they also act in the next step.
func (w *World) step(par stage.Parallel, dt float32, keepForces bool) error {
	var c checker
	if c.within("the duration in seconds", dt, 1e-6, 1); c.err != nil {
		return c.result("Step")
	}
	if err := w.findPairs(par); err != nil {
		return err
	}
	w.dt, w.keepForces = dt, keepForces
	w.steps++
	if w.shrinkDue() {
		w.shrink()
	}
	if w.layout.broken || w.layoutWorn() {
		w.plan()
	}
	w.eachStrip(par, w.tasks.collide)
	w.settlePairs()
	w.relayImpacts()
	if w.layout.broken {
		w.plan()
	}
	w.solver.Step(par, w.manifolds, solver.Settings{
		Duration: dt, Substeps: w.substeps(), BounceSpeed: w.config.BounceSpeed, Margin: collide.Margin,
	})
	w.eachStrip(par, w.tasks.hits)
	w.moveBodies(par)
	w.sleep()
	w.publishEvents()
	return nil
}

func (w *World) substeps() int {
	return cmp.Or(w.config.Substeps, min(max(int(w.dt*240+0.9), 2), 16))
}

// eachStrip runs a task for every strip. The spanning one is too small to share out.
func (w *World) eachStrip(par stage.Parallel, task func(stage.Chunk)) {
	n := w.solver.Strips()
	if n == 1 {
		par = nil
	}
	stage.For(par, n, 1, task)
	task(stage.Chunk{Index: n, Lo: n, Hi: n + 1})
}

// Hash returns a digest of the place and motion of every body, for comparing runs.
func (w *World) Hash() uint64 {
	var sum uint64
	mix := func(x, y float32) {
		sum = (sum ^ uint64(math.Float32bits(x))<<32 ^ uint64(math.Float32bits(y))) * 0x9e3779b97f4a7c15
		sum ^= sum >> 29
	}
	for id := range w.bodies.used.all() {
		b := w.body(id)
		mix(b.pose.Pos.X, b.pose.Pos.Y)
		mix(b.pose.Rot.Cos, b.pose.Rot.Sin)
		mix(b.velocity.X, b.velocity.Y)
		mix(b.spin, float32(id))
	}
	return sum
}

// Stats counts what a world holds.
type Stats struct {
	Bodies, Awake, Joints int
	Pairs                 int // of shapes that are near each other
	Constraints           int // contacts and parts of joints that the last step solved
	Strips                int // pieces into which the work is cut; 1 is serial
}

// Stats returns the present counts.
func (w *World) Stats() Stats {
	return Stats{w.Len(), w.awake + w.moving.len(), w.joints.len(), w.pairs.len(), w.solver.Load().Constraints, w.solver.Strips()}
}
