// A tile map is recorded a row or a column at a time. Each becomes one prim, and only its first sprite is projected.

package raster

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

// extend adds to the last prim, which copies and is that of commands[0], the sprites that follow in line with it. It returns how many.
func (b *batch) extend(buf *command.Buffer, commands []command.Command) int {
	p, first := &b.prims[len(b.prims)-1], &commands[0]
	pictures := buf.Sprites[first.Lo:]
	if len(commands) < 2 || b.rows[p.ref][0] != pictures[0] {
		return 0
	}
	width, height := int(pictures[0].Form.Width), int(pictures[0].Form.Height)
	follow := func(room int16, side int, step float32) []*texture.Picture {
		return b.inLine(commands[:min(len(commands), len(pictures), 1+ceilDiv(int(room), side))], pictures, p.stacked, step)
	}
	down := first.C.Y * float32(b.view.flip)
	switch next := commands[1].A; {
	case next.Y == first.A.Y && int(p.HoleAtU)+p.bounds.width() == width:
		pictures = follow(b.clip.x1-p.bounds.x1, width, first.C.X)
		p.bounds.x1 = int16(min(int(p.bounds.x1)+(len(pictures)-1)*width, int(b.clip.x1)))
	case next.X != first.A.X:
		return 0
	case (next.Y > first.A.Y) == (down > 0) && int(p.HoleAtV)+p.bounds.height() == height:
		p.stacked = true
		pictures = follow(b.clip.y1-p.bounds.y1, height, down)
		p.bounds.y1 = int16(min(int(p.bounds.y1)+(len(pictures)-1)*height, int(b.clip.y1)))
	case p.HoleAtV == 0: // it goes up
		p.stacked = true
		start := len(b.pictures)
		b.pictures = append(b.pictures, follow(p.bounds.y0-b.clip.y0, height, -down)...)
		pictures = b.pictures[start:]
		slices.Reverse(pictures)
		top := int(p.bounds.y0) - (len(pictures)-1)*height
		p.bounds.y0 = int16(max(top, int(b.clip.y0)))
		p.Y, p.HoleAtV = float32(p.bounds.y0), float32(int(p.bounds.y0)-top)
	default:
		return 0
	}
	b.rows[p.ref], b.copied = pictures, b.copied+len(pictures)-1
	return len(pictures) - 1
}

// inLine returns the pictures of the first commands that are alike, and each a step from the one before, along Y if stacked.
func (b *batch) inLine(commands []command.Command, pictures []*texture.Picture, stacked bool, step float32) []*texture.Picture {
	first, along, across := &commands[0], 0, 1
	if stacked {
		along, across = 1, 0
	}
	at, line, slack := float64(axes(&first.A)[along]), axes(&first.A)[across], 1/(1024*b.view.zoom)
	turn, size, pivot, color, form := bits(&first.B), bits(&first.C), bits(&pictures[0].Pivot), first.Color, pictures[0].Form
	pictures = pictures[:len(commands)]
	for i := 1; i < len(commands); i++ {
		c, picture := &commands[i], pictures[i]
		if at += float64(step); !(math.Abs(float64(axes(&c.A)[along])-at) < slack) || axes(&c.A)[across] != line ||
			c.Kind != command.Sprite || c.Lo != first.Lo+int32(i) || c.Color != color || picture.Form != form ||
			(bits(&c.B)^turn)|(bits(&c.C)^size)|(bits(&picture.Pivot)^pivot) != 0 {
			return pictures[:i]
		}
	}
	return pictures
}

func axes(v *geom.Vec) *[2]float32 { return (*[2]float32)(unsafe.Pointer(v)) }

// bits makes comparing a vector one instruction.
func bits(v *geom.Vec) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Pointer(v))[:]) }
