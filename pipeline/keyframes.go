package pipeline

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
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
	cost  atomic.Duration // of the last
	never atomic.Bool     // the state cannot be written

	work time.Duration // of the frames since the last
	last time.Duration
}

func (r *recorder) considerKeyframe() {
	k, p := &r.keyframes, r.p
	if r.NoKeyframes || p.plan.unsaveable != nil || k.never.Load() {
		return
	}
	now := clock.Now()
	k.work += now - r.frameStart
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
		k.cost.Store(saving + (clock.Now()-start)*3/2) // compressing it is still to come
		k.spare.Store(c)
		if err != nil && !jump && r.Keep == 0 {
			k.never.Store(true)
			r.p.config.Logger.Warn("the journal will have no more keyframes, so a replay cannot skip ahead", "why", err)
			return nil, nil
		}
		return data, err
	})
}
