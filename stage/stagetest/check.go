package stagetest

import (
	"errors"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Check fails the test unless the stage is deterministic. It runs the frames so
// far again, with the same input, on new stages from fresh: on 1, 2, 3 and 8
// threads, and with its loops in other orders. The failure names the first frame
// and the event, snapshot or state that differ.
//
// If the stage declares State or Stateless, it is also saved at many frames and restored
// into a new one, which finds undeclared state. An async or external
// stage is checked as if it were an ordinary one.
func (h *Harness) Check(fresh func() stage.Stage) {
	h.t.Helper()
	if h.frames == 0 {
		h.t.Fatal("stagetest: Check repeats the frames that have run, and there are none; call Step first")
	}
	var trouble firstError
	build := func() (*pipeline.Pipeline, error) {
		s := fresh()
		if s == nil {
			return nil, errors.New("stagetest: Check's function returned a nil stage")
		}
		config := h.config
		config.Pace = pipeline.Free
		p, post := h.assemble(config, &tested{Stage: s, afterInit: ordinary}, makeOrdinary)
		p.Observe(pipeline.FrameTimes, func(r *pipeline.Record) {
			if next := r.Number + 1; next < h.frames {
				trouble.note(post(next))
			}
		})
		return p, post(0)
	}
	_, err := pipeline.Check(h.t.Context(), build, pipeline.CheckOptions{Frames: h.frames, Threads: []int{2, 3, 8}})
	if err = errors.Join(trouble.err.Load(), err); err != nil {
		h.t.Fatal(err)
	}
}

// firstError takes the errors of callbacks that cannot return one.
type firstError struct{ err atomic.Error }

func (f *firstError) note(err error) {
	if err != nil && f.err.Load() == nil {
		f.err.Store(err)
	}
}

// makeOrdinary undoes the options with which a replay would not run the stage.
func makeOrdinary(o *core.Options) {
	o.Async, o.External, o.Backlog, o.LandAfter, o.Limit = false, false, 0, 0, 0
}

func ordinary(setup *stage.Setup, _ *core.Stage) { setup.Apply(makeOrdinary) }
