package physics

import (
	"cmp"
	"math"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/ids"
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
	MaxPairs    int // of shapes near each other; 0 is 262,144 and 32 for each shape
}

// World holds bodies and joints. Between steps, any number of goroutines may
// call the methods that only read; a method that changes the world must be
// alone. A method that returns an error has changed nothing.
type World struct {
	space
	phases
	events Events // of the last step

	history ids.History
	copied  atomic.Bool // in this epoch
}

// A space is all that is in a world, indexed for the solver and for searches.
type space struct {
	dynamics
	broadPhase
	rule ContactRule
}

// phases are what works on a space. They keep only buffers and hints, so none is saved or copied.
type phases struct {
	finder     pairFinder
	planner    planner
	narrow     narrowPhase
	integrator integrator
	publisher  publisher
	hulls      staging
}

// counters are the plain values of a world.
type counters struct {
	config     Config
	awake      int // dynamic bodies
	steps      uint64
	sleepStep  uint64 // before which no island is searched for
	epochStep  uint64 // when the epoch began
	dt         float32
	keepForces bool
	ruled      bool // it has been given a contact rule, here or before it was saved
	aiming     bool // some body may have a target
	tides      [5]tide
}

// NewWorld returns an empty world.
func NewWorld(config Config) (*World, error) {
	var c checker
	if config.check(&c); c.err != nil {
		return nil, c.result("NewWorld")
	}
	config.MaxSpeed = cmp.Or(config.MaxSpeed, 1000)
	config.BounceSpeed = cmp.Or(config.BounceSpeed, 1)
	config.HitSpeed = cmp.Or(config.HitSpeed, 1)
	w := new(World)
	w.config = config
	w.wire()
	w.manifolds.reach(0, solver.Manifold{})
	w.dynamic.thinnest = maxNumber
	w.beginEpoch()
	w.planner.plan(nil)
	return w, nil
}

func (config *Config) check(c *checker) {
	c.vector("Gravity", config.Gravity)
	c.within("Substeps", float32(config.Substeps), 0, 256)
	c.within("MaxSpeed", config.MaxSpeed, 0, maxLength)
	c.amount("BounceSpeed", config.BounceSpeed)
	c.amount("HitSpeed", config.HitSpeed)
	c.within("MaxPairs", float32(config.MaxPairs), 0, maxPairs)
}

// wire gives a zero World its maps and its tasks.
func (w *World) wire() {
	if w.indexes != nil {
		return
	}
	w.tags.bodies, w.indexes = map[uint64]tagged{}, map[int32]partIndex{}
	w.hitsTask = w.reportHits
	w.renew(&w.space)
}

// renew drops the buffers. The tasks are made here so that a step allocates none.
func (ph *phases) renew(sp *space) {
	pf, pl, np, in, p := &ph.finder, &ph.planner, &ph.narrow, &ph.integrator, &ph.publisher
	*ph = phases{
		finder:     pairFinder{space: sp, seekTask: pf.seekPairs},
		planner:    planner{dynamics: &sp.dynamics, unfileTask: pl.unfileShare, rowsTask: pl.giveRows, fileTask: pl.fileStrip},
		narrow:     narrowPhase{space: sp, collideTask: np.collideStrip},
		integrator: integrator{space: sp, finishTask: in.finishStrip, shootTask: in.sweepBullets, crossTask: in.crossStrip},
		publisher:  publisher{dynamics: &sp.dynamics, staleTask: p.copyStale, rowsTask: p.copyRows},
	}
}

// Step advances the world by dt seconds, on par's threads or serially if it is
// nil. The result is the same on any number of threads. Keep dt constant.
func (w *World) Step(par stage.Parallel, dt float32) error { return w.step(par, dt, false) }

// step is Step, except that with keepForces they also act in the next step.
func (w *World) step(par stage.Parallel, dt float32, keepForces bool) error {
	var c checker
	c.that(!w.ruled || w.rule != nil, "the world was saved with a contact rule, and this one has none; call SetContactRule")
	if c.within("the duration in seconds", dt, 1e-6, 1); c.err != nil {
		return c.result("Step")
	}
	if err := w.finder.find(par); err != nil {
		return err
	}
	w.dt, w.keepForces = dt, keepForces
	w.steps++
	w.age()
	if w.shrinkDue() {
		w.shrink()
	}
	if w.aiming {
		w.aim()
	}
	if w.layout.broken || w.layoutWorn() {
		w.planner.plan(par)
	}
	w.narrow.collide(par)
	if w.layout.broken {
		w.planner.plan(par)
	}
	w.solver.Step(par, w.manifolds.items, solver.Settings{
		Duration: dt, Substeps: w.substeps(), BounceSpeed: w.config.BounceSpeed, Margin: collide.Margin,
	})
	w.eachStrip(par, w.hitsTask)
	w.reportOverloads()
	w.integrator.moveBodies(par)
	w.brace()
	w.sleep()
	w.publishEvents()
	return nil
}

func (d *dynamics) substeps() int {
	return cmp.Or(d.config.Substeps, min(max(int(float32(d.dt*240)+0.9), 2), 16))
}

// eachStrip runs a task for every strip. The spanning one is too small to share out.
func (d *dynamics) eachStrip(par stage.Parallel, task func(stage.Chunk)) {
	n := d.solver.Strips()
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
	for id := range w.bodies.used.All() {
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
	return Stats{w.Len(), w.awake + w.moving.Len(), w.joints.len(), w.pairs.len(), w.solver.Census().Constraints, w.solver.Strips()}
}
