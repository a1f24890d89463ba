package debugger

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	plotPoints    = 1000
	leastSampling = 64 // keyframes; through fewer, running every frame takes only seconds
)

// A Plot is a number over some frames, as it was at their ends.
type Plot struct {
	Path string `json:"path"`
	// Sampled is set if only the keyframes were looked at, so that a short peak may be missing.
	Sampled bool    `json:"sampled"`
	Points  []Point `json:"points"`
}

// A Point is a number in one frame.
type Point struct {
	Frame uint64  `json:"frame"`
	Value float64 `json:"value"`
}

// Plot follows a number through a range. Beyond 1,000 frames it keeps the lowest and the highest value of each
// thousandth. Frames in which the number is missing or not finite are left out. With quick, it only samples a long range.
func (s *Session) Plot(ctx context.Context, path string, frames Range, quick bool) (*Plot, error) {
	if err := s.mustHaveRange(frames); err != nil {
		return nil, err
	}
	p, rest, err := s.parsePath(ctx, frames.Last, path)
	if err == nil && rest != "" {
		_, err = parseWholePath(path, s.knownStates())
	}
	if err != nil {
		return nil, err
	}
	plot, w := &Plot{Path: p.String(), Points: []Point{}}, watch{path: p}
	width := (frames.Last-frames.First)/plotPoints + 1
	var other *Value // something that is not a number
	add := func(r *replay, frame uint64) {
		v := w.read(r.World())
		if x, ok := v.Float(); ok && !math.IsNaN(x) && !math.IsInf(x, 0) {
			plot.add(Point{frame, x}, frame-(frame-frames.First)%width)
		} else if !ok && v.kindOf() > null {
			other = v
		}
	}
	samples, progress := s.keyframesIn(frames), through(ctx, frames)
	if plot.Sampled = quick && len(samples) >= leastSampling; plot.Sampled {
		for group := range slices.Chunk(samples, len(samples)/(plotPoints/4)+1) {
			progress(group[0])
			if err = s.with(ctx, group[0], false, func(r *replay) error { add(r, group[0]-1); return nil }); err != nil {
				break
			}
		}
	} else {
		err = s.each(ctx, frames, func(r *replay, frame uint64) (bool, error) {
			_, err := r.run(nil)
			add(r, frame)
			return other != nil && len(plot.Points) == 0, err
		}, progress)
	}
	if err == nil && other != nil && len(plot.Points) == 0 {
		err = fmt.Errorf("debugger: %s is not a number, but %s", p, other)
	} else if err == nil {
		err = w.mistake()
	}
	if err != nil {
		return nil, err
	}
	return plot, nil
}

// add keeps the two extremes of the frames from first on, in order.
func (p *Plot) add(point Point, first uint64) {
	n := len(p.Points)
	if n < 2 || p.Points[n-2].Frame < first {
		p.Points = append(p.Points, point)
		return
	}
	low, high := p.Points[n-2], p.Points[n-1]
	if low.Value > high.Value {
		low, high = high, low
	}
	if point.Value > high.Value {
		p.Points[n-2], p.Points[n-1] = low, point
	} else if point.Value < low.Value {
		p.Points[n-2], p.Points[n-1] = high, point
	}
}

// keyframesIn returns, in order, the frames that have a keyframe of the end of a frame in the range.
func (s *Session) keyframesIn(frames Range) (found []uint64) {
	for _, k := range s.index.Keyframes {
		if !k.Jump && k.Frame > 0 && frames.has(k.Frame-1) && s.has(k.Frame) && s.has(k.Frame-1) {
			if used, _ := s.index.Find(k.Frame); used.Position == k.Position {
				found = append(found, k.Frame)
			}
		}
	}
	slices.Sort(found)
	return found
}

func (s *Session) mustHaveRange(frames Range) error {
	if frames.First > frames.Last {
		return fmt.Errorf("debugger: the range %d-%d ends before it starts", frames.First, frames.Last)
	}
	return s.mustHave(frames.First, frames.Last)
}
