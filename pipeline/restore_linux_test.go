package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// processState lists all that a pipeline changes and must put back.
func processState(t *testing.T) string {
	tasks, err := filepath.Glob("/proc/self/task/*")
	must(t, err)
	var threads []string
	for _, task := range tasks {
		id, _ := strconv.Atoi(filepath.Base(task))
		var mask unix.CPUSet
		maskErr := unix.SchedGetaffinity(id, &mask)
		priority, priorityErr := unix.Getpriority(unix.PRIO_PROCESS, id)
		slack, slackErr := os.ReadFile(fmt.Sprintf("/proc/%d/timerslack_ns", id)) // another thread's needs privileges
		if maskErr == nil && priorityErr == nil && slackErr == nil {
			threads = append(threads, fmt.Sprint(mask.Count(), priority, strings.TrimSpace(string(slack))))
		}
	}
	slices.Sort(threads)
	files, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return fmt.Sprint("threads ", slices.Compact(threads), " GOMAXPROCS ", runtime.GOMAXPROCS(0), " files ", len(files))
}

func settledProcessState(t *testing.T) (before string) {
	eventually(t, "earlier tests' threads to end", func() bool {
		earlier := processState(t)
		time.Sleep(5 * time.Millisecond)
		before = processState(t)
		return before == earlier
	})
	return before
}

func TestTheProcessIsLeftAsItWas(t *testing.T) {
	before := settledProcessState(t)
	for name, end := range map[string]func(*stage.Frame){
		"stop":   (*stage.Frame).Stop,
		"panic":  func(*stage.Frame) { panic("boom") },
		"Goexit": func(*stage.Frame) { runtime.Goexit() },
	} {
		for _, where := range []stage.Option{stage.Main(), stage.Every(1), stage.Async(stage.Drop)} {
			threads := runtime.GOMAXPROCS(0)
			p := open(t, pipeline.Config{Rate: 1000, Threads: threads, Pin: pipeline.PinAlways})
			p.Add("pinned", do(func() {
				var mask unix.CPUSet
				if err := unix.SchedGetaffinity(0, &mask); err != nil || mask.Count() != 1 || runtime.GOMAXPROCS(0) <= threads {
					t.Errorf("ran on %d CPUs with GOMAXPROCS %d (%v)", mask.Count(), runtime.GOMAXPROCS(0), err)
				}
			}))
			p.Add("ender", stage.Func(func(f *stage.Frame) error {
				end(f)
				return nil
			}), where)
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				_ = p.Run(t.Context())
			}()
			<-ended
			eventually(t, "the process to be restored after "+name+" to "+before, func() bool { return processState(t) == before })
		}
	}
}

func TestKeepGOMAXPROCSAndPinNeverChangeNeither(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	p := open(t, pipeline.Config{Threads: procs, Pin: pipeline.PinNever, KeepGOMAXPROCS: true})
	steps(t, p, 1)
	same(t, "GOMAXPROCS", runtime.GOMAXPROCS(0), procs)
	same(t, "CPUs", p.Stats().CPUs, nil)
}

func TestPinAutoLetsGoWithMoreThreadsThanCPUs(t *testing.T) {
	p := open(t, pipeline.Config{Threads: min(runtime.NumCPU()+1, pipeline.MaxThreads)})
	steps(t, p, 1)
	same(t, "CPUs", p.Stats().CPUs, nil)
}

func TestIdleThreadsParkWhileAStageSleeps(t *testing.T) {
	p := open(t, pipeline.Config{Threads: 2, Pace: pipeline.Free, Frames: 1})
	p.Add("other", do(func() {}))
	p.Add("sleeper", do(func() {
		for !someStackHas("park.futexWait", "pool.(*") {
			time.Sleep(time.Millisecond)
		}
	}))
	must(t, p.Run(t.Context()))
	same(t, "frames", p.Stats().Frames, 1)
}
