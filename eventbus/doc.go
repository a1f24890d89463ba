// Package eventbus provides the queues and buffers that carry events. The pipeline runs on them,
// and each also works alone.
//
//   - [SPSC] and [MPSC] are bounded lock-free queues with one consumer. Move
//     items in batches where you can: a batch costs little more than its copy.
//   - [Buffer] is one producer's typed stream, double-buffered across frames.
//   - [Stream] packs records of any type and size into one run of bytes, which a
//     consumer walks in order, skipping the types it does not know.
//   - [Dispatcher] calls handlers at once, for events that cannot wait for a frame.
//   - [Named] is an event whose name and payload are chosen at run time, for
//     tools and scripts. [Get] reads the payload as a Go type, and checks it.
//
// Stages exchange ordinary events through package stage, not through this one.
package eventbus
