package core

// The stages of a group with sub-steps are one task, which ticks them in turn. What
// one of them emits goes straight to the others' held events (Writer.inner), so
// each Tick gets all that has been emitted in the group since its last.

import (
	"time"

	"github.com/framerail/framerail/internal/pool"
)

// Step is one Tick of a stage under sub-steps: number Index, from 0, of Count in a frame.
type Step struct {
	Stage        *Stage
	Index, Count int
}

type round struct {
	Step
	offset, delta time.Duration // within a frame
}

// SetSteps has the stage's turn run the given Ticks, in place of its own one.
func (s *Stage) SetSteps(steps []Step) {
	s.rounds = nil
	for _, step := range steps {
		offset, delta := step.split(s.world.delta)
		s.rounds = append(s.rounds, round{step, offset, delta})
	}
}

// split returns the step's part of a span of time. The parts add up to the whole.
func (s Step) split(whole time.Duration) (offset, delta time.Duration) {
	each, spare, i := whole/time.Duration(s.Count), whole%time.Duration(s.Count), time.Duration(s.Index)
	if delta = each; i < spare {
		delta++
	}
	return each*i + min(i, spare), delta
}

func (s *Stage) runRounds(t *pool.Thread) {
	w := s.world
	for i := range s.rounds {
		r := &s.rounds[i]
		member, delta := r.Stage, r.delta
		if r.Index == 0 {
			member.moveTo(t)
			member.share, member.turnIn = member.turn(), w.Number+1
		}
		if member.share != w.delta {
			_, delta = r.split(member.share)
		}
		if member.share > 0 {
			if member.tick(w.Time+r.offset, delta, r.Index == 0); member.failure != nil {
				break
			}
		}
	}
	s.endRounds()
}

// lineUp puts the timings of the frame's sub-steps end to end, as if each stage had had one Tick.
func (s *Stage) lineUp() {
	at := s.Timing.Start
	for i := range s.rounds {
		if t := &s.rounds[i].Stage.Timing; s.rounds[i].Index == 0 && t.Ran && t.Frame == s.world.Number {
			late := max(at-t.Start, 0)
			t.Start, t.End = t.Start+late, t.End+late
			at = t.End
		}
	}
}

// ticking returns the stage whose Tick is in progress in s's turn.
func (s *Stage) ticking() *Stage {
	for i := range s.rounds {
		if member := s.rounds[i].Stage; member.busy.Load() {
			return member
		}
	}
	return s
}

// endRounds follows the last sub-step. After one that fails the rest do not run, and the stages
// that have had no turn hold their events, as any do that run after a failure.
func (s *Stage) endRounds() {
	if s.world.Trace != nil {
		s.lineUp()
	}
	if !s.world.anyFailed.Load() {
		return
	}
	failed := false
	for i := range s.rounds {
		if member := s.rounds[i].Stage; s.rounds[i].Index == 0 {
			if failed = failed || member.failure != nil; failed {
				member.blockedIn = s.world.Number + 1
			}
			if member.turnIn != s.world.Number+1 {
				member.turn()
			}
		}
	}
}
