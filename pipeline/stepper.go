package pipeline

import (
	"errors"
	"fmt"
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
	longestSeek      = 512 // frames between two chances to cancel
)

// stepper implements core.Stepper.
type stepper struct {
	p          *Pipeline
	r          *replayer
	remembered []*Checkpoint // the most recently used last
}

func (s *stepper) World() *core.World { return s.p.world }
func (s *stepper) Number() uint64     { return s.p.number }

func (s *stepper) Seek(frame uint64, remember bool, cancelled func() error) error {
	return s.p.exclusively("Seek", func() error {
		at, err := s.approach(frame)
		for err == nil {
			// Checkpoints lie 1, 2, 4 and so on before the frame, so a walk backward runs each frame only a few times.
			if left := frame - at; left > 0 && remember {
				at = min(frame-1<<bits.Len64(left-1)>>1, at+longestSeek)
			} else {
				at = min(frame, at+longestSeek)
			}
			if err = s.r.seek(at); err == nil && remember {
				s.remember()
			}
			if err != nil || at == frame {
				break
			}
			err = cancelled()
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
	s.remembered = append(slices.DeleteFunc(s.remembered, func(c *Checkpoint) bool { return c == best }), best)
	return nearest, s.r.jump(k, best)
}

func (s *stepper) remember() {
	if slices.ContainsFunc(s.remembered, func(c *Checkpoint) bool { return c.Frame() == s.p.number }) {
		return
	}
	c := new(Checkpoint)
	if len(s.remembered) == rememberedFrames {
		c, s.remembered = s.remembered[0], s.remembered[1:]
	}
	if s.p.save(c) == nil { // or else seeking is only slower
		s.remembered = append(s.remembered, c)
	}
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
