//go:build unix

package peers

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/bench/peers/internal/results"
	"github.com/framerail/framerail/bench/peers/internal/work"
	"github.com/framerail/framerail/internal/cpu"
)

// crowdedChild is set in a process that was started under a limit.
const crowdedChild = "PEERS_LIMITED"

// crowdedCase is one way in which a program gets less of a machine than it expects.
type crowdedCase struct {
	name        string
	launcher    []string // if set, the benchmark runs in a new process under this command
	threads     int
	copies      int
	busyProcess bool
}

// BenchmarkCrowded runs four stages of 50 µs, back to back and at 1,000 Hz, on a
// crowded machine.
func BenchmarkCrowded(b *testing.B) {
	for _, c := range []crowdedCase{
		{name: "one-cpu", launcher: []string{"taskset", "-c", fmt.Sprint(cpu.Survey().Allowed[0])}, copies: 1},
		{name: "gomaxprocs-1", launcher: []string{"env", "GOMAXPROCS=1"}, copies: 1},
		{name: "too-many-threads", threads: 4 * runtime.NumCPU(), copies: 1},
		{name: "busy-process", busyProcess: true, copies: 1},
		{name: "two-pipelines", copies: 2},
	} {
		load := schedFourStages()
		load.threads = c.threads
		b.Run(c.name, func(b *testing.B) {
			b.Run("free", func(b *testing.B) {
				c.run(b, "framerail", c.free(load, schedFreeRun))
				c.run(b, "errgroup", c.free(load, schedFreeGo(schedErrgroup)))
			})
			b.Run("paced", func(b *testing.B) {
				c.run(b, "framerail", c.paced(load, schedPacedFramerail))
				c.run(b, "ticker", c.paced(load, schedPacedTicker))
			})
		})
	}
}

func (c crowdedCase) run(b *testing.B, name string, benchmark func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		if c.launcher != nil && os.Getenv(crowdedChild) == "" {
			crowdedRelaunch(b, c.launcher)
			return
		}
		if c.busyProcess {
			schedStartHelper(b, "busy")
		}
		benchmark(b)
	})
}

func (c crowdedCase) together(run func(i int)) {
	var group sync.WaitGroup
	for i := range c.copies {
		group.Go(func() { run(i) })
	}
	group.Wait()
}

// free reports the frame time of the slowest copy.
func (c crowdedCase) free(load schedLoad, run schedFreeContestant) func(*testing.B) {
	return func(b *testing.B) {
		elapsed := make([]time.Duration, c.copies)
		c.together(func(i int) { elapsed[i] = run(b, load) })
		b.ReportMetric(float64(slices.Max(elapsed))/float64(b.N), "ns/op")
	}
}

// paced reports the frames of all copies as one.
func (c crowdedCase) paced(load schedLoad, run schedPacedContestant) func(*testing.B) {
	return func(b *testing.B) {
		each := make([]*schedSamples, c.copies)
		c.together(func(i int) {
			each[i] = schedNewSamples(time.Millisecond)
			run(b, load, each[i])
		})
		all := each[0]
		for _, other := range each[1:] {
			all.latencies, all.periods = append(all.latencies, other.latencies...), all.periods+other.periods
		}
		all.reportLatency(b)
		all.reportCPU(b)
		all.reportMissed(b)
	}
}

// crowdedRelaunch runs b in a new process, so that the Go runtime starts under the
// limit, and reports that process's figures.
func crowdedRelaunch(b *testing.B, launcher []string) {
	if _, err := exec.LookPath(launcher[0]); err != nil {
		b.Skip(err)
	}
	command := exec.Command(launcher[0], slices.Concat(launcher[1:], []string{
		os.Args[0], "-test.run=^$",
		"-test.bench=^" + strings.ReplaceAll(b.Name(), "/", "$/^") + "$",
		"-test.benchtime=" + flag.Lookup("test.benchtime").Value.String(),
	})...)
	command.Env = append(work.Environ(), crowdedChild+"=1")
	output, err := command.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		if result, ok := results.Parse(line); ok && err == nil {
			b.ReportMetric(0, "ns/op")
			for _, metric := range result.Metrics {
				b.ReportMetric(metric.Value, metric.Unit)
			}
			return
		}
	}
	b.Fatalf("%v: %v\n%s", command, err, output)
}
