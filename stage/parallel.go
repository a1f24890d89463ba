package stage

import "github.com/framerail/framerail/internal/core"

// Chunk is one slice of a parallel loop.
type Chunk = struct {
	Index  int // counts the loop's chunks, from 0
	Lo, Hi int // it holds the items from Lo to Hi-1
}

// For is a parallel loop over n items. It splits them into chunks of grain items, calls body for
// each on the idle threads, and returns when all are done. Chunk i starts at i×grain on any number
// of threads. A panic in a chunk fails the stage.
//
// Calls of For cannot be nested. In an async stage, chunks run serially. To avoid an allocation in
// every frame, create body once, in Init.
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

// Chain runs the loops one after another, with the same results as calling [Frame.For] for each. It
// is faster for many short loops, because whichever thread finishes one starts the next. A loop of
// one chunk is a serial step. Each Loop is read when it starts, so an earlier one may change it.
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
