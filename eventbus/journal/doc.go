// Package journal reads and writes the log of a run: everything that entered
// each frame from outside, and what the frame made of it.
//
// Most programs never import it: Pipeline.Record and Pipeline.Replay do the
// work, and `framerail log` prints a journal. Use it to write a tool, or to
// log a loop of your own.
//
// A journal opens with a [Header] that lists its channels. A [Channel] is one
// producer's events on one topic, with the layout of their type, so a journal
// can be read without the program that wrote it. Frames follow. Each has
// inputs, which are committed before the frame runs so that a crash keeps its
// cause, and then results. Between two frames there may be a new header, or a
// [Keyframe], from which a reader can start.
//
// A [Writer] only encodes on the caller's goroutine; its own goroutine
// compresses, checksums and writes. A [Reader] checks all of that, in bounded
// memory, and tells a journal that was cut short ([ErrCut]) from one that is
// damaged ([ErrDamaged]). The bytes are specified in docs/journal-format.md.
package journal
