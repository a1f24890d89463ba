package cpu

import (
	"math"
	"os"
	"runtime"
	"sync"
)

// procs is the one place that changes GOMAXPROCS.
var procs struct {
	sync.Mutex
	held      int  // goroutines that need a P to themselves
	raised    int  // the value that we set, or 0
	original  int  // the user's value, while raised is not 0
	automatic bool // that was the runtime's own choice, which follows the CPU limit
}

// Procs keeps GOMAXPROCS above the number of goroutines, across all holders, that
// spin or block in the kernel. The spare P serves the rest of the program, which
// would otherwise wait 10 ms for the runtime to preempt one. The zero value holds none.
type Procs struct{ held int }

// Hold sets this holder's number, after a Survey. The world stops only if GOMAXPROCS has to change.
// The runtime does not follow the CPU limit while it is raised, so holders call
// this again from time to time.
func (p *Procs) Hold(n int) {
	if n != 0 || p.held != 0 {
		p.hold(n, lastLimits.Load())
	}
}

func (p *Procs) hold(n int, l *limits) {
	procs.Lock()
	defer procs.Unlock()
	current := runtime.GOMAXPROCS(0)
	if current != procs.raised { // it is not raised, or the user has set it since
		procs.raised, procs.original = 0, current
		procs.automatic = os.Getenv("GOMAXPROCS") == "" && current == l.defaultProcs()
	} else if procs.automatic {
		procs.original = l.defaultProcs()
	}
	procs.held, p.held = procs.held+n-p.held, n
	switch want := procs.held + 1; {
	case procs.held > 0 && want > procs.original:
		if want == runtime.NumCPU() {
			want++ // or a user who puts the default back, as testing.AllocsPerRun does, would go unnoticed
		}
		if procs.raised = want; want != current {
			runtime.GOMAXPROCS(want)
		}
	case procs.raised != 0:
		if procs.raised = 0; procs.automatic {
			runtime.SetDefaultGOMAXPROCS() // lets the runtime follow the limit again
		}
		if runtime.GOMAXPROCS(0) != procs.original {
			runtime.GOMAXPROCS(procs.original)
		}
	}
}

// defaultProcs is the GOMAXPROCS that the runtime would choose.
func (l *limits) defaultProcs() int {
	return int(min(float64(len(l.allowed)), max(math.Ceil(l.quota), 2)))
}

// userProcs returns GOMAXPROCS as it would be if nobody held any.
func userProcs(l *limits) int {
	procs.Lock()
	defer procs.Unlock()
	switch current := runtime.GOMAXPROCS(0); {
	case current != procs.raised:
		return current
	case procs.automatic:
		return l.defaultProcs()
	}
	return procs.original
}
