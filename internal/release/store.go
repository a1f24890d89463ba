// Package release offers a store with release ordering. Go's atomic store is
// sequentially consistent, which on amd64 drains the store buffer and so waits
// for every cache line that the other side of a queue is reading.
package release

import (
	stdatomic "sync/atomic"
	"unsafe"

	"go.uber.org/atomic"
)

// Store sets cursor. A goroutine that loads the new value also sees every
// earlier write of the caller, but the caller's later loads may run ahead of
// the store: do not use it for "announce, then check" protocols.
func Store(cursor *atomic.Uint64, value uint64) { store(cursor, value) }

// StoreWord is Store for the standard library's type, which has And and Or.
func StoreWord(word *stdatomic.Uint64, value uint64) {
	store((*atomic.Uint64)(unsafe.Pointer(word)), value)
}

var _ [unsafe.Sizeof(stdatomic.Uint64{})]byte = [unsafe.Sizeof(atomic.Uint64{})]byte{}
