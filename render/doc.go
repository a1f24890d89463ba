// Package render draws 2D pictures: antialiased shapes, sprites and text.
//
// Drawing has two steps. Code records commands into a [List], which is cheap,
// and any number of lists can be recorded at once. A [Renderer] then merges the
// lists of a [Scene] by layer, and paints them tile by tile on all threads. It
// needs no display, and gives the same pixels for any number of threads.
//
// In a pipeline, each stage records into its own list, which it gets from
// [Record], and a [View] stage draws the lists that it names. Several views can
// show the same lists, each with its own camera, size and rate, in step with
// the frame or async. A view hands its pictures to a [Sink], such as [PNG] or
// [GIF]. Package render/window shows a view on the screen.
//
// Text may be in any script and direction; see [Font] and [TextStyle].
//
// A command with a NaN or an infinity in it draws nothing. Huge shapes are cut
// to the picture first, so they cost only what can be seen.
package render
