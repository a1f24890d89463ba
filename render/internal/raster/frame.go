// Package raster turns recorded commands into pixels, in two parallel passes.
//
// [Frame.Project] takes the commands in drawing order, in batches. It culls
// each one, cuts it down to what can be seen, and expresses it in pixels as
// prims, which it sorts into the tiles that they touch. [Frame.Paint] then
// paints each tile in a buffer that fits the processor's cache, batch by batch,
// and copies it out. [Frame.Mesh] makes quads for a GPU instead.
//
// Invariants: in the first pass a batch has one writer, and in the second a
// tile has; all else is read-only. Tiles are fixed, and batches only divide one
// order, so the pixels do not depend on the number of threads.
package raster

import (
	"image"
	"image/color"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/render/internal/kernel"
	"github.com/framerail/framerail/stage"
)

// MaxSize is the most pixels along a side of a picture or a texture. Within it,
// float32 places a shape to a five-hundredth of a pixel.
const MaxSize = 16384

const (
	tileWidth  = kernel.TileWidth
	tileHeight = kernel.MaxRows

	maxBatches = 32  // every tile visits every batch
	leastWork  = 512 // commands, glyphs and points in a batch
)

// Frame is a projected drawing. The zero value is ready, and reuses its memory.
type Frame struct {
	Buffers    []*command.Buffer // to be filled before Project
	Background color.NRGBA

	screen        rect
	world         Projection
	columns, rows int
	runs          []run
	order         []runKey
	layers        buckets
	batches       []*batch
	target        *image.RGBA
	done          []bool // for each tile, whether paintFloors painted it
	usage         reuse.Usage

	projectChunk, floorChunk, paintChunk func(stage.Chunk) // kept, so that a frame makes no closures

	mu    sync.Mutex
	spare []*tile
}

// run is commands that share a state.
type run struct {
	buf      *command.Buffer
	state    *command.State
	commands []command.Command
	before   int // commands drawn before it
}

// runKey sorts by layer, then by index in runs, which is in the low half.
type runKey int64

func (f *Frame) run(key runKey) *run { return &f.runs[uint32(key)] }

var zeroState command.State

// Project prepares f.Buffers for a picture of the given size.
func (f *Frame) Project(p stage.Parallel, width, height int, world Projection) {
	if f.projectChunk == nil {
		f.projectChunk, f.floorChunk, f.paintChunk = f.projectBatch, f.paintFloors, f.paintTiles
	}
	f.screen, f.world = rect{0, 0, int16(width), int16(height)}, world
	f.columns, f.rows = ceilDiv(width, tileWidth), ceilDiv(height, tileHeight)

	f.trim()
	commands := f.merge()
	work := commands
	for _, buf := range f.Buffers {
		work += len(buf.Glyphs) + len(buf.Points)
	}
	grain := max(1, ceilDiv(commands, min(1+work/leastWork, maxBatches)))
	batches := ceilDiv(commands, grain)
	for _, unused := range f.batches[min(batches, len(f.batches)):] {
		unused.reset() // or it would keep its textures alive
	}
	f.batches = slices.Grow(f.batches[:0], maxBatches)[:batches]
	stage.For(p, commands, grain, f.projectChunk)
}

// trim gives back the memory that only a burst needed.
func (f *Frame) trim() {
	var m command.Memory
	command.Count(&m, f.runs)
	for _, b := range f.batches[:cap(f.batches)] {
		if b != nil {
			b.measure(&m)
		}
	}
	if m.Spare(&f.usage) {
		f.runs, f.order, f.layers, f.batches = nil, nil, buckets{}, nil
	}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// merge orders the runs of all buffers, and counts their commands.
func (f *Frame) merge() (commands int) {
	clear(f.runs) // or they would keep old buffers alive
	f.runs, f.order = f.runs[:0], f.order[:0]
	add := func(buf *command.Buffer, state *command.State, lo, hi int) {
		if lo < hi {
			f.order = append(f.order, runKey(state.Layer)<<32|runKey(len(f.runs)))
			f.runs = append(f.runs, run{buf: buf, state: state, commands: buf.Commands[lo:hi]})
		}
	}
	for _, buf := range f.Buffers {
		state, start := &zeroState, 0
		for i := range buf.Runs {
			add(buf, state, start, buf.Runs[i].Start)
			state, start = &buf.Runs[i].State, buf.Runs[i].Start
		}
		add(buf, state, start, len(buf.Commands))
	}
	f.sortRuns()
	for _, key := range f.order {
		r := f.run(key)
		r.before = commands
		commands += len(r.commands)
	}
	return commands
}

// sortRuns counts when it can: a game that sorts by depth has a run for each thing, on layers close together.
func (f *Frame) sortRuns() {
	if slices.IsSorted(f.order) {
		return
	}
	lowest, highest := slices.Min(f.order)>>32, slices.Max(f.order)>>32
	if highest-lowest > runKey(8*len(f.order)) {
		slices.Sort(f.order)
		return
	}
	f.layers.reset(int(highest-lowest) + 1)
	for _, key := range f.order {
		f.layers.count(int(key>>32-lowest), int(key>>32-lowest))
	}
	f.layers.allot()
	for i, key := range f.order {
		f.layers.put(int(key>>32-lowest), int(key>>32-lowest), i)
	}
	for i, run := range f.layers.items {
		f.order[i] = runKey(run) // the layer has done its job
	}
}

func (f *Frame) projectBatch(c stage.Chunk) {
	if f.batches[c.Index] == nil {
		f.batches[c.Index] = &batch{}
	}
	b := f.batches[c.Index]
	b.reset()
	first := sort.Search(len(f.order), func(i int) bool { return f.run(f.order[i]).before > c.Lo }) - 1
	for _, key := range f.order[first:] {
		r := f.run(key)
		if r.before >= c.Hi {
			break
		}
		if b.enter(r.state, f.screen, &f.world) {
			b.project(r.buf, r.commands[max(c.Lo-r.before, 0):min(c.Hi-r.before, len(r.commands))])
		}
	}
	b.bin(f.columns, f.rows)
}

// Paint writes every pixel of dst, which has the size that was projected for.
func (f *Frame) Paint(p stage.Parallel, dst *image.RGBA) {
	f.target = dst
	tiles, copies := f.columns*f.rows, 0
	f.done = slices.Grow(f.done[:0], tiles)[:tiles]
	clear(f.done)
	for _, b := range f.batches {
		copies += b.copied
	}
	if size := (dst.Rect.Dy()-1)*dst.Stride + 4*dst.Rect.Dx(); copies > 0 && size <= min(len(dst.Pix), math.MaxInt32) {
		stage.For(p, tiles, f.columns*max(1, min(f.rows*floorPanels/copies, f.rows/4)), f.floorChunk)
	}
	if slices.Contains(f.done, false) {
		stage.For(p, tiles, max(1, tiles/128), f.paintChunk)
	}
}

func (f *Frame) tileAt(i int) rect {
	x, y := int16(i%f.columns*tileWidth), int16(i/f.columns*tileHeight)
	return rect{x, y, x + tileWidth, y + tileHeight}.intersect(f.screen)
}

func (f *Frame) paintTiles(c stage.Chunk) {
	t := f.borrowTile()
	background := premultiply(f.Background)
	for i := c.Lo; i < c.Hi; i++ {
		if f.done[i] {
			continue
		}
		t.begin(f.tileAt(i), background)
		firstBatch, hidden := f.lastCover(i, t.area)
		for _, b := range f.batches[firstBatch:] {
			for _, prim := range b.binned(i)[hidden:] {
				t.enqueue(b, &b.prims[prim])
			}
			hidden = 0
		}
		t.drain(t.gather())
		t.copyTo(f.target.Pix[f.target.Stride*int(t.area.y0)+4*int(t.area.x0):], f.target.Stride)
	}
	f.returnTile(t)
}

// lastCover finds the last prim that hides all that came before it in a tile: its batch, and its place in the bin.
func (f *Frame) lastCover(tile int, area rect) (batch, place int) {
	for i, b := range slices.Backward(f.batches) {
		if !b.hasCover {
			continue
		}
		for place, prim := range slices.Backward(b.binned(tile)) {
			if p := &b.prims[prim]; p.canHide() && p.hides(area) {
				return i, place
			}
		}
	}
	return 0, 0
}

// borrowTile does not use a sync.Pool, which would allocate again after each collection.
func (f *Frame) borrowTile() *tile {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.spare) - 1; last >= 0 {
		t := f.spare[last]
		f.spare = f.spare[:last]
		return t
	}
	return &tile{}
}

func (f *Frame) returnTile(t *tile) {
	t.source.First, t.first, t.copier.dst = nil, nil, nil // or they would keep a texture and the picture alive
	f.mu.Lock()
	defer f.mu.Unlock()
	f.spare = append(f.spare, t)
}

func premultiply(c color.NRGBA) uint32 {
	scale := func(x uint8) uint32 { return (uint32(x)*uint32(c.A) + 127) / 255 }
	return scale(c.R) | scale(c.G)<<8 | scale(c.B)<<16 | uint32(c.A)<<24
}
