// Package digest turns a stream of frame records into a report.Run, in bounded
// memory. It reads no clock and starts no goroutine, so
// tests can make its frames up.
package digest

// Invariants:
//   - One goroutine, the writer, calls Add. Any goroutine may call Fill.
//   - mu guards everything but the ring's undigested slots, which are the writer's.
//   - The writer waits for mu only when maxLag frames are undigested, or to grow
//     the span storage. A reader holds mu for one small piece at a time, and lets
//     a waiting writer go first. So a reader does not hold up a paced frame.

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/framerail/framerail/pipeline"
)

const maxLag = 16

// Options size a Digest.
type Options struct {
	Warmup uint64
	Output int // the stage at which input latency ends, or -1 for the frame's end
	Points int // in the series; even
	Spikes int
	Around int // frames kept on each side of a spike
	Recent int

	// Lean is for one of many in a process: it keeps less, more coarsely, and takes memory as
	// it needs it. Otherwise all is taken at once, so that no frame allocates.
	Lean bool
	// SpikesOnly leaves out the stages' distributions and the samples.
	SpikesOnly bool
	// Kept is called when a missed frame has been kept with the frames after it.
	Kept func()
	// Stats, if not nil, gives the stages' counters.
	Stats func() pipeline.Stats
}

// Interference is what the world outside did during a frame.
type Interference struct {
	GC      time.Duration // the most that the collector can have taken
	Assists time.Duration // what of that the stages did themselves
	Threads []Usage
}

// Usage is a thread's time on a CPU, and waiting for one. Both are 0 if they are not known.
type Usage struct{ Ran, Waited time.Duration }

// Digest sums up frames.
type Digest struct {
	plan    pipeline.Plan
	places  *places // nil until the plan changes
	names   names
	options Options
	store   store
	ring    []*frame
	added   uint64 // the writer's own, as is options.Warmup

	turnstile sync.Mutex // the writer holds it while it waits for mu
	mu        sync.Mutex
	digested  uint64
	origin    time.Duration // the first frame's deadline
	lastEnd   time.Duration
	totals
	stages      stageTimes
	groups      groupTimes
	holders     [][]int // by stage: its groups
	inputs      inputs
	judge       judge
	frameBlocks blocks
	stageBlocks blocks
	spikes      spikes
	samples     []*frame
	random      *rand.Rand
}

// New returns a Digest for frames of the given plan.
func New(plan pipeline.Plan, options Options) *Digest {
	const recentTicks = 1 << 20
	samples := 32
	if options.Lean {
		samples = 4
	}
	options.Recent = min(options.Recent, recentTicks/max(len(plan.Stages), 1))
	const ownNames = 8
	d := &Digest{
		plan: plan, options: options,
		names:  names{keep: ownNames, kept: map[string][]string{}, stats: options.Stats},
		store:  newStore(plan),
		totals: newTotals(options),
		inputs: newInputs(plan, options),
		judge:  newJudge(plan),
		random: rand.New(rand.NewPCG(1, 2)),
	}
	if !options.Lean {
		d.store.leastRoom = 128
	}
	d.ring = d.store.frames(max(options.Around+1, options.Recent) + maxLag)
	d.spikes = newSpikes(&d.store, options)
	if !options.SpikesOnly {
		d.stages, d.holders = newStageTimes(plan, options), d.groups.follow(plan, !options.Lean)
		d.frameBlocks, d.stageBlocks = newBlocks(1, options), newBlocks(len(plan.Stages), options)
		d.samples = d.store.frames(samples)
	}
	return d
}

// Add takes in the next frame.
func (d *Digest) Add(r *pipeline.Record, outside Interference) {
	if r.Plan != nil {
		d.replan(new(d.names.follow(*r.Plan, r.Unloaded)))
	}
	if d.places != nil {
		r = d.places.translate(r, &d.plan)
	}
	if d.store.tooSmallFor(len(r.Spans)) {
		d.lockFirst()
		d.store.grow(len(r.Spans))
		d.mu.Unlock()
	}
	d.store.fill(d.slot(d.added), r, outside)
	if d.added++; d.added-d.digested == maxLag {
		d.lockFirst()
	} else if !d.mu.TryLock() {
		return
	}
	d.catchUp()
	d.mu.Unlock()
}

func (d *Digest) lockFirst() {
	d.turnstile.Lock()
	defer d.turnstile.Unlock()
	d.mu.Lock()
}

// EndWarmup makes every later frame count. Only the writer may call it.
func (d *Digest) EndWarmup() { d.options.Warmup = min(d.options.Warmup, d.added) }

// Flush digests the frames that Add had to put off. Only the writer may call it.
func (d *Digest) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.catchUp()
}

func (d *Digest) slot(index uint64) *frame { return d.ring[index%uint64(len(d.ring))] }

func (d *Digest) catchUp() {
	for ; d.digested < d.added; d.digested++ {
		f := d.slot(d.digested)
		if d.digested == 0 {
			d.origin, d.lastEnd = f.Due, f.Due
		}
		f.behind = min(max(d.lastEnd-f.Due, 0), f.Start-f.Due)
		d.lastEnd = f.End
		d.digest(f, d.digested >= d.options.Warmup)
	}
}

func (d *Digest) digest(f *frame, counts bool) {
	d.inputs.follow(f, counts)
	if d.spikes.open > 0 {
		d.spikes.follow(f)
	}
	spike := counts && d.spikes.wants(f)
	var why verdict
	if f.Missed || spike {
		why = d.judge.explain(f)
	}
	if spike {
		kept := d.spikes.keep(f, &d.judge, why)
		for i := d.digested - min(d.digested, uint64(d.options.Around)); i < d.digested; i++ {
			kept.surround(d.slot(i))
		}
	}
	d.judge.learn(f)
	switch {
	case counts:
		d.count(f, why)
	case f.Missed:
		d.warmupMissed++
	}
}

func (d *Digest) count(f *frame, why verdict) {
	d.totals.count(f, point{frame: f.Number, at: f.Due - d.origin, why: why.blame}, d.store.zoneName(why))
	if d.options.SpikesOnly {
		return
	}
	d.stages.add(f)
	d.groups.add(f.Stages, d.holders)
	if row := d.frameBlocks.next(d.random); row != nil {
		row[0] = float32(f.End - f.Due)
	}
	for i, row := 0, d.stageBlocks.next(d.random); i < len(row); i++ {
		if row[i] = absent; i < len(f.Stages) && active(&f.Stages[i]) {
			row[i] = float32(wall(&f.Stages[i]))
		}
	}
	d.sample(f)
}

// sample keeps each frame so far with the same chance.
func (d *Digest) sample(f *frame) {
	i := d.frames - 1
	if i >= uint64(len(d.samples)) {
		i = d.random.Uint64N(d.frames)
	}
	if i < uint64(len(d.samples)) {
		d.samples[i].copy(f)
	}
}
