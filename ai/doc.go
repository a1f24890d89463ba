// Package ai finds paths on grids. Its subpackages move agents (steer) and decide what they do (behave).
//
// A [Grid] holds a cost for each cell; make one with [NewGrid] or [ReadGrid], and change it at any
// time between searches. Paths move in eight directions, a diagonal step is √2 long, and no step cuts
// the corner of a blocked cell.
//
//   - A [Pathfinder] gives one agent a cheapest path: by jump-point search where the ground is
//     uniform, and by A* where it is weighted.
//   - A [FlowField] leads any number of agents to the same goals.
//   - [Grid.Visible] tests line of sight, and [Grid.Smooth] straightens a path with it.
//   - A [Planner] is a stage that answers [PathRequest] events, in parallel and under a budget.
//
// The same calls give the same paths on every run.
package ai
