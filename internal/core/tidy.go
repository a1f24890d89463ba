package core

// A buffer that is filled in every frame gives back a burst's memory by itself
// (package reuse). This file sees to those that are no longer used at all.

import (
	"slices"

	"github.com/framerail/framerail/internal/reuse"
)

const (
	// Each tidier has a turn once a period. The turns are spread over it, so
	// that no frame pays for more than a few.
	tidyPeriod = 1024
	tidyEvery  = 16

	// An async stage may fall this many ticks further behind than it has lately
	// without a frame allocating.
	spareTicks = 4
)

// tidier holds memory that it may no longer need.
type tidier interface{ tidy(frame uint64) }

func (w *World) findTidiers() {
	for _, in := range w.Inboxes() {
		w.tidiers = append(w.tidiers, in.Stream())
	}
	for _, source := range w.timed.sources {
		w.tidiers = append(w.tidiers, source)
	}
	for _, s := range w.Stages {
		if s.Every > tidyPeriod/2 {
			continue // its buffers only look unused
		}
		for _, writer := range s.writers {
			w.tidiers = append(w.tidiers, writer)
		}
		if s.Async {
			w.tidiers = append(w.tidiers, s.async)
		}
	}
}

func (w *World) tidy(frame uint64) {
	const turns = tidyPeriod / tidyEvery
	for i := int(frame / tidyEvery % turns); i < len(w.tidiers); i += turns {
		w.tidiers[i].tidy(frame)
	}
}

func (s *Stream) tidy(frame uint64) { s.buffer.Expire(frame - min(frame, tidyPeriod)) }

func (w *Writer) tidy(frame uint64) {
	w.out.tidy(frame)
	unused, spare := w.chunks[w.mostChunks:], 0
	for _, c := range unused {
		if c != nil {
			spare += c.events.Cap
		}
	}
	if !reuse.Little(spare, w.elem().Size) || !reuse.Small[Writer](len(unused)) {
		w.chunks = append([]*Writer(nil), w.chunks[:w.mostChunks]...)
	}
	w.mostChunks = 0
}

func (o *timedOutlet) tidy(frame uint64) { o.out.tidy(frame) }

// tidy drops the jobs that only a backlog needed.
func (a *async) tidy(uint64) {
	a.free = slices.Delete(a.free, 0, max(a.unneeded-spareTicks, 0))
	a.unneeded = len(a.free)
}

// trim drops the snapshots that only a backlog needed. One that is still read
// lives on until it is not.
func (p *Publisher) trim() {
	p.pool = slices.Delete(p.pool, min(p.needed+spareTicks, len(p.pool)), len(p.pool))
	p.takes, p.needed = 0, 0
}
