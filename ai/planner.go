package ai

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/framerail/framerail/stage"
)

// PlannerConfig sets up a Planner. The zero value is a good start.
type PlannerConfig struct {
	// Work is the budget of one tick, in the units of Pathfinder.Work; 0 is 10,000. A search is
	// never cut short: one that overdraws the budget is paid for out of the next ticks.
	Work int
	// Lanes is how many searches can run at once; 0 is 8. It decides which frame answers a request,
	// so it is a setting, and not the thread count.
	Lanes int
	// Queue is how many requests may wait; 0 is 65,536. Any more are answered as Refused.
	Queue int
	// Topic names all of the Planner's events, for a pipeline with several grids.
	Topic stage.Topic
}

// Planner is a stage that answers each PathRequest with a PathResult, oldest first, searching in
// parallel under a budget. Which frame answers which request does not depend on the clock or the
// thread count, unless the stage is async.
//
// It searches its own copy of a grid. Change that with SetCell events, or keep it in step with a grid
// of yours by publishing Terrain snapshots.
type Planner struct {
	config  PlannerConfig
	grid    *Grid
	finders []*Pathfinder // each serves every len(finders)-th of the able lanes
	lanes   []lane
	agenda
	able  []*lane // those in credit this tick
	serve func(stage.Chunk)

	requests *stage.Reader[PathRequest]
	changes  *stage.Reader[SetCell]
	terrain  *stage.View[Terrain]
	results  *stage.Writer[PathResult]
	backlog  *stage.Writer[PathBacklog]
}

// agenda is what a Planner remembers, beside its grid.
type agenda struct {
	credits []int // by lane
	waiting []PathRequest
}

// A lane serves every len(able)-th waiting request. During a tick, one chunk owns it.
type lane struct {
	credit  *int
	path    Path
	answers []PathResult
	emitted int // of answers
}

// NewPlanner returns a Planner for a copy of g as it is now.
func NewPlanner(g *Grid, config PlannerConfig) *Planner {
	config.Work, config.Lanes, config.Queue = cmp.Or(config.Work, 10_000), cmp.Or(config.Lanes, 8), cmp.Or(config.Queue, 1<<16)
	p := &Planner{config: config}
	if g != nil {
		p.grid = g.Clone()
	}
	return p
}

// Init declares the Planner's events and indexes its grid.
func (p *Planner) Init(s *stage.Setup) error {
	c := p.config
	if p.grid == nil {
		return errors.New("ai: the planner has no grid: pass one from NewGrid or ReadGrid to NewPlanner")
	}
	if c.Work < 0 || c.Queue < 0 || c.Lanes < 0 || c.Lanes > maxLanes {
		return fmt.Errorf("ai: the planner has Work %d, Queue %d and Lanes %d: none may be negative, and Lanes is at most %d", c.Work, c.Queue, c.Lanes, maxLanes)
	}
	p.requests, p.changes = stage.Read[PathRequest](s, c.Topic), stage.ReadKept[SetCell](s, c.Topic)
	p.terrain = stage.Latest[Terrain](s, c.Topic)
	p.results, p.backlog = stage.Write[PathResult](s, c.Topic), stage.Write[PathBacklog](s, c.Topic)
	// An event with a reader keeps a pipeline that is paced by events running until the queue is empty.
	stage.Read[PathBacklog](s, c.Topic)
	p.lanes, p.credits = make([]lane, c.Lanes), make([]int, c.Lanes)
	p.grid.needIndex()
	p.serve = p.serveLanes
	s.State("grid", p.grid)
	s.State("agenda", &p.agenda)
	return nil
}

const (
	maxLanes        = 256
	mostSearchBytes = 256 << 20 // past which lanes take turns
)

// Tick applies cell changes, then answers as many requests as the budget allows.
func (p *Planner) Tick(f *stage.Frame) error {
	if err := p.followTerrain(); err != nil {
		return err
	}
	p.grid.edit(func(e *editor) {
		for _, change := range p.changes.Events() {
			e.set(change.Cell, change.Cost)
		}
	})
	p.grid.Settle(p.config.Work / 4)

	share := max(p.config.Work/len(p.lanes), 1)
	for len(p.credits) < len(p.lanes) { // it was saved with fewer lanes
		p.credits = append(p.credits, 0)
	}
	for i := range p.lanes {
		p.credits[i] = min(p.credits[i], 0) + share
		p.lanes[i].credit = &p.credits[i]
	}
	p.waiting = append(p.waiting, p.requests.Events()...)
	if len(p.waiting) == 0 {
		return nil
	}
	p.able = p.able[:0]
	for i := range p.lanes {
		if p.credits[i] > 0 {
			p.able = append(p.able, &p.lanes[i])
		}
	}
	p.fitFinders()
	f.For(min(len(p.finders), len(p.able), len(p.waiting)), 1, p.serve)
	p.emit()
	return nil
}

func (p *Planner) fitFinders() {
	count := min(max(mostSearchBytes/p.grid.searchBytes(), 1), len(p.lanes))
	p.finders = slices.Delete(p.finders, min(count, len(p.finders)), len(p.finders))
	for len(p.finders) < count {
		p.finders = append(p.finders, NewPathfinder(p.grid))
	}
}

func (p *Planner) serveLanes(c stage.Chunk) {
	for i := c.Lo; i < min(len(p.able), len(p.waiting)); i += len(p.finders) {
		p.serveLane(i, p.finders[c.Lo])
	}
}

func (p *Planner) serveLane(number int, finder *Pathfinder) {
	l := p.able[number]
	l.answers, l.emitted = l.answers[:0], 0
	for i := number; i < len(p.waiting) && *l.credit > 0; i += len(p.able) {
		request := p.waiting[i]
		finder.FindInto(&l.path, request.From, request.To)
		*l.credit -= finder.Work()
		if request.Smooth {
			p.grid.Smooth(&l.path)
			*l.credit -= smoothWork(l.path)
		}
		l.answers = appendResults(l.answers, request, l.path)
	}
}

// smoothWork stands for the time that smoothing took, in the units of a search.
func smoothWork(path Path) int { return int(path.Length) / 4 }

// emit sends the answers in the order of the requests, and keeps the rest waiting.
func (p *Planner) emit() {
	kept := p.waiting[:0]
	for i, request := range p.waiting {
		switch {
		case len(p.able) > 0 && p.able[i%len(p.able)].emitNext(p.results):
		case len(kept) < p.config.Queue:
			kept = append(kept, request)
		default:
			p.results.Emit(PathResult{PathRequest: request, Refused: true})
		}
	}
	if p.waiting = kept; len(kept) > 0 {
		p.backlog.Emit(PathBacklog{Waiting: len(kept)})
	}
}

// emitNext sends every part of the lane's next answer, and reports whether it had one.
func (l *lane) emitNext(out *stage.Writer[PathResult]) bool {
	for l.emitted < len(l.answers) {
		part := &l.answers[l.emitted]
		l.emitted++
		if out.Emit(*part); !part.More {
			return true
		}
	}
	return false
}

func (p *Planner) followTerrain() error {
	t, size := p.terrain.Get(), p.grid.m.Size
	if t == nil {
		return nil
	}
	if t.Size != size || len(t.Costs) != size.X*size.Y {
		return fmt.Errorf("ai: a Terrain of size %v with %d cells reached a planner whose grid has size %v: fill it with Snapshot of a grid of that size", t.Size, len(t.Costs), size)
	}
	p.grid.edit(func(e *editor) {
		for y := range size.Y {
			if row := t.Costs[y*size.X:][:size.X]; !bytes.Equal(row, p.grid.m.Row(y)) {
				for x, cost := range row {
					e.set(image.Pt(x, y), Cost(cost))
				}
			}
		}
	})
	return nil
}
