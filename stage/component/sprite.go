package component

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Sprite draws a picture at an entity.
//
// Actions: Hide, Show, ToggleVisibility, SetTint(rrggbb) and, from trusted originators, Reset.
type Sprite struct {
	Image     *render.Sprite   `framerail:"shared"`
	Frames    []*render.Sprite `framerail:"shared"` // in place of Image: shown in turn, over and over
	FrameTime time.Duration    // 0 is 100 ms

	Size   geom.Vec     // zero is 1 by 1
	Offset geom.Vec     // in the entity's frame
	Tint   render.Color // zero is white
	Layer  int
	Blend  render.Blend
	Face   bool // turn +X the way that its Movable goes, not with the entity; in a side view, mirror it to face left
	Hidden bool
}

type sprite struct {
	Sprite `framerail:"unhashed"`
	tint   render.Color
	hidden bool
	born   time.Duration
}

// Attach implements [Component].
func (p Sprite) Attach(s *Scene, e entity.ID) error {
	if err := p.check(); err != nil {
		return err
	}
	p.Frames, p.FrameTime = slices.Clone(p.Frames), cmp.Or(p.FrameTime, 100*time.Millisecond)
	p.Size, p.Tint = cmp.Or(p.Size, geom.V(1, 1)), cmp.Or(p.Tint, render.White)
	return attach(s, s.sprites, e, sprite{p, p.Tint, p.Hidden, s.now})
}

func (p *Sprite) check() error {
	switch {
	case (p.Image == nil) == (len(p.Frames) == 0) || slices.Contains(p.Frames, nil):
		return errors.New("it needs either an Image or Frames, none of them nil")
	case !p.Size.Finite() || !p.Offset.Finite() || p.FrameTime < 0:
		return errors.New("its Size and Offset must be finite, and its FrameTime 0 or more")
	}
	return nil
}

// Detach implements [Component].
func (Sprite) Detach(s *Scene, e entity.ID) { s.sprites.Delete(e) }

// Visible reports whether an entity has a sprite or an emitter that is not hidden.
func (s *Scene) Visible(e entity.ID) bool {
	p, m := s.sprites.Get(e), s.emitters.Get(e)
	return p != nil && !p.hidden || m != nil && !m.hidden
}

func (s *Scene) defineSprites() {
	k := builtIn[sprite](s, "Sprite")
	s.sprites = k.values
	k.hash = hashOf(k.values, func(p *sprite) uint64 {
		return mixFlag(mix(uint64(p.born), uint64(binary.LittleEndian.Uint32([]byte{p.tint.R, p.tint.G, p.tint.B, p.tint.A}))), p.hidden)
	})
	k.onVisibility(func(p *sprite) *bool { return &p.hidden })
	k.On("SetTint(rrggbb)", func(p *sprite, c *entity.Call) error {
		digits := strings.TrimPrefix(c.Param(0), "#")
		if len(digits) == 6 {
			digits += "ff"
		}
		rgba, err := strconv.ParseUint(digits, 16, 32)
		if err != nil || len(digits) != 8 {
			return fmt.Errorf("parameter 1 is %.40q (use a colour such as ff8000, or ff800080 with alpha)", c.Param(0))
		}
		p.tint = render.Hex(uint32(rgba >> 8))
		p.tint.A = uint8(rgba)
		return nil
	})
	k.OnTrusted("Reset", func(p *sprite, _ *entity.Call) error {
		p.tint, p.hidden, p.born = p.Tint, p.Hidden, s.now
		return nil
	})
	s.drawTask = s.drawSprites
}

// Draw records the sprites and then the particles. It only reads the scene, and
// leaves the list on layer 0, with alpha blending and no ID.
func (s *Scene) Draw(par stage.Parallel, l *render.List) {
	l.For(par, s.sprites.Len(), 1024, s.drawTask)
	l.SetID(0)
	for i := range s.emitters.Values() {
		s.emitters.Values()[i].draw(l)
	}
	l.SetLayer(0)
	l.SetBlend(render.Alpha)
}

func (s *Scene) drawSprites(l *render.List, c stage.Chunk) {
	sprites, entities := s.sprites.Values(), s.sprites.Entities()
	var last *sprite // whose layer and blend the list has
	for i := c.Lo; i < c.Hi; i++ {
		p, e := &sprites[i], entities[i]
		if p.hidden {
			continue
		}
		at, _ := s.Transform(e)
		size, offset := p.Size, p.Offset
		if m := s.movers.Get(e); m != nil {
			at.Pos = at.Pos.Add(s.up().Scale(m.height))
			if p.Face && m.SideView {
				at.Rot = geom.Rot{Cos: 1}
				if m.heading.Cos < 0 {
					size.X, offset.X = -size.X, -offset.X
				}
			} else if p.Face {
				at.Rot = m.heading
			}
		}
		at.Pos = at.Apply(offset)
		image := p.Image
		if image == nil {
			image = p.Frames[int((s.now-p.born)/p.FrameTime)%len(p.Frames)]
		}
		if last == nil || p.Layer != last.Layer || p.Blend != last.Blend {
			l.SetLayer(p.Layer)
			l.SetBlend(p.Blend)
			last = p
		}
		l.SetID(uint32(e) ^ uint32(e>>32)<<24) // with the generation, so that a slot's next entity does not glide in
		l.Sprite(image, at, size, p.tint)
	}
}
