//go:build !race && !purego

package release

import (
	"unsafe"

	"go.uber.org/atomic"
)

// The assembly relies on atomic.Uint64 being a bare word.
var _ [8]byte = [unsafe.Sizeof(atomic.Uint64{})]byte{}

//go:noescape
func store(cursor *atomic.Uint64, value uint64)
