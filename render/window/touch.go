package window

import (
	"slices"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// touch is one reading of a finger.
type touch struct {
	id   ebiten.TouchID
	pos  geom.Vec
	down bool
}

func (d *devices) pollTouches() {
	d.touchIDs, d.touches = ebiten.AppendTouchIDs(d.touchIDs[:0]), d.touches[:0]
	for _, id := range d.touchIDs {
		x, y := ebiten.TouchPositionF(id)
		d.touches = append(d.touches, touch{id, geom.V(float32(x), float32(y)), true})
	}
	d.updateTouches(d.touches)
}

// updateTouches gives each new finger the lowest number that is free. It overwrites its argument.
func (d *devices) updateTouches(now []touch) {
	for number := range d.fingers {
		finger := &d.fingers[number]
		if !finger.down {
			continue
		}
		if i := slices.IndexFunc(now, func(t touch) bool { return t.id == finger.id }); i < 0 {
			finger.down = false
			d.add(input.Event{Kind: input.TouchEnd, Pad: uint8(number), Pos: finger.pos})
		} else {
			if now[i].pos != finger.pos {
				d.add(input.Event{Kind: input.TouchMove, Pad: uint8(number), Pos: now[i].pos})
			}
			*finger = now[i]
			now = slices.Delete(now, i, i+1)
		}
	}
	for _, t := range now {
		if number := slices.IndexFunc(d.fingers[:], func(t touch) bool { return !t.down }); number >= 0 {
			d.fingers[number] = t
			d.add(input.Event{Kind: input.TouchStart, Pad: uint8(number), Pos: t.pos})
		}
	}
}
