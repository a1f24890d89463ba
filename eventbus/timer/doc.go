// Package timer keeps millions of timers, on simulated time or by the wall clock.
//
// A [Wheel] has one owner, who passes the time in. It never reads a clock, so it
// suits simulated time: timers fire by exact due time, then in the order they
// were made, however the time is cut into steps.
//
// A [Scheduler] turns a wheel by the wall clock, on a goroutine of its own. It
// calls functions, or with [PostAfter] and [PostEvery] posts to an inbox. Use it
// for periods shorter than a frame, or unrelated to frames.
//
// Both hand out the same small handle, a [Timer].
//
// The wheel is hierarchical: starting and stopping a timer take constant time, and
// a distant timer moves to a finer level a few times before it fires.
package timer
