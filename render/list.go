package render

import (
	"image"
	"math"
	"slices"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// List is a recorded drawing. The zero value is empty and ready, and its
// methods copy what they are given, so slices can be reused at once.
//
// One goroutine at a time may record. After that, any number may draw it.
//
// The Set methods apply to the commands that follow them. A list starts on
// layer 0, in the world, with alpha blending, no clip and no ID.
type List struct {
	buf     command.Buffer
	id      uint32
	cameras []aim
	fork    *fork       `framerail:"-"`
	usage   reuse.Usage `framerail:"-"`
}

// aim is the camera that a list gives to a view.
type aim struct {
	view   string
	camera Camera
}

// Reset empties l and restores its starting state. It keeps the memory that l has lately needed.
func (l *List) Reset() {
	if l.buf.Memory().Spare(&l.usage) {
		*l = List{}
	}
	l.buf.Reset()
	l.id, l.cameras = 0, l.cameras[:0]
}

// Len returns the number of commands in l.
func (l *List) Len() int { return len(l.buf.Commands) }

// SetLayer chooses a layer. Higher layers cover lower ones, across all lists.
func (l *List) SetLayer(layer int) {
	s := l.buf.State()
	s.Layer = int32(min(max(layer, math.MinInt32), math.MaxInt32))
	l.buf.SetState(s)
}

// SetBlend chooses how colours combine with what is under them.
func (l *List) SetBlend(b Blend) {
	s := l.buf.State()
	s.Additive = b == Add
	l.buf.SetState(s)
}

// SetScreen leaves the camera out: lengths are pixels, Y points down, and the
// origin is at anchor, from (0, 0), the top left of the picture, to (1, 1).
func (l *List) SetScreen(anchor geom.Vec) {
	s := l.buf.State()
	s.Screen, s.Anchor = true, anchor
	l.buf.SetState(s)
}

// SetWorld goes back to drawing through the camera.
func (l *List) SetWorld() {
	s := l.buf.State()
	s.Screen, s.Anchor = false, geom.Vec{}
	l.buf.SetState(s)
}

// SetClip confines drawing to r, in pixels from the top left of the picture,
// or from the anchor while SetScreen is in force.
func (l *List) SetClip(r image.Rectangle) {
	s := l.buf.State()
	s.Clipped, s.Clip = true, r
	l.buf.SetState(s)
}

// ClearClip lets drawing reach the whole picture again.
func (l *List) ClearClip() {
	s := l.buf.State()
	s.Clipped, s.Clip = false, image.Rectangle{}
	l.buf.SetState(s)
}

// SetID names the thing that the next commands draw, so that a view that
// interpolates can find it in the previous snapshot. Record one thing's
// commands together. With 0, or a new ID, a thing appears at its place at once.
func (l *List) SetID(id uint32) { l.id = id }

// Aim gives the named view its camera, for as long as it shows this list.
func (l *List) Aim(view string, c Camera) { l.cameras = append(l.cameras, aim{view, c}) }

// camera returns the last camera given to the view.
func (l *List) camera(view string) (Camera, bool) {
	if l == nil {
		return Camera{}, false
	}
	for _, a := range slices.Backward(l.cameras) {
		if a.view == view {
			return a.camera, true
		}
	}
	return Camera{}, false
}

// add writes the command in place, which is twice as fast as appending a value.
func (l *List) add(kind command.Kind, p Paint) *command.Command {
	l.buf.Commands = append(l.buf.Commands, command.Command{})
	c := &l.buf.Commands[len(l.buf.Commands)-1]
	c.Kind, c.Stroked, c.Color, c.Width, c.ID = kind, p.stroked, p.color, p.width, l.id
	return c
}

// Circle draws a circle.
func (l *List) Circle(center geom.Vec, radius float32, p Paint) {
	c := l.add(command.Circle, p)
	c.A, c.C.X = center, radius
}

// Capsule draws the points within radius of the segment from a to b.
func (l *List) Capsule(a, b geom.Vec, radius float32, p Paint) {
	c := l.add(command.Capsule, p)
	c.A, c.B, c.C.X = a, b, radius
}

// Rect draws a rectangle along the axes.
func (l *List) Rect(r geom.Rect, p Paint) {
	c := l.add(command.Rect, p)
	c.A, c.B = r.Min, r.Max
}

// Box draws a rectangle that is centred on at and turned with it. It takes half
// the width and height, whereas physics.Box and Sprite take whole ones.
func (l *List) Box(at geom.Transform, half geom.Vec, p Paint) {
	c := l.add(command.Box, p)
	c.A, c.B, c.C = at.Pos, direction(at.Rot), half
}

// direction takes the zero Rot, which a literal that gives only Pos has, as no turn.
func direction(r geom.Rot) geom.Vec {
	if r == (geom.Rot{}) {
		return geom.V(1, 0)
	}
	return geom.V(r.Cos, r.Sin)
}

// Line draws a line with flat ends. For round ends, draw a capsule.
func (l *List) Line(a, b geom.Vec, width float32, color Color) {
	c := l.add(command.Line, Fill(color))
	c.A, c.B, c.C.X = a, b, width/2
}

// Polygon draws a closed polygon, which may be concave or cross itself. A fill
// follows the nonzero winding rule, and a stroke has round corners.
func (l *List) Polygon(points []geom.Vec, p Paint) { l.path(command.Polygon, points, p) }

// Polyline draws a line through points, with round ends and corners.
func (l *List) Polyline(points []geom.Vec, width float32, color Color) {
	l.path(command.Polyline, points, Stroke(color, width))
}

func (l *List) path(kind command.Kind, points []geom.Vec, p Paint) {
	c := l.add(kind, p)
	c.Lo = int32(len(l.buf.Points))
	l.buf.Points = append(l.buf.Points, points...)
	c.Hi = int32(len(l.buf.Points))
}

// Append adds a copy of other, whose commands keep their own layers and other
// state. Use it for scenery that is recorded once.
func (l *List) Append(other *List) {
	l.buf.Append(&other.buf)
	l.cameras = append(l.cameras, other.cameras...)
}

// fork holds the lists of a parallel recording, one to a chunk.
type fork struct {
	parts  []*List
	body   func(*List, stage.Chunk)
	record func(stage.Chunk)
}

// For records in parallel. Each chunk of the loop gets a list of its own, which
// starts in l's state, and the lists are appended to l in chunk order.
func (l *List) For(p stage.Parallel, n, grain int, body func(*List, stage.Chunk)) {
	if n <= 0 {
		return
	}
	if l.fork == nil {
		f := &fork{}
		f.record = func(c stage.Chunk) { f.body(f.parts[c.Index], c) }
		l.fork = f
	}
	f := l.fork
	grain = min(max(grain, 1), n)
	chunks := (n + grain - 1) / grain
	for len(f.parts) < chunks {
		f.parts = append(f.parts, &List{})
	}
	for _, part := range f.parts[:chunks] {
		part.Reset()
		part.buf.SetState(l.buf.State())
		part.id = l.id
	}
	f.body = body
	stage.For(p, n, grain, f.record)
	for _, part := range f.parts[:chunks] {
		l.Append(part)
	}
}
