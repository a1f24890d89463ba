package digest

import (
	"time"

	"github.com/framerail/framerail/bench/report"
	"github.com/framerail/framerail/pipeline"
)

// point is a report.Point without pointers.
type point struct {
	frame                 uint64
	at, latency, lateness time.Duration
	others, missed        uint64
	why                   blame
}

func (p *point) merge(q *point) {
	others, missed := p.others+q.others+1, p.missed+q.missed
	if q.latency > p.latency {
		*p = *q
	}
	p.others, p.missed = others, missed
}

// series holds a point for every frame. When it is full, neighbours merge and the
// slower one stays, so no spike is ever averaged away.
type series struct {
	points []point
	most   int
	each   uint64 // frames for one point
}

func (s *series) add(p *point) {
	n := len(s.points)
	if n > 0 && s.points[n-1].others+1 < s.each {
		s.points[n-1].merge(p)
		return
	}
	if n == s.most {
		for i := range n / 2 {
			s.points[i] = s.points[2*i]
			s.points[i].merge(&s.points[2*i+1])
		}
		s.points, s.each = s.points[:n/2], 2*s.each
	}
	s.points = append(s.points, *p)
}

func reportSeries(series []point, plan pipeline.Plan) []report.Point {
	points := make([]report.Point, len(series))
	for i, p := range series {
		points[i] = report.Point{Frame: p.frame, At: p.at, Latency: p.latency, Lateness: p.lateness, Others: p.others, Missed: p.missed}
		if p.why != (blame{}) {
			points[i].Blame = p.why.report(plan)
		}
	}
	return points
}
