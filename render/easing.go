package render

import (
	"image"
	"time"

	"github.com/framerail/framerail/render/internal/command"
	"github.com/framerail/framerail/stage"
)

const (
	easeTime = 70 * time.Millisecond // in which about two thirds of a correction are made
	// A thing that is further off than this part of the view was not misjudged, but has been put somewhere else.
	easeReach = 0.25
)

// easing is one list's part in Feed.Ease.
type easing struct {
	easer  command.Easer
	source *List // that was eased last, and
	time   time.Duration
	owed   bool // a correction has come since

	copies   [2]List
	to, from *List // the copies that stand in for the list and the one before it, or nil
}

// Ease may follow Update. When a netplay rollback has put a thing with an ID somewhere else than it
// was going, Ease draws it where it was going, and over the next frames brings it to where it is.
// It does nothing until the first rollback.
func (f *Feed) Ease(frame *stage.Frame) {
	corrected, m := frame.Corrected(), &f.motion
	if frame.Jumped() {
		f.easings = nil
	} else if corrected && f.easings == nil {
		f.easings = make([]easing, len(f.lists))
		for i := range f.easings {
			f.easings[i].prime(m.From.Lists[i], f.lists[i])
		}
	}
	for i := range f.easings {
		e, list := &f.easings[i], m.To.Lists[i]
		_, at := f.lists[i].Times()
		if e.owed = e.owed || corrected; list != nil && (list != e.source || at != e.time) {
			size := m.To.Camera.Visible(image.Pt(m.To.Width, m.To.Height)).Size()
			e.advance(list, at, easeReach*max(size.X, size.Y))
		}
		if e.to != nil {
			m.To.Lists[i] = e.to
		}
		if e.from != nil {
			m.From.Lists[i] = e.from
		}
	}
}

func (e *easing) prime(previous *List, view *stage.View[List]) {
	if e.time, _ = view.Times(); previous != nil {
		e.easer.Follow(&previous.buf, 0, 0, false, 0)
	}
}

func (e *easing) advance(list *List, at time.Duration, reach float32) {
	elapsed := max(at-e.time, 0)
	off := e.easer.Follow(&list.buf, float32(elapsed.Seconds()), float32(easeTime)/float32(easeTime+elapsed), e.owed, reach)
	e.source, e.time, e.owed, e.from, e.to = list, at, false, e.to, nil
	if off {
		if e.to = &e.copies[0]; e.from == e.to {
			e.to = &e.copies[1]
		}
		e.to.Reset()
		e.to.Append(list)
		e.easer.Shift(&e.to.buf)
	}
}
