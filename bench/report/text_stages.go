package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/internal/text"
)

// In a larger plan groups are folded, and then only the slowest rows are shown.
const maxStageRows = 16

// A line is a row of the table: a stage, or a group with the lines inside it.
type line struct {
	*Stage // of a group, its name and times
	inner  []*line
	stages int // in a group, at any depth
	open   bool
}

// outline returns the lines that no group holds, in plan order.
func (r *Run) outline() []*line {
	top, groups := new(line), map[string]*Group{}
	for i := range r.Groups {
		groups[r.Groups[i].Name] = &r.Groups[i]
	}
	lines := map[string]*line{}
	var enter func(name string) *line
	enter = func(name string) *line {
		if groups[name] == nil || groups[name].Wall.Count == 0 || name == "" {
			return top
		}
		outer := enter(name[:max(strings.LastIndexByte(name, '/'), 0)])
		if lines[name] == nil {
			lines[name] = &line{Stage: &Stage{Name: name, Wall: groups[name].Wall}}
			outer.inner = append(outer.inner, lines[name])
		}
		lines[name].stages++
		return lines[name]
	}
	for i := range r.Stages {
		if s := &r.Stages[i]; s.Wall.Count > 0 {
			in := enter(s.Group)
			in.inner = append(in.inner, &line{Stage: s})
		}
	}
	return top.inner
}

func slowestFirst(a, b *line) int { return cmp.Compare(b.Wall.P99, a.Wall.P99) }

// unfold opens groups while their lines fit, the slowest first.
func unfold(lines []*line) {
	rows := len(lines)
	for closed := slices.Clone(lines); len(closed) > 0; {
		slices.SortStableFunc(closed, slowestFirst)
		l := closed[0]
		// The slowest stages of a group that takes most of the frame matter more than a short table.
		if closed = closed[1:]; rows+len(l.inner) <= maxStageRows || l.dominates(lines) {
			l.open, rows, closed = true, rows+len(l.inner), append(closed, l.inner...)
		}
	}
}

func (l *line) dominates(top []*line) bool {
	var all float64
	for _, other := range top {
		all += float64(other.Wall.Sum)
	}
	return float64(l.Wall.Sum) > all*2/3
}

func (r *Run) stageRows(p *text.Page) [][]string {
	lines := r.outline()
	unfold(lines)
	return r.lineRows(p, lines, "", "")
}

func (r *Run) lineRows(p *text.Page, lines []*line, indent, scope string) (rows [][]string) {
	hidden := len(lines) - maxStageRows
	if hidden > 0 {
		slices.SortStableFunc(lines, slowestFirst)
		lines = lines[:maxStageRows]
	}
	for _, l := range lines {
		label := indent + text.Plain(strings.TrimPrefix(l.Name, scope))
		if l.inner != nil {
			if label += "/"; !l.open {
				label += fmt.Sprintf(" (%s)", text.Count(l.stages, "stage"))
			}
		} else if l.Kind != "sync" {
			label += " (" + text.Plain(l.Kind) + ")"
		}
		if rows = append(rows, cells(p, "", label, l.Wall, l.Budget)); l.open {
			rows = append(rows, r.lineRows(p, l.inner, indent+"  ", l.Name+"/")...)
		}
		if l.Summed.Count > 0 && l.Summed.Mean() > l.Wall.Mean()+l.Wall.Mean()/20 {
			rows = append(rows, cells(p, text.Faint, indent+"  summed over threads", l.Summed, 0))
		}
		// Every stage waits a little. It is worth a row where it shapes the frame.
		if hidden <= 0 && l.Wait.P50 > r.FrameTime.P50/5 {
			rows = append(rows, cells(p, text.Faint, indent+"  waiting for a thread", l.Wait, 0))
		}
	}
	if hidden > 0 {
		rows = append(rows, []string{p.In(text.Faint, indent+"and "+text.Count(hidden, "faster stage"))})
	}
	return rows
}
