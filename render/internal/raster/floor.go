// Tiles that begin with opaque upright sprites, as those of a tile map or a backdrop do.
//
// Such a picture costs little more than the writing of its pixels. So a tile's background
// is not cleared if it is hidden, and if its floor is plain copies, it is painted in place.

package raster

import (
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/render/internal/texture"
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

// copies reports whether painting p is simply copying texels. Such a prim shows a row or a column of pictures of one size.
func (p *prim) copies() bool { return p.extra == floorExtra && p.op == kernel.Blit }

// paintRow paints a prim that copies where the tile is painted.
func (t *tile) paintRow(pictures []*texture.Picture, p *prim, part rect) {
	t.spread()
	t.copier.dst, t.copier.stride = t.pixel(t.area), t.stride
	t.copier.add(pictures, p, part, int(part.x0-t.area.x0), int(part.y0-t.area.y0))
	t.copier.flush()
}
