package digest

import (
	"cmp"
	"slices"
	"time"

	"github.com/framerail/framerail/bench/report"
)

// spikes is the flight recorder: the slowest frames, with those around them.
// Frames rank by the time that they themselves took, so one stall takes one place
// however many frames it leaves behind. But the frame that ended latest of all is always kept.
type spikes struct {
	kept   []spike
	used   int
	least  time.Duration // what a frame must beat, once every place is used
	latest *spike
	around int
	open   int // spikes that still want frames after them
	notify func()
}

type spike struct {
	frame        *frame
	why, own     verdict
	parts, usual parts
	path         []int
	around       []*frame
	wanted       int
}

func newSpikes(s *store, options Options) spikes {
	kept := make([]spike, options.Spikes)
	for i := range kept {
		kept[i] = spike{frame: s.frames(1)[0], around: s.frames(2 * options.Around)[:0], path: make([]int, 0, len(s.plan.Stages))}
	}
	return spikes{kept: kept, around: options.Around, notify: options.Kept}
}

func (s *spikes) wants(f *frame) bool {
	return (s.used < len(s.kept) || f.own() > s.least || s.outdoes(f)) && !f.follower()
}

func (s *spikes) outdoes(f *frame) bool {
	return s.latest == nil || f.End-f.Due > s.latest.frame.End-s.latest.frame.Due
}

func (s *spikes) mildest() *spike {
	mildest := &s.kept[0]
	for i := range s.kept {
		if k := &s.kept[i]; k != s.latest && (mildest == s.latest || k.frame.own() < mildest.frame.own()) {
			mildest = k
		}
	}
	return mildest
}

// keep stores the frame that j has just explained.
func (s *spikes) keep(f *frame, j *judge, why verdict) *spike {
	latest := s.outdoes(f)
	if latest {
		s.latest = nil
	}
	k := s.mildest() // an unused place has a frame of no length
	if s.used < len(s.kept) {
		k = &s.kept[s.used]
		s.used++
	}
	if k.frame.copy(f); latest {
		s.latest = k
	}
	k.why, k.own, k.parts, k.usual, k.path = why, j.own, j.parts, j.usual, append(k.path[:0], j.path...)
	if k.wanted == 0 {
		s.open++
	}
	k.around, k.wanted = k.around[:0], s.around
	s.least = s.mildest().frame.own()
	return k
}

func (k *spike) surround(f *frame) {
	k.around = k.around[:len(k.around)+1]
	k.around[len(k.around)-1].copy(f)
}

// follow adds a frame to the spikes just before it.
func (s *spikes) follow(f *frame) {
	for i := range s.used {
		k := &s.kept[i]
		if k.wanted == 0 {
			continue
		}
		k.surround(f)
		if k.wanted--; k.wanted > 0 {
			continue
		}
		s.open--
		if k.frame.Missed && s.notify != nil {
			s.notify()
		}
	}
}

func (k *spike) report(s *store, timeline func(*frame) report.Frame) report.Spike {
	out := report.Spike{Blame: k.why.report(s.plan), Zone: s.zoneName(k.why), Path: slices.Clone(k.path), Frame: timeline(k.frame)}
	if k.own.blame != k.why.blame {
		out.Own = k.own.report(s.plan)
	}
	for c, took := range k.parts {
		if took > 0 {
			out.Parts = append(out.Parts, report.Part{Cause: causes[c], Time: took, Usual: k.usual[c]})
		}
	}
	slices.SortStableFunc(out.Parts, func(a, b report.Part) int { return cmp.Compare(b.Time, a.Time) })
	for _, f := range k.around {
		out.Around = append(out.Around, timeline(f))
	}
	return out
}
