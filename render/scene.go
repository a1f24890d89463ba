package render

import (
	"fmt"
	"image"

	"github.com/framerail/framerail/render/internal/command"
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

// Project does the part of drawing that a GPU and the CPU share. It is there for render/window.
func (s *Scene) Project(p stage.Parallel, into *raster.Frame) error {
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

// Copy is a scene with lists of its own, which outlives the one that it was
// made from. The zero value is ready, and reuses its memory.
type Copy struct {
	Scene
	lists    []*List
	rewinder command.Rewinder
}

// Set makes c a copy of s.
func (c *Copy) Set(s *Scene) {
	for len(c.lists) < len(s.Lists) {
		c.lists = append(c.lists, &List{})
	}
	c.Scene = *s
	c.Lists = c.lists[:len(s.Lists)]
	for i, l := range c.Lists {
		if l.Reset(); s.Lists[i] != nil {
			l.Append(s.Lists[i])
		}
	}
}

// Lerp makes c a copy of to, with the camera, and each command that has an ID,
// a fraction t of the way from where it was in from.
func (c *Copy) Lerp(from, to *Scene, t float32) {
	c.Set(to)
	if !(t < 1) {
		return
	}
	t = max(t, 0)
	c.Camera = from.Camera.lerp(to.Camera, t)
	for i, old := range from.Lists[:min(len(from.Lists), len(to.Lists))] {
		if old != nil {
			c.rewinder.Rewind(&c.Lists[i].buf, &old.buf, t)
		}
	}
}
