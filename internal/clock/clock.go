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

// Now returns the time since the origin. It costs half of what time.Now does.
func Now() time.Duration { return time.Since(origin) }

// Of places t on the time line.
func Of(t time.Time) time.Duration { return t.Sub(origin) }
