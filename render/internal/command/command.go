// Package command is the recorded form of a drawing, in the coordinates that
// the user gave. Package render writes it and package raster reads it.
package command

import (
	"image"
	"image/color"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

// Kind says what a Command draws, and what its vectors mean.
type Kind uint8

// The kinds of command.
const (
	Circle   Kind = iota // centre A, radius C.X
	Capsule              // from A to B, radius C.X
	Line                 // from A to B, half-width C.X
	Rect                 // corners A and B
	Box                  // centre A, rotation B, half-size C
	Polygon              // Points[Lo:Hi], closed
	Polyline             // Points[Lo:Hi], open
	Sprite               // Sprites[Lo] with its pivot at A, rotation B, size C
	Image                // as Sprite, with Images[Lo]
	Text                 // Texts[Lo] at A, rotation B, em C.X
)

// Command is one thing to draw.
type Command struct {
	Kind    Kind
	Stroked bool
	Color   color.NRGBA
	Width   float32 // of the stroke
	ID      uint32  // pairs it with a command of the last snapshot; 0 is none
	A, B, C geom.Vec
	Lo, Hi  int32
}

// State is what applies to every command of a Run.
type State struct {
	Layer    int32
	Additive bool
	Screen   bool // coordinates are pixels from Anchor, not the camera's
	Clipped  bool
	Anchor   geom.Vec        // as a fraction of the picture
	Clip     image.Rectangle // in pixels from Anchor
}

// Run is a state, and the index of the first command that has it.
type Run struct {
	State
	Start int
}

// Block is a laid-out text.
type Block struct {
	Lo, Hi int32 // in Glyphs
}

// Copied is a texture that a buffer holds itself.
type Copied struct {
	Start         int // in Texels
	Width, Height int
}

// Buffer holds a drawing. A journal stores it with the names of its textures and fonts.
type Buffer struct {
	Commands []Command
	Runs     []Run // by rising Start; commands before the first have the zero State
	Points   []geom.Vec
	Sprites  []*texture.Picture
	Texts    []Block
	Glyphs   []glyph.Placed
	Images   []Copied
	Texels   []uint32
}

// Reset empties b and keeps its memory.
func (b *Buffer) Reset() {
	clear(b.Commands) // takes their cache lines back from the cores that drew them, faster than appending would
	clear(b.Sprites)  // or they would keep their textures alive
	*b = Buffer{b.Commands[:0], b.Runs[:0], b.Points[:0], b.Sprites[:0], b.Texts[:0], b.Glyphs[:0], b.Images[:0], b.Texels[:0]}
}

// Memory measures b.
func (b *Buffer) Memory() (m Memory) {
	Count(&m, b.Commands)
	Count(&m, b.Runs)
	Count(&m, b.Points)
	Count(&m, b.Sprites)
	Count(&m, b.Glyphs)
	Count(&m, b.Texels)
	return m
}

// State returns the state that the next command will have.
func (b *Buffer) State() State {
	if len(b.Runs) == 0 {
		return State{}
	}
	return b.Runs[len(b.Runs)-1].State
}

// SetState sets the state of the commands that follow.
func (b *Buffer) SetState(s State) { b.startRun(Run{s, len(b.Commands)}) }

func (b *Buffer) startRun(r Run) {
	if last := len(b.Runs) - 1; last >= 0 && b.Runs[last].Start == r.Start {
		b.Runs = b.Runs[:last]
	}
	if r.State != b.State() {
		b.Runs = append(b.Runs, r)
	}
}

// Append adds other's commands, each with the state that it was recorded in,
// and leaves b's state as it was.
func (b *Buffer) Append(other *Buffer) {
	src, state, first := *other, b.State(), len(b.Commands)
	if other == b { // startRun overwrites the last run
		src.Runs = append([]Run(nil), src.Runs...)
	}
	points, sprites, texts, glyphs := int32(len(b.Points)), int32(len(b.Sprites)), int32(len(b.Texts)), int32(len(b.Glyphs))
	images, texels := int32(len(b.Images)), len(b.Texels)

	b.SetState(State{})
	for _, r := range src.Runs {
		b.startRun(Run{r.State, first + r.Start})
	}
	b.Commands = append(b.Commands, src.Commands...)
	b.Points = append(b.Points, src.Points...)
	b.Sprites = append(b.Sprites, src.Sprites...)
	b.Glyphs = append(b.Glyphs, src.Glyphs...)
	for _, t := range src.Texts {
		b.Texts = append(b.Texts, Block{t.Lo + glyphs, t.Hi + glyphs})
	}
	b.Texels = append(b.Texels, src.Texels...)
	for _, c := range src.Images {
		b.Images = append(b.Images, Copied{c.Start + texels, c.Width, c.Height})
	}
	b.SetState(state)

	if points|sprites|texts|images == 0 {
		return
	}
	offsets := [Text + 1]int32{Polygon: points, Polyline: points, Sprite: sprites, Image: images, Text: texts}
	for i := first; i < len(b.Commands); i++ {
		c := &b.Commands[i]
		c.Lo, c.Hi = c.Lo+offsets[c.Kind], c.Hi+offsets[c.Kind]
	}
}
