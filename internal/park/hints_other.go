//go:build !amd64 && !arm64

package park

import "unsafe"

func pause() {}

// Prefetch is a hint that this architecture goes without.
func Prefetch(unsafe.Pointer) {}

// PrefetchForWrite is a hint that this architecture goes without.
func PrefetchForWrite(unsafe.Pointer) {}
