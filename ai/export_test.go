package ai

import "testing"

// LimitIndex lowers the limits on an index until the test ends.
func LimitIndex(t testing.TB, jumpBytes, landmarkCells int) {
	oldBytes, oldCells := mostJumpBytes, mostLandmarkCells
	mostJumpBytes, mostLandmarkCells = jumpBytes, landmarkCells
	t.Cleanup(func() { mostJumpBytes, mostLandmarkCells = oldBytes, oldCells })
}

// HasJumps reports whether the grid's index has them.
func (g *Grid) HasJumps() bool { return g.jumps != nil }
