package cpu

import (
	"runtime"
	"strconv"
	"strings"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sys/unix"
)

// CanPin reports whether Pin does anything on this system.
const CanPin = true

// backgroundNice gives background work about a tenth of a contended CPU. Less
// would stretch the collector's pauses, which wait for every thread.
const backgroundNice = 10

// Thread is an OS thread that a goroutine has taken for precise work. Its
// methods may be called from any goroutine, one at a time, except Release.
type Thread struct {
	id       int
	slack    int
	stats    procFile
	original unix.CPUSet
	pinned   unix.CPUSet // empty while not pinned
}

// Claim locks the calling goroutine to its thread and makes the thread's timers exact.
func Claim() *Thread {
	runtime.LockOSThread()
	t := &Thread{id: unix.Gettid(), stats: openProc("/proc/thread-self/schedstat")}
	t.slack, _ = unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) // a refusal costs precision only
	return t
}

// Release undoes Claim and Pin. Only the goroutine that called Claim may call it.
func (t *Thread) Release() {
	t.Unpin()
	t.stats.close()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(max(t.slack, 0)), 0, 0, 0)
	runtime.UnlockOSThread()
}

// Pin confines the thread to one CPU, and reports whether its mask and the system allowed it.
func (t *Thread) Pin(cpu int) bool {
	t.Unpin()
	var only unix.CPUSet
	only.Set(cpu)
	if unix.SchedGetaffinity(t.id, &t.original) != nil || !t.original.IsSet(cpu) || unix.SchedSetaffinity(t.id, &only) != nil {
		return false
	}
	t.pinned = only
	return true
}

// Unpin restores the thread's mask, unless someone else has changed it since Pin.
func (t *Thread) Unpin() {
	var current unix.CPUSet
	if t.pinned.Count() > 0 && unix.SchedGetaffinity(t.id, &current) == nil && current == t.pinned {
		mask := stillAllowed(t.original)
		_ = unix.SchedSetaffinity(t.id, &mask)
	}
	t.pinned.Zero()
}

// stillAllowed takes out of mask the CPUs that the process has lost, unless that
// leaves none. A thread whose one CPU is all that remains cannot see the loss in
// its own mask, so it asks a new goroutine, which never runs on a pinned thread.
func stillAllowed(mask unix.CPUSet) unix.CPUSet {
	var left unix.CPUSet
	if unix.SchedGetaffinity(0, &left) != nil || left == mask {
		return mask // the caller is not pinned either, which saves the allocation
	}
	found := make(chan unix.CPUSet)
	go func() {
		var others unix.CPUSet
		_ = unix.SchedGetaffinity(0, &others)
		found <- others
	}()
	left = <-found
	for i := range left {
		left[i] &= mask[i]
	}
	if left.Count() == 0 {
		return mask
	}
	return left
}

// Usage returns how long the thread has run, and how long it has waited for a
// CPU, or zeros where the kernel does not say.
func (t *Thread) Usage() (ran, waited time.Duration) {
	var buf [96]byte
	var fields [2]int64
	numbers(t.stats.read(buf[:]), fields[:])
	return time.Duration(fields[0]), time.Duration(fields[1])
}

// Ran returns how long the thread has run. Usage's figure lags by up to a scheduler tick; this is exact.
func (t *Thread) Ran() time.Duration {
	const perThread, scheduled = 4, 2 // a thread's CPU clock, numbered as pthread_getcpuclockid does
	var ran unix.Timespec
	_ = unix.ClockGettime(^int32(t.id)<<3|perThread|scheduled, &ran) // 0 stands for not known
	return time.Duration(ran.Nano())
}

// Blocked reports whether the thread is waiting for something other than a CPU.
func (t *Thread) Blocked() bool {
	stat := readText(system, "proc/self/task/"+strconv.Itoa(t.id)+"/stat")
	return !strings.HasPrefix(stat[strings.LastIndexByte(stat, ')')+1:], " R")
}

// Background runs work on a thread of lower priority, and returns when it is
// done. Priority cannot be raised again, so that thread ends with the work.
// There are only a few such threads for each CPU. Further work has the usual priority.
func Background(work func()) {
	if int(backgroundThreads.Inc()) > 8+2*runtime.NumCPU() {
		backgroundThreads.Dec()
		work()
		return
	}
	defer backgroundThreads.Dec()
	demote(work)
}

var backgroundThreads atomic.Int32

func demote(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		// The main thread cannot end. Hold it, so that the work starts on another.
		done := make(chan struct{})
		go func() {
			defer close(done)
			demote(work)
		}()
		<-done
		runtime.UnlockOSThread()
		return
	}
	if inverted, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 20-inverted+backgroundNice)
	}
	work()
}

func affinity() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return firstCPUs(runtime.NumCPU())
	}
	var cpus []int
	for id, count := 0, set.Count(); len(cpus) < count; id++ {
		if set.IsSet(id) {
			cpus = append(cpus, id)
		}
	}
	return cpus
}
