// Package release offers a store with release ordering. Go's atomic store is
// sequentially consistent, which on amd64 drains the store buffer and so waits
// for every cache line that the other side of a queue is reading.
package release

import "go.uber.org/atomic"

// Store sets cursor. A goroutine that loads the new value also sees every
// earlier write of the caller, but the caller's later loads may run ahead of
// the store: do not use it for "announce, then check" protocols.
func Store(cursor *atomic.Uint64, value uint64) { store(cursor, value) }
