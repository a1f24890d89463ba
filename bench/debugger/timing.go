package debugger

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/pipeline"
)

// A LateFrame is one after which the recorded run fell behind.
type LateFrame struct {
	Frame uint64 `json:"frame"`
	// Took is the time from its start to that of the next, which is all that a journal knows. A pause counts too.
	Took time.Duration `json:"took"`
}

// Late returns the worst limit frames of those that took more than one and a quarter periods when recorded, worst first.
func (s *Session) Late(ctx context.Context, limit int) ([]LateFrame, error) {
	allowed := time.Duration(1.25 * float64(time.Second) / s.header.Rate)
	late := []LateFrame{}
	var last *journal.Frame
	err := readFrames(ctx, s.path, func(_ *journal.Header, f *journal.Frame) bool {
		if last != nil && f.Number != last.Number+1 { // a restore has dropped these from the history
			late = slices.DeleteFunc(late, func(l LateFrame) bool { return l.Frame >= f.Number })
		} else if last != nil && f.Elapsed-last.Elapsed > allowed {
			late = append(late, LateFrame{last.Number, f.Elapsed - last.Elapsed})
		}
		last = &journal.Frame{Number: f.Number, Elapsed: f.Elapsed}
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

// Rerun runs some frames in a new pipeline, with all its threads and its Presentation stages, to time
// them. attach gets the pipeline before it starts, and its observers see only those frames.
func (s *Session) Rerun(ctx context.Context, frames Range, attach func(*pipeline.Pipeline)) error {
	return s.rerun(ctx, frames, attach, func(*replay) error { return nil })
}

func (s *Session) rerun(ctx context.Context, frames Range, attach func(*pipeline.Pipeline), begin func(*replay) error) error {
	if err := s.mustHaveRange(frames); err != nil {
		return err
	}
	s.mu.Lock()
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
		created = err == nil
		return err
	})
	if err != nil && created {
		return errors.Join(err, os.Remove(path))
	}
	return err
}
