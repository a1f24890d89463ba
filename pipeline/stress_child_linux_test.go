package pipeline_test

// These tests do to a child process what an operator or a container would.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/framerail/framerail/pipeline"
)

const childRole = "FRAMERAIL_STRESS_CHILD"

// TestStressChild is the child's program. An engine starts at the first line of
// input, answers each with its Stats, and ends with the input.
func TestStressChild(t *testing.T) {
	switch os.Getenv(childRole) {
	case "":
		t.Skip("only for the processes that other tests start")
	case "hog":
		for range runtime.NumCPU() {
			go func() {
				for t.Context().Err() == nil {
					burn(1e5)
				}
			}()
		}
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	var log logBook
	e := newEngine(pipeline.Config{Rate: 1000, Watchdog: sized(30*time.Second, 2*time.Second), Logger: log.logger()}, 50_000)
	var run errgroup.Group
	out := json.NewEncoder(os.Stdout)
	for lines, first := bufio.NewScanner(os.Stdin), true; lines.Scan(); first = false {
		if first {
			run.Go(func() error { return e.Run(t.Context()) })
		}
		must(t, out.Encode(e.Stats()))
	}
	same(t, "the log", log.String(), "")
	e.Stop()
	must(t, run.Wait())
	must(t, e.verify())
	if os.Getenv(childRole) == "lingering" {
		must(t, out.Encode(masksOf(os.Getpid())))
	}
}

type child struct {
	*exec.Cmd
	t   *testing.T
	in  io.WriteCloser
	out *json.Decoder
}

func startChild(t *testing.T, role string) *child {
	self, err := os.Executable()
	must(t, err)
	c := &child{t: t, Cmd: exec.CommandContext(t.Context(), self, "-test.run=^TestStressChild$", fmt.Sprint("-stress=", *stress))}
	c.Env = append(os.Environ(), childRole+"="+role, "GORACE=atexit_sleep_ms=0")
	c.Stderr = os.Stderr
	c.in, err = c.StdinPipe()
	must(t, err)
	out, err := c.StdoutPipe()
	must(t, err)
	c.out = json.NewDecoder(out)
	must(t, c.Start())
	t.Cleanup(func() { _ = c.Wait() }) // the end of the test's context has killed it
	return c
}

func (c *child) stats() (stats pipeline.Stats) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.in)
	must(c.t, err)
	must(c.t, c.out.Decode(&stats))
	return stats
}

func (c *child) until(what string, holds func(pipeline.Stats) bool) (stats pipeline.Stats) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		time.Sleep(2 * time.Millisecond) // asking must not crowd the machine
		stats = c.stats()
		return holds(stats)
	})
	return stats
}

func (c *child) runs(frames uint64) pipeline.Stats {
	c.t.Helper()
	goal := c.stats().Frames + frames
	return c.until("more frames", func(stats pipeline.Stats) bool { return stats.Frames >= goal })
}

// finish has the child check its events and exit.
func (c *child) finish() {
	c.t.Helper()
	_ = c.in.Close()
	if err := c.Wait(); err != nil {
		c.t.Fatalf("the child failed: %v", err)
	}
}

func threadsOf(pid int) (ids []int) {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		ids = append(ids, id)
	}
	return ids
}

// masksOf returns the different affinity masks that a process's threads have.
func masksOf(pid int) (masks []unix.CPUSet) {
	for _, id := range threadsOf(pid) {
		var mask unix.CPUSet
		if unix.SchedGetaffinity(id, &mask) == nil && !slices.Contains(masks, mask) {
			masks = append(masks, mask)
		}
	}
	return masks
}

// confine is taskset -a, with the child stopped so that no thread is missed.
func (c *child) confine(mask unix.CPUSet) {
	c.suspended(func() {
		for _, id := range threadsOf(c.Process.Pid) {
			_ = unix.SchedSetaffinity(id, &mask) // it may have ended
		}
	})
}

func (c *child) suspended(meanwhile func()) {
	must(c.t, c.Process.Signal(unix.SIGSTOP))
	var info unix.Siginfo
	for unix.Waitid(unix.P_PID, c.Process.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		runtime.Gosched()
	}
	meanwhile()
	must(c.t, c.Process.Signal(unix.SIGCONT))
}

func TestStressSuspendAndContinue(t *testing.T) {
	c := startChild(t, "engine")
	// At full size the first is longer than the watchdog's patience.
	stops, long := sized(5, 500), sized(60*time.Millisecond, 3*time.Second)
	for i := range stops {
		c.runs(5)
		c.suspended(func() {
			if time.Sleep(time.Duration(i%10) * time.Millisecond); i == 0 {
				time.Sleep(long)
			}
		})
	}
	stats := c.runs(5)
	if stats.Slip < long/2 {
		t.Errorf("a stop of %v shows as a slip of %v", long, stats.Slip)
	}
	c.finish()
	t.Logf("%d stops: %d frames, slip %v", stops, stats.Frames, stats.Slip)
}

func TestStressCPUsTakenAway(t *testing.T) {
	var all unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &all))
	if all.Count() < 2 {
		t.Skip("there is no CPU to take away")
	}
	for round := range sized(2, 10) {
		c := startChild(t, "lingering")
		cpus := c.runs(1).CPUs
		// The CPU that is left is one that a thread is pinned to, if any is.
		var one unix.CPUSet
		for id := 0; one.Count() == 0; id++ {
			if all.IsSet(id) && (cpus == nil || id == cpus[round%len(cpus)]) {
				one.Set(id)
			}
		}
		c.confine(one)
		c.runs(2)
		c.confine(one) // the first may have come between the child's reading a mask and writing it
		stats := c.runs(sized[uint64](30, 1000))
		if *stress {
			stats = c.until("the threads to fit one CPU", func(s pipeline.Stats) bool { return s.Room == 1 && s.CPUs == nil })
		}
		_ = c.in.Close()
		var masks []unix.CPUSet
		must(t, c.out.Decode(&masks))
		same(t, "the masks after Close", masks, []unix.CPUSet{one})
		c.finish()
		t.Logf("pinned to %v, then one CPU: %d of %d frames missed", cpus, stats.Missed, stats.Frames)
	}
}

// quotaGroup makes a cgroup with half a CPU, and returns its list of processes.
func quotaGroup(t *testing.T) string {
	for _, version := range []struct{ root, file, half string }{
		{"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "50000"},
		{"/sys/fs/cgroup", "cpu.max", "50000 100000"},
	} {
		if _, err := os.Stat(filepath.Join(version.root, "cgroup.procs")); err != nil {
			continue
		}
		dir, err := os.MkdirTemp(version.root, "framerail-test-")
		if err != nil {
			t.Skipf("no cgroup can be made: %v", err)
		}
		t.Cleanup(func() { must(t, os.Remove(dir)) })
		if err := os.WriteFile(filepath.Join(dir, version.file), []byte(version.half), 0); err != nil {
			t.Skipf("no quota can be set: %v", err)
		}
		return filepath.Join(dir, "cgroup.procs")
	}
	t.Skip("there are no cgroups")
	return ""
}

func TestStressCPUQuota(t *testing.T) {
	procs := quotaGroup(t)
	for _, when := range []string{"before the start", "in mid-run"} {
		c := startChild(t, "engine")
		if when == "in mid-run" {
			c.runs(1)
		}
		if err := os.WriteFile(procs, []byte(strconv.Itoa(c.Process.Pid)), 0); err != nil {
			t.Skipf("the child cannot join the cgroup: %v", err)
		}
		stats := c.runs(sized[uint64](30, 3000))
		if when == "before the start" && (stats.Threads != 1 || stats.CPUs != nil && runtime.NumCPU() > 1) {
			t.Errorf("with half a CPU it has %d threads, pinned to %v", stats.Threads, stats.CPUs)
		}
		c.finish()
		t.Logf("half a CPU %s: %d threads, room for %d, %d of %d frames missed", when, stats.Threads, stats.Room, stats.Missed, stats.Frames)
	}
}

func TestStressPinAutoLetsGoAndPinsAgain(t *testing.T) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		t.Skip("this kernel does not say how long threads wait")
	}
	c := startChild(t, "engine")
	pinned := func(s pipeline.Stats) bool { return s.CPUs != nil }
	if c.runs(1); *stress {
		c.until("a quiet machine", pinned)
	}
	for range sized(1, 3) {
		hog, start := startChild(t, "hog"), time.Now()
		c.until("the pipeline to let go", func(s pipeline.Stats) bool { return !pinned(s) })
		letGo := time.Since(start)
		c.runs(sized[uint64](10, 500))
		hog.finish()
		if start = time.Now(); *stress { // other tests may be keeping the machine busy
			c.until("the pipeline to pin again", pinned)
			t.Logf("let go after %v, and pinned again after %v", letGo, time.Since(start))
		}
	}
	c.finish()
}
