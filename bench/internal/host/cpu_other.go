//go:build !unix && !windows

package host

import "time"

func cpuTime() time.Duration { return 0 }
