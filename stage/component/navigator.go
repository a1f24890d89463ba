package component

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Navigator steers a [Movable] entity along the cheapest path on a grid. It
// searches inside the frame, when it is told where to go and whenever it is stuck. For a crowd with one
// goal, use an ai.FlowField and [Scene.Steer].
//
// Actions: GoTo(x, y) or GoTo(entity), which fails if there is no way; Stop; and, from trusted originators, Reset.
type Navigator struct {
	Grid     *ai.Grid // a stage that changes it must declare Scene.Mutates, and the grid as its State
	Origin   geom.Vec // where the grid's corner lies
	CellSize float32  // 0 is 1
	OnArrive []Effect
}

type navigator struct {
	grid             *ai.Grid `framerail:"shared"`
	onArrive         []effect `framerail:"shared"`
	origin, goal     geom.Vec
	cellSize, radius float32 // the second is half the body's width, in cells

	path    ai.Path
	next    int // the point of path that it heads for; one past the end stands for goal
	going   bool
	nearest float32 // that it has been to that point
	stalled float32 // the seconds since then
}

// Attach implements [Component].
func (n Navigator) Attach(s *Scene, e entity.ID) error {
	if n.Grid == nil || s.movers.Get(e) == nil || !n.Origin.Finite() {
		return errors.New("it needs a Grid, a finite Origin, and a Movable before it")
	}
	onArrive, err := parseEffects(n.OnArrive, false)
	if err := errors.Join(err, checkAmounts("CellSize", n.CellSize)); err != nil {
		return err
	}
	ai.NewPathfinder(n.Grid) // so that the grid is indexed now, and not at the first GoTo
	return attach(s, s.navigators, e, navigator{grid: n.Grid, onArrive: onArrive, origin: n.Origin, cellSize: cmp.Or(n.CellSize, 1)})
}

// Detach implements [Component].
func (Navigator) Detach(s *Scene, e entity.ID) { s.navigators.Delete(e) }

func (s *Scene) defineNavigators() {
	k := builtIn[navigator](s, "Navigator")
	s.navigators, s.finders, k.update = k.values, map[*ai.Grid]*ai.Pathfinder{}, s.updateNavigators
	k.Release = func(e entity.ID, n navigator) { s.halt(e, &n) }
	k.On("GoTo(x|entity, y)", func(n *navigator, c *entity.Call) error {
		goal, err := s.goalParam(c)
		if err != nil {
			return err
		}
		return s.plan(c.Entity, n, goal)
	})
	stop := func(n *navigator, c *entity.Call) error { s.halt(c.Entity, n); return nil }
	k.On("Stop", stop)
	k.OnTrusted("Reset", stop)
}

func (s *Scene) goalParam(c *entity.Call) (geom.Vec, error) {
	if c.Param(0) == "" || c.Param(1) != "" {
		return vecParam(c, 0)
	}
	other, err := s.world.Find(c.Param(0))
	return s.Position(other), err
}

func (n *navigator) inCells(pos geom.Vec) geom.Vec { return pos.Sub(n.origin).Scale(1 / n.cellSize) }

func (s *Scene) plan(e entity.ID, n *navigator, goal geom.Vec) error {
	s.halt(e, n)
	at := s.Position(e)
	from, to := ai.CellAt(n.inCells(at)), ai.CellAt(n.inCells(goal))
	if !s.finder(n.grid).FindInto(&n.path, from, to) {
		return fmt.Errorf("no path leads from cell %v to cell %v", from, to)
	}
	n.radius = min(s.halfWidth(e)/n.cellSize, widest)
	n.grid.SmoothWide(&n.path, n.clearance())
	// A body cannot stand on a goal that is close to a wall, so that moves toward the middle of its cell.
	middle, tries := ai.Center(to).Scale(n.cellSize).Add(n.origin), float32(8)
	for ; tries > 0 && !n.grid.Fits(n.inCells(goal), n.inCells(goal), n.radius); tries-- {
		goal = goal.Lerp(middle, 1/tries)
	}
	n.goal, n.going = goal, true
	n.headFor(0)
	return nil
}

// finder returns the pathfinder of a grid. A new grid, as each level and each load brings, drops those that no
// navigator uses, which would keep their grids' memory.
func (s *Scene) finder(grid *ai.Grid) *ai.Pathfinder {
	if s.finders[grid] == nil {
		used := map[*ai.Grid]*ai.Pathfinder{}
		for _, n := range s.navigators.All() {
			used[n.grid] = s.finders[n.grid]
		}
		s.finders, used[grid] = used, ai.NewPathfinder(grid)
	}
	return s.finders[grid]
}

// widest is the most room, in cells, that a path promises on each side.
const widest = 0.49

// halfWidth returns how far an entity's body reaches from its position, along either axis.
func (s *Scene) halfWidth(e entity.ID) float32 {
	if body := s.BodyOf(e); body.Index != 0 {
		if box, solid := s.config.Physics.Bounds(body); solid {
			at := s.Position(e)
			return max(box.Max.X-at.X, at.X-box.Min.X, box.Max.Y-at.Y, at.Y-box.Min.Y)
		}
	}
	return 0
}

// reach is how near to a turn counts as there, in cells: half of the room that a corridor leaves.
func (n *navigator) reach() float32 { return (0.5 - n.radius) / 2 }

// clearance is more than the radius, since a body that grazes a wall can catch on a seam between its tiles.
func (n *navigator) clearance() float32 { return n.radius + float32(n.reach()/2) }

func (n *navigator) headFor(next int) { n.next, n.nearest, n.stalled = next, math.MaxFloat32, 0 }

// point returns a point of the way, in cells.
func (n *navigator) point(i int) geom.Vec {
	if i < len(n.path.Points) {
		return ai.Center(n.path.Points[i])
	}
	return n.inCells(n.goal)
}

// advance passes the points that are done with, and reports whether the goal is one of them.
func (n *navigator) advance(at geom.Vec) (arrived bool) {
	for ; n.next < len(n.path.Points); n.headFor(n.next + 1) {
		// Near a turn it goes on as soon as the way is clear.
		distance := n.point(n.next).Sub(at).Len()
		if distance > n.reach() && (distance > 1 || !n.grid.Fits(at, n.point(n.next+1), n.clearance())) {
			return false
		}
	}
	return n.point(n.next).Sub(at).Len() <= 0.25
}

func (s *Scene) halt(e entity.ID, n *navigator) {
	if n.going {
		n.going = false
		s.Steer(e, geom.Vec{})
	}
}

// patience is the seconds without progress after which a navigator looks for a new path.
const patience = 0.5

func (s *Scene) updateNavigators(stage.Parallel) {
	visit(s, s.navigators, func(_ int, e entity.ID, n *navigator) {
		m := s.movers.Get(e)
		if !n.going || m == nil || s.dt == 0 {
			return
		}
		at := s.Position(e)
		if n.stalled > patience { // it has been pushed off its path, or the grid has changed
			if radius := s.halfWidth(e) / n.cellSize; radius > 0.5 && !n.grid.Fits(n.inCells(at), n.point(n.next), radius) {
				s.halt(e, n)
				s.report(fmt.Errorf("component: Navigator of %s has stopped: its body is %.2f cells wide, and does not fit along its path (use a grid of larger cells)", s.world.Name(e), 2*radius))
				return
			}
			s.replan(e, n)
		}
		canStop := s.Velocity(e).LenSq() <= m.Acceleration*n.cellSize/2 // within a quarter of a cell
		if n.advance(n.inCells(at)) && canStop {
			s.halt(e, n)
			if err := s.fire(n.onArrive, entity.Here, e, 0); err != nil {
				s.report(fmt.Errorf("component: Navigator of %s: %w", s.world.Name(e), err))
			}
			return
		}
		point := n.point(n.next).Scale(n.cellSize).Add(n.origin)
		if distance := point.Sub(at).Len(); distance < n.nearest-float32(n.cellSize*n.reach()/8) {
			n.nearest, n.stalled = distance, 0
		} else {
			n.stalled += s.dt
		}
		agent := steer.Agent{Pos: at, MaxSpeed: m.Speed, MaxAccel: m.Acceleration, Step: s.delta}
		s.Steer(e, agent.Arrive(point, 0))
	})
}

// replan keeps the old path if there is no new one, since whatever is in the way may yet move.
func (s *Scene) replan(e entity.ID, n *navigator) {
	fresh := *n
	if fresh.path = (ai.Path{}); s.plan(e, &fresh, n.goal) == nil {
		*n = fresh
	}
	n.stalled = 0
}
