package pool

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	// The work that pays for another thread: one that is still spinning from the last frame,
	// one that has to be kept ready, and one that has to be started or has other frames to run.
	hotHandOff  = time.Microsecond
	coldHandOff = 10 * time.Microsecond
	dearHandOff = 100 * time.Microsecond

	// A pool that is not eager takes other threads to be dear for this long, since it may be one
	// of a batch of short runs.
	youth = 2 * time.Millisecond

	// How long an idle thread spins before it leaves: when each thread has a
	// CPU, when others want it too, and when the pool's own threads do.
	roomyPatience   = 200 * time.Microsecond
	sharedPatience  = 15 * time.Microsecond
	crampedPatience = 2 * time.Microsecond

	// Above this much work for each CPU, every thread is used even on a crowded
	// machine: losing a time slice then costs less than leaving CPUs to others.
	longFrame = time.Millisecond

	// A gain is put to a trial if it is this small, or comes from tasks this small.
	doubtfulGain = 30 * time.Microsecond
	doubtfulTask = 500 * time.Nanosecond

	// A frame with this much work keeps its helpers awake, so any loop can use them.
	busyFrame = 50 * time.Microsecond

	// A frame this long gains more from a CPU at full speed than the naps for that cost.
	warmFrame = 20 * time.Microsecond

	// Until it is measured, a task is taken to be worth a thread.
	unknownCost = longFrame

	// A frame that takes this much more than twice its estimate is a burst, and
	// the frames after it are posted in case another follows.
	burstExcess = 100 * time.Microsecond
	burstFrames = 256

	// Tasks are timed this often, within these bounds in frames. The least is for a dense scheduler.
	sampleEvery                = 50 * time.Millisecond
	minSampleGap, maxSampleGap = 16, 4096
)

// sampleCost is how much timing a task adds to what is measured.
var sampleCost = sync.OnceValue(func() time.Duration {
	const reads, call = 16, 10 * time.Nanosecond
	best := clock.Never
	for range 8 {
		start := clock.Now()
		for range reads - 1 {
			clock.Now()
		}
		best = min(best, (clock.Now()-start)/reads)
	}
	return best + call
})

// tuner decides, from sampled task times, whether a frame is worth posting, to
// how many threads, and in which lanes. Only thread 0 uses it, apart from sampleAt.
type tuner struct {
	sampleAt atomic.Uint64 // the next frame to time; the standard type lets BeginFrame be inlined
	parallel bool
	timing   bool // this frame is sampled, or is part of a trial

	frames     uint64
	retryAfter uint64
	surprises  int
	lastFrame  uint64
	lastSample time.Duration
	born       time.Duration
	began      time.Duration
	backToBack bool
	eager      bool
	young      bool

	serial     time.Duration // the measured tasks' summed cost
	gain       time.Duration // what posting a frame is expected to save
	dealtWidth int
	burstEnd   uint64
	replacedIn uint64 // the last frame to begin with a new graph, which is slow but no burst
	trial      trial
	exile      exile
	random     *rand.Rand
}

func (u *tuner) start(p *Pool, c Config) {
	if p.shuffled {
		u.random = rand.New(rand.NewPCG(c.Shuffle, 0))
	}
	u.backToBack, u.young, u.eager, u.born = true, true, c.Eager || p.shuffled, clock.Now()
	if u.eager && p.size > 1 {
		p.muster()
	}
	u.decide(p)
}

// Resample has the next frame timed. Any goroutine may call it.
func (p *Pool) Resample() { p.tuner.sampleAt.Store(0) }

// Young reports whether the pool has only just started, as of its last sample.
func (p *Pool) Young() bool { return p.tuner.young }

// BeginFrame comes before RunFrame, and before any loop of the frame.
func (p *Pool) BeginFrame() {
	if p.tuner.frames++; p.tuner.frames >= p.tuner.sampleAt.Load() {
		p.prepare()
	}
}

func (p *Pool) prepare() {
	u := &p.tuner
	switch {
	case p.shuffled:
		p.graph.schedule.shuffle(p.graph, u.random, p.width)
		u.parallel, u.young = true, false
	case u.trial.running():
		u.timing, u.parallel, u.began = true, u.trial.posts(), clock.Now()
	default:
		u.timing, p.sampling, u.began = true, true, clock.Now()
		for i := range p.looping { // no loop is open, and those that are still in use come back at once
			p.looping[i].Store(0)
		}
	}
}

// EndFrame comes last in a frame, where its work delays nothing that is waited for.
func (p *Pool) EndFrame() {
	if p.tuner.timing {
		p.tuner.learn(p)
	}
}

// Took tells the pool how long the last frame was, where the caller knows anyway.
func (p *Pool) Took(frame time.Duration) {
	p.leader.Sleeper.Warm = frame > warmFrame
	if u := &p.tuner; frame > 2*u.serial+burstExcess && !p.shuffled && !u.timing && u.frames != u.replacedIn && p.width > 1 {
		if !p.punctual() {
			p.Resample()
			return
		}
		if u.dealtWidth != p.width {
			u.deal(p)
		}
		u.burstEnd, u.parallel = u.frames+burstFrames, p.graph.schedule.used > 1
	}
}

// BackToBack reports whether frames follow each other so closely that helpers spin between them.
func (p *Pool) BackToBack() bool { return p.tuner.backToBack }

// surprise is how long a serial frame must have run to show that the costs are wrong.
func (u *tuner) surprise() time.Duration { return 2*u.serial + 2*dearHandOff }

func (u *tuner) learn(p *Pool) {
	if u.timing = false; p.Engaged() && p.sched != nil && !p.job.led {
		p.sched.place.guestAt.Store(u.began)
	}
	u.exile.review(p, u.began)
	took, deviation, gap := clock.Now()-u.began, time.Duration(0), uint64(1)
	if p.sampling {
		p.sampling = false
		deviation = p.graph.takeSamples()
		period := (u.began - u.lastSample) / time.Duration(u.frames-u.lastFrame)
		u.lastSample, u.lastFrame = u.began, u.frames
		u.backToBack = u.frames == 1 || period-took < roomyPatience
		u.young = u.young && u.began+took-u.born < youth
		gap = u.sampleGap(p, period, took)
	} else {
		u.trial.record(took, u.serial)
	}
	if !u.trial.running() {
		u.decide(p)
	}

	// Sample again at once if this frame was unlike the last ones.
	if u.trial.running() {
		gap = 1
	} else if u.frames >= u.retryAfter && deviation > u.serial/2+coldHandOff {
		gap = 1
		if u.surprises++; u.surprises%3 == 0 {
			u.retryAfter = u.frames + burstFrames // the costs just vary
		}
	}
	u.sampleAt.Store(u.frames + gap)
}

// sampleGap returns the frames until the next sample: few at first, unless sampling
// is much of what a frame costs.
func (u *tuner) sampleGap(p *Pool, period, took time.Duration) uint64 {
	gap := min(uint64(sampleEvery/max(period, 1)), maxSampleGap)
	if !p.punctual() {
		gap = max(gap, minSampleGap)
	}
	early := 1 + u.frames/4
	if took < busyFrame && u.young && !u.eager && u.frames > 1 {
		early = 4 * u.frames
	}
	return max(min(gap, early), 1)
}

// takeSamples updates the costs, and returns how far the frame was from them.
func (g *graph) takeSamples() (deviation time.Duration) {
	overhead := sampleCost()
	for task := range g.samples {
		if g.tickets[task].took < 0 {
			continue
		}
		took, s := max(g.tickets[task].took-overhead, 1), &g.samples[task]
		if s[0] == 0 {
			s[0], s[1] = took, took
		}
		*s = [3]time.Duration{took, s[0], s[1]}
		g.costs[task] = max(min(s[0], s[1]), min(max(s[0], s[1]), s[2]))
		deviation += (took - g.costs[task]).Abs()
	}
	return deviation
}

func (u *tuner) decide(p *Pool) {
	g := p.graph
	var drift, work time.Duration
	u.serial = 0
	for task, cost := range g.costs {
		work += cost
		drift += (cost - g.dealt[task]).Abs()
		if g.samples[task][0] != 0 {
			u.serial += cost
		}
	}
	if !u.eager {
		work = u.serial
	}
	u.chooseWidth(p, work)
	handOff := u.chooseHandOff(p)
	if work <= handOff && u.frames >= u.burstEnd || p.width == 1 {
		u.parallel = false
		return
	}
	tasks := time.Duration(len(g.costs))
	if u.dealtWidth != p.width || drift > work/8+tasks*ticketCost {
		u.deal(p)
	}
	pays := g.schedule.used > 1 && u.gain > handOff
	if pays && (u.gain < min(work/3, doubtfulGain) || work < tasks*doubtfulTask) {
		u.trial.consider(u.frames)
		pays = u.serial >= u.trial.vetoBelow
	}
	u.parallel = pays || g.schedule.used > 1 && u.frames < u.burstEnd
}

func (u *tuner) deal(p *Pool) { u.dealtWidth, u.gain = p.width, p.graph.deal(p.width) }

// deal makes the schedule from the costs, and returns what it is expected to save.
func (g *graph) deal(width int) (gain time.Duration) {
	gain = -g.schedule.deal(g, g.costs, width)
	for task, cost := range g.costs {
		gain, g.dealt[task] = gain+cost, cost
	}
	return gain
}

// chooseHandOff returns the gain that pays for posting a frame, and sets that for a loop.
func (u *tuner) chooseHandOff(p *Pool) time.Duration {
	handOff := coldHandOff
	dear := !u.eager && u.young && u.serial < 2*dearHandOff || u.frames > 0 && !p.punctual()
	switch {
	case dear:
		handOff = dearHandOff
	case u.backToBack:
		handOff = hotHandOff
	}
	p.loopHandOff, p.wary = handOff, dear && !p.shuffled && u.serial < 2*dearHandOff
	if !dear && u.serial >= busyFrame {
		p.loopHandOff = hotHandOff
	}
	return handOff
}

// chooseWidth sets how many threads to use, and how long they spin.
func (u *tuner) chooseWidth(p *Pool, work time.Duration) {
	room := p.room()
	width, patience := room, roomyPatience
	if p.shuffled || work >= time.Duration(room)*longFrame || u.eager && u.frames == 0 {
		width = p.size
	}
	switch {
	case p.sched == nil || width > int(p.sched.place.most.Load()):
		patience = crampedPatience
	case width > room || !p.punctual():
		patience = sharedPatience
	}
	if p.width = width; patience != p.patience.Load() {
		p.patience.Store(patience)
	}
}
