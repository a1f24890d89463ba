// Package debugger answers questions about a recorded run: what the state was after any stage
// of any frame, which stage last changed a value, and where a condition first held.
//
//	s, err := debugger.Open("run.journal", config, build)
//	defer s.Close()
//	change, err := s.Previous(ctx, debugger.Position{Frame: 9000}, "players[3].Score")
//	fmt.Println(change.Stage, change.At.Frame, change.Before, change.After)
//
// It needs nothing of the program but the state that its stages declare. A program that uses
// bench.Main has it as --ask and --debug.
//
// # Paths
//
// A path starts with the name of a state, which is "stage:name", or only the name if no other
// stage has it. Fields, indexes and keys follow: players[3].Score, or offers["two words"].
//
// # Readable forms
//
// A type with the method Inspect() any is shown as what that returns, as a physics world and an
// entity world are. If that is a large map, InspectPart(key string) any can return one entry, or nil.
// A stage with the method Picture() *image.RGBA, such as a render.View or a window, gives the picture.
package debugger
