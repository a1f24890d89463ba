//go:build race

package relaxed

import "go.uber.org/atomic"

// Bool is atomic under the race detector, which cannot be told that the race is meant.
type Bool = atomic.Bool
