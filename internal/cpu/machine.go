package cpu

import (
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
)

var system = os.DirFS("/")

// Machine is what the process may use at one moment.
type Machine struct {
	Allowed []int // the affinity mask
	Usable  int   // threads that can run flat out: the mask, cut by the quota and by GOMAXPROCS
	Shared  bool  // a quota is tighter than the mask, so other containers use these CPUs too
}

// limits are what the system allows the process. Reading them takes longer than a
// short pipeline's whole life, so a reading is kept for a while.
type limits struct {
	allowed []int
	quota   float64
	sources []string
	at      time.Duration
}

const limitsLast = 500 * time.Millisecond

var lastLimits atomic.Pointer[limits]

func readLimits() *limits {
	// A new goroutine never runs on a pinned thread, so it sees the whole mask.
	found := make(chan []int)
	go func() { found <- affinity() }()
	l := &limits{allowed: <-found, at: clock.Now()}
	l.quota, l.sources = quota(system)
	lastLimits.Store(l)
	return l
}

// Survey looks at the machine. Any goroutine may call it, a pinned one too.
func Survey() Machine {
	l := lastLimits.Load()
	if l == nil || (clock.Now()-l.at).Abs() > limitsLast {
		l = readLimits()
	}
	return l.machine()
}

func (l *limits) machine() Machine {
	paid := int(max(1, min(l.quota, float64(len(l.allowed)))))
	return Machine{Allowed: l.allowed, Usable: min(paid, userProcs(l)), Shared: paid < len(l.allowed)}
}

// reserved counts the threads pinned to each CPU, so that two sets of workers in one
// process keep out of each other's way.
var reserved = struct {
	sync.Mutex
	threads map[int]int
}{threads: map[int]int{}}

// Reserve picks the best n CPUs that nobody holds. If there are too few
// it returns nil, or with share set doubles up on the least used.
func (m Machine) Reserve(n int, share bool) []int {
	ranked := rank(system, m.Allowed)
	reserved.Lock()
	defer reserved.Unlock()
	slices.SortStableFunc(ranked, func(a, b int) int { return reserved.threads[a] - reserved.threads[b] })
	if !share && (n > len(ranked) || reserved.threads[ranked[n-1]] > 0) {
		return nil
	}
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = ranked[i%len(ranked)]
		reserved.threads[cpus[i]]++
	}
	return cpus
}

// Unreserve gives back what Reserve returned.
func Unreserve(cpus []int) {
	reserved.Lock()
	defer reserved.Unlock()
	for _, id := range cpus {
		reserved.threads[id]--
	}
}

func firstCPUs(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
