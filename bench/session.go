package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/framerail/framerail/pipeline"
)

// session is one execution of a Program.
type session struct {
	Settings
	prog Program
}

func (s *session) check(ctx context.Context) error {
	options := pipeline.CheckOptions{
		Journal: s.Replay, Frames: s.Config.Frames,
		Progress: func(run string) { fmt.Fprintf(s.prog.Stderr, "check: %s\n", run) },
	}
	if s.Config.Threads > 1 {
		options.Threads = slices.Compact([]int{2, s.Config.Threads})
	}
	defer s.startProfile()()
	hash, err := pipeline.Check(ctx, func() (*pipeline.Pipeline, error) {
		p := pipeline.New(s.Config)
		return p, s.prog.Build(p)
	}, options)
	if err != nil {
		return err
	}
	fmt.Fprintln(s.prog.Stderr, "check: every run came out the same")
	return s.printState(hash)
}

func (s *session) run(ctx context.Context) error {
	loaded, err := s.readCheckpoint()
	if err != nil {
		return err
	}
	p := s.newPipeline()
	writeCheckpoint := s.saveAtEnd(p)
	if err := s.prog.Build(p); err != nil {
		return errors.Join(err, p.Close())
	}
	var m *measurement
	if s.Measuring() {
		if m, err = s.measure(p); err != nil {
			return errors.Join(err, p.Close())
		}
	}
	if err := s.restore(ctx, p, loaded); err != nil {
		return errors.Join(err, p.Close(), m.stopServices())
	}
	stopProfile := s.startProfile()
	var failure error
	if s.prog.Run == nil {
		failure = p.Run(ctx)
	} else {
		failure = errors.Join(s.prog.Run(ctx, p), p.Close())
	}
	stopProfile()

	if ctx.Err() != nil && failure == nil && p.Stats().Frames == 0 {
		fmt.Fprintln(s.prog.Stderr, "interrupted before the first frame")
		return m.stopServices()
	}
	hashed := s.Hash || s.Record != "" || s.Replay != "" || s.Resume != ""
	errs := []error{s.advise(failure)}
	if failure == nil {
		errs = append(errs, writeCheckpoint())
	}
	if m != nil {
		errs = append(errs, m.finish(ctx, failure, hashed))
	}
	if hashed && failure == nil {
		errs = append(errs, s.printState(p.RunHash()))
	}
	return errors.Join(errs...)
}

func (s *session) newPipeline() *pipeline.Pipeline {
	p := pipeline.New(s.Config)
	if s.Hash {
		p.HashRun()
	}
	if s.Replay != "" {
		p.Replay(s.Replay, pipeline.ReplayOptions{From: s.From, Paced: s.Paced, Unchecked: s.Unchecked})
	}
	if s.Record != "" {
		p.Record(s.Record, pipeline.RecordOptions{Overwrite: s.Overwrite, Events: s.RecordEvents, Flags: s.Flags})
	}
	if s.Resume != "" {
		p.Recover(s.Resume, pipeline.RecordOptions{Events: s.RecordEvents, Flags: s.Flags})
	}
	if s.Duration > 0 {
		var limit *time.Timer // it starts once the stages are initialised
		p.ObserveRun(func(pipeline.Plan) error {
			limit = time.AfterFunc(s.Duration, p.Stop)
			return nil
		}, func() { limit.Stop() })
	}
	if s.Profile == "cpu" {
		p.Observe(pipeline.StageTimes, func(*pipeline.Record) {}) // for the stage labels
	}
	return p
}

// advise adds the flag that is the way out of a failure.
func (s *session) advise(failure error) error {
	switch {
	case s.Record != "" && errors.Is(failure, fs.ErrExist) && !errors.As(failure, new(*pipeline.StageError)):
		return fmt.Errorf("%w (--overwrite)", failure)
	case s.Measuring() && errors.As(failure, new(*pipeline.Divergence)):
		return fmt.Errorf("%w\nto measure changed code on this input, add --unchecked", failure)
	}
	return failure
}

func formatState(hash uint64) string { return fmt.Sprintf("%016x", hash) }

func (s *session) printState(hash uint64) error {
	out := s.prog.Stdout
	if s.JSON { // standard output holds the JSON and nothing else
		out = s.prog.Stderr
	}
	_, err := fmt.Fprintln(out, "state", formatState(hash))
	return err
}
