// Package glyph reads font files, and caches the outlines, masks and colour pictures of their glyphs.
// Lengths are in ems unless they say otherwise, and Y points down.
package glyph

import (
	"fmt"
	"slices"
	"sync"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/font/opentype/tables"
	"go.uber.org/atomic"

	"github.com/framerail/framerail/render/internal/asset"
	"github.com/framerail/framerail/stage/geom"
)

// Face is one font of a file, at one setting of its axes. Any goroutine may use it.
type Face struct {
	*file
	Ascent, Descent float32 // the descent includes the gap between lines

	settings []font.Variation
	glyphs   []atomic.Pointer[Glyph]
	cache    atomic.Pointer[cache]
	entry    asset.Entry[Face]

	mu     sync.Mutex
	reader *font.Face // guarded by mu
}

// Glyph is one shape of a face, with its origin on the baseline. It never changes.
type Glyph struct {
	Face     *Face
	ID       uint16
	Colored  bool    // it is drawn from its Picture, which fills Bounds
	Maskable bool    // it has an outline whose Reach is within MaxMaskReach
	Reach    float32 // no point is further from the origin
	Bounds   geom.Rect

	outlines [len(outlineSizes)]Outline
}

// Placed is a glyph at its place in a text.
type Placed struct {
	*Glyph `framerail:"shared"`
	At     geom.Vec
}

// newFace names the face by the given content, for journals.
func newFace(from *file, settings []font.Variation, content ...[]byte) *Face {
	f := &Face{file: from, settings: settings, glyphs: make([]atomic.Pointer[Glyph], from.count)}
	f.reader = f.NewReader()
	f.Ascent, f.Descent = 0.8, 0.2 // for a font that does not say
	if e, ok := f.reader.FontHExtents(); ok && e.Ascender > e.Descender {
		f.Ascent, f.Descent = f.Ems(e.Ascender), f.Ems(e.LineGap-e.Descender)
	}
	f.cache.Store(&cache{})
	faces.Add(f, &f.entry, content...)
	return f
}

// NewReader returns a handle on the face's tables, for one goroutine at a time.
func (f *Face) NewReader() *font.Face {
	reader := font.NewFace(f.tables)
	reader.SetVariations(f.settings)
	return reader
}

// Ems converts from the font's own units.
func (f *Face) Ems(units float32) float32 { return float32(units / float32(f.tables.Upem())) }

// Axes returns the names of a variable font's axes.
func (f *Face) Axes() (names []string) {
	for _, axis := range f.axes {
		names = append(names, axis.Tag.String())
	}
	return names
}

// WithAxis returns f with an axis set to the nearest value that it has, or f itself if it has no such axis.
func (f *Face) WithAxis(name string, value float32) *Face {
	i := slices.IndexFunc(f.axes, func(a tables.VariationAxisRecord) bool { return a.Tag.String() == name })
	if i < 0 {
		return f
	}
	setting := font.Variation{Tag: opentype.MustNewTag(name), Value: min(max(value, f.axes[i].Minimum), f.axes[i].Maximum)}
	return newFace(f.file, append(slices.Clip(f.settings), setting), fmt.Append(nil, f.entry.Name, setting))
}

// Glyph returns the glyph with the given number, or the sign for a missing character if there is none.
func (f *Face) Glyph(id font.GID) *Glyph {
	if id >= font.GID(len(f.glyphs)) {
		id = 0
	}
	if g := f.glyphs[id].Load(); g != nil {
		return g
	}
	g := &Glyph{Face: f, ID: uint16(id)}
	f.read(func() { f.load(g) })
	f.glyphs[id].CompareAndSwap(nil, g)
	return f.glyphs[id].Load()
}

// Visible reports whether g draws anything.
func (g *Glyph) Visible() bool { return g.Reach > 0 }

// read runs a function that uses f.reader. It ends early if the glyph's data is damaged, which leaves the glyph blank.
func (f *Face) read(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = Guard(use)
}

// Guard turns a panic into an error. The font library trusts some of a file's numbers as indexes.
func Guard(use func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
	}()
	use()
	return nil
}

func (f *Face) load(g *Glyph) {
	if g.Bounds, g.Colored = f.colorBounds(font.GID(g.ID)); g.Colored {
		lo, hi := g.Bounds.Min, g.Bounds.Max
		g.Reach = geom.V(max(-lo.X, hi.X), max(-lo.Y, hi.Y)).Len()
		return
	}
	toEms := scaling(f.Ems(1), -f.Ems(1))
	for i, size := range outlineSizes {
		g.outlines[i] = f.outline(font.GID(g.ID), toEms, float32(0.1/size))
	}
	all := slices.Concat(g.outlines[:]...)
	g.Bounds = geom.Bounds(all)
	for _, p := range all {
		g.Reach = max(g.Reach, p.Len())
	}
	g.Maskable = g.Visible() && g.Reach <= MaxMaskReach
}
