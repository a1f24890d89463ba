// Package stage is the contract between a pipeline and the code that it runs.
//
// A [Stage] declares in Init what it reads and writes, and works in Tick:
//
//	stage.New(func(s *stage.Setup) stage.Func {
//		shots, hits := stage.Read[Shot](s), stage.Write[Hit](s)
//		return func(f *stage.Frame) error {
//			for _, shot := range shots.Events() {
//				hits.Emit(Hit{Target: shot.Target})
//			}
//			return nil
//		}
//	})
//
// Stages share data in three ways:
//
//   - Events ([Read], [Write], [On]) are plain values, and each reader gets each one once.
//   - Snapshots ([Publish], [Latest]) are state, of which readers see the newest.
//   - Anything else is named with [Uses] and [Mutates], and stages that conflict run in turn.
//
// A stage sees another's events and snapshots in the same frame if it must run
// after that stage, and otherwise in the next. Timing never decides this, so a
// run gives the same result on any number of threads.
//
// Batches and snapshots are read-only, and borrowed until Tick returns. An event
// is copied with its slices and maps, so the sender may reuse them and a reader may
// keep them. What its pointers point to is shared, and must not change once emitted.
// The tag `framerail:"shared"` leaves a field out of the copy.
//
// A stage that declares what it keeps, with [Setup.State] or [Stateless], can be
// saved and taken back to an earlier frame.
package stage
