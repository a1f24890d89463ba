package pipeline

import (
	"math"
	"time"
)

const (
	catchUpFrames = 4
	minCatchUp    = 20 * time.Millisecond
)

// schedule places frames on the clock. It is told the time, so tests can make it up.
type schedule struct {
	base    time.Duration // when tick 0 fell due
	ticks   float64       // the next frame's
	each    float64       // nanoseconds a tick, with the fraction, so that deadlines do not drift
	catchUp time.Duration
}

func catchUpLimit(rate float64, configured time.Duration) time.Duration {
	if configured > 0 {
		return configured
	}
	return max(time.Duration(catchUpFrames*float64(time.Second)/rate), minCatchUp)
}

// setRate changes the pace from the last frame on.
func (s *schedule) setRate(rate float64, catchUp time.Duration) {
	if s.ticks > 0 {
		s.base, s.ticks = s.at(s.ticks-1), 1
	}
	s.each, s.catchUp = float64(time.Second)/rate, catchUpLimit(rate, catchUp)
}

func (s *schedule) restart(first time.Duration)   { s.base, s.ticks = first, 0 }
func (s *schedule) at(tick float64) time.Duration { return s.base + time.Duration(tick*s.each) }
func (s *schedule) next() time.Duration           { return s.at(s.ticks) }
func (s *schedule) period() time.Duration         { return max(time.Duration(s.each), 1) }

// take returns the slot of the frame that starts now. If that is later than the
// limit, whole ticks are dropped from the frames that follow; the frame itself
// keeps its deadline, so that its latency shows the stall.
func (s *schedule) take(now time.Duration) slot {
	at := slot{due: s.next(), start: now, period: s.period()}
	if excess := now - at.due - s.catchUp; excess > 0 {
		s.ticks += math.Ceil(float64(excess) / s.each)
		at.slip = s.next() - at.due
	}
	s.ticks++
	return at
}
