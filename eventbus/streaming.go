package eventbus

// What makes single pushes and pops fast when both sides run flat out. None of it
// changes a result.

import (
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/park"
)

const (
	cacheLine = 64

	// Every prefetchGroup items, a side asks for the group prefetchAhead further on.
	prefetchGroup = 8
	prefetchAhead = 64
	prefetchBytes = 16 * cacheLine // at most; the CPU finds longer runs by itself

	closeBehind    = 256 // items
	fallBehindFor  = 64  // turns of a spin loop: about a microsecond
	fallFurtherFor = 192
	worthwhileGain = 32   // items
	restAfterMiss  = 1024 // chances to fall behind that are passed up
)

// follower keeps one side of a queue from treading on the other's heels. There,
// every item drags its cache line and the cursor's between two CPUs and back, and
// both sides run several times slower.
type follower struct{ rest int }

// read returns the other side's cursor. If that is only just past at, it lets the
// other side get ahead first. When that gains nothing, because the other side is
// not streaming, it does not try again for a long while.
func (f *follower) read(other *atomic.Uint64, at uint64) uint64 {
	return f.readFor(closeBehind, other, at)
}

// readFor is read for a side that can use at most want items.
func (f *follower) readFor(want uint64, other *atomic.Uint64, at uint64) uint64 {
	seen := other.Load()
	if lead := seen - at; lead == 0 || lead >= min(want, closeBehind) {
		return seen
	}
	return f.fallBehind(want, other, seen)
}

func (f *follower) fallBehind(want uint64, other *atomic.Uint64, seen uint64) uint64 {
	if f.rest > 0 {
		f.rest--
		return seen
	}
	spin(fallBehindFor)
	fresh := other.Load()
	if gain := fresh - seen; gain > 0 && gain < min(want, closeBehind)/4 {
		// Between distant CPUs, getting its cache lines back has taken the other side most of that time.
		spin(fallFurtherFor)
		fresh = other.Load()
	}
	if fresh-seen < worthwhileGain {
		f.rest = restAfterMiss
	}
	return fresh
}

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
