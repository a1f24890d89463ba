package pool

import (
	"time"

	"github.com/framerail/framerail/internal/clock"
)

const (
	trialFrames = 4 // of each kind
	maxTrialGap = 1 << 14
)

// trial settles by experiment whether posting a frame pays. Task times cannot
// show it when the gain is small: they leave out what it costs to move the
// tasks' data between caches, or worse, count it as work worth spreading.
type trial struct {
	left           int // frames: posted ones first, then serial
	nextAt         uint64
	posted, serial time.Duration // the best of each
	vetoBelow      time.Duration // posting lost, and is not tried for less work than this
}

func (t *trial) running() bool { return t.left > 0 }
func (t *trial) posts() bool   { return t.left > trialFrames }

// consider starts a trial, if one is due.
func (t *trial) consider(frame uint64) {
	if frame >= max(t.nextAt, trialFrames) {
		t.left, t.posted, t.serial = 2*trialFrames, clock.Never, clock.Never
		t.nextAt = frame + min(8*frame, maxTrialGap)
	}
}

// record takes a frame's time. work is the tasks' summed cost.
func (t *trial) record(took, work time.Duration) {
	if t.posts() {
		t.posted = min(t.posted, took)
	} else {
		t.serial = min(t.serial, took)
	}
	if t.left--; t.left == 0 {
		if t.vetoBelow = 0; t.serial <= t.posted {
			t.vetoBelow = 2 * work
		}
	}
}
