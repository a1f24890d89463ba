package main

import (
	"fmt"
	"path"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

const (
	timelineWidth = 420 // pixels
	laneHeight    = 16
	mostLanes     = 8
)

// stageColors picks out the stages that take most of a frame. The others are grey.
var stageColors = []struct {
	name  string
	color render.Color
}{{"scene", gold}, {"bots", teamColors[2]}, {"physics", teamColors[0]}, {"referee", steel}, {"view", teamColors[1]}}

// timeline is the stage that draws what each thread did in the last frame. It shows
// measured times, so it emits nothing and offers nothing to be hashed.
type timeline struct {
	shown bool
	plan  pipeline.Plan
	keys  *stage.Reader[input.Event]
	list  *render.Recorder

	// Thread 0 writes these between frames, when no Tick is running.
	bars []bar
	took time.Duration
	span time.Duration // across the lanes: it widens at once for a long frame, and narrows slowly

	text []byte
}

type bar struct {
	stage, thread int
	from, to      time.Duration // since the frame started
}

func newTimeline(p *pipeline.Pipeline, shown bool) *timeline {
	t := &timeline{shown: shown, span: time.Millisecond}
	p.ObserveRun(func(plan pipeline.Plan) error { t.plan = plan; return nil }, func() {})
	p.Observe(pipeline.StageTimes, t.observe)
	return t
}

func (t *timeline) observe(r *pipeline.Record) {
	t.bars, t.took = t.bars[:0], r.End-r.Start
	t.span = max(t.took+t.took/8, t.span-t.span/50, time.Millisecond)
	for i, s := range r.Stages {
		if s.Ran && s.Thread >= 0 {
			t.bars = append(t.bars, bar{i, s.Thread, s.Start - r.Start, s.End - r.Start})
		}
	}
	for _, s := range r.Spans { // the chunks that other threads helped with
		if s.Thread == r.Stages[s.Stage].Thread {
			continue
		}
		const gap = 20 * time.Microsecond // any less, and two chunks are drawn as one
		next := bar{s.Stage, s.Thread, s.Start - r.Start, s.End - r.Start}
		if last := &t.bars[len(t.bars)-1]; last.stage == next.stage && last.thread == next.thread && next.from-last.to < gap {
			last.to = max(last.to, next.to)
		} else {
			t.bars = append(t.bars, next)
		}
	}
}

func (t *timeline) Init(s *stage.Setup) error {
	t.keys, t.list = stage.Read[input.Event](s), render.Record(s, "timeline")
	return nil
}

func (t *timeline) Tick(f *stage.Frame) error {
	for _, e := range t.keys.Events() {
		if e.Kind == input.Press && e.Key == input.KeyTab {
			t.shown = !t.shown
		}
	}
	l := t.list.Begin()
	if !t.shown {
		return nil
	}
	lanes := min(t.plan.Threads, mostLanes)
	left, top := float32(margin+10), float32(-margin-28-lanes*laneHeight)
	small := render.TextStyle{Size: 13}
	l.SetLayer(hudLayer)
	l.SetScreen(geom.V(0, 1))
	l.Rect(geom.Rect{Min: geom.V(margin, top-28), Max: geom.V(left+timelineWidth+10, -margin)}, glass)
	t.text = fmt.Appendf(t.text[:0], "Last frame by thread: %.1f of %.1f ms", t.took.Seconds()*1000, f.Delta.Seconds()*1000)
	l.TextBytes(geom.V(left, top-22), t.text, small, ice)

	fill := func(b bar, color render.Color) {
		x := func(at time.Duration) float32 {
			return left + float32(timelineWidth*min(float32(at)/float32(t.span), 1))
		}
		y := top + float32(b.thread*laneHeight)
		l.Rect(geom.Rect{Min: geom.V(x(b.from), y), Max: geom.V(x(b.to), y+laneHeight-2)}, render.Fill(color))
	}
	for lane := range lanes {
		fill(bar{thread: lane, to: t.span}, slate)
	}
	for _, b := range t.bars {
		if b.thread < lanes {
			fill(b, colorOf(path.Base(t.plan.Stages[b.stage].Name)))
		}
	}
	for i, s := range stageColors {
		l.Text(geom.V(left+float32(70*i), -margin-23), s.name, small, s.color)
	}
	return nil
}

func colorOf(stageName string) render.Color {
	if stageName == "window" {
		stageName = "view"
	}
	for _, s := range stageColors {
		if s.name == stageName {
			return s.color
		}
	}
	return render.Hex(0x9aa3b8)
}
