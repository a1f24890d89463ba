package pipeline

import (
	"slices"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
)

const (
	// A seek runs the frames since the last keyframe, so those may take about this long.
	keyframeWork = 80 * time.Millisecond
	// But keyframes may take only one part in this many of the time that passes.
	keyframeRarity = 60
)

// keyframes decides when a journal gets a checkpoint. The frame only saves it in
// memory, and the journal's goroutine writes it out.
type keyframes struct {
	spare atomic.Pointer[Checkpoint]
	busy  atomic.Bool     // one is on its way to the disk
	cost  atomic.Duration // of making one
	never atomic.Bool     // the state cannot be written

	costs [3]time.Duration // of the last few; the journal's goroutine's

	work     time.Duration // that a seek would need for the frames since the last
	last     time.Duration
	presents bool // the plan has Presentation stages inside the frame
}

// noteCost goes by the least of the last few, since one that was preempted, or the first with
// its cold caches, would otherwise leave a long stretch of the journal slow to reach.
func (k *keyframes) noteCost(cost time.Duration) {
	if k.costs[0] == 0 {
		k.costs = [...]time.Duration{cost / 4, cost, cost}
	}
	k.costs = [...]time.Duration{cost, k.costs[0], k.costs[1]}
	k.cost.Store(slices.Min(k.costs[:]))
}

// follow takes up a plan.
func (k *keyframes) follow(p *Pipeline) {
	if k.presents = slices.ContainsFunc(p.plan.stages, func(s *core.Stage) bool { return s.Presentation && !s.Async }); k.presents {
		p.world.TimeTicks()
	}
}

// simulated estimates how long the last frame would have taken without its Presentation stages, as in a seek.
func (k *keyframes) simulated(p *Pipeline, took time.Duration) time.Duration {
	if !k.presents {
		return took
	}
	var simulating, presenting time.Duration
	for _, s := range p.plan.stages {
		if t := &s.Timing; t.Frame+1 != p.number || s.Async {
			continue
		} else if s.Presentation {
			presenting += t.End - t.Start
		} else {
			simulating += t.End - t.Start
		}
	}
	// The two may have run one after the other, or side by side.
	return min(max(took-presenting, simulating), took)
}

func (r *recorder) considerKeyframe() {
	k, p := &r.keyframes, r.p
	if r.NoKeyframes || p.plan.unsaveable != nil || k.never.Load() {
		return
	}
	now := clock.Now()
	k.work += k.simulated(p, now-r.frameStart)
	since := now - k.last
	due := k.work >= keyframeWork && since >= keyframeRarity*k.cost.Load() || r.Keep > 0 && since >= r.Keep/4
	if due && !k.busy.Load() {
		r.keyframe(false)
	}
}

// keyframe adds one to the journal. Without that of a jump, the journal cannot go on.
func (r *recorder) keyframe(jump bool) {
	k, c := &r.keyframes, r.keyframes.spare.Swap(nil)
	if c == nil {
		c = new(Checkpoint)
	}
	start := clock.Now()
	err := r.p.save(c)
	k.last, k.work = clock.Now(), 0
	if err != nil && jump {
		r.fail(r.p.number, err)
	}
	if err != nil || r.broken != nil {
		return
	}
	saving := k.last - start
	k.busy.Store(true)
	r.writer.Keyframe(c.Frame(), jump, func() ([]byte, error) {
		defer k.busy.Store(false)
		start := clock.Now()
		data, err := c.MarshalBinary()
		k.noteCost(saving + (clock.Now()-start)*2) // compressing it is still to come
		k.spare.Store(c)
		if err != nil && !jump && r.Keep == 0 {
			k.never.Store(true)
			r.p.config.Logger.Warn("the journal will have no more keyframes, so a replay cannot skip ahead", "why", err)
			return nil, nil
		}
		return data, err
	})
}
