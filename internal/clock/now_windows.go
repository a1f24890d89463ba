package clock

// On Windows time.Now moves in steps of 0.5 to 16 ms, in which most stages would
// take no time at all. The performance counter has steps of 100 ns.

import (
	"math/bits"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32       = windows.NewLazySystemDLL("kernel32.dll")
	queryCounter   = kernel32.NewProc("QueryPerformanceCounter").Addr()
	ticksPerSecond = query(kernel32.NewProc("QueryPerformanceFrequency").Addr())
	originTicks    = query(queryCounter)
)

// query calls a function that cannot fail.
func query(function uintptr) (value uint64) {
	_, _, _ = syscall.SyscallN(function, uintptr(unsafe.Pointer(&value)))
	return value
}

// Now returns the time since the origin.
func Now() time.Duration {
	if Fake() {
		return time.Since(origin)
	}
	high, low := bits.Mul64(query(queryCounter)-originTicks, uint64(time.Second))
	nanoseconds, _ := bits.Div64(high, low, ticksPerSecond)
	return time.Duration(nanoseconds)
}

// Of places t on the time line, to within a step of time.Now.
func Of(t time.Time) time.Duration { return Now() + time.Until(t) }
