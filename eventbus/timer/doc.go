// Package timer keeps millions of timers at a few nanoseconds each.
//
// A [Wheel] has one owner, who passes the time in. It never reads a clock, so it
// suits simulated time: timers fire by exact due time, then in the order they
// were made, however the time is cut into steps.
package timer
