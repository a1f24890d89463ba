package render

import (
	"image"

	"github.com/framerail/framerail/render/internal/raster"
	"github.com/framerail/framerail/stage"
)

// Renderer draws scenes on the CPU. The zero value is ready. It keeps its
// memory, so a steady frame allocates nothing. One goroutine at a time may use it.
//
// The pixels are the same for any number of threads and any form of the kernels.
type Renderer struct {
	frame raster.Frame
	image image.RGBA
}

// Draw draws s on p's threads, or serially if p is nil. The picture belongs to
// r, and the next Draw overwrites it.
func (r *Renderer) Draw(p stage.Parallel, s *Scene) (*image.RGBA, error) {
	if err := r.DrawInto(p, s, &r.image); err != nil {
		return nil, err
	}
	return &r.image, nil
}

// DrawInto is Draw into a picture of the caller's. One of the scene's size is
// overwritten in place, even if it is a part of a larger one. Any other is replaced.
func (r *Renderer) DrawInto(p stage.Parallel, s *Scene, dst *image.RGBA) error {
	if err := s.project(p, &r.frame); err != nil {
		return err
	}
	if size := image.Pt(s.Width, s.Height); dst.Rect.Size() != size {
		*dst = *image.NewRGBA(image.Rectangle{Max: size})
	}
	r.frame.Paint(p, dst)
	return nil
}
