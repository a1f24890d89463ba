package report

import (
	"fmt"
	"time"
)

// Cause is where part of a frame's latency went.
type Cause string

// The causes. A frame's parts add up to its latency.
const (
	Behind     Cause = "behind"     // the frame before was still running
	WakeUp     Cause = "wakeup"     // thread 0 woke after the deadline
	Backlog    Cause = "backlog"    // an async stage had to catch up
	Journal    Cause = "journal"    // the disk that the run is recorded on had to catch up
	Rollback   Cause = "rollback"   // a netplay guest ran frames again
	Gather     Cause = "gather"     // taking in events, and handing them to async stages and the journal
	FastPath   Cause = "fastpath"   // handlers and inline stages
	Queue      Cause = "queue"      // stages that could run had no free thread
	Work       Cause = "work"       // the longest chain of stages
	GC         Cause = "gc"         // the garbage collector
	Preemption Cause = "preemption" // the operating system ran something else
)

var causeNames = map[Cause]string{
	Behind:     "previous frame",
	WakeUp:     "late wake-up",
	Backlog:    "async backlog",
	Journal:    "journal's disk",
	Rollback:   "rollback",
	Gather:     "gather",
	FastPath:   "fast paths",
	Queue:      "queue wait",
	Work:       "stage work",
	GC:         "garbage collection",
	Preemption: "OS preemption",
}

// String returns the cause in words.
func (c Cause) String() string { return causeNames[c] }

// Blame is the main cause of a slow frame, and the stage in which the time went, if any.
type Blame struct {
	Cause Cause  `json:"cause,omitempty"`
	Stage string `json:"stage,omitempty"`
}

// Describe returns the blame in words, such as `stage work in "physics"`.
func (b Blame) Describe() string {
	switch {
	case b.Stage == "":
		return b.Cause.String()
	case b.Cause == GC || b.Cause == Preemption:
		return fmt.Sprintf("%v during %q", b.Cause, b.Stage)
	}
	return fmt.Sprintf("%v in %q", b.Cause, b.Stage)
}

func (b Blame) describeIn(zone string) string {
	if zone == "" {
		return b.Describe()
	}
	return fmt.Sprintf("%s, mostly %q", b.Describe(), zone)
}

// Frame is one frame's timeline. Its times count from the start of the run.
type Frame struct {
	Number   uint64        `json:"number"`
	Missed   bool          `json:"missed,omitempty"`
	Due      time.Duration `json:"due"`
	Start    time.Duration `json:"start"`
	Rollback time.Duration `json:"rollback,omitempty"` // for how long from Start a netplay guest ran other frames again
	Resumed  time.Duration `json:"resumed"`            // the wait for async stages is over
	Gathered time.Duration `json:"gathered"`
	Posted   time.Duration `json:"posted"`  // the fast paths are done
	Barrier  time.Duration `json:"barrier"` // the stages are done
	End      time.Duration `json:"end"`

	Ticks        []Tick `json:"ticks,omitempty"` // in plan order
	Spans        []Span `json:"spans,omitempty"`
	DroppedSpans int    `json:"droppedSpans,omitempty"`
}

// Latency returns the time from the frame's deadline to its end.
func (f *Frame) Latency() time.Duration { return f.End - f.Due }

// Tick is what one stage did in a frame. An async Tick is in the frame in which it
// landed. A stage that only handled events has no time between Start and End.
type Tick struct {
	Stage    int           `json:"stage"`  // an index into Run.Stages
	Thread   int           `json:"thread"` // -1 for an async stage
	Ready    time.Duration `json:"ready"`  // when it could have started
	Start    time.Duration `json:"start"`
	End      time.Duration `json:"end"`
	Handlers time.Duration `json:"handlers,omitempty"` // spent in its handlers
}

// Span is some chunks of a For, or a zone.
type Span struct {
	Stage  int           `json:"stage"`
	Thread int           `json:"thread"`
	Start  time.Duration `json:"start"`
	End    time.Duration `json:"end"`
	Chunks int           `json:"chunks,omitempty"`
	Loop   int           `json:"loop,omitempty"` // the same for all chunks of one For, and rising
	Zone   string        `json:"zone,omitempty"`
}

// Spike is one of a run's slowest frames, explained.
type Spike struct {
	Blame
	Zone string `json:"zone,omitempty"` // that took most of the stage's extra time, if one did
	// Own is the main cause within the frame itself, if Blame is that of an earlier frame which left it behind.
	Own Blame `json:"own,omitzero"`

	// Among many pipelines: the one that it was a frame of, and its number there.
	Room      string `json:"room,omitempty"`
	RoomFrame uint64 `json:"roomFrame,omitempty"`

	Parts  []Part  `json:"parts"`          // largest first
	Path   []int   `json:"path,omitempty"` // the critical path, as indexes into Run.Stages
	Frame  Frame   `json:"frame"`
	Around []Frame `json:"around,omitempty"` // the frames just before and after it
}

// Describe returns the blame in words, with the zone.
func (s Spike) Describe() string { return s.describeIn(s.Zone) }

// Part is the share of one cause in a frame's latency.
type Part struct {
	Cause Cause         `json:"cause"`
	Time  time.Duration `json:"time"`
	Usual time.Duration `json:"usual"` // in the frames before it that were on time
}
