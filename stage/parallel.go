package stage

import "github.com/framerail/framerail/internal/core"

// Chunk is one slice of a parallel loop.
type Chunk = struct {
	Index  int // counts the loop's chunks, from 0
	Lo, Hi int // it holds the items from Lo to Hi-1
}

// For calls body for each chunk of grain items out of n, on as many threads as
// pays, and returns when all are done. Chunk i starts at i×grain whatever the
// thread count. A panic in a chunk is the stage's panic.
//
// For does not nest. In an async stage, chunks run serially. Build body in
// Init, and a frame allocates nothing.
func (f *Frame) For(n, grain int, body func(Chunk)) { core.For(f.core(), n, grain, body) }

// Parallel runs a loop in chunks. A *Frame is one. Libraries take a Parallel,
// nil meaning serial, so that they work with and without a pipeline.
type Parallel interface {
	For(n, grain int, body func(Chunk))
}

// For runs the loop on p, or serially in chunk order if p is nil.
func For(p Parallel, n, grain int, body func(Chunk)) {
	if p == nil {
		core.Serial(n, grain, body)
		return
	}
	p.For(n, grain, body)
}

// Loop is one loop of a Chain. Its fields are the arguments of For.
type Loop = struct {
	N, Grain int
	Body     func(Chunk)
}

// Chain runs the loops in turn, with the same results as a For for each. It is faster for
// many short loops, since whichever thread finishes one starts the next. A loop of one
// chunk is a serial step. Each Loop is read as it starts, so an earlier one may change it.
func (f *Frame) Chain(loops []Loop) { core.Chain(f.core(), loops) }

// Chain runs the loops on p, or serially if p is nil.
func Chain(p Parallel, loops []Loop) {
	if chainer, ok := p.(interface{ Chain([]Loop) }); ok {
		chainer.Chain(loops)
		return
	}
	for i := range loops {
		For(p, loops[i].N, loops[i].Grain, loops[i].Body)
	}
}
