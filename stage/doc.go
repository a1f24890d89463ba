// Package stage is the API for writing stages: the pieces of code that a pipeline runs in every frame.
//
// A [Stage] has two parts. Init runs once and declares what the stage reads and writes. Tick runs
// in every frame. [New] makes a stage from a closure:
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
// # Sharing data
//
// Stages run in parallel, so they must declare what they share. There are three ways:
//
//   - Events ([Read], [Write], [On]) are plain Go values. Each reader gets each event once.
//   - Snapshots ([Publish], [Latest]) are copies of a stage's state. Readers see the newest.
//   - Shared memory is declared with [Uses] and [Mutates]. Stages that conflict run one after
//     another.
//
// A stage that runs [After] another sees its events and snapshots in the same frame. Any other
// stage sees them in the next frame. Timing never decides this, so a run gives the same result on
// any number of threads.
//
// # Ownership
//
// The slice from [Reader.Events] and the snapshot from [View.Get] are read-only, and valid until
// Tick returns. An event is copied together with its slices and maps, so the sender may reuse them
// and a reader may keep them. Data behind a pointer is not copied, and must not change once the
// event is emitted. The same goes for a field tagged `framerail:"shared"`.
//
// # Saving
//
// Pass [Setup.State] a pointer to each variable that the stage carries from one frame to the next,
// or add the stage with [Stateless] if there are none. The pipeline can then be saved, restored,
// debugged and played online.
package stage
