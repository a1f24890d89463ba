package ai

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/ai/internal/flood"
	"github.com/framerail/framerail/ai/internal/jump"
	"github.com/framerail/framerail/ai/internal/landmark"
	"github.com/framerail/framerail/ai/internal/region"
	"github.com/framerail/framerail/ai/internal/terrain"
	"github.com/framerail/framerail/ai/internal/weighted"
	"github.com/framerail/framerail/internal/state"
)

// CopyFrom makes g the same as src, index included, so that it goes on to give the same paths
// for the same work. It costs nothing if neither has changed since they were last the same.
// Pathfinders and flow fields keep following g. A zero Grid will do.
func (g *Grid) CopyFrom(src *Grid) {
	if g.stamp == src.stamp {
		return
	}
	state.Copy(&g.gridState, &src.gridState)
	g.stamp = src.stamp
	g.builds++
	g.indexed.Store(g.regions != nil)
}

// Hash returns a digest of the cells.
func (g *Grid) Hash() uint64 {
	if g.m == nil {
		return 0
	}
	return xxhash.Sum64(g.m.Cost)
}

// writtenGrid is stored in checkpoints. Which of two equally cheap paths a search finds depends on the
// index, and that on the changes that it has followed. So of a worn one, what scanning cannot tell is kept too.
type writtenGrid struct {
	Terrain
	Version uint64
	Indexed bool
	Worn    *wornIndex
}

type wornIndex struct {
	Regions  region.History
	Jumps    *jump.History
	Weighted bool
	Cells    *landmark.History
}

// MarshalBinary returns the grid in a form that another process can load.
func (g *Grid) MarshalBinary() ([]byte, error) {
	if g.m == nil {
		return nil, errors.New("ai: the grid is empty: make it with NewGrid or ReadGrid")
	}
	out := writtenGrid{Version: g.version, Indexed: g.regions != nil}
	if g.Snapshot(&out.Terrain); g.worn {
		out.Worn = &wornIndex{Regions: g.regions.History(), Weighted: g.cells != nil}
		if g.jumps != nil {
			out.Worn.Jumps = g.jumps.History()
		}
		if g.cells != nil && g.cells.Landmarks != nil {
			out.Worn.Cells = &g.cells.Landmarks.History
		}
	}
	return state.Marshal(&out)
}

// UnmarshalBinary loads what MarshalBinary wrote. After an error the grid is unchanged.
func (g *Grid) UnmarshalBinary(data []byte) error {
	var in writtenGrid
	err := state.Unmarshal(data, &in)
	if err == nil {
		err = checkSize(in.Size.X, in.Size.Y)
	}
	if err == nil && len(in.Costs) != in.Size.X*in.Size.Y {
		err = errDamaged
	}
	if err != nil {
		return fmt.Errorf("ai: loading a grid: %w", err)
	}
	loaded := gridOf(terrain.New(in.Size, in.Costs))
	if loaded.version = in.Version; in.Worn != nil && !loaded.resume(in.Worn) {
		return fmt.Errorf("ai: loading a grid's index: %w", errDamaged)
	}
	if in.Worn == nil && in.Indexed {
		if g.regions != nil && !g.worn && g.version == in.Version && g.m.Size == in.Size && slices.Equal(g.m.Cost, loaded.m.Cost) {
			return nil // it has that very index
		}
		loaded.buildIndex()
	}
	g.gridState, g.stamp = loaded.gridState, loaded.stamp
	g.builds++
	g.indexed.Store(g.regions != nil)
	return nil
}

var errDamaged = errors.New("it is damaged")

// resume rebuilds an index, and reports whether its history fits the cells.
func (g *Grid) resume(worn *wornIndex) bool {
	g.index = index{regions: new(region.Labels), worn: true}
	if !g.regions.Resume(g.m, worn.Regions) {
		return false
	}
	if worn.Jumps != nil {
		if g.jumps = jump.Resume(g.m, g.regions, mostJumpBytes, worn.Jumps); g.jumps == nil {
			return false
		}
	}
	if worn.Weighted {
		g.cells = weighted.New(g.m, g.regions, mostLandmarkCells)
		if worn.Cells != nil && g.cells.Landmarks != nil && !g.cells.Landmarks.Resume(worn.Cells) {
			return false
		}
	}
	g.fitIndex()
	return true
}

// CopyFrom gives f the goals and directions of src. It keeps its own grid, if it has one: save that too if it changes.
func (f *FlowField) CopyFrom(src *FlowField) {
	if f.grid = cmp.Or(f.grid, src.grid); f.stamp == src.stamp {
		return
	}
	f.goals, f.version, f.stamp = append(f.goals[:0], src.goals...), src.version, src.stamp
	f.flood.Cost, f.flood.Step = append(f.flood.Cost[:0], src.flood.Cost...), append(f.flood.Step[:0], src.flood.Step...)
}

// Hash returns a digest of the directions.
func (f *FlowField) Hash() uint64 { return xxhash.Sum64(f.flood.Step) }

// writtenField holds the whole field, since the grid may have changed since it was filled.
type writtenField struct {
	Goals   []image.Point
	Version uint64
	Costs   []int64
	Steps   []uint8
}

// MarshalBinary returns what CopyFrom copies, in a form that another process can load.
func (f *FlowField) MarshalBinary() ([]byte, error) {
	return state.Marshal(&writtenField{f.goals, f.version, f.flood.Cost, f.flood.Step})
}

// UnmarshalBinary loads what MarshalBinary wrote, into a field that NewFlowField made for a grid of the same size.
func (f *FlowField) UnmarshalBinary(data []byte) error {
	var in writtenField
	if err := state.Unmarshal(data, &in); err != nil {
		return fmt.Errorf("ai: loading a flow field: %w", err)
	}
	if f.grid == nil || len(in.Costs) != len(f.grid.m.Cost) || len(in.Steps) != len(in.Costs) {
		return errors.New("ai: a saved flow field needs one to load into: make that with NewFlowField, for a grid of the same size")
	}
	f.CopyFrom(&FlowField{goals: in.Goals, version: in.Version, stamp: newStamp(), flood: flood.Field{Cost: in.Costs, Step: in.Steps}})
	return nil
}
