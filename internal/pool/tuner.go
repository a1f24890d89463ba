package pool

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	// The work that pays for another thread: one that is still spinning from the
	// last frame, and one that has to be woken or kept ready.
	hotHandOff  = time.Microsecond
	coldHandOff = 10 * time.Microsecond

	// How long an idle thread spins before it sleeps: when each thread has a
	// CPU, when other programs want it too, and when the pool's own threads do.
	roomyPatience   = 200 * time.Microsecond
	sharedPatience  = 15 * time.Microsecond
	crampedPatience = 2 * time.Microsecond

	// Above this much work for each CPU, every thread is used even on a crowded
	// machine: losing a time slice then costs less than leaving CPUs to others.
	longFrame = time.Millisecond

	// A gain is put to a trial if it is this small, or comes from tasks this small.
	doubtfulGain = 30 * time.Microsecond
	doubtfulTask = 500 * time.Nanosecond

	// A frame with this much work keeps its workers awake, so any loop can use them.
	busyFrame = 50 * time.Microsecond

	// A frame this long gains more from a CPU at full speed than the naps for that cost.
	warmFrame = 20 * time.Microsecond

	// Until it is measured, a task is taken to be worth a thread.
	unknownCost = longFrame

	// A frame that takes this much more than twice its estimate is a burst, and
	// the frames after it are posted in case another follows.
	burstExcess = 100 * time.Microsecond
	burstFrames = 256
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
	began      time.Duration
	backToBack bool

	samples  [][3]time.Duration // by task, newest first
	costs    []time.Duration    // by task: the median, so that one preemption moves nothing
	dealt    []time.Duration    // by task: the cost that the lanes assume
	serial   time.Duration
	gain     time.Duration // what posting a frame is expected to save
	burstEnd uint64
	trial    trial
	random   *rand.Rand
}

func (u *tuner) start(p *Pool, shuffle uint64) {
	tasks := len(p.tickets)
	u.samples = make([][3]time.Duration, tasks)
	u.costs, u.dealt = slices.Repeat([]time.Duration{unknownCost}, tasks), make([]time.Duration, tasks)
	u.random = rand.New(rand.NewPCG(shuffle, 0))
	u.backToBack = true
	u.decide(p)
}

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
		p.lanes.shuffle(&p.graph, u.random, p.width)
		u.parallel = true
	case len(p.threads) == 1:
		u.sampleAt.Store(math.MaxUint64)
	case u.trial.running():
		u.timing, u.parallel, u.began = true, u.trial.posts(), clock.Now()
	default:
		u.timing, p.sampling, u.began = true, true, clock.Now()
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
	p.threads[0].Sleeper.Warm = frame > warmFrame
	if u := &p.tuner; frame > 2*u.serial+burstExcess && !p.shuffled {
		u.burstEnd = u.frames + burstFrames
		u.parallel = p.lanes.used > 1
	}
}

// BackToBack reports whether frames follow each other so closely that workers spin between them.
func (p *Pool) BackToBack() bool { return p.tuner.backToBack }

func (u *tuner) learn(p *Pool) {
	u.timing = false
	took, deviation := clock.Now()-u.began, time.Duration(0)
	if p.sampling {
		p.sampling = false
		deviation = u.takeSamples(p.tickets)
		period := (u.began - u.lastSample) / time.Duration(u.frames-u.lastFrame)
		u.lastSample, u.lastFrame = u.began, u.frames
		u.backToBack = u.frames == 1 || period-took < roomyPatience
	} else {
		u.trial.record(took, u.serial)
	}
	if !u.trial.running() {
		u.decide(p)
	}

	// Sample densely at first, and again at once if this frame was unlike the last ones.
	gap := 1 + u.frames/4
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

// takeSamples updates the costs, and returns how far the frame was from them.
func (u *tuner) takeSamples(tickets []ticket) (deviation time.Duration) {
	overhead := sampleCost()
	for task := range u.samples {
		if tickets[task].took < 0 {
			continue
		}
		took, s := max(tickets[task].took-overhead, 1), &u.samples[task]
		if s[0] == 0 {
			s[0], s[1] = took, took
		}
		*s = [3]time.Duration{took, s[0], s[1]}
		u.costs[task] = max(min(s[0], s[1]), min(max(s[0], s[1]), s[2]))
		deviation += (took - u.costs[task]).Abs()
	}
	return deviation
}

func (u *tuner) decide(p *Pool) {
	var drift time.Duration
	u.serial = 0
	for task, cost := range u.costs {
		u.serial += cost
		drift += (cost - u.dealt[task]).Abs()
	}
	tasks := time.Duration(len(u.costs))
	if width := u.chooseWidth(p); width != p.width || drift > u.serial/8+tasks*ticketCost {
		p.width = width
		u.gain = u.serial - p.lanes.deal(&p.graph, u.costs, width)
		copy(u.dealt, u.costs)
	}
	handOff := coldHandOff
	if u.backToBack {
		handOff = hotHandOff
	}
	if p.loopHandOff = handOff; u.serial >= busyFrame {
		p.loopHandOff = hotHandOff
	}
	pays := p.lanes.used > 1 && u.gain > handOff
	if pays && (u.gain < min(u.serial/3, doubtfulGain) || u.serial < tasks*doubtfulTask) {
		u.trial.consider(u.frames)
		pays = u.serial >= u.trial.vetoBelow
	}
	u.parallel = pays || p.lanes.used > 1 && u.frames < u.burstEnd
}

// chooseWidth returns how many threads to use, and sets how long they spin.
func (u *tuner) chooseWidth(p *Pool) int {
	room := int(p.place.room.Load())
	width, patience := room, roomyPatience
	if p.shuffled || u.serial >= time.Duration(room)*longFrame {
		width = len(p.threads)
	}
	if width > p.place.most {
		patience = crampedPatience
	} else if width > room {
		patience = sharedPatience
	}
	if patience != p.patience.Load() {
		p.patience.Store(patience)
	}
	return width
}
