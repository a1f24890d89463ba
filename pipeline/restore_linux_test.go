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

	"go.uber.org/atomic"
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

func TestRoomsShareAFewThreadsAndNoDescriptors(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	settledProcessState(t)
	threads, files := countIn(t, "/proc/self/task"), countIn(t, "/proc/self/fd")
	ticking(t, openRooms(t, 500, pipeline.Config{Rate: 30}), 3)
	// Replaced workers and the runtime's own add a few on a busy machine.
	few := 30 + 4*procs
	threads, files = countIn(t, "/proc/self/task")-threads, countIn(t, "/proc/self/fd")-files
	if threads > few || files > few || runtime.GOMAXPROCS(0) > 3*procs+4 {
		t.Errorf("500 rooms took %d threads and %d descriptors, and GOMAXPROCS is %d", threads, files, runtime.GOMAXPROCS(0))
	}
}

func TestAsyncStagesOfManyRoomsTakeFewThreads(t *testing.T) {
	const rooms = 300
	settledProcessState(t)
	threads := countIn(t, "/proc/self/task")
	var ticked atomic.Int32
	for range rooms {
		p := open(t, pipeline.Config{})
		p.Add("save", do(func() { ticked.Inc() }), stage.Async(stage.Conserve))
		steps(t, p, 1)
	}
	eventually(t, "the ticks", func() bool { return ticked.Load() == rooms })
	if threads = countIn(t, "/proc/self/task") - threads; threads > 30+6*runtime.NumCPU() {
		t.Errorf("%d async stages took %d threads", rooms, threads)
	}
}

func TestAnOutageThatHangsEveryRoomTakesFewThreads(t *testing.T) {
	const rooms = 300
	settledProcessState(t)
	threads, over := countIn(t, "/proc/self/task"), make(chan struct{})
	defer close(over)
	var hanging atomic.Int32
	openRooms(t, rooms, pipeline.Config{Rate: 100}, failIn(2, func() error {
		hanging.Inc()
		<-over
		return nil
	}))
	eventually(t, "every room to hang", func() bool { return hanging.Load() == rooms })
	if threads = countIn(t, "/proc/self/task") - threads; threads > rooms/3+3*runtime.NumCPU() {
		t.Errorf("%d rooms that hang took %d threads", rooms, threads)
	}
}

func TestMainAskedForInInitKeepsItsThread(t *testing.T) {
	p, threads := open(t, pipeline.Config{Rate: 2000, Frames: 20}), map[int]bool{}
	note := func() {
		threads[unix.Gettid()] = true
		time.Sleep(50 * time.Microsecond)
	}
	p.Add("gl", stage.New(func(s *stage.Setup) stage.Func {
		note()
		s.Apply(stage.Main())
		s.Cleanup(func() error { note(); return nil })
		return do(note)
	}))
	p.Add("other", do(func() { burn(1e5) }))
	must(t, p.Run(t.Context()))
	same(t, "threads", len(threads), 1)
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
