// Package clock is the process's monotonic time line. Every deadline and
// measurement in Framerail is a duration since the same origin, so they compare
// and subtract as plain integers.
package clock

import (
	"math"
	"time"
)

// Never is a deadline that does not come.
const Never time.Duration = math.MaxInt64

var origin = time.Now()

// Fake reports whether the caller is in a testing/synctest bubble, where time
// moves only while every goroutine is blocked in the Go scheduler. A sleep in
// the kernel, or a spin until a deadline, would stop that clock for good.
func Fake() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // == sees the monotonic reading, which a bubble's time lacks
}
