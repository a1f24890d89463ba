// Package window shows a view of a pipeline in a resizable window, and posts
// the keyboard, the mouse and gamepads to the pipeline's input inbox.
//
//	w := window.New(p, window.Config{Title: "Game", View: view}, stage.After("world"))
//	err := w.Run(ctx) // in place of p.Run, on the main goroutine
//
// The window refreshes at the display's rate on the main goroutine, and the
// pipeline runs at its own on another. Pictures go one way through a mailbox
// and events the other way through an inbox, so neither side holds up the other.
//
// Importing the package opens nothing, so one program can have both a window
// and a headless mode. It is built on Ebitengine, which allows one window in
// the life of a process.
package window
