package bench

import (
	"context"
	"fmt"

	"github.com/framerail/framerail/pipeline"
)

// readCheckpoint reads --load's file, or returns nil. It comes before Build, so a wrong file starts nothing.
func (s *session) readCheckpoint() (*pipeline.Checkpoint, error) {
	if s.Load == "" {
		return nil, nil
	}
	c := new(pipeline.Checkpoint)
	if err := c.ReadFile(s.Load); err != nil {
		return nil, fmt.Errorf("--load: %w", err)
	}
	if last := s.Config.Frames; last > 0 && c.Frame() > last {
		return nil, Usagef("%s is at frame %d, which is past the end, since --frames %d counts from frame 0", s.Load, c.Frame(), last)
	}
	return c, nil
}

// restore starts p and takes it to c, unless that is nil.
func (s *session) restore(ctx context.Context, p *pipeline.Pipeline, c *pipeline.Checkpoint) error {
	if c == nil {
		return nil
	}
	defer context.AfterFunc(ctx, func() { _ = p.Close() })() // an Init may be waiting
	if _, err := p.Plan(); err != nil {
		return s.advise(err)
	}
	if err := p.Restore(c); err != nil {
		return fmt.Errorf("--load %s: %w", s.Load, err)
	}
	return nil
}

// saveAtEnd has p saved as it closes, under --save, and returns the function that then writes the file.
func (s *session) saveAtEnd(p *pipeline.Pipeline) (write func() error) {
	if s.Save == "" {
		return func() error { return nil }
	}
	var c pipeline.Checkpoint
	var err error
	p.ObserveRun(func(plan pipeline.Plan) error {
		if plan.Unsaveable != nil { // better now than after an hour's play
			return fmt.Errorf("--save: %w", plan.Unsaveable)
		}
		return nil
	}, func() { err = p.Save(&c) })
	return func() error {
		if err == nil {
			err = c.WriteFile(s.Save)
		}
		if err != nil {
			return fmt.Errorf("--save: %w", err)
		}
		fmt.Fprintf(s.prog.Stderr, "wrote %s, which goes on at frame %d\n", s.Save, c.Frame())
		return nil
	}
}
