// Package stage is the contract between a pipeline and the code that it runs.
package stage

// Chunk is one slice of a parallel loop: the items Lo to Hi-1.
type Chunk struct{ Index, Lo, Hi int }

// Parallel runs a loop in chunks. A *Frame is one. Libraries take a Parallel,
// nil meaning serial, so that they work with and without a pipeline.
type Parallel interface {
	For(n, grain int, body func(Chunk))
}

// For runs the loop on p, or serially in chunk order if p is nil.
func For(p Parallel, n, grain int, body func(Chunk)) {
	if p != nil {
		p.For(n, grain, body)
		return
	}
	for i, lo := 0, 0; lo < n; i, lo = i+1, lo+grain {
		body(Chunk{i, lo, min(lo+grain, n)})
	}
}
