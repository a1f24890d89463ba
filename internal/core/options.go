package core

import "time"

// Backlog is stage.Backlog.
type Backlog uint8

// The values match those of stage.Backlog.
const (
	Conserve Backlog = iota
	Drop
	Combine
)

// Failure is stage.Failure.
type Failure uint8

// The values match those of stage.Failure.
const (
	StopPipeline Failure = iota
	SkipFrame
	DisableStage
)

// Options is the sum of a stage's options.
type Options struct {
	After, Before []string
	Uses, Mutates []any

	Inline, Main, Async, External bool
	Stateless, Presentation       bool

	Backlog   Backlog
	Limit     int
	LandAfter int
	Every     int
	Substeps  int // of a group
	Budget    time.Duration
	OnFailure Failure
	Disabled  bool

	Mistakes []string // each completes a sentence that starts with the stage's name
}

// Apply adds stage.Options to o.
func Apply[Option ~func(*Options)](o *Options, opts []Option) {
	for _, opt := range opts {
		if opt == nil {
			o.Mistakes = append(o.Mistakes, "has a nil option; leave it out")
			continue
		}
		opt(o)
	}
}
