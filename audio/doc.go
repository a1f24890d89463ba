// Package audio mixes sound in real time, as a plain library or as a stage.
//
// A [Clip] is a sound in memory, from a file or from samples, and [Music] is a file that is decoded as it plays. A
// [Bank] numbers them, so that a [Command] such as [Play] or [Stop] is a plain value.
//
// A [Mixer] takes commands on one goroutine and gives stereo samples on the same or another. Each sound is resampled,
// panned and added to a bus; the buses are filtered and added to [Master]; and a limiter keeps that within full
// scale. The same commands give the same samples, whatever the vector kernels or the size of the blocks.
//
// A [Stage] reads commands as events, and [Map] gives a sound to any other event. It plays to an [Output]: a
// [WAVFile], a [Sink], or the sound device in package audio/device.
package audio
