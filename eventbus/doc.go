// Package eventbus holds the parts that carry events between goroutines. The
// pipeline runs on them, and each also works alone.
//
//   - [SPSC] and [MPSC] are bounded lock-free queues with one consumer.
package eventbus
