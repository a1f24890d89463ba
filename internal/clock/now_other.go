//go:build !windows

package clock

import "time"

// Now returns the time since the origin. It costs half of what time.Now does.
func Now() time.Duration { return time.Since(origin) }

// Of places t on the time line.
func Of(t time.Time) time.Duration { return t.Sub(origin) }
