package pool

import (
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
)

const (
	// The work that pays for another thread: one that is still spinning from the
	// last frame, and one that has to be woken or kept ready.
	hotHandOff  = time.Microsecond
	coldHandOff = 10 * time.Microsecond

	// How long an idle thread spins before it sleeps: when each thread has a
	// CPU, and when a spinner would keep a working thread from one.
	roomyPatience   = 200 * time.Microsecond
	crampedPatience = 2 * time.Microsecond

	// Above this much work for each CPU, every thread is used even on a crowded
	// machine: losing a time slice then costs less than leaving CPUs to others.
	// Frames that run back to back have no deadline to lose, so need less.
	longFrame     = time.Millisecond
	longFreeFrame = 100 * time.Microsecond

	// What moving data between caches is taken to cost, at most; the gain below
	// which it is checked; and the length and greatest spacing of those checks.
	migrationCost = 4 * time.Microsecond
	doubtfulGain  = 30 * time.Microsecond
	trialFrames   = 4
	maxTrialGap   = 1 << 14

	// Until it is measured, a task is taken to be worth a thread.
	unknownCost = longFrame

	// A frame that takes this much more than twice its estimate is a burst, and
	// the frames after it are posted in case another follows.
	burstExcess = 100 * time.Microsecond
	burstFrames = 256
)

// tuner decides, from sampled task times, whether a frame is worth posting, to
// how many threads, and in which lanes. Only thread 0 uses it, apart from due.
type tuner struct {
	due      atomic.Bool
	parallel bool

	frames     uint64
	sampleAt   uint64
	retryAfter uint64
	surprises  int
	lastFrame  uint64
	lastSample time.Duration
	began      time.Duration

	samples           [][3]time.Duration // by task, newest first
	costs             []time.Duration    // by task: the median, so that one preemption moves nothing
	dealt             []time.Duration    // by task: the cost that the lanes assume
	serial            time.Duration
	gain              time.Duration // what posting a frame is expected to save
	burstEnd          uint64
	trialAt, trialEnd uint64
	random            *rand.Rand
}

func (u *tuner) start(p *Pool, shuffle uint64) {
	tasks := len(p.tickets)
	u.samples = make([][3]time.Duration, tasks)
	u.costs, u.dealt = make([]time.Duration, tasks), make([]time.Duration, tasks)
	for task := range u.costs {
		u.costs[task] = unknownCost
	}
	u.random = rand.New(rand.NewPCG(shuffle, 0))
	u.trialAt = 2 * trialFrames
	p.handOff = hotHandOff
	u.decide(p)
}

// BeginFrame comes before RunFrame, and before any loop of the frame.
func (p *Pool) BeginFrame() {
	u := &p.tuner
	u.frames++
	if u.frames >= u.sampleAt || u.due.Load() {
		u.prepare(p)
	}
}

func (u *tuner) prepare(p *Pool) {
	u.due.Store(false)
	switch {
	case p.shuffled:
		p.lanes.shuffle(&p.graph, u.random, p.width)
		u.parallel = true
	case len(p.threads) > 1:
		p.sampling, u.began = true, clock.Now()
	default:
		u.sampleAt = ^uint64(0)
	}
}

// EndFrame comes last in a frame, where its work delays nothing that is waited for.
func (p *Pool) EndFrame() {
	if p.sampling {
		p.sampling = false
		p.tuner.learn(p)
	}
}

// Took tells the pool how long the last frame was, where the caller knows anyway.
func (p *Pool) Took(frame time.Duration) {
	if u := &p.tuner; frame > 2*u.serial+burstExcess && !p.shuffled {
		u.burstEnd = u.frames + burstFrames
		u.parallel = p.lanes.used > 1
	}
}

func (u *tuner) learn(p *Pool) {
	var deviation time.Duration
	for task := range u.samples {
		took, s := p.tickets[task].took, &u.samples[task]
		switch {
		case took < 0:
			continue
		case s[0] == 0:
			*s = [3]time.Duration{took + 1, took + 1, took + 1}
		default:
			*s = [3]time.Duration{took + 1, s[0], s[1]}
		}
		u.costs[task] = max(min(s[0], s[1]), min(max(s[0], s[1]), s[2]))
		deviation += (took - u.costs[task]).Abs()
	}
	now := clock.Now()
	period := (u.began - u.lastSample) / time.Duration(u.frames-u.lastFrame)
	u.lastSample, u.lastFrame = u.began, u.frames
	p.handOff = hotHandOff
	if u.frames > 1 && period-(now-u.began) > roomyPatience {
		p.handOff = coldHandOff
	}
	u.decide(p)

	// Sample densely at first, and again at once if this frame was unlike the last ones.
	u.sampleAt = u.frames + 1 + u.frames/4
	if u.frames < u.trialEnd {
		u.sampleAt = u.frames + 1
	} else if u.frames >= u.retryAfter && deviation > u.serial/2+p.handOff {
		u.sampleAt = u.frames + 1
		if u.surprises++; u.surprises%3 == 0 {
			u.retryAfter = u.frames + burstFrames // the costs just vary
		}
	}
}

func (u *tuner) decide(p *Pool) {
	var drift time.Duration
	u.serial = 0
	for task, cost := range u.costs {
		u.serial += cost
		drift += (cost - u.dealt[task]).Abs()
	}
	room := int(p.place.room.Load())
	width, patience := room, roomyPatience
	switch {
	case p.shuffled || u.serial >= time.Duration(room)*longFrame:
		width = len(p.threads)
	case p.BackToBack() && u.serial >= time.Duration(room)*longFreeFrame:
		width = p.place.most
	}
	if width > room {
		patience = crampedPatience
	}
	if patience != p.patience.Load() {
		p.patience.Store(patience)
	}
	if width != p.width || drift > u.serial/8 {
		p.width = width
		u.gain = u.serial - p.lanes.deal(&p.graph, u.costs, width)
		copy(u.dealt, u.costs)
	}
	// Each sample includes a clock read, which a serial frame does not pay.
	const clockCost = 30 * time.Nanosecond
	gain := u.gain - time.Duration(len(u.costs))*clockCost*time.Duration(width-1)/time.Duration(width)
	pays := gain > p.handOff+min(u.serial/4, migrationCost)
	// Tasks that share data look slower when spread out, which makes spreading
	// look better than it is. So a small gain is checked against serial frames.
	if pays && gain < min(u.serial/3, doubtfulGain) && u.frames >= u.trialAt {
		u.trialAt, u.trialEnd = u.frames+min(4*u.frames, maxTrialGap), u.frames+trialFrames
	}
	u.parallel = p.lanes.used > 1 && (pays && u.frames >= u.trialEnd || u.frames < u.burstEnd)
}

// BackToBack reports whether frames follow each other so closely that workers spin between them.
func (p *Pool) BackToBack() bool { return p.handOff == hotHandOff }
