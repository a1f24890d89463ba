package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

// WriteText writes the latency table, and why deadlines were missed. It uses
// colour if w is a terminal and NO_COLOR is not set.
func (r *Run) WriteText(w io.Writer) error {
	p := text.NewPage(w)
	p.Line("%s · %s", p.In(text.Bold, text.Plain(r.Name)), r.Setting())
	p.Line("%s\n", p.In(text.Faint, text.Plain(r.Machine.String())))
	if r.Failure != "" {
		cause, _, _ := strings.Cut(r.Failure, "\n")
		p.Line("%s %s\n", p.In(text.Red, "The run failed:"), text.Plain(cause))
	}
	if r.Frames == 0 {
		p.Line("No frame was measured: the run ended after %s of warm-up.", text.Count(r.Warmup, "frame"))
		return p.Flush()
	}
	p.Table([]string{"", "p50", "p90", "p99", "p99.9", "max"}, [][][]string{r.frameRows(p), r.stageRows(p), r.inboxRows(p)})
	r.writeTotals(p)
	r.writeCauses(p)
	r.writeRooms(p)
	if r.Baseline != nil && r.Baseline.Frames > 0 {
		r.writeBaseline(p)
	}
	return p.Flush()
}

// Setting returns the pace and the threads in words.
func (r *Run) Setting() string {
	pace := text.Rate(r.Rate) + " Hz"
	switch r.Pace {
	case pipeline.Free:
		pace = "back to back"
	case pipeline.OnEvent:
		pace = "on events, " + pace
	case pipeline.Spaced:
		pace = "at most " + pace
	}
	if r.Rooms != nil {
		pace = text.Count(r.Rooms.Opened, "room") + " · " + pace
	}
	switch {
	case r.Threads == 0:
		return pace
	case r.Room > 0 && r.Room < r.Threads:
		return fmt.Sprintf("%s · %s, with a free CPU for only %d", pace, text.Count(r.Threads, "thread"), r.Room)
	case len(r.Pinned) > 0:
		return pace + " · " + text.Count(r.Threads, "pinned thread")
	}
	return pace + " · " + text.Count(r.Threads, "thread")
}

func (m Machine) String() string {
	return fmt.Sprintf("%s · %s · %s/%s · %s", m.CPU, text.Count(m.CPUs, "CPU"), m.OS, m.Arch, m.Go)
}

// cells returns a row of the table. Times over limit, unless that is 0, stand out.
func cells(p *text.Page, style text.Style, label string, d Distribution, limit time.Duration) []string {
	styled := func(s string) string {
		if style == "" {
			return s
		}
		return p.In(style, s)
	}
	row := []string{styled(label)}
	for _, value := range []time.Duration{d.P50, d.P90, d.P99, d.P999, d.Max} {
		switch {
		case d.Count == 0:
			row = append(row, "-")
		case limit > 0 && value > limit:
			row = append(row, p.In(text.Red, text.Duration(value)))
		default:
			row = append(row, styled(text.Duration(value)))
		}
	}
	return row
}

func (r *Run) frameRows(p *text.Page) [][]string {
	if r.Period() == 0 {
		return [][]string{cells(p, text.Bold, "Frame time", r.Latency, 0)}
	}
	return [][]string{
		cells(p, text.Bold, "Deadline to frame end", r.Latency, r.Period()),
		cells(p, "", "  start lateness", r.Lateness, r.Period()),
		cells(p, "", "  frame time", r.FrameTime, r.Period()),
	}
}

func (r *Run) inboxRows(p *text.Page) (rows [][]string) {
	for _, in := range r.Inboxes {
		if in.Latency.Count > 0 {
			label := fmt.Sprintf("%s inbox to %s", text.Plain(in.Name), text.Plain(cmp.Or(in.Output, "frame end")))
			rows = append(rows, cells(p, "", label, in.Latency, 0))
		}
	}
	return rows
}

func fact(p *text.Page, label, format string, args ...any) {
	p.Line("  %s%s", p.In(text.Faint, fmt.Sprintf("%-13s", label)), fmt.Sprintf(format, args...))
}

func (r *Run) writeTotals(p *text.Page) {
	ran := fmt.Sprintf("%s in %s", text.Number(r.Frames), text.Duration(r.Elapsed))
	if r.Period() == 0 {
		ran += fmt.Sprintf(" (%s a second)", text.Rate(r.FrameRate()))
	}
	if r.Warmup > 0 {
		ran += fmt.Sprintf(", after a warm-up of %s that is left out", text.Number(r.Warmup))
	}
	fact(p, "Frames", "%s", ran)
	if r.Period() > 0 {
		fact(p, "Missed", "%s", r.describeMissed(p))
	}
	if n := r.Netplay; n != nil {
		fact(p, "Netplay", "round trip %s; %s rollbacks of %.1f frames in %s (at most %d, and %s)",
			text.Duration(n.RoundTrip), text.Number(n.Rollbacks), n.Depth, text.Duration(n.Cost), n.MaxDepth, text.Duration(n.MaxCost))
	}
	if r.Slip > 0 {
		fact(p, "Slip", "%s of clock time was not made up", text.Duration(r.Slip))
	}
	allocations := r.allocationsAFrame() + " a frame"
	if r.Process.Allocations < r.Frames/2 {
		allocations = "none in a typical frame"
	}
	fact(p, "Allocations", "%s (%s in the whole process), %s", allocations,
		text.Number(r.Process.Allocations), text.Count(r.Process.Collections, "garbage collection"))
	fact(p, "CPU", "%.1f%% of one CPU", 100*r.CPUShare())
	for _, s := range r.Stages {
		var troubles []string
		for i, count := range []uint64{s.Failures, s.Overruns, s.DroppedTicks, s.DroppedEvents} {
			if count > 0 {
				troubles = append(troubles, text.Count(count, [...]string{"failure", "budget overrun", "dropped tick", "dropped event"}[i]))
			}
		}
		if troubles != nil {
			fact(p, "Stage", "%q: %s", s.Name, strings.Join(troubles, ", "))
		}
	}
}

func (r *Run) allocationsAFrame() string {
	return fmt.Sprintf("%.2f", float64(r.Process.Allocations)/float64(max(r.Frames, 1)))
}

func (r *Run) describeMissed(p *text.Page) string {
	missed := p.In(text.Green, "no deadline")
	if r.Missed > 0 {
		missed = p.In(text.Red, fmt.Sprintf("%s (%.2f%%)", text.Count(r.Missed, "deadline"), 100*float64(r.Missed)/float64(r.Frames)))
	}
	missed += "; a frame has " + text.Duration(r.Period())
	if r.WarmupMissed > 0 {
		missed += "; " + text.Number(r.WarmupMissed) + " in warm-up"
	}
	return missed
}

func (r *Run) writeCauses(p *text.Page) {
	if len(r.Spikes) > 0 {
		worst := r.Spikes[0]
		which := fmt.Sprint(worst.Frame.Number)
		if r.Rooms != nil {
			which = fmt.Sprintf("%d of %q", worst.RoomFrame, worst.Room)
		}
		fact(p, "Worst frame", "%s took %s: %s", which, text.Duration(worst.Frame.Latency()), worst.Describe())
	}
	if len(r.Causes) == 0 {
		return
	}
	var rows [][]string
	for _, tally := range r.Causes[:min(len(r.Causes), maxStageRows)] {
		rows = append(rows, []string{tally.Describe(), text.Number(tally.Frames), text.Duration(tally.Worst)})
	}
	p.Line("")
	p.Table([]string{"Why deadlines were missed", "frames", "worst"}, [][][]string{rows})
}

func (r *Run) writeRooms(p *text.Page) {
	if r.Rooms == nil || r.Missed == 0 {
		return
	}
	var rows [][]string
	for _, room := range r.Rooms.Worst {
		if room.Missed > 0 {
			rows = append(rows, []string{text.Plain(room.Name), text.Number(room.Frames), text.Number(room.Missed), text.Duration(room.Worst), room.Describe()})
		}
	}
	p.Line("")
	p.Table([]string{"Worst rooms", "frames", "missed", "worst", "main cause"}, [][][]string{rows}, "main cause")
}

func (r *Run) writeBaseline(p *text.Page) {
	b := r.Baseline
	var rows [][]string
	for _, run := range []*Run{r, b} {
		last := text.Number(run.Missed)
		if r.Period() == 0 {
			last = text.Rate(run.FrameRate())
		}
		rows = append(rows, []string{
			"Framerail", text.Duration(run.Latency.P50), text.Duration(run.Latency.P99), text.Duration(run.Latency.Max),
			last, fmt.Sprintf("%.0f%%", 100*run.CPUShare()), run.allocationsAFrame(),
		})
	}
	rows[1][0] = text.Plain(b.Name)
	times := func(theirs, ours time.Duration) string {
		return p.In(text.Bold, fmt.Sprintf("%.1f×", float64(theirs)/float64(max(ours, 1))))
	}
	ratios := []string{"baseline ÷ Framerail", times(b.Latency.P50, r.Latency.P50), times(b.Latency.P99, r.Latency.P99), times(b.Latency.Max, r.Latency.Max)}
	headings := []string{"The same work", "p50", "p99", "max", "missed", "CPU", "allocs"}
	if r.Period() == 0 {
		headings[4] = "frames/s"
	}
	p.Line("")
	p.Table(headings, [][][]string{rows, {ratios}})
}
