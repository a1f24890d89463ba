//go:build !race

// Package relaxed has a flag that one thread sets at the cost of a plain store,
// for a watcher that needs no ordering and can be a moment behind. Go's memory
// model promises that such a read sees some value that was written.
package relaxed

// Bool is the flag.
type Bool struct{ set bool }

// Store sets the flag.
func (b *Bool) Store(set bool) { b.set = set }

// Load returns a recent value. It is a call so that no loop keeps an old one.
//
//go:noinline
func (b *Bool) Load() bool { return b.set }
