// Package pipeline runs stages in a sequence of frames, on all cores.
//
// Make a [Pipeline], add inboxes and stages, and call Run:
//
//	p := pipeline.New(pipeline.Config{Rate: 128})
//	shots := pipeline.NewInbox[Shot](p, "shots")
//	p.Add("combat", &Combat{})
//	p.Add("health", &Health{}, stage.After("combat"))
//	err := p.Run(ctx)
//
// Package stage explains how to write a stage. Other goroutines send it events through an [Inbox].
//
// # A frame
//
// One thread, called thread 0, coordinates each frame. It waits until the frame is due, collects
// the events of timers, async stages and inboxes, and runs handlers and inline stages. Then it and
// the worker threads run the other stages in parallel, as far as their dependencies allow. When all
// are done, it queues a tick for each async stage.
//
// The dependencies are worked out once, before the first frame. The result is the [Plan].
//
// # Running from your own loop
//
// A program that has a loop of its own calls [Pipeline.Step], [Pipeline.Advance] or
// [Pipeline.StepBefore] instead of Run, and [Pipeline.Close] at the end.
//
// # Saving and replaying
//
// [Pipeline.Save] copies the whole pipeline into a [Checkpoint], and [Pipeline.Restore] goes back
// to one. [Pipeline.Record] writes each frame's inputs to a journal, from which [Pipeline.Replay]
// repeats the run exactly. [Check] finds stages that are not deterministic.
package pipeline
