package debugger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
)

// A LateFrame is one that took longer than its period when it was recorded.
type LateFrame struct {
	Frame uint64 `json:"frame"`
	// Took is the time to its end, from its deadline or from the end of the frame before if that was later.
	Took time.Duration `json:"took"`
}

// Late returns the worst limit of the late frames, worst first.
func (s *Session) Late(ctx context.Context, limit int) ([]LateFrame, error) {
	if s.format == 1 {
		return nil, fmt.Errorf("debugger: %s is of format 1, which does not say how long frames took", s.path)
	}
	late := []LateFrame{}
	err := readFrames(ctx, s.path, func(_ *journal.Header, f *journal.Frame) bool {
		for len(late) > 0 && late[len(late)-1].Frame >= f.Number { // a restore has dropped it from the history
			late = late[:len(late)-1]
		}
		if f.Late > 0 {
			late = append(late, LateFrame{f.Number, f.Late})
		}
		return true
	})
	slices.SortStableFunc(late, func(a, b LateFrame) int { return cmp.Compare(b.Took, a.Took) })
	return late[:min(len(late), max(limit, 0))], err
}

// readFrames visits a journal's frames until visit reports false.
func readFrames(ctx context.Context, path string, visit func(*journal.Header, *journal.Frame) bool) error {
	r, err := journal.Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	for ctx.Err() == nil {
		f, err := r.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, journal.ErrCut) || err == nil && !visit(r.Header(), f) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Rerun runs some frames in a new pipeline, with its Presentation stages, to time
// them. attach gets the pipeline before it starts, and its observers see only those frames.
func (s *Session) Rerun(ctx context.Context, frames Range, attach func(*pipeline.Pipeline)) error {
	return s.rerun(ctx, frames, attach, func(*replay) error { return nil })
}

func (s *Session) rerun(ctx context.Context, frames Range, attach func(*pipeline.Pipeline), begin func(*replay) error) error {
	if err := s.mustHaveRange(frames); err != nil {
		return err
	}
	s.lock()
	defer s.mu.Unlock()
	r, err := s.start(s.path, attach)
	if err != nil {
		return err
	}
	progress := through(ctx, frames)
	for frame := frames.First; frame <= frames.Last && err == nil; frame++ {
		if !s.has(frame) {
			continue
		}
		if err = cmp.Or(ctx.Err(), r.Seek(frame, false, ctx.Err)); err == nil && frame == frames.First {
			err = begin(r)
		}
		if progress(frame); err == nil {
			_, err = r.Run(true, nil)
		}
	}
	return errors.Join(err, s.drop())
}

// Cut writes a range to a new journal, which starts from a checkpoint and keeps the frames' numbers and times.
// The results in it are this program's.
func (s *Session) Cut(ctx context.Context, frames Range, path string) error {
	created := false
	err := s.rerun(ctx, frames, func(*pipeline.Pipeline) {}, func(r *replay) error {
		err := r.Record(path, s.header.Flags)
		if created = err == nil; errors.Is(err, os.ErrExist) { // the journal's own advice is to overwrite, which a cut never does
			return fmt.Errorf("debugger: %s: %w; choose another name", path, os.ErrExist)
		}
		return err
	})
	if err != nil && created {
		return errors.Join(err, os.Remove(path))
	}
	return err
}
