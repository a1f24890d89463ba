package core

// A Stepper runs a replay a frame at a time, for the debugger. One goroutine may use it at a time.
type Stepper interface {
	World() *World
	// Number returns the frame that runs next.
	Number() uint64
	// Seek is Pipeline.Seek, but compares nothing with the journal. With remember, it
	// saves checkpoints near the frame, which make the frames just before it quick to reach.
	Seek(frame uint64, remember bool, cancelled func() error) error
	// Run runs one frame, with the Presentation stages if shown. It calls gathered before any stage. What the
	// frame returned is outcome, and the replay can go on after it. After an err it cannot.
	Run(shown bool, gathered func()) (outcome, err error)
	// Restore takes the pipeline to a *pipeline.Checkpoint. No frame may run after it.
	Restore(checkpoint any) error
	// Record is Pipeline.StartRecording, but the frames keep their recorded times.
	Record(path string, flags map[string]string) error
}

// Package pipeline sets these, which take a *pipeline.Pipeline.
var (
	ProbeOf   func(pipeline any) *Probe           // of one that has not started
	StepperOf func(pipeline any) (Stepper, error) // of a replay that has
)

// TimeTicks has the stages of the present plan keep their Timing, even if nobody listens.
func (w *World) TimeTicks() {
	for _, s := range w.Stages {
		s.timed = true
	}
}
