package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/framerail/framerail/internal/text"
)

// In a larger plan, stages that did not change are left out.
const maxQuietStages = 24

// WriteJSON writes the result for other programs.
func (r *Result) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// WriteText writes the result as a table.
func (r *Result) WriteText(w io.Writer) error {
	p := text.NewPage(w)
	var frame, stages [][]string
	hidden := 0
	for _, c := range r.Changes {
		switch {
		case c.Stage == "":
			frame = append(frame, c.cells(p))
		case len(r.Changes) > maxQuietStages && c.Verdict != Regression && (c.Verdict == Same || len(stages) >= maxQuietStages):
			hidden++
		default:
			stages = append(stages, c.cells(p))
		}
	}
	if hidden > 0 {
		stages = append(stages, []string{p.In(text.Faint, "and "+text.Count(hidden, "other stage"))})
	}
	p.Table([]string{"", "old", "new", "change", "95% interval", "verdict"}, [][][]string{frame, stages}, "verdict")
	for _, note := range r.Notes {
		p.Line("%s %s", p.In(text.Yellow, "note:"), note)
	}
	verdict := p.In(text.Green, "No regression")
	if r.Regressions > 0 {
		verdict = p.In(text.Red, text.Count(r.Regressions, "regression"))
	}
	p.Line("%s past %.4g%% in a median, or %.4g%% in the tail.", verdict, 100*r.thresholds.Median, 100*r.thresholds.Tail)
	return p.Flush()
}

func (c Change) cells(p *text.Page) []string {
	style := map[Verdict]text.Style{Same: text.Faint, Faster: text.Green, Slower: text.Yellow, Regression: text.Red}[c.Verdict]
	label, unit := "Frame "+c.Figure, "%"
	value := func(v float64) string { return text.Duration(time.Duration(v)) }
	if c.Stage != "" {
		label = text.Plain(c.Stage) + " p50"
	} else if c.Figure == "missed" {
		label, unit = "Missed deadlines", " pt"
		value = func(v float64) string { return fmt.Sprintf("%.2f%%", 100*v) }
	}
	signed := func(v float64) string {
		if v >= 100 {
			return "over 100×"
		}
		return fmt.Sprintf("%+.1f%s", 100*v, unit)
	}
	return []string{label, value(c.Old), value(c.New), signed(c.Change), signed(c.Low) + " to " + signed(c.High), p.In(style, string(c.Verdict))}
}
