// Package timer keeps millions of timers at a few nanoseconds each.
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
// A Wheel does the job of a timing wheel without its buckets, whose cascades and
// sweeps take milliseconds at a million timers. A timer is written once, into the
// next free slot, and a tree of minimums over the slots leads Advance to those
// that are due. Only they are sorted, so a timer that is stopped in time never is.
package timer
