//go:build !linux

package park

import (
	"sync/atomic"
	"time"
)

// Without a futex, Park goes through the Go scheduler and never calls these.
const haveFutex = false

func futexWait(*atomic.Uint32, uint32, time.Duration) {}

func futexWake(*atomic.Uint32) {}
