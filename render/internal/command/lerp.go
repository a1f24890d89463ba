package command

import (
	"image/color"

	"github.com/framerail/framerail/stage/geom"
)

// Rewinder moves a drawing back toward an earlier one. The zero value is ready.
type Rewinder struct {
	first map[uint32]int // where each ID begins in the earlier drawing
}

// Rewind puts each command of b that has an ID a fraction t of the way from its
// counterpart in old. The nth command of an ID pairs with the nth of that ID.
func (r *Rewinder) Rewind(b, old *Buffer, t float32) {
	indexed := false
	var id uint32
	at := -1 // in old, of the last command's counterpart
	for i := range b.Commands {
		c := &b.Commands[i]
		at++
		if c.ID != id {
			id = c.ID
			if id != 0 && !begins(old.Commands, at, id) { // most frames draw the same things in the same order
				if !indexed {
					r.index(old.Commands)
					indexed = true
				}
				if first, ok := r.first[id]; ok {
					at = first
				}
			}
		}
		if id != 0 && at < len(old.Commands) && old.Commands[at].ID == id && old.Commands[at].Kind == c.Kind {
			b.rewind(c, old, &old.Commands[at], t)
		}
	}
}

// begins reports whether a stretch of commands with the given ID begins at i.
func begins(commands []Command, i int, id uint32) bool {
	return i < len(commands) && commands[i].ID == id && (i == 0 || commands[i-1].ID != id)
}

func (r *Rewinder) index(commands []Command) {
	if r.first == nil {
		r.first = map[uint32]int{}
	}
	clear(r.first)
	for i := len(commands) - 1; i >= 0; i-- {
		if id := commands[i].ID; id != 0 && begins(commands, i, id) {
			r.first[id] = i
		}
	}
}

func (b *Buffer) rewind(c *Command, old *Buffer, was *Command, t float32) {
	c.A = was.A.Lerp(c.A, t)
	c.Color = lerpColor(was.Color, c.Color, t)
	if c.Stroked && was.Stroked {
		c.Width = was.Width + float32((c.Width-was.Width)*t)
	}
	if was.C.X*c.C.X > 0 && was.C.Y*c.C.Y >= 0 { // a mirrored sprite turns round at once, and does not shrink through zero
		c.C = was.C.Lerp(c.C, t)
	}
	switch c.Kind {
	case Box, Sprite, Image, Text:
		if was.B != c.B {
			rot := geom.Rot{Cos: was.B.X, Sin: was.B.Y}.Lerp(geom.Rot{Cos: c.B.X, Sin: c.B.Y}, t)
			c.B = geom.V(rot.Cos, rot.Sin)
		}
	case Polygon, Polyline:
		if points, from := b.Points[c.Lo:c.Hi], old.Points[was.Lo:was.Hi]; len(points) == len(from) {
			for i := range points {
				points[i] = from[i].Lerp(points[i], t)
			}
		}
	default:
		c.B = was.B.Lerp(c.B, t)
	}
}

func lerpColor(a, b color.NRGBA, t float32) color.NRGBA {
	if a == b {
		return a
	}
	mix := func(x, y uint8) uint8 { return uint8(float32(x) + float32((float32(y)-float32(x))*t) + 0.5) }
	return color.NRGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B), A: mix(a.A, b.A)}
}
