package report

import (
	"cmp"
	"slices"
)

// Beyond these a page could not show each one, and would only grow heavy.
const (
	maxPoints     = 1 << 15
	maxDrawnNodes = 400
	maxDrawnTicks = 400
)

// pageData is what the page's script draws.
type pageData struct {
	Header  header           `json:"header"` // with the run, it makes a saved run
	Run     Run              `json:"run"`
	Setting string           `json:"setting"`
	Machine string           `json:"machine"`
	Period  int64            `json:"period"`
	Graph   *graph           `json:"graph"` // nil if it is too large
	Causes  map[Cause]string `json:"causes"`
}

func (r *Run) pageData() pageData {
	data := pageData{
		Header: header{formatName, Version}, Run: *r, Setting: r.Setting(), Machine: r.Machine.String(),
		Period: int64(r.Period()), Causes: causeNames,
	}
	if len(r.Stages)+len(r.Inboxes) <= maxDrawnNodes {
		data.Graph = new(r.graph())
	}
	run := &data.Run
	run.Series, run.Recent = thin(r.Series, maxPoints), nil
	if run.Spikes = slices.Clone(r.Spikes); len(r.Stages) > maxDrawnTicks {
		run.Samples = nil
	}
	for i := range run.Spikes {
		spike := &run.Spikes[i]
		spike.Frame.Ticks, spike.Around = spike.Frame.drawnTicks(), slices.Clone(spike.Around)
		for j := range spike.Around {
			spike.Around[j].Ticks = spike.Around[j].drawnTicks()
		}
	}
	if r.Baseline != nil {
		run.Baseline = &Run{Name: r.Baseline.Name, Curve: r.Baseline.Curve}
	}
	return data
}

// thin merges neighbours until at most limit points are left. Spikes stay.
func thin(series []Point, limit int) (thinned []Point) {
	for group := range slices.Chunk(series, max((len(series)+limit-1)/limit, 1)) {
		merged := group[0]
		for _, p := range group[1:] {
			merged = merged.merge(p)
		}
		thinned = append(thinned, merged)
	}
	return thinned
}

// drawnTicks joins, in a frame of very many, the short Ticks that follow one another on a thread.
// The Stage of such a Tick is minus how many it stands for.
func (f *Frame) drawnTicks() (drawn []Tick) {
	if len(f.Ticks) <= maxDrawnTicks {
		return f.Ticks
	}
	short := (f.End - f.Start) / maxDrawnTicks
	joins := func(t Tick) bool { return t.Stage < 0 || t.Thread >= 0 && t.Handlers == 0 && t.End-t.Start < short }
	ticks := slices.SortedFunc(slices.Values(f.Ticks), func(a, b Tick) int { return cmp.Or(a.Thread-b.Thread, cmp.Compare(a.Start, b.Start)) })
	drawn = ticks[:1]
	for _, t := range ticks[1:] {
		if last := &drawn[len(drawn)-1]; last.Thread == t.Thread && t.Start-last.End < short && joins(*last) && joins(t) {
			last.Stage, last.Ready, last.End = min(last.Stage, -1)-1, last.Start, t.End
		} else {
			drawn = append(drawn, t)
		}
	}
	return drawn
}
