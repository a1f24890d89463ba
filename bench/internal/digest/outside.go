package digest

import "time"

// longestFor returns the most that measure gives for a thread that a part of the frame depended on.
func longestFor(f *frame, part cause, stage int, measure func(thread int) time.Duration) (longest time.Duration) {
	for thread := range f.outside.Threads {
		if dependsOn(f, part, stage, thread) {
			longest = max(longest, measure(thread))
		}
	}
	return longest
}

func dependsOn(f *frame, part cause, stage, thread int) bool {
	switch {
	case part == queue || part == work && stage < 0:
		return true
	case part != work:
		return thread == 0
	}
	for _, sp := range f.spans {
		if int(sp.stage) == stage && int(sp.thread) == thread {
			return true
		}
	}
	return thread == f.Stages[stage].Thread
}

// cpuWait returns the longest that a thread which the part depended on went without a CPU.
func cpuWait(f *frame, part cause, stage int) time.Duration {
	return longestFor(f, part, stage, func(thread int) time.Duration { return f.outside.Threads[thread].Waited })
}

// collected returns the most that the collector can have added to a part. A cycle may run beside
// several frames, and must not take the blame for a stage that was busy with work of its own: it
// can only have kept that stage's threads off their CPUs, or made it assist.
func collected(f *frame, part cause, stage int) time.Duration {
	if f.outside.GC == 0 || stage < 0 || len(f.outside.Threads) == 0 {
		return f.outside.GC
	}
	stalled := longestFor(f, part, stage, func(thread int) time.Duration {
		usage := f.outside.Threads[thread]
		return max(usage.Waited, f.occupied(thread)-usage.Ran)
	})
	return min(f.outside.GC, stalled+f.outside.Assists)
}

// occupied returns how long a thread was in handlers, Ticks and other threads' loops.
func (f *frame) occupied(thread int) (sum time.Duration) {
	for i := range f.Stages {
		t := &f.Stages[i]
		if t.Thread == thread {
			sum += t.End - t.Start
		}
		if thread == 0 {
			sum += t.Handlers
		}
	}
	for _, sp := range f.spans {
		if sp.chunks > 0 && int(sp.thread) == thread && f.Stages[sp.stage].Thread != thread {
			sum += sp.end - sp.start
		}
	}
	return sum
}
