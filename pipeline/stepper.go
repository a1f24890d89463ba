package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/core"
)

func init() {
	core.ProbeOf = func(pipeline any) *core.Probe { return &pipeline.(*Pipeline).world.Probe }
	core.StepperOf = func(pipeline any) (_ core.Stepper, err error) {
		r := pipeline.(*Pipeline).journal.replayer
		if r.unheeded = true; r.index == nil {
			r.index, err = journal.ReadIndex(r.path)
		}
		return &stepper{p: r.p, r: r}, err
	}
}

const (
	rememberedFrames = 24
	longestSeek      = 16 // frames between two chances to cancel
)

// stepper implements core.Stepper.
type stepper struct {
	p          *Pipeline
	r          *replayer
	remembered []*Checkpoint // in the order of their frames
}

func (s *stepper) World() *core.World { return s.p.world }
func (s *stepper) Number() uint64     { return s.p.number }

func (s *stepper) Seek(frame uint64, remember bool, cancelled func() error) error {
	return s.p.exclusively("Seek", func() error {
		at, err := s.approach(frame)
		if err == nil {
			err = s.r.seek(at)
		}
		for began := at; err == nil; {
			// Checkpoints lie 1, 2, 4 and so on before the frame, so a walk backward runs each frame only a few times.
			stop, left := cancelled(), frame-at
			if remember && (left&(left-1) == 0 || stop != nil || at == began) {
				s.remember(frame)
			}
			if left == 0 {
				return nil
			} else if stop != nil {
				return stop
			}
			at = min(frame-1<<bits.Len64(left-1)>>1, at+longestSeek)
			err = s.r.seek(at)
		}
		return err
	})
}

// approach returns the nearest frame from which frames lead to the given one. If a remembered checkpoint has it, it goes there.
func (s *stepper) approach(frame uint64) (uint64, error) {
	k, _ := s.r.index.Find(frame)
	nearest := k.Frame
	if s.p.number <= frame {
		nearest = max(nearest, s.p.number)
	}
	var best *Checkpoint
	for _, c := range s.remembered {
		if at := c.Frame(); at <= frame && at >= nearest && at != s.p.number {
			best, nearest = c, at
		}
	}
	if best == nil {
		return nearest, nil
	}
	return nearest, s.r.jump(k, best)
}

// remember saves the present frame, on the way to another.
func (s *stepper) remember(goal uint64) {
	byFrame := func(c *Checkpoint, frame uint64) int { return cmp.Compare(c.Frame(), frame) }
	if _, known := slices.BinarySearchFunc(s.remembered, s.p.number, byFrame); known {
		return
	}
	c := new(Checkpoint)
	if len(s.remembered) == rememberedFrames {
		i := s.leastUseful(goal)
		c = s.remembered[i]
		s.remembered = slices.Delete(s.remembered, i, i+1)
	}
	if s.p.save(c) == nil { // or else seeking is only slower
		i, _ := slices.BinarySearchFunc(s.remembered, c.Frame(), byFrame)
		s.remembered = slices.Insert(s.remembered, i, c)
	}
}

// leastUseful returns the checkpoint that would leave the smallest gap, for its distance from a frame.
func (s *stepper) leastUseful(frame uint64) (index int) {
	least, before := math.Inf(1), 0.0
	for i, c := range s.remembered {
		at, after := float64(c.Frame()), float64(s.remembered[min(i+1, len(s.remembered)-1)].Frame())
		if use := (after - before) / (math.Abs(at-float64(frame)) + 1); use < least {
			index, least = i, use
		}
		before = at
	}
	return index
}

func (s *stepper) Run(shown bool, gathered func()) (outcome, err error) {
	p, r := s.p, s.r
	err = p.exclusively("Step", func() error {
		number := p.number
		if r.next == nil {
			return fmt.Errorf("pipeline: %s ends before frame %d", r.path, number)
		}
		if !shown {
			p.world.Hide(true)
			defer p.world.Hide(false)
		}
		p.world.Stopping.Store(false)
		r.unheeded, p.journal.gathered = false, gathered
		outcome = p.frame(slot{})
		r.unheeded, p.journal.gathered = true, nil
		if p.number == number {
			return outcome
		}
		if p.world.Stopping.Store(false); errors.As(outcome, new(*Divergence)) {
			return r.advance(true)
		}
		return nil
	})
	return outcome, err
}

func (s *stepper) Restore(checkpoint any) error {
	return s.p.exclusively("Restore", func() error { return s.p.restore(checkpoint.(*Checkpoint)) })
}

func (s *stepper) Record(path string, flags map[string]string) error {
	if err := s.p.StartRecording(path, RecordOptions{Flags: flags, StopOnError: true}); err != nil {
		return err
	}
	s.p.journal.recorder.copies, s.p.journal.recorder.origin = s.r, s.r.next.Elapsed
	return nil
}
