package stage

import "github.com/framerail/framerail/internal/core"

// Chunk is one slice of a parallel loop. It has three int fields: chunk number
// Index holds the items from Lo to Hi-1.
type Chunk = core.Chunk

// For calls body for each chunk of grain items out of n, on as many threads as
// pays, and returns when all are done. Chunk i starts at i×grain whatever the
// thread count. A panic in a chunk is the stage's panic.
//
// For does not nest. In an async stage, chunks run serially. Build body in
// Init, and a frame allocates nothing.
func (f *Frame) For(n, grain int, body func(Chunk)) { core.For((*core.Frame)(f), n, grain, body) }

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
