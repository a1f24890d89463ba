package component

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Navigator steers a [Movable] entity along the cheapest path on a grid. It
// searches when it is told where to go, inside the frame. For a crowd with one
// goal, use an ai.FlowField and [Scene.Steer].
//
// Actions: GoTo(x, y) or GoTo(entity), which fails if there is no way; Stop; and, from trusted originators, Reset.
type Navigator struct {
	Grid     *ai.Grid // a stage that changes it must declare Scene.Mutates
	Origin   geom.Vec // where the grid's corner lies
	CellSize float32  // 0 is 1
	OnArrive []Effect
}

type navigator struct {
	Navigator `framerail:"-"`
	onArrive  []effect `framerail:"-"`
	path      ai.Path  `framerail:"-"`
	next      int      // the point of path that it heads for; the last stands for goal
	goal      geom.Vec
	going     bool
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
	n.CellSize = cmp.Or(n.CellSize, 1)
	if s.finders[n.Grid] == nil {
		s.finders[n.Grid] = ai.NewPathfinder(n.Grid)
	}
	return attach(s, s.navigators, e, &navigator{Navigator: n, onArrive: onArrive})
}

// Detach implements [Component].
func (Navigator) Detach(s *Scene, e entity.ID) { s.navigators.Delete(e) }

func (s *Scene) defineNavigators() {
	s.finders = map[*ai.Grid]*ai.Pathfinder{}
	k := define(s, &s.navigators, "Navigator")
	k.release = s.halt
	k.on("GoTo(x|entity, y)", func(n **navigator, c *entity.Call) error {
		goal, err := s.goalParam(c)
		if err != nil {
			return err
		}
		return s.plan(c.Entity, *n, goal)
	})
	stop := func(n **navigator, c *entity.Call) error { s.halt(c.Entity, *n); return nil }
	k.on("Stop", stop)
	k.onTrusted("Reset", stop)
}

func (s *Scene) goalParam(c *entity.Call) (geom.Vec, error) {
	if c.Param(0) == "" || c.Param(1) != "" {
		return vecParam(c, 0)
	}
	other, err := s.world.Find(c.Param(0))
	return s.Position(other), err
}

func (s *Scene) plan(e entity.ID, n *navigator, goal geom.Vec) error {
	s.halt(e, n)
	from := ai.CellAt(s.Position(e).Sub(n.Origin).Scale(1 / n.CellSize))
	to := ai.CellAt(goal.Sub(n.Origin).Scale(1 / n.CellSize))
	if !s.finders[n.Grid].FindInto(&n.path, from, to) {
		return fmt.Errorf("no path leads from cell %v to cell %v", from, to)
	}
	n.Grid.Smooth(&n.path)
	n.next, n.goal, n.going = min(1, len(n.path.Points)-1), goal, true
	return nil
}

func (s *Scene) halt(e entity.ID, n *navigator) {
	if n.going {
		n.going = false
		s.Steer(e, geom.Vec{})
	}
}

func (s *Scene) updateNavigators() {
	visit(s, s.navigators, func(e entity.ID, n *navigator) {
		m := s.movers.Get(e)
		if !n.going || m == nil {
			return
		}
		// Within reach counts as there. It covers a frame's travel, or a fast entity would circle the point.
		at, reach := s.Position(e), max(n.CellSize/4, m.Speed*s.dt)
		for ; n.next < len(n.path.Points); n.next++ {
			point := n.goal
			if n.next < len(n.path.Points)-1 {
				point = ai.Center(n.path.Points[n.next]).Scale(n.CellSize).Add(n.Origin)
			}
			if way := point.Sub(at); way.LenSq() > reach*reach {
				s.Steer(e, way.Unit().Scale(m.Speed))
				return
			}
		}
		s.halt(e, n)
		if err := s.fire(n.onArrive, entity.Here, e, 0); err != nil {
			s.report(fmt.Errorf("component: Navigator of %s: %w", s.world.Name(e), err))
		}
	})
}
