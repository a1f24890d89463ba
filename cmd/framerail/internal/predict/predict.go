// Package predict simulates a measured run's frames on other numbers of threads.
package predict

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/text"
)

// Result is a prediction.
type Result struct {
	Format          string        `json:"format"`
	Version         int           `json:"version"`
	Name            string        `json:"name"`
	MeasuredThreads int           `json:"measuredThreads"`
	MeasuredP50     time.Duration `json:"measuredP50"`
	Rows            []Row         `json:"predictions"`

	samples int
	partial bool // some chunks were not kept, and count as serial
}

// Row is the prediction for one thread count.
type Row struct {
	Threads    int           `json:"threads"`
	P50        time.Duration `json:"p50"`
	Efficiency float64       `json:"efficiency"`      // the share of the threads' time that is work
	Stage      string        `json:"stage,omitempty"` // that limits scaling; "" for what comes before the stages
	Limit      Limit         `json:"limit"`
	Lost       time.Duration `json:"lost"` // by that stage in a frame, against a perfect split
}

// Limit is why a frame does not get shorter with more threads.
type Limit string

// The limits.
const (
	Serial     Limit = "serial"     // the stage has no parallel loop
	SerialPart Limit = "serialPart" // it spends its time outside its loops
	Chunks     Limit = "chunks"     // its loops have too few chunks, or uneven or tiny ones
	Thread0    Limit = "thread0"    // the gather, the handlers and waits for async stages
)

// Run predicts the median frame time at each thread count.
func Run(run *report.Run, threads []int) (*Result, error) {
	r := &Result{Format: "framerail-prediction", Version: 1, Name: run.Name, MeasuredThreads: run.Threads, MeasuredP50: run.FrameTime.P50}
	var models []*model
	for i := range run.Samples {
		if f := &run.Samples[i]; len(f.Ticks) > 0 && f.End > f.Start {
			models = append(models, newModel(run, f))
			r.partial = r.partial || f.DroppedSpans > 0
		}
	}
	if r.samples = len(models); r.samples == 0 {
		return nil, errors.New("the run has no sampled stage times to simulate; make one with --json, and without --frames-only")
	}
	for _, n := range threads {
		r.Rows = append(r.Rows, predict(run, models, n))
	}
	return r, nil
}

func predict(run *report.Run, models []*model, threads int) Row {
	// The samples give the ratio, and all the frames give the median that it scales.
	var ratios, efficiencies []float64
	stages := make([]loss, len(run.Stages))
	var fixed time.Duration
	for _, m := range models {
		s := simulate(m, threads)
		took := m.fixed + min(s.now, m.alone) // the pipeline keeps on one thread what does not pay for more
		ratios = append(ratios, float64(took)/float64(m.measured))
		efficiencies = append(efficiencies, float64(m.fixed+m.alone)/float64(threads)/float64(max(took, 1)))
		weight := scale(float64(run.FrameTime.P50) / float64(m.measured))
		fixed += weight.of(m.fixed - m.fixed/time.Duration(threads))
		for _, task := range s.longestChain() {
			stages[task].add(s, task, weight)
		}
	}
	row := Row{Threads: threads, P50: time.Duration(median(ratios) * float64(run.FrameTime.P50)), Efficiency: median(efficiencies), Limit: Thread0, Lost: fixed}
	for i, l := range stages {
		if l.lost > row.Lost {
			row.Stage, row.Limit, row.Lost = run.Stages[i].Name, l.limit(), l.lost
		}
	}
	row.Lost /= time.Duration(len(models))
	return row
}

// A scale brings a sampled frame to the length of the median one, so that one stall cannot outweigh the rest.
type scale float64

func (s scale) of(d time.Duration) time.Duration { return time.Duration(float64(s) * float64(d)) }

// loss sums what a stage took on the longest chain, beyond an even share of its work.
type loss struct {
	lost, serial time.Duration
	loops        bool
}

func (l *loss) add(s *simulation, index int, weight scale) {
	t, st, threads := &s.tasks[index], &s.states[index], time.Duration(s.threads)
	l.lost += weight.of(st.end - st.start - t.work/threads)
	l.serial += weight.of(t.serial() - t.serial()/threads)
	l.loops = l.loops || len(t.steps) > 1
}

func (l *loss) limit() Limit {
	switch {
	case !l.loops:
		return Serial
	case 2*l.serial > l.lost:
		return SerialPart
	}
	return Chunks
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// WriteJSON writes the result for other programs.
func (r *Result) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// WriteText writes the result as a table.
func (r *Result) WriteText(w io.Writer) error {
	p := text.NewPage(w)
	p.Line("%s · %s, not a measurement", p.In(text.Bold, text.Plain(r.Name)), p.In(text.Bold, "a prediction"))
	p.Line("%s\n", p.In(text.Faint, fmt.Sprintf("Simulated from %s of a run on %s, whose median frame time was %s.",
		text.Count(r.samples, "frame"), text.Count(r.MeasuredThreads, "thread"), text.Duration(r.MeasuredP50))))
	var rows [][]string
	for _, row := range r.Rows {
		rows = append(rows, []string{
			fmt.Sprint(row.Threads), p.In(text.Bold, text.Duration(row.P50)), fmt.Sprintf("%.2f×", float64(r.MeasuredP50)/float64(max(row.P50, 1))),
			fmt.Sprintf("%.0f%%", 100*row.Efficiency), row.describeLimit(),
		})
	}
	p.Table([]string{"threads", "predicted frame time", "speed-up", "efficiency", "limited by"}, [][][]string{rows}, "limited by")
	p.Line("It is the best case: more threads add no cache misses, and async stages have cores of their own.")
	if r.MeasuredThreads == 1 {
		p.Line("A run on one thread cannot show the cost of moving data between cores. One on two threads includes it.")
	}
	if r.partial {
		p.Line("Some frames had more chunks than were kept. Those count as serial work.")
	}
	return p.Flush()
}

func (row Row) describeLimit() string {
	if row.Efficiency > 0.95 {
		return "the number of threads"
	}
	cause := map[Limit]string{
		Serial:     fmt.Sprintf("%q, which has no parallel loop", row.Stage),
		SerialPart: fmt.Sprintf("the serial part of %q", row.Stage),
		Chunks:     fmt.Sprintf("the chunks of %q: few, uneven or tiny", row.Stage),
		Thread0:    "gathering and handlers",
	}[row.Limit]
	return fmt.Sprintf("%s (%s)", cause, text.Duration(row.Lost))
}
