// Package work burns CPU time in a way that Go and C++ do at the same speed.
//
// A job steps a random number generator until it reaches a goal. Each step needs
// the last, so no compiler can speed it up; and the loop's exit needs the final
// step, so a CPU cannot overlap one job with the next.
package work

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	multiplier          = 6364136223846793005 // as in native/src/harness.h
	calibrationVariable = "PEERS_STEPS_PER_NS"
)

// Job is the generator's state at which to stop. The zero Job does nothing.
type Job uint64

// Do does the job.
//
//go:noinline
func (j Job) Do() {
	for x := uint64(0); x != uint64(j); {
		x = x*multiplier + 1
	}
}

func ofSteps(steps int) Job {
	var x uint64
	for range steps {
		x = x*multiplier + 1
	}
	return Job(x)
}

var stepsPerNanosecond = sync.OnceValue(func() float64 {
	if inherited, err := strconv.ParseFloat(os.Getenv(calibrationVariable), 64); err == nil {
		return inherited
	}
	const steps = 100_000
	job := ofSteps(steps)
	return steps / min(Measure(job.Do), Measure(job.Do), Measure(job.Do))
})

// Environ returns the environment for a child process whose jobs are to be the
// same as this one's.
func Environ() []string {
	return append(os.Environ(), fmt.Sprint(calibrationVariable, "=", stepsPerNanosecond()))
}

// Lasting returns a job that takes about d, the same one for the whole process.
func Lasting(d time.Duration) Job { return ofSteps(int(float64(d) * stepsPerNanosecond())) }

// Measure returns the median time of a call, in nanoseconds. A call should take
// at least some microseconds.
func Measure(call func()) float64 {
	times := make([]time.Duration, 31)
	for i := range times {
		start := time.Now()
		call()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return float64(times[len(times)/2])
}
