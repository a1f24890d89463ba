// Package alloctest counts allocations for tests.
package alloctest

import (
	"runtime/debug"
	"slices"
	"testing"
)

// PerRun is testing.AllocsPerRun. Under the race detector it runs f as often but counts
// nothing, since there a sync.Pool drops items at random.
func PerRun(runs int, f func()) float64 {
	count := testing.AllocsPerRun(runs, f)
	if Race() {
		return 0
	}
	return count
}

// Race reports whether the race detector is on.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
