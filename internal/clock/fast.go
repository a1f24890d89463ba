package clock

import (
	"math"
	"time"
)

const (
	calibration = 10 * time.Millisecond
	fresh       = 100 * time.Microsecond // within which a trusted counter drifts by 10 ns at most
	agreement   = 1e-4                   // between two calibrations in a row, for the counter to be trusted
)

// Fast is the clock at about a third of the cost, for short times after a call to
// Sync. It extrapolates with the CPU's cycle counter, where the kernel vouches
// for that and once its rate has been seen to hold; otherwise it is Now. Between
// calls to Sync, any goroutine may read it. The zero value is ready.
type Fast struct {
	base   time.Duration
	cycles int64
	scale  float64 // nanoseconds a cycle; 0 while the counter is not trusted

	// The calibration under way, and what the last one found.
	since       time.Duration
	sinceCycles int64
	found       float64
}

// Sync returns Now, and ties the counter to it.
func (f *Fast) Sync() time.Duration {
	now := Now()
	if hasCounter() {
		f.tie(now, cycles())
	}
	return now
}

// Refresh is Sync unless that has just been done. Its time may be a little before one that Now has given.
func (f *Fast) Refresh() time.Duration {
	if f.scale != 0 {
		if now := f.Now(); now >= f.base && now-f.base < fresh {
			return now
		}
	}
	return f.Sync()
}

func (f *Fast) tie(now time.Duration, cycles int64) {
	f.base, f.cycles = now, cycles
	if now-f.since < calibration {
		return
	}
	// A suspend, a migration or a preemption between the two readings spoils one
	// calibration, and then the real clock stands in until two agree again.
	found := float64(now-f.since) / float64(cycles-f.sinceCycles)
	if f.scale = 0; math.Abs(found-f.found) < agreement*found {
		f.scale = found
	}
	f.since, f.sinceCycles, f.found = now, cycles, found
}

// Now returns the time since the origin.
func (f *Fast) Now() time.Duration {
	if f.scale == 0 {
		return Now()
	}
	return f.base + time.Duration(float64(cycles()-f.cycles)*f.scale)
}
