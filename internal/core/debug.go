package core

import (
	"reflect"
	"slices"
)

// A Stepper runs a replay a frame at a time, for the debugger. One goroutine may use it at a time.
type Stepper interface {
	World() *World
	// Number returns the frame that runs next.
	Number() uint64
	// Seek is Pipeline.Seek, but compares nothing with the journal. With remember, it
	// saves checkpoints near the frame, which make the frames just before it quick to reach.
	Seek(frame uint64, remember bool, cancelled func() error) error
	// Run runs one frame, with the Presentation stages if shown. If gathered is not nil, it is called before
	// any stage, and the stages then run one at a time. What the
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

// Visible yields the stage's state by name, for the debugger: what it has declared or hashed, and then in brackets
// its timers and the like, and the snapshots by which it steers the simulation.
func (s *Stage) Visible(yield func(name string, pointer reflect.Value) bool) {
	isPointer := func(state State) bool { return reflect.TypeOf(state.Value).Kind() == reflect.Pointer }
	for i, state := range s.States {
		twin := slices.ContainsFunc(s.States[:i], func(other State) bool { return other.Name == state.Name && isPointer(other) })
		if isPointer(state) && !twin && !yield(state.Name, reflect.ValueOf(state.Value)) {
			return
		}
	}
	for _, state := range s.kept {
		if !yield(state.Name, reflect.ValueOf(state.Value)) {
			return
		}
	}
	for _, p := range s.publishers {
		if !p.topic.mustSave() { // a keyframe does not hold it
			continue
		}
		pointer := reflect.New(reflect.PointerTo(p.key.Type))
		if latest := p.topic.now.latest; latest != nil {
			pointer = reflect.NewAt(p.key.Type, latest.value)
		}
		if !yield("(snapshot "+p.key.String()+")", pointer) {
			return
		}
	}
}
