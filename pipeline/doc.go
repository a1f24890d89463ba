// Package pipeline runs stages as a sequence of frames, on all cores.
//
// Make a [Pipeline], give it inboxes and stages, and call Run:
//
//	p := pipeline.New(pipeline.Config{Rate: 128})
//	shots := pipeline.NewInbox[Shot](p, "shots")
//	p.Add("combat", &Combat{})
//	p.Add("health", &Health{}, stage.After("combat"))
//	err := p.Run(ctx)
//
// In each frame thread 0 waits for the deadline, gathers timed events, async
// results and inbox posts, runs the fast paths, and posts the other stages to
// pinned workers. It runs stages too, until the barrier. Then it hands async
// stages their ticks.
//
// A host with a loop of its own calls [Pipeline.Step], [Pipeline.Advance] or
// [Pipeline.StepBefore] instead of Run, and then [Pipeline.Close].
package pipeline
