package render

import (
	"fmt"
	"image"

	"github.com/framerail/framerail/render/internal/raster"
	"github.com/framerail/framerail/stage"
)

// MaxSize is the most pixels along a side of a picture or a sprite.
const MaxSize = raster.MaxSize

func checkSize(what string, width, height int) error {
	if width < 1 || height < 1 || width > MaxSize || height > MaxSize {
		return fmt.Errorf("render: %s cannot be %d by %d pixels; each side must be from 1 to %d", what, width, height, MaxSize)
	}
	return nil
}

// Scene is all that makes one picture.
type Scene struct {
	Width, Height int
	Background    Color
	Camera        Camera

	// Lists are drawn layer by layer, and within a layer in this order. A nil one is empty.
	Lists []*List
}

func init() {
	raster.ProjectScene = func(scene any, into *raster.Frame) error { return scene.(*Scene).project(nil, into) }
}

// project does the part of drawing that a GPU and the CPU share.
func (s *Scene) project(p stage.Parallel, into *raster.Frame) error {
	if err := checkSize("a picture", s.Width, s.Height); err != nil {
		return err
	}
	if err := s.Camera.check(); err != nil {
		return err
	}
	into.Background, into.Buffers = s.Background, into.Buffers[:0]
	for _, l := range s.Lists {
		if l != nil {
			into.Buffers = append(into.Buffers, &l.buf)
		}
	}
	into.Project(p, s.Width, s.Height, s.Camera.projection(image.Pt(s.Width, s.Height)))
	return nil
}
