//go:build amd64 || arm64

package park

import "unsafe"

func pause()

// Prefetch starts to fetch the cache line at p, without waiting for it.
//
//go:noescape
func Prefetch(p unsafe.Pointer)

// PrefetchForWrite is Prefetch for a line that this thread will write.
//
//go:noescape
func PrefetchForWrite(p unsafe.Pointer)
