// Package cache asks for memory ahead of its use. A large world does not fit in the processor's caches, and a step
// would otherwise spend much of its time waiting.
package cache

import "unsafe"

// Fetch starts to load the cache lines at a and b, and does not wait for them.
func Fetch[A, B any](a *A, b *B) { fetch(unsafe.Pointer(a), unsafe.Pointer(b)) }

// Warm is make, but has the operating system supply the pages now. Otherwise a later step would stall at each one.
func Warm[T any](n int) []T {
	items := make([]T, n)
	clear(items)
	return items
}
