// Package physics simulates rigid bodies in two dimensions, in parallel and
// with the same result on any number of threads.
//
// A [World] is a plain library: add bodies, call [World.Step], and read
// [World.State] and [World.Events]. A [Stage] steps a world in a pipeline. It
// reads [Command] events, emits the world's events and publishes a [Snapshot].
//
// Lengths are metres, masses kilograms and angles radians. Tolerances are a few
// millimetres, so moving bodies should measure about 0.1 to 50 m: scale pixels
// down. Either direction of Y may be up.
//
// A [Body] or a [Joint] is a handle, which is a plain value that detects
// removal. Bad input, a stale handle included, returns an error and changes
// nothing.
//
// [World.CopyFrom] saves and restores a world in memory, and
// [World.MarshalBinary] writes it. Either goes on with the same bits.
//
// A step goes through the files in this order:
//
//	pairs.go     finds the shapes that have come near each other
//	plan.go      deals the awake bodies into strips, when the old strips are worn
//	narrow.go    finds where shapes touch; anticipate.go, where they are about to
//	relay.go     passes impacts along among bouncy bodies
//	(solver)     turns forces, contacts and joints into motion
//	move.go      moves the bodies; sweep.go stops fast ones at what they strike
//	crossing.go  finds the sensors that fast ones went right through
//	brace.go     steadies the links of chains
//	sleep.go     rests the islands that have stopped
package physics
