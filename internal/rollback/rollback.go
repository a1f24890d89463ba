// Package rollback is what package netplay and package pipeline need of each other, so
// that neither has to export it. The pipeline runs frames; a session says which, and on what.
package rollback

import (
	"reflect"
	"time"

	"github.com/framerail/framerail/internal/untyped"
)

// Role is a process's part in a match.
type Role uint8

// The roles.
const (
	Solo Role = iota // no other process takes part, so the plan need not be saveable
	Host
	Guest
)

// The inboxes that a session fills itself, before each frame that it runs.
const (
	InputsInbox   = "(inputs)"
	PresenceInbox = "(presence)"
)

// SeatsStage is the stage that a session adds. It is not hashed, since its state follows from the inputs
// alone, and its place in the plan depends on when a program opens its session.
const SeatsStage = "(seats)"

// MaxWindow is the most frames that a guest may have shown and not confirmed.
const MaxWindow = 255

// Attach hands the frames of a *pipeline.Pipeline that has not started to a session. A guest takes the seed.
var Attach func(pipeline any, role Role, seed uint64, session Session) Engine

// Session decides what a tick of the pipeline's clock does. Thread 0 calls it.
type Session interface {
	// Tick runs any number of frames. At most the last is not Hidden.
	Tick() error
	// Close comes once, with the failure that ended the run, if there was one.
	Close(failure error)
}

// Frame says how to run a frame.
type Frame struct {
	Guessed bool   // it will be run again, so it must leave no trace outside the simulation
	Hidden  bool   // Presentation stages and observers sit it out
	Outside []byte // on a guest: what AppendOutside gave the host for it
}

// Report is what the session adds to the record of the next frame that is shown.
type Report struct {
	RoundTrip time.Duration
	Nudge     float64 // the next tick should come this part of a period sooner
}

// Engine is the pipeline, for use inside Tick.
type Engine interface {
	// Number returns the frame that runs next.
	Number() uint64
	// Shown returns the frame after the last one that Presentation stages saw.
	Shown() uint64
	// Preview appends the events of a type that input inboxes will give the next frame that is shown.
	Preview(event reflect.Type, to untyped.Slice) untyped.Slice
	// Run runs a frame. Before the first of some guessed frames, it saves the simulation.
	Run(Frame) error
	// Rewind takes back the guessed frames. With wrong, Presentation stages are told of a correction.
	Rewind(wrong bool) error
	// Stopping reports whether the run is over.
	Stopping() bool
	// Jumped reports whether a checkpoint has been restored since the last call.
	Jumped() bool
	Report(Report)
	// TakeNudge returns the last Report's, once, for whoever keeps the clock.
	TakeNudge() float64

	// AppendOutside appends what entered the last frame from outside, the session's inboxes apart.
	AppendOutside(to []byte) ([]byte, error)
	// Hash covers all confirmed frames.
	Hash() uint64
	// Results returns the hashes that the last confirmed frame added. It is valid until the next.
	Results() []byte
	// Differ names the first result in which two Results differ.
	Differ(ours, theirs []byte) (stage, what string)
	// Simulation lists the stages that every peer must have.
	Simulation() []string

	// Save returns a function that writes out the present checkpoint, on any goroutine.
	Save() (func() ([]byte, error), error)
	// Load restores a written checkpoint. With jump, Presentation stages are told that time has jumped.
	Load(checkpoint []byte, jump bool) error
}
