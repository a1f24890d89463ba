//go:build linecount

package pool

import (
	"sync/atomic"
	"unsafe"
)

// touch is told of each operation on a word, before it happens. See lines_test.go.
var touch = func(unsafe.Pointer, bool) {}

type word struct{ value atomic.Uint64 }

func (w *word) touched(write bool) *atomic.Uint64 {
	touch(unsafe.Pointer(w), write)
	return &w.value
}

func (w *word) Load() uint64                      { return w.touched(false).Load() }
func (w *word) Store(v uint64)                    { w.touched(true).Store(v) }
func (w *word) Add(v uint64) uint64               { return w.touched(true).Add(v) }
func (w *word) And(v uint64) uint64               { return w.touched(true).And(v) }
func (w *word) Or(v uint64) uint64                { return w.touched(true).Or(v) }
func (w *word) CompareAndSwap(old, v uint64) bool { return w.touched(true).CompareAndSwap(old, v) }

func publish(w *word, value uint64) { w.Store(value) }
