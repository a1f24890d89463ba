package debugger

import (
	"context"
	"image"
	"slices"

	"github.com/framerail/framerail/internal/core"
)

// longestLeadIn is the most frames that are run before a picture.
const longestLeadIn = 60

// drawing is a render.View or a window.
type drawing interface{ Picture() *image.RGBA }

// Picture returns what the program's last view or window draws in a frame, or nil if it has none. What Presentation
// stages build up over many frames, such as particles, starts again just before it.
func (s *Session) Picture(ctx context.Context, frame uint64) (picture *image.RGBA, err error) {
	if err := s.mustHave(frame); err != nil {
		return nil, err
	}
	s.lock()
	first, leadIn := frame, max(s.leadIn, 1)
	blank := s.leadIn == 0 && s.recent != nil && s.recent.At.Frame == frame // a plan that has not been seen may draw
	s.mu.Unlock()
	if blank {
		return nil, nil
	}
	for first > 0 && frame-first < leadIn && s.has(first-1) {
		first--
	}
	err = s.with(ctx, first, true, func(r *replay) error {
		for at := first; at <= frame; at++ {
			if err := r.Seek(at, false, ctx.Err); err != nil {
				return err
			} else if err := r.show(at == frame); err != nil {
				return err
			}
		}
		if screen := screenOf(r.World()); screen != nil {
			if drawn := screen.Value().(drawing).Picture(); drawn != nil {
				picture = &image.RGBA{Pix: slices.Clone(drawn.Pix), Stride: drawn.Stride, Rect: drawn.Rect}
			}
		}
		return nil
	})
	return picture, err
}

// show runs a frame with its Presentation stages. Drawing is most of their time, so the screen takes part only if it must.
func (r *replay) show(draw bool) error {
	if screen := screenOf(r.World()); screen != nil && !draw && screen.SetEnabled(false) {
		defer screen.SetEnabled(true)
	}
	_, err := r.Run(true, nil)
	return err
}

// screenOf returns the last stage inside the frame that draws, or nil.
func screenOf(w *core.World) *core.Stage {
	for _, s := range slices.Backward(w.Stages) {
		if _, draws := s.Value().(drawing); draws && s.Presentation && !s.Async {
			return s
		}
	}
	return nil
}

// leadInOf returns how many frames must run before a picture, so that the slowest Presentation stage has
// its part in it. That is 0 only if nothing draws.
func leadInOf(w *core.World) uint64 {
	if screenOf(w) == nil {
		return 0
	}
	frames := 1 // a view may draw what the frame before has recorded
	for _, s := range w.Stages {
		if s.Presentation {
			frames = max(frames, max(s.Every, 1)+s.LandAfter)
		}
	}
	return uint64(min(frames, longestLeadIn))
}
