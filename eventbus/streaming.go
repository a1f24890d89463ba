package eventbus

// What makes single pushes and pops fast when both sides run flat out. None of it
// changes a result.

import (
	"unsafe"

	"github.com/framerail/framerail/internal/park"
)

const (
	cacheLine = 64

	// Every prefetchGroup items, a side asks for the group prefetchAhead further on.
	prefetchGroup = 8
	prefetchAhead = 64
	prefetchBytes = 16 * cacheLine // at most; the CPU finds longer runs by itself
)

func spin(turns int) {
	for range turns {
		park.Relax()
	}
}

// shouldPrefetch reports whether a side at position at, which may go on to limit,
// is due to prefetch. It never takes lines that the other side is still using.
func shouldPrefetch(at, limit uint64) bool {
	return at%prefetchGroup == 0 && limit-at > prefetchAhead+2*prefetchGroup
}

func (r *ring[T]) prefetch(at uint64, forWrite bool) {
	first := &r.slots[(at+prefetchAhead)&r.mask]
	for offset := uintptr(0); offset < min(prefetchGroup*unsafe.Sizeof(*first), prefetchBytes); offset += cacheLine {
		if line := unsafe.Add(unsafe.Pointer(first), offset); forWrite {
			park.PrefetchForWrite(line)
		} else {
			park.Prefetch(line)
		}
	}
}
