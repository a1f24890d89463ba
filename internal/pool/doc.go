// Package pool runs the frames of all of a process's pipelines on one set of pinned workers.
//
// It has two levels. A [Pool] is one pipeline's: a graph of tasks, and the threads
// that share a frame of it. Those threads are roles, not goroutines. The scheduler
// is the process's: its workers take the roles, one at a time.
//
//	scheduler   frames by deadline (queue.go)      calls for help (crew.go)
//	                     |                                  |
//	workers (worker.go)  | the first that is there          | any that is idle
//	                     v                                  v
//	Pool              thread 0 --- posts lanes ---> threads 1 to N (tickets.go)
//	                     ^------------ barrier -------------'
//
// Tasks are dealt into one lane for each thread, from their measured costs (lanes.go,
// tuner.go). A ticket belongs to whoever claims it, and the barrier counts tickets, so a
// frame needs no thread but thread 0, and the others may come late, leave early or never
// come. A task can spread loops over the idle threads in the same way (loop.go). Any
// goroutine can be thread 0 instead of a worker, which is how a host steps a pipeline.
//
// Designs that lose to this one:
//   - Counting down each task's dependencies puts a contended write on every edge, where
//     here an edge within a lane stays in one cache.
//   - Waking workers for each frame costs 15 µs or more, where here they wake themselves.
//   - A fixed thread 0 waits out the time slice of any program that has taken its CPU.
//   - Threads for each pipeline outnumber the CPUs, and then spin against each other.
package pool
