// Package host asks the machine and the Go runtime about the process.
package host

import (
	"cmp"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/framerail/framerail/bench/report"
)

// Machine describes this machine.
var Machine = sync.OnceValue(func() report.Machine {
	return report.Machine{
		CPU:  cmp.Or(cpuName(), "unknown CPU"),
		CPUs: runtime.NumCPU(),
		OS:   runtime.GOOS,
		Arch: runtime.GOARCH,
		Go:   runtime.Version(),
	}
})

// Used returns what the process has used since it started. Its counts are exact,
// for which it stops the world briefly.
func Used() report.Process {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return report.Process{CPU: cpuTime(), Allocations: memory.Mallocs, Bytes: memory.TotalAlloc, Collections: uint64(memory.NumGC)}
}

// UsedRoughly is Used without stopping anything. Its counts lag by what each
// thread has taken from its own cache.
func UsedRoughly() report.Process {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:objects"}, {Name: "/gc/heap/tiny/allocs:objects"}, {Name: "/gc/heap/allocs:bytes"}, {Name: cyclesMetric},
	}
	metrics.Read(samples)
	count := func(i int) uint64 { return samples[i].Value.Uint64() }
	return report.Process{CPU: cpuTime(), Allocations: count(0) + count(1), Bytes: count(2), Collections: count(3)}
}

// Between returns what was used from one reading to a later one.
func Between(from, to report.Process) report.Process {
	gain := func(from, to uint64) uint64 { return max(from, to) - from }
	return report.Process{
		CPU:         to.CPU - from.CPU,
		Allocations: gain(from.Allocations, to.Allocations),
		Bytes:       gain(from.Bytes, to.Bytes),
		Collections: gain(from.Collections, to.Collections),
	}
}
