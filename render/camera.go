package render

import (
	"errors"
	"image"
	"math"

	"github.com/framerail/framerail/render/internal/raster"
	"github.com/framerail/framerail/stage/geom"
)

// Camera says which part of the world a picture shows. With the zero Camera,
// world units are pixels from the top left. Any other needs a Zoom or a Span.
type Camera struct {
	Center   geom.Vec // the point in the middle of the picture
	Span     geom.Vec // a width and height that must fit in the picture, whatever its size
	Zoom     float32  // pixels to a unit; with a Span, a further magnification
	Rotation float32  // of the camera, in radians from +X toward +Y
	YUp      bool     // the world's Y points up the picture, as gravity would have it
}

var errNoScale = errors.New("render: the camera has neither a Zoom nor a Span; set one (Zoom: 1 makes a unit one pixel)")

func (c Camera) check() error {
	if c.Zoom == 0 && c.Span == (geom.Vec{}) && c != (Camera{}) {
		return errNoScale
	}
	return nil
}

func (c Camera) projection(size image.Point) raster.Projection {
	if c == (Camera{}) {
		return raster.NewProjection(geom.Vec{}, geom.Vec{}, 1, 0, false)
	}
	zoom, pixels := float64(c.Zoom), geom.V(float32(size.X), float32(size.Y))
	if c.Span != (geom.Vec{}) {
		if zoom == 0 {
			zoom = 1
		}
		zoom *= math.Min(float64(pixels.X)/float64(c.Span.X), float64(pixels.Y)/float64(c.Span.Y))
	}
	return raster.NewProjection(c.Center, pixels.Scale(0.5), zoom, float64(c.Rotation), c.YUp)
}

// ToScreen returns the pixel at which a picture of the given size shows a point of the world.
func (c Camera) ToScreen(world geom.Vec, size image.Point) geom.Vec {
	p := c.projection(size)
	return p.ToScreen(world)
}

// ToWorld returns the point of the world at a pixel, such as the mouse's.
func (c Camera) ToWorld(pixel geom.Vec, size image.Point) geom.Vec {
	p := c.projection(size)
	return p.ToWorld(pixel)
}

// Visible returns a box around all that a picture of the given size shows.
// Drawing culls by itself; this lets a large world skip the recording too.
func (c Camera) Visible(size image.Point) geom.Rect {
	p, w, h := c.projection(size), float32(size.X), float32(size.Y)
	return geom.Bounds([]geom.Vec{p.ToWorld(geom.V(0, 0)), p.ToWorld(geom.V(w, 0)), p.ToWorld(geom.V(0, h)), p.ToWorld(geom.V(w, h))})
}

// lerp returns the camera a fraction t of the way from c to d, or d if they are of different kinds.
func (c Camera) lerp(d Camera, t float32) Camera {
	if c.YUp != d.YUp || (c.Zoom == 0) != (d.Zoom == 0) || (c.Span == geom.Vec{}) != (d.Span == geom.Vec{}) {
		return d
	}
	turn := float32(math.Remainder(float64(d.Rotation-c.Rotation), 2*math.Pi)) // the short way round
	return Camera{c.Center.Lerp(d.Center, t), c.Span.Lerp(d.Span, t), c.Zoom + float32((d.Zoom-c.Zoom)*t), c.Rotation + float32(turn*t), d.YUp}
}
