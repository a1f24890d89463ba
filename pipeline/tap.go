package pipeline

// A tap follows a run from inside, as recording, replay and hashing do. Thread 0
// calls it, while no synchronous stage runs.
type tap interface {
	// prepare comes before any Init. It may change the config, and set the world to Replaying.
	prepare(*Pipeline) error
	// start comes once the plan is linked.
	start(*Pipeline) error
	// beforeFrame comes before the gather. ErrStopped ends the run cleanly, without that frame.
	beforeFrame(number uint64) error
	// afterGather comes before any handler or stage runs.
	afterGather(number uint64)
	// afterFrame comes after the barrier, also when a stage has failed.
	afterFrame(number uint64, failures []error) error
	// close comes at the end, even if prepare or start never did.
	close() error
}
