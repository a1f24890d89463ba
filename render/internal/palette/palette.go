// Package palette reduces pictures to the 256 colours of a GIF, by median cut.
package palette

import (
	"cmp"
	"image"
	"image/color"
	"slices"
)

const (
	bits   = 6 // kept of each channel
	colors = 255
)

// Reducer reduces the frames of an animation. The zero value is ready.
type Reducer struct {
	bins  []bin
	slots []int32 // for each reduced colour, 1 + its index in bins, or 0
	index []uint8 // for each reduced colour, its place in the palette
}

// bin is the pixels whose colours are the same when reduced.
type bin struct {
	key   int32
	count int64
	sum   [3]int64
}

func (b *bin) level(channel int) int64 { return int64(b.key>>(bits*channel)) & (1<<bits - 1) }

func key(pixel []byte) int32 {
	return int32(pixel[0]>>(8-bits)) | int32(pixel[1]>>(8-bits))<<bits | int32(pixel[2]>>(8-bits))<<(2*bits)
}

// Reduce returns img in a palette of its own. Pixels that are the same in
// previous, which may be nil, are transparent. Both have their origin at zero and no padding.
func (r *Reducer) Reduce(img, previous *image.RGBA) *image.Paletted {
	if r.slots == nil {
		r.slots, r.index = make([]int32, 1<<(3*bits)), make([]uint8, 1<<(3*bits))
	}
	changed := func(i int) bool { return previous == nil || [4]byte(img.Pix[i:]) != [4]byte(previous.Pix[i:]) }
	clear(r.slots)
	r.bins = r.bins[:0]
	for i := 0; i < len(img.Pix); i += 4 {
		if changed(i) {
			r.count(img.Pix[i:])
		}
	}
	out := image.NewPaletted(img.Rect, r.choose())
	for i := range out.Pix {
		if changed(4 * i) {
			out.Pix[i] = r.index[key(img.Pix[4*i:])]
		}
	}
	return out
}

func (r *Reducer) count(pixel []byte) {
	k := key(pixel)
	if r.slots[k] == 0 {
		r.bins = append(r.bins, bin{key: k})
		r.slots[k] = int32(len(r.bins))
	}
	b := &r.bins[r.slots[k]-1]
	b.count++
	for channel := range b.sum {
		b.sum[channel] += int64(pixel[channel])
	}
}

// box is bins that will share a colour, and the channel in which that loses most.
type box struct {
	bins    []bin
	mean    [3]float64 // of the levels
	channel int
	loss    float64
}

func newBox(bins []bin) box {
	b := box{bins: bins}
	for channel := range b.mean {
		var count, sum, squares int64
		for i := range bins {
			level, n := bins[i].level(channel), bins[i].count
			count, sum, squares = count+n, sum+n*level, squares+n*level*level
		}
		b.mean[channel] = float64(sum) / float64(count)
		if loss := float64(squares) - float64(float64(sum)*b.mean[channel]); loss > b.loss {
			b.channel, b.loss = channel, loss
		}
	}
	return b
}

// split cuts b at the mean of its worst channel.
func (b *box) split() (low, high box) {
	cut := 0
	for i := range b.bins {
		if float64(b.bins[i].level(b.channel)) <= b.mean[b.channel] {
			b.bins[i], b.bins[cut] = b.bins[cut], b.bins[i]
			cut++
		}
	}
	return newBox(b.bins[:cut]), newBox(b.bins[cut:])
}

// choose returns the palette, whose first entry is transparent, and fills r.index.
func (r *Reducer) choose() color.Palette {
	palette := color.Palette{color.RGBA{}}
	if len(r.bins) == 0 {
		return palette
	}
	boxes := []box{newBox(r.bins)}
	for len(boxes) < colors {
		slices.SortStableFunc(boxes, func(a, b box) int { return cmp.Compare(b.loss, a.loss) })
		if boxes[0].loss < 0.25 { // two pixels a level apart lose 0.5
			break
		}
		low, high := boxes[0].split()
		boxes[0] = low
		boxes = append(boxes, high)
	}
	for _, b := range boxes {
		var all bin
		for _, one := range b.bins {
			r.index[one.key] = uint8(len(palette))
			all = bin{count: all.count + one.count, sum: [3]int64{all.sum[0] + one.sum[0], all.sum[1] + one.sum[1], all.sum[2] + one.sum[2]}}
		}
		mean := func(channel int) uint8 { return uint8((all.sum[channel] + all.count/2) / all.count) }
		palette = append(palette, color.RGBA{R: mean(0), G: mean(1), B: mean(2), A: 255})
	}
	return palette
}
