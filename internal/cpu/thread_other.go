//go:build !linux

package cpu

import (
	"runtime"
	"time"
)

// CanPin reports whether Pin does anything on this system.
const CanPin = false

// Thread stands for the calling goroutine. It is left unlocked: without a
// futex it sleeps in the Go scheduler, where a locked goroutine wakes slowly.
type Thread struct{}

// Claim returns a Thread that leaves placement to the system.
func Claim() *Thread { return &Thread{} }

// Release undoes Claim.
func (*Thread) Release() {}

// Pin reports that the system does not allow it.
func (*Thread) Pin(int) bool { return false }

// Unpin undoes Pin.
func (*Thread) Unpin() {}

// Ran returns zero: the system does not say.
func (*Thread) Ran() time.Duration { return 0 }

// Usage returns zeros: the system does not say.
func (*Thread) Usage() (ran, waited time.Duration) { return 0, 0 }

// Blocked reports true: the system does not say, and that is the safer guess.
func (*Thread) Blocked() bool { return true }

// Background runs work at the usual priority.
func Background(work func()) { work() }

// Load reads how busy the machine is.
type Load struct{}

// OpenLoad returns a Load, which the caller closes.
func OpenLoad() *Load { return &Load{} }

// Close releases l.
func (*Load) Close() {}

// Survey is the package's Survey. Here only GOMAXPROCS can change.
func (*Load) Survey() Machine { return lastLimits.Load().machine() }

// Spare returns zero: the system does not say.
func (*Load) Spare() time.Duration { return 0 }

func affinity() []int { return firstCPUs(runtime.NumCPU()) }
