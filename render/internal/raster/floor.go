// Tiles that begin with opaque upright sprites, as those of a tile map or a backdrop do.
//
// Such a picture costs little more than the writing of its pixels. So a tile's background
// is not cleared if it is hidden, and where nothing else is drawn, texels go straight to
// the picture in a pass of their own.

package raster

import (
	"math"
	"unsafe"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// columns has a bit for each column of a tile.
type columns [tileWidth / 64]uint64

// leftOf has, for each x, the columns before it.
var leftOf = func() (table [tileWidth + 1]columns) {
	for x := range tileWidth {
		table[x+1] = table[x]
		table[x+1][x/64] |= 1 << (x % 64)
	}
	return table
}()

// floor returns how many of the first prims fit together to hide the whole tile, in whatever order they come, or 0.
func (t *tile) floor(queue []queued) int {
	if len(queue) == 0 || queue[0].prim.extra != floorExtra {
		return 0
	}
	// A sprite flips its columns at its first row, and back after its last. If no flip is
	// left but that of all columns at the top, each pixel lies in an odd number of sprites.
	t.flips[0] = leftOf[t.area.width()]
	count, left := 0, t.area.width()*t.area.height()
	for ; count < len(queue) && left > 0 && queue[count].prim.extra == floorExtra; count++ {
		r := queue[count].part
		lo, hi, top, bottom := &leftOf[r.x0-t.area.x0], &leftOf[r.x1-t.area.x0], &t.flips[r.y0-t.area.y0], &t.flips[r.y1-t.area.y0]
		for word := range lo {
			top[word] ^= lo[word] ^ hi[word]
			bottom[word] ^= lo[word] ^ hi[word]
		}
		left -= r.width() * r.height()
	}
	t.flips[t.area.height()] = columns{}
	hidden := left == 0
	settle := func(y int16) {
		flips := &t.flips[y-t.area.y0]
		hidden, *flips = hidden && *flips == columns{}, columns{}
	}
	settle(t.area.y0)
	for i := range count {
		settle(queue[i].part.y0)
		settle(queue[i].part.y1)
	}
	if !hidden {
		return 0
	}
	return count
}

// copies reports whether painting p is simply copying texels. Such a prim shows a row of pictures of one size.
func (p *prim) copies() bool { return p.extra == floorExtra && p.op == kernel.Blit }

// floorPanels is about how many sprites are copied together.
const floorPanels = 512

// paintFloors paints the tiles that show nothing but copies which do not overlap, and marks them as done.
func (f *Frame) paintFloors(c stage.Chunk) {
	t := f.borrowTile()
	t.copier.dst, t.copier.stride = (*uint32)(unsafe.Pointer(&f.target.Pix[0])), f.target.Stride
	for i := c.Lo; i < c.Hi; i++ {
		t.area = f.tileAt(i)
		queue := t.copiesOnly(f.batches, i)
		if f.done[i] = len(queue) > 0 && t.floor(queue) == len(queue); !f.done[i] {
			continue
		}
		// The tiles to the right are the same if these prims reach across them, and there are no others.
		reach := f.screen.x1
		for _, q := range queue {
			reach = min(reach, q.prim.bounds.x1)
		}
		for (i+1)%f.columns != 0 && f.tileAt(i+1).x1 <= reach && f.primsIn(i+1) == len(queue) {
			i++
			f.done[i], t.area = true, t.area.union(f.tileAt(i))
		}
		for _, q := range queue {
			part := q.prim.bounds.intersect(t.area)
			t.copier.add(q.batch.rows[q.prim.ref], q.prim, part, int(part.x0), int(part.y0))
		}
	}
	t.copier.flush()
	f.returnTile(t)
}

func (f *Frame) primsIn(tile int) (count int) {
	for _, b := range f.batches {
		count += len(b.binned(tile))
	}
	return count
}

// copiesOnly returns all the prims of a tile if they are few and each of them copies.
func (t *tile) copiesOnly(batches []*batch, tile int) []queued {
	queue := t.queue[:0]
	for _, b := range batches {
		for _, i := range b.binned(tile) {
			p := &b.prims[i]
			if !p.copies() || len(queue) == cap(queue) {
				return nil
			}
			queue = append(queue, queued{b, p, p.bounds.intersect(t.area)})
		}
	}
	return queue
}

// paintRow paints a prim that copies into the tile's own pixels.
func (t *tile) paintRow(pictures []*texture.Picture, p *prim, part rect) {
	t.spread()
	t.copier.dst, t.copier.stride = &t.pixels[0], 4*kernel.Stride
	t.copier.add(pictures, p, part, int(part.x0-t.area.x0), int(part.y0-t.area.y0))
	t.copier.flush()
}

// extendRow adds to the last prim, which copies and is that of commands[0], the sprites
// that follow in a row like it. It returns how many, which then need no projecting.
func (b *batch) extendRow(buf *command.Buffer, commands []command.Command) int {
	p, first := &b.prims[len(b.prims)-1], &commands[0]
	pictures := buf.Sprites[first.Lo:]
	like, side := pictures[0], int(pictures[0].Form.Width)
	if b.rows[p.ref][0] != like || int(p.HoleAtU)+p.bounds.width() != side {
		return 0
	}
	commands = commands[:min(len(commands), len(pictures), 1+ceilDiv(int(b.clip.x1-p.bounds.x1), side))]
	x, step, slack, count := float64(first.A.X), float64(first.C.X), 1/(1024*b.view.zoom), 1
	for ; count < len(commands); count++ {
		c, picture := &commands[count], pictures[count]
		if x += step; !(math.Abs(float64(c.A.X)-x) < slack) || c.Kind != command.Sprite || c.Lo != first.Lo+int32(count) ||
			c.A.Y != first.A.Y || bits(&c.B) != bits(&first.B) || bits(&c.C) != bits(&first.C) || c.Color != first.Color ||
			picture.Form != like.Form || bits(&picture.Pivot) != bits(&like.Pivot) {
			break
		}
	}
	b.rows[p.ref], b.copied = pictures[:count], b.copied+count-1
	p.bounds.x1 = int16(min(int(p.bounds.x1)+(count-1)*side, int(b.clip.x1)))
	return count - 1
}

// bits makes comparing a vector one instruction.
func bits(v *geom.Vec) [8]byte { return *(*[8]byte)(unsafe.Pointer(v)) }
