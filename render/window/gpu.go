package window

import (
	_ "embed" // for the shader
	"fmt"
	"image"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/internal/raster"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage/geom"
)

//go:embed quad.kage
var quadShader []byte

// The shader tells kinds of quad apart by the last custom value, which is positive for a sprite.
const (
	solidCode = -1 - iota
	stencilCode
	boxCode
	roundCode
)

// flag is added to a whole number, to tell the shader one more thing.
const flag = 0.25

// textureLife is how many refreshes a texture stays on the GPU unused.
const textureLife = 600

// gpu draws scenes with one shader, so only a change of sprite texture starts a new batch.
type gpu struct {
	shader   *ebiten.Shader
	sheet    *ebiten.Image
	textures map[textureKey]*upload
	refresh  int
	err      error // from Flush

	frame    raster.Frame
	mesh     raster.Mesh
	target   *ebiten.Image
	vertices []ebiten.Vertex
	indices  []uint32 // the same for every batch
	batches  []batch
}

// textureKey has only a size for fleeting textures, which take turns in one image.
type textureKey struct {
	lasting *texture.Texture
	size    image.Point
}

type upload struct {
	image *ebiten.Image
	used  int
}

type batch struct {
	texture *texture.Texture // nil until it has a sprite
	end     int              // in vertices
}

func newGPU() (*gpu, error) {
	shader, err := ebiten.NewShader(quadShader)
	if err != nil {
		return nil, fmt.Errorf("window: cannot compile the shader; leave Config.GPU off: %w", err)
	}
	return &gpu{shader: shader, sheet: ebiten.NewImage(raster.SheetSize, raster.SheetSize), textures: map[textureKey]*upload{}}, nil
}

func (g *gpu) draw(target *ebiten.Image, s *render.Scene) error {
	if err := raster.ProjectScene(s, &g.frame); err != nil {
		return err
	}
	g.target = target
	g.refresh++
	target.Fill(s.Background)
	g.mesh.Draw(&g.frame, g)
	for key, t := range g.textures {
		if g.refresh-t.used > textureLife {
			t.image.Deallocate()
			delete(g.textures, key)
		}
	}
	return g.err
}

// Quad implements raster.Device.
func (g *gpu) Quad(q *raster.Quad) {
	s := q.Shape
	alpha := s.Gain / 256
	channel := func(shift int) float32 { return float32(s.Color>>shift&0xff) / 255 * alpha }
	v := ebiten.Vertex{ColorR: channel(0), ColorG: channel(8), ColorB: channel(16), ColorA: alpha}
	if q.Additive { // a premultiplied colour that covers nothing is simply added
		v.ColorA = 0
	}

	// The source coordinates are scale × (place on the shape's axes) + offset.
	x, y, cos, sin := s.X, s.Y, s.Cos, s.Sin
	scaleU, scaleV, offsetU, offsetV := float32(1), float32(1), float32(0), float32(0)
	var needs *texture.Texture
	switch q.Kind {
	case raster.SolidQuad:
		v.Custom3 = solidCode
	case raster.StencilQuad:
		v.Custom3 = stencilCode
		x, y, cos, sin = float32(q.Bounds.Min.X-q.Stencil.X), float32(q.Bounds.Min.Y-q.Stencil.Y), 1, 0
	case raster.RoundQuad:
		v.Custom0, v.Custom1, v.Custom2, v.Custom3 = s.ReachU, s.ReachV, s.HoleV, roundCode
	case raster.BoxQuad:
		v.Custom0, v.Custom1, v.Custom3 = s.ReachU, s.ReachV, boxCode
		if s.HoleU > 0 { // where the screen has cut a side, any wall that reaches off it will do
			wall := max(s.ReachU-s.HoleU+max(s.HoleAtU, -s.HoleAtU), s.ReachV-s.HoleV+max(s.HoleAtV, -s.HoleAtV))
			v.Custom0, v.Custom1, v.Custom2, offsetU, offsetV = s.HoleU+wall, s.HoleV+wall, wall, -s.HoleAtU, -s.HoleAtV
		}
	case raster.SpriteQuad:
		region := q.Picture.Region
		v.Custom0, v.Custom1, v.Custom2, v.Custom3 = float32(region.Min.X), float32(region.Min.Y), float32(region.Max.X), float32(region.Max.Y)
		scaleU, scaleV, offsetU, offsetV = s.HoleU, s.HoleV, v.Custom0+s.HoleAtU, v.Custom1+s.HoleAtV
		if q.Picture.Form.Nearest {
			v.Custom0 += flag
		}
		if q.Sharp {
			v.Custom1 += flag
		}
		needs = q.Picture.Texture
	}

	for _, corner := range [4]image.Point{q.Bounds.Min, {q.Bounds.Max.X, q.Bounds.Min.Y}, {q.Bounds.Min.X, q.Bounds.Max.Y}, q.Bounds.Max} {
		v.DstX, v.DstY = float32(corner.X), float32(corner.Y)
		place := geom.Transform{Pos: geom.V(x, y), Rot: geom.Rot{Cos: cos, Sin: sin}}.Local(geom.V(v.DstX, v.DstY))
		v.SrcX, v.SrcY = float32(place.X*scaleU)+offsetU, float32(place.Y*scaleV)+offsetV
		g.vertices = append(g.vertices, v)
	}
	g.extendBatch(needs)
}

func (g *gpu) extendBatch(needs *texture.Texture) {
	last := len(g.batches) - 1
	if last < 0 || needs != nil && g.batches[last].texture != nil && g.batches[last].texture != needs {
		g.batches, last = append(g.batches, batch{}), last+1
	}
	if g.batches[last].end = len(g.vertices); needs != nil {
		g.batches[last].texture = needs
	}
}

// Flush implements raster.Device.
func (g *gpu) Flush(sheet []byte) {
	if rows := len(sheet) / (4 * raster.SheetSize); rows > 0 {
		g.sheet.SubImage(image.Rect(0, 0, raster.SheetSize, rows)).(*ebiten.Image).WritePixels(sheet)
	}
	for first := uint32(len(g.indices) / 6 * 4); int(first) < len(g.vertices); first += 4 {
		g.indices = append(g.indices, first, first+1, first+2, first+1, first+3, first+2)
	}
	start := 0
	for _, b := range g.batches {
		options := ebiten.DrawTrianglesShaderOptions{Images: [4]*ebiten.Image{g.upload(b.texture), g.sheet}}
		g.target.DrawTrianglesShader32(g.vertices[start:b.end], g.indices[:(b.end-start)/4*6], g.shader, &options)
		start = b.end
	}
	g.vertices, g.batches = g.vertices[:0], g.batches[:0]
}

func (g *gpu) upload(t *texture.Texture) *ebiten.Image {
	if t == nil {
		return g.sheet // the shader needs some image there
	}
	if limit := ebiten.MaxImageSize() - 2; max(t.Width, t.Height) > limit { // Ebitengine pads its images
		g.err = fmt.Errorf("window: a sprite of %d by %d texels is over this graphics card's limit of %d a side; split it, or leave Config.GPU off", t.Width, t.Height, limit)
		return g.sheet
	}
	key := textureKey{t, image.Pt(t.Width, t.Height)}
	if t.Fleeting {
		key.lasting = nil
	}
	kept, known := g.textures[key]
	if !known {
		kept = &upload{image: ebiten.NewImage(t.Width, t.Height)}
		g.textures[key] = kept
	}
	if !known || t.Fleeting {
		kept.image.WritePixels(t.Bytes())
	}
	kept.used = g.refresh
	return kept.image
}
