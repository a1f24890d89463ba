// Package sweep finds the highest frame rate that holds a latency budget.
package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

// Trial measures the workload at one rate, or back to back if that is 0.
type Trial func(threads int, rate float64) (*report.Run, error)

// Result is a sweep over thread counts.
type Result struct {
	Format  string         `json:"format"`
	Version int            `json:"version"`
	Name    string         `json:"name"`
	Machine report.Machine `json:"machine"`
	Budget  time.Duration  `json:"budget"` // for p99; 0 is the frame's period
	Rows    []Row          `json:"rows"`
}

// Row is what one thread count reached.
type Row struct {
	Threads  int           `json:"threads"`
	FreeRate float64       `json:"freeRate"` // back to back
	Rate     float64       `json:"rate"`     // the highest that held; 0 if none did
	P50      time.Duration `json:"p50"`      // at that rate, or else at the lowest tried
	P99      time.Duration `json:"p99"`
	CPU      float64       `json:"cpu"` // 1 is all of one CPU
}

// Run sweeps each thread count.
func Run(trial Trial, threads []int, budget time.Duration) (*Result, error) {
	result := &Result{Format: "framerail-sweep", Version: 1, Budget: budget}
	for _, n := range threads {
		free, err := trial(n, 0)
		if err != nil {
			return result, err
		}
		result.Name, result.Machine = free.Name, free.Machine
		row := Row{Threads: n, FreeRate: free.FrameRate()}
		if err := row.search(trial, budget); err != nil {
			return result, err
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}

// search comes down from the free rate, which no paced run can beat, until a rate
// holds, and then bisects. So the answer is always a rate that was seen to hold.
func (row *Row) search(trial Trial, budget time.Duration) error {
	const halvings, precision = 7, 1.05
	failed := max(row.FreeRate, 1)
	for tries := 0; row.Rate == 0 && tries < halvings || row.Rate > 0 && failed/row.Rate > precision; tries++ {
		rate := failed / 2
		if row.Rate > 0 {
			rate = math.Sqrt(row.Rate * failed)
		}
		rate = min(max(threeDigits(rate), pipeline.MinRate), pipeline.MaxRate)
		run, err := trial(row.Threads, rate)
		// One stall of the machine must not rule out every higher rate.
		if err == nil && !holds(run, budget) && run.Latency.P50 <= cmp.Or(budget, run.Period()) {
			run, err = trial(row.Threads, rate)
		}
		if err != nil {
			return err
		}
		held := holds(run, budget)
		if held || row.Rate == 0 {
			row.P50, row.P99, row.CPU = run.Latency.P50, run.Latency.P99, run.CPUShare()
		}
		if held {
			row.Rate = rate
			continue
		}
		if failed = rate; row.Rate == 0 && budget > 0 && run.Latency.P50 > budget && run.Latency.P50 < run.Period()/2 {
			break // the frame itself is over the budget, however rarely it runs
		}
	}
	return nil
}

func threeDigits(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x))-2)
	return math.Round(x/unit) * unit
}

// holds also asks that the run kept up, which a budget of several periods would not show.
func holds(run *report.Run, budget time.Duration) bool {
	return run.Frames > 0 && run.Latency.P99 <= cmp.Or(budget, run.Period()) && run.Slip <= run.Elapsed/100
}

// WriteJSON writes the result for other programs.
func (r *Result) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// WriteText writes the result as a table.
func (r *Result) WriteText(w io.Writer) error {
	p, budget := text.NewPage(w), "the frame's period"
	if r.Budget > 0 {
		budget = text.Duration(r.Budget)
	}
	p.Line("%s · the highest rate at which p99 stays within %s", p.In(text.Bold, text.Plain(r.Name)), budget)
	p.Line("%s\n", p.In(text.Faint, text.Plain(r.Machine.String())))
	var rows [][]string
	for _, row := range r.Rows {
		rate, gain := p.In(text.Red, "none"), "-"
		if row.Rate > 0 {
			rate = p.In(text.Bold, text.Rate(row.Rate)+" Hz")
		}
		if first := r.Rows[0].Rate; first > 0 && row.Rate > 0 {
			gain = fmt.Sprintf("%.2f×", row.Rate/first)
		}
		rows = append(rows, []string{
			fmt.Sprint(row.Threads), rate, gain, text.Duration(row.P50), text.Duration(row.P99),
			fmt.Sprintf("%.0f%%", 100*row.CPU), text.Rate(row.FreeRate) + " Hz",
		})
	}
	p.Table([]string{"threads", "highest rate", "gain", "p50", "p99", "CPU", "back to back"}, [][][]string{rows})
	return p.Flush()
}
