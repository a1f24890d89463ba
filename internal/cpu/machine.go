package cpu

import (
	"os"
	"slices"
	"sync"
)

var system = os.DirFS("/")

// Machine is what the process may use at one moment.
type Machine struct {
	Allowed []int // the affinity mask
	Usable  int   // threads that can run flat out: the mask, cut by the quota and by GOMAXPROCS
	Shared  bool  // a quota is tighter than the mask, so other containers use these CPUs too
}

// Survey looks at the machine. Any goroutine may call it, a pinned one too.
func Survey() Machine {
	// A new goroutine never runs on a pinned thread, so it sees the whole mask.
	found := make(chan []int)
	go func() { found <- affinity() }()
	allowed := <-found
	paid := int(max(1, min(quota(system), float64(len(allowed)))))
	return Machine{Allowed: allowed, Usable: min(paid, userProcs()), Shared: paid < len(allowed)}
}

// reserved counts the threads pinned to each CPU, so that two pipelines in one
// process keep out of each other's way.
var reserved = struct {
	sync.Mutex
	threads map[int]int
}{threads: map[int]int{}}

// Reserve picks the best n CPUs that no other pool holds. If there are too few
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
