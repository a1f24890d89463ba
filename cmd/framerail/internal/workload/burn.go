package workload

import (
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/framerail/framerail/pipeline"
)

// Burner stands in for work of a known cost. It counts steps and does not watch
// the clock, so that losing the CPU delays it as it would real work.
type Burner struct{ stepsPerNanosecond float64 }

// NewBurner returns a Burner for this machine. The first call takes 20 ms.
var NewBurner = sync.OnceValue(func() Burner {
	// Anything that disturbs a trial makes it longer, so the shortest is the truth.
	const steps = 50_000
	best := time.Duration(math.MaxInt64)
	for began := pipeline.Clock(); pipeline.Clock()-began < 20*time.Millisecond; {
		start := pipeline.Clock()
		spin(steps)
		if took := pipeline.Clock() - start; took > 0 {
			best = min(best, took)
		}
	}
	return Burner{steps / float64(best)}
})

// Burn keeps a CPU busy for about d.
func (b Burner) Burn(d time.Duration) { spin(int(float64(d) * b.stepsPerNanosecond)) }

// Each step needs the last, so the time depends on nothing but the CPU's clock.
//
//go:noinline
func spin(steps int) {
	x := uint64(0)
	for range steps {
		x = x*x + 3
	}
	if x == 1 { // it never is, but the compiler must work it out
		runtime.Gosched()
	}
}
