package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
)

// WriteCSV writes a row for each point of the series: a frame, or in a very long
// run the slowest of several.
func (r *Run) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	in := func(unit, d time.Duration, decimals int) string {
		return strconv.FormatFloat(float64(d)/float64(unit), 'f', decimals, 64)
	}
	// The writer keeps its first error for Error.
	_ = out.Write([]string{"frame", "deadline_s", "latency_us", "start_lateness_us", "frames", "missed", "cause", "stage"})
	for _, p := range r.Series {
		_ = out.Write([]string{
			count(p.Frame), in(time.Second, p.At, 6), in(time.Microsecond, p.Latency, 3), in(time.Microsecond, p.Lateness, 3),
			count(p.Others + 1), count(p.Missed), inert(string(p.Cause)), inert(p.Stage),
		})
	}
	out.Flush()
	return out.Error()
}

// inert keeps a spreadsheet from running a cell as a formula.
func inert(cell string) string {
	if start := strings.TrimLeft(cell, " \t\r\n"); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + cell
	}
	return cell
}
