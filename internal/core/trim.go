package core

// A buffer that is filled in every frame gives back a burst's memory by itself
// (package reuse). This file trims those that are no longer used at all.

import (
	"slices"

	"github.com/framerail/framerail/internal/reuse"
)

const (
	// Each stage and inbox has a turn once a period. The turns are spread over it,
	// so that no frame pays for more than a few.
	trimPeriod = 1024
	trimEvery  = 16

	// An async stage may fall this many ticks further behind than it has lately
	// without a frame allocating.
	spareTicks = 4
)

func (w *World) trim(frame uint64) {
	const turns = trimPeriod / trimEvery
	for i := int(frame / trimEvery % turns); i < len(w.Stages)+len(w.inboxes); i += turns {
		if i < len(w.Stages) {
			w.Stages[i].trim(frame)
		} else {
			w.inboxes[i-len(w.Stages)].Stream().trim(frame)
		}
	}
}

func (s *Stream) trim(frame uint64) { s.buffer.Expire(frame - min(frame, trimPeriod)) }

func (s *Stage) trim(frame uint64) {
	for _, source := range s.timers {
		source.outlet().out.trim(frame)
	}
	if s.Every > trimPeriod/2 {
		return // its buffers only look unused
	}
	for _, w := range s.writers {
		w.trim(frame)
	}
	if a := s.async; a != nil { // drop the jobs that only a backlog needed
		a.free = slices.Delete(a.free, 0, max(a.unneeded-spareTicks, 0))
		a.unneeded = len(a.free)
	}
}

func (w *Writer) trim(frame uint64) {
	w.out.trim(frame)
	unused, spare := w.chunks[w.mostChunks:], 0
	for _, c := range unused {
		if c != nil {
			spare += c.Events.Cap
		}
	}
	if !reuse.Little(spare, w.elem().Size) || !reuse.Small[Writer](len(unused)) {
		w.chunks = append([]*Writer(nil), w.chunks[:w.mostChunks]...)
	}
	w.mostChunks = 0
}

// trim drops the snapshots that only a backlog needed.
func (p *Publisher) trim() {
	var kept [spareTicks]*snapshot
	for i, s := 0, p.pop(); s != nil; i, s = i+1, p.pop() {
		if i < len(kept) {
			kept[i] = s
		}
	}
	for _, s := range slices.Backward(kept[:]) {
		s.count(0)
	}
}
