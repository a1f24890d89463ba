package report

import (
	"time"

	"github.com/framerail/framerail/pipeline"
)

// Run is what was measured of a pipeline. Nothing in it counts the warm-up,
// unless it says so.
type Run struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Machine Machine   `json:"machine"`

	Rate    float64       `json:"rate"`
	Pace    pipeline.Pace `json:"pace"`
	Threads int           `json:"threads"`          // 0 for a loop that is not a pipeline
	Pinned  []int         `json:"pinned,omitempty"` // each thread's CPU, when the warm-up ended
	Room    int           `json:"room,omitempty"`   // threads that had a free CPU, both then and at the end
	State   string        `json:"state,omitempty"`  // the hash of the run, if it was hashed

	// Failure is the error that ended the run, if one did.
	Failure string `json:"failure,omitempty"`

	Frames       uint64        `json:"frames"`
	Missed       uint64        `json:"missed"` // frames that ended after the next was due
	Slip         time.Duration `json:"slip"`   // clock time given up after stalls
	Elapsed      time.Duration `json:"elapsed"`
	Warmup       uint64        `json:"warmup"` // frames left out
	WarmupMissed uint64        `json:"warmupMissed"`
	Process      Process       `json:"process"`

	Latency   Distribution `json:"latency"`   // from a frame's deadline to its end
	Lateness  Distribution `json:"lateness"`  // from its deadline to its start
	FrameTime Distribution `json:"frameTime"` // from its start to its end
	Curve     []Percentile `json:"curve,omitempty"`
	Histogram []Bucket     `json:"histogram,omitempty"`
	Blocks    []Block      `json:"blocks,omitempty"`
	Stages    []Stage      `json:"stages,omitempty"` // in plan order
	Groups    []Group      `json:"groups,omitempty"` // each after the one that holds it
	Inboxes   []Inbox      `json:"inboxes,omitempty"`
	Causes    []Tally      `json:"causes,omitempty"` // of missed deadlines, most frequent first

	Series  []Point `json:"series,omitempty"`
	Spikes  []Spike `json:"spikes,omitempty"`  // worst first
	Samples []Frame `json:"samples,omitempty"` // drawn at random, in frame order
	Recent  []Frame `json:"recent,omitempty"`  // the last frames, if they were asked for

	// Netplay is set if the run was a guest's.
	Netplay *Netplay `json:"netplay,omitempty"`

	// Rooms is set if the run sums up many pipelines. Frames are then numbered across them all.
	Rooms *Rooms `json:"rooms,omitempty"`

	// Baseline is the same work on time.Ticker and errgroup, if that was run too.
	Baseline *Run `json:"baseline,omitempty"`
}

// Netplay describes a guest's link, and the frames that began by running others unseen.
type Netplay struct {
	RoundTrip time.Duration `json:"roundTrip"` // the mean
	Rollbacks uint64        `json:"rollbacks"`
	Depth     float64       `json:"depth"` // the mean of those, in frames
	MaxDepth  int           `json:"maxDepth"`
	Cost      time.Duration `json:"cost"` // likewise
	MaxCost   time.Duration `json:"maxCost"`
}

// Rooms describes the pipelines that one meter covers.
type Rooms struct {
	Open   int    `json:"open"`
	Opened uint64 `json:"opened"`          // in all
	Worst  []Room `json:"worst,omitempty"` // at most ten: by missed deadlines, and then by their worst latency
}

// Room is one of many pipelines.
type Room struct {
	Name   string        `json:"name"`
	Closed bool          `json:"closed,omitempty"`
	Frames uint64        `json:"frames"`
	Missed uint64        `json:"missed"`
	Worst  time.Duration `json:"worst"`
	Blame                // of most of its missed deadlines
}

// Machine is where a run was measured.
type Machine struct {
	CPU  string `json:"cpu"`
	CPUs int    `json:"cpus"`
	OS   string `json:"os"`
	Arch string `json:"arch"`
	Go   string `json:"go"`
}

// Process is what the whole process used during a run.
type Process struct {
	CPU         time.Duration `json:"cpu"`
	Allocations uint64        `json:"allocations"`
	Bytes       uint64        `json:"bytes"`
	Collections uint64        `json:"collections"`
}

// Distribution sums up some durations. Percentiles are by nearest rank: P99 is the
// least sample that 99% of the samples do not exceed.
type Distribution struct {
	Count uint64        `json:"count"`
	Sum   time.Duration `json:"sum"`
	P50   time.Duration `json:"p50"`
	P90   time.Duration `json:"p90"`
	P99   time.Duration `json:"p99"`
	P999  time.Duration `json:"p999"`
	Max   time.Duration `json:"max"`
}

// Mean returns the mean, or 0 if there are no samples.
func (d Distribution) Mean() time.Duration { return d.Sum / time.Duration(max(d.Count, 1)) }

// Percentile is a point on the latency curve.
type Percentile struct {
	Percent float64       `json:"percent"`
	Latency time.Duration `json:"latency"`
}

// Bucket counts all the frames with a latency up to a bound.
type Bucket struct {
	UpTo   time.Duration `json:"upTo"`
	Frames uint64        `json:"frames"`
}

// Block is the latency over one stretch of a run. How much the blocks differ
// tells how far the run's figures can be trusted.
type Block struct {
	Mean time.Duration `json:"mean"`
	P50  time.Duration `json:"p50"`
	P90  time.Duration `json:"p90"`
	P99  time.Duration `json:"p99"`
}

// Stage is a stage's place in the plan, and its times. They count only frames in
// which it ticked or handled an event.
type Stage struct {
	Name   string        `json:"name"`
	Group  string        `json:"group,omitempty"` // the full name of the innermost that holds it
	Kind   string        `json:"kind"`            // "inline", "sync", "main" or "async"
	After  []int         `json:"after,omitempty"` // indexes of earlier stages
	Reads  []string      `json:"reads,omitempty"`
	Writes []string      `json:"writes,omitempty"`
	Every  int           `json:"every"`
	Budget time.Duration `json:"budget,omitempty"`

	Wall   Distribution    `json:"wall"`             // its handlers, and its Tick from start to end
	Summed Distribution    `json:"summed,omitzero"`  // its work on all threads, in frames in which it used For
	Wait   Distribution    `json:"wait,omitzero"`    // from when it could start to when it did
	Blocks []time.Duration `json:"blocks,omitempty"` // the median of Wall in each block in which it ran

	// These count the warm-up too.
	Failures      uint64 `json:"failures,omitempty"`
	Overruns      uint64 `json:"overruns,omitempty"`
	DroppedTicks  uint64 `json:"droppedTicks,omitempty"`
	DroppedEvents uint64 `json:"droppedEvents,omitempty"`
	Backlog       int    `json:"backlog,omitempty"`
}

// Group is a group of stages, and their times together.
type Group struct {
	Name     string       `json:"name"` // in full
	Phases   bool         `json:"phases,omitempty"`
	Substeps int          `json:"substeps"`
	Recipe   string       `json:"recipe,omitempty"` // if it was loaded
	Wall     Distribution `json:"wall"`             // the sum of its synchronous stages' Wall, in the frames in which any ran
}

// Inbox is an inbox and its input-to-output latency.
type Inbox struct {
	Name    string `json:"name"`
	Topic   string `json:"topic"`
	Network bool   `json:"network"`
	Events  uint64 `json:"events"`

	// Latency runs from the first post of each frame's batch to the end of the Tick
	// of Output that the batch reaches, or of the frame if Output is empty.
	Output  string       `json:"output,omitempty"`
	Latency Distribution `json:"latency"`
}

// Tally counts the missed deadlines that had one cause.
type Tally struct {
	Blame
	Frames uint64        `json:"frames"`
	Worst  time.Duration `json:"worst"`
	Zone   string        `json:"zone,omitempty"` // as for a Spike, in the worst of them
}

// Describe returns the blame in words, with the zone.
func (t Tally) Describe() string { return t.describeIn(t.Zone) }

// Point is one frame, or in a long run the slowest of several in a row.
type Point struct {
	Frame    uint64        `json:"frame"`
	At       time.Duration `json:"at"` // its deadline, from the start of the run
	Latency  time.Duration `json:"latency"`
	Lateness time.Duration `json:"lateness"`
	Others   uint64        `json:"others,omitempty"` // how many more frames it stands for
	Missed   uint64        `json:"missed,omitempty"` // among them all
	Blame                  // if it missed its deadline
}

// merge returns the point that stands for both p and q.
func (p Point) merge(q Point) Point {
	if q.Latency > p.Latency {
		p, q = q, p
	}
	p.Others += q.Others + 1
	p.Missed += q.Missed
	return p
}

// Period returns how long a frame has, or 0 if frames have no deadlines.
func (r *Run) Period() time.Duration {
	if r.Pace == pipeline.Free || r.Rate <= 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / r.Rate)
}

// FrameRate returns the frames that ran in a second of clock time.
func (r *Run) FrameRate() float64 { return float64(r.Frames) / max(r.Elapsed, 1).Seconds() }

// CPUShare returns the process's CPU use: 1 is all of one CPU.
func (r *Run) CPUShare() float64 { return float64(r.Process.CPU) / float64(max(r.Elapsed, 1)) }
