package cpu

import (
	"os"
	"runtime"
	"sync"
)

// procs is the one place that changes GOMAXPROCS.
var procs struct {
	sync.Mutex
	held     int // goroutines that need a P to themselves
	original int // the user's value, while raised is not 0
	raised   int // the value that we set
}

// HoldProcs keeps GOMAXPROCS above the number of goroutines, across all
// callers, that spin or block in the kernel, n of them this caller's. The spare
// P serves the rest of the program, which would otherwise wait 10 ms for the
// runtime to preempt one. The last release restores the user's value.
func HoldProcs(n int) (release func()) {
	adjustProcs(n)
	return sync.OnceFunc(func() { adjustProcs(-n) })
}

func adjustProcs(change int) {
	procs.Lock()
	defer procs.Unlock()
	current := runtime.GOMAXPROCS(0)
	if current != procs.raised {
		procs.original, procs.raised = current, 0 // the user has set it since
	}
	procs.held += change
	switch want := procs.held + 1; {
	case procs.held > 0 && want > procs.original:
		if want == runtime.NumCPU() {
			want++ // or a user who puts the default back, as testing.AllocsPerRun does, would go unnoticed
		}
		procs.raised = want
		runtime.GOMAXPROCS(want)
	case current != procs.original:
		procs.raised = 0
		if os.Getenv("GOMAXPROCS") == "" {
			runtime.SetDefaultGOMAXPROCS() // lets the runtime follow the quota again
		}
		if runtime.GOMAXPROCS(0) != procs.original {
			runtime.GOMAXPROCS(procs.original)
		}
	}
}

// userProcs returns GOMAXPROCS as it would be without HoldProcs.
func userProcs() int {
	procs.Lock()
	defer procs.Unlock()
	if current := runtime.GOMAXPROCS(0); current != procs.raised {
		return current
	}
	return procs.original
}
