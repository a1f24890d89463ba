package raster

import (
	"math"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

// batch is a stretch of the drawing order, projected and sorted into tiles.
type batch struct {
	prims    []prim
	stamps   []kernel.Stamp
	pictures []*texture.Picture
	rows     [][]*texture.Picture // of the prims that copy
	outlines [][]geom.Vec
	copies   []copied
	texels   []uint32 // of the copies that were shrunk
	paths    []path
	points   []geom.Vec // of polygons, in pixels; each ends where it starts
	segments []prim
	indexes  []int32 // the column indexes of long paths

	tiles    buckets
	hasCover bool
	copied   int // pictures in rows

	// The state of the run being projected.
	view  Projection
	clip  window
	blend uint8
	color uint32
	gain  float32

	contour, cut []point
	columns      buckets
}

func (b *batch) reset() {
	clear(b.prims) // takes their cache lines back from the cores that painted them, faster than appending would
	clear(b.stamps)
	clear(b.pictures)
	clear(b.rows)
	clear(b.outlines)
	clear(b.copies)
	b.prims, b.stamps, b.pictures, b.outlines, b.paths = b.prims[:0], b.stamps[:0], b.pictures[:0], b.outlines[:0], b.paths[:0]
	b.rows, b.copied = b.rows[:0], 0
	b.copies, b.points, b.segments, b.indexes = b.copies[:0], b.points[:0], b.segments[:0], b.indexes[:0]
	b.texels, b.tiles.starts, b.tiles.items = b.texels[:0], b.tiles.starts[:0], b.tiles.items[:0]
}

// measure adds up the batch's memory.
func (b *batch) measure(m *command.Memory) {
	command.Count(m, b.prims)
	command.Count(m, b.stamps)
	command.Count(m, b.pictures)
	command.Count(m, b.rows)
	command.Count(m, b.outlines)
	command.Count(m, b.texels)
	command.Count(m, b.points)
	command.Count(m, b.segments)
	command.Count(m, b.tiles.items)
	command.Count(m, b.tiles.starts)
}

// enter takes on a run's state, and reports whether anything can be seen in it.
func (b *batch) enter(s *command.State, screen rect, world *Projection) bool {
	b.view, b.blend = *world, 0
	if s.Additive {
		b.blend = 1
	}
	var origin point
	if s.Screen { // on a whole pixel, so that an anchored panel is as crisp at an odd size
		origin = point{math.Floor(float64(s.Anchor.X) * float64(screen.x1)), math.Floor(float64(s.Anchor.Y) * float64(screen.y1))}
		b.view = Projection{to: origin, turn: point{1, 0}, zoom: 1, flip: 1}
	}
	b.clip = screen.window()
	if s.Clipped {
		lo, hi := s.Clip.Min, s.Clip.Max
		b.clip = b.clip.touched(float64(lo.X)+origin.x, float64(lo.Y)+origin.y, float64(hi.X)+origin.x, float64(hi.Y)+origin.y).window()
	}
	return !b.clip.empty() && b.view.usable()
}

func (b *batch) project(buf *command.Buffer, commands []command.Command) {
	for i := 0; i < len(commands); i++ {
		c := &commands[i]
		var border float64 // half the stroke; 0 for a fill
		if c.Stroked {
			border = float64(c.Width) * 0.5 * b.view.zoom
		}
		if c.Color.A == 0 || c.Stroked && !(border > 0 && finite(border)) {
			continue
		}
		b.color = uint32(c.Color.R) | uint32(c.Color.G)<<8 | uint32(c.Color.B)<<16 | 0xff<<24
		b.gain = float32(int(c.Color.A)*256) / 255

		before := len(b.prims)
		switch at := widen(c.A); c.Kind {
		case command.Circle:
			b.circle(b.view.point(at), float64(c.C.X)*b.view.zoom, border)
		case command.Capsule:
			s := segment(at, widen(c.B))
			b.view.slab(&s)
			b.capsule(&s, float64(c.C.X)*b.view.zoom, border)
		case command.Line:
			if s := segment(at, widen(c.B)); c.C.X > 0 {
				s.v = s.v.grow(float64(c.C.X))
				b.box(&s, 0)
			}
		case command.Rect:
			r := geom.Bounds([]geom.Vec{c.A, c.B})
			b.box(&slab{point{1, 0}, interval{float64(r.Min.X), float64(r.Max.X)}, interval{float64(r.Min.Y), float64(r.Max.Y)}}, border)
		case command.Box:
			axis := widen(c.B).unit()
			b.box(&slab{axis, around(axis.dot(at), math.Abs(float64(c.C.X))), around(axis.cross(at), math.Abs(float64(c.C.Y)))}, border)
		case command.Polygon, command.Polyline:
			if c.Stroked {
				b.stroke(buf.Points[c.Lo:c.Hi], c.Kind == command.Polygon, border)
			} else {
				b.polygon(buf.Points[c.Lo:c.Hi], &b.view)
			}
		case command.Sprite:
			b.sprite(&b.view, buf.Sprites[c.Lo], at, widen(c.B), widen(c.C))
			if len(b.prims) > before && b.prims[before].copies() {
				i += b.extend(buf, commands[i:])
			}
		case command.Image:
			image := buf.Images[c.Lo]
			b.sprite(&b.view, b.fleeting(buf.Texels[image.Start:], image.Width, image.Height), at, widen(c.B), widen(c.C))
		case command.Text:
			block := buf.Texts[c.Lo]
			b.text(c, buf.Glyphs[block.Lo:block.Hi])
		}
		// A large shape may surround the picture, or pass by its corner. Then no tile need look at it.
		if last := len(b.prims) - 1; last == before {
			if p := &b.prims[last]; p.extra == noExtra && !p.bounds.small() && p.classify(p.bounds) == outside {
				b.prims = b.prims[:last]
			}
		}
	}
}

// add appends a prim in the present colour, for the caller to fill in.
func (b *batch) add(bounds rect) *prim {
	b.prims = append(b.prims, prim{})
	p := &b.prims[len(b.prims)-1]
	p.Gain, p.Color, p.bounds, p.blend = b.gain, b.color, bounds, b.blend
	return p
}

// bin sorts the prims into the tiles that their bounds touch, in order.
func (b *batch) bin(columns, rows int) {
	b.hasCover = false
	b.tiles.reset(columns * rows)
	for i := range b.prims {
		p := &b.prims[i]
		b.hasCover = b.hasCover || p.canHide()
		left, top, right, bottom := p.bounds.tiles()
		for row := top; row <= bottom; row++ {
			b.tiles.count(row*columns+left, row*columns+right)
		}
	}
	b.tiles.allot()
	for i := range b.prims {
		left, top, right, bottom := b.prims[i].bounds.tiles()
		for row := top; row <= bottom; row++ {
			b.tiles.put(row*columns+left, row*columns+right, i)
		}
	}
}

func (b *batch) binned(tile int) []int32 {
	return b.tiles.items[b.tiles.starts[tile]:b.tiles.starts[tile+1]]
}
