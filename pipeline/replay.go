package pipeline

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
)

// ReplayOptions are the options of [Pipeline.Replay].
type ReplayOptions struct {
	// Paced starts each frame when the recorded one started. Otherwise they run back to back.
	Paced bool
	// From is the frame to start at, as by [Pipeline.Seek].
	From uint64
	// Frames stops the replay before the frame with this number. 0 leaves Config.Frames in force.
	Frames uint64
	// Unchecked carries on where the stages no longer do what was recorded, to
	// try changed code on old input.
	Unchecked bool
}

// Replay feeds the run from the journal at path, with the recorded seed. Posts
// to inboxes are ignored, and what async and External stages gave the recorded
// run arrives in the same frames. Those stages do not tick, except that an async
// one that is saved may, to keep its state right. In a plan that can be saved,
// async Presentation stages are not recorded, and run as usual.
//
// The run ends with the journal. If a stage's events or state differ from what
// was recorded, it ends there with a [*Divergence]. A journal that was cut short
// replays as far as it goes, with a warning. The first Run or Step reports a
// journal that cannot be read, or does not fit the program.
//
// Replay panics once the pipeline has started.
func (p *Pipeline) Replay(path string, options ReplayOptions) {
	p.mustBeBuilding("Replay")
	if p.journaled().replayer != nil {
		p.refuse("Replay was called twice; a run has one journal")
	}
	p.journal.replayer, p.replays = &replayer{p: p, path: path, ReplayOptions: options}, true
}

// Replaying reports whether Replay has been called.
func (p *Pipeline) Replaying() bool { return p.replays }

type replayer struct {
	ReplayOptions
	p      *Pipeline
	path   string
	reader *journal.Reader
	next   *journal.Frame // the frame to run; nil after the last
	seeker

	header   *journal.Header // that these were matched with, and
	plan     *plan           // the plan
	controls []*feeder       // by the journal's channel; nil for others
	inputs   []*feeder       // likewise
	expected []*expectation  // likewise
	compared []*expectation  // in the order of the results
	said     map[string]bool // warnings

	// The recorded pace is measured from here.
	origin, originElapsed time.Duration
	scale                 float64
}

func (r *replayer) open() (err error) {
	p := r.p
	if r.reader, err = journal.Open(r.path); err != nil {
		return err
	}
	header := r.reader.Header()
	if header.Rate != p.config.Rate {
		return r.misfit(fmt.Errorf("it was recorded at %v Hz, and the program runs at %v", header.Rate, p.config.Rate))
	}
	p.config.Seed, p.world.Replaying, p.world.Resuming = header.Seed, true, r.resumes
	if !r.resumes {
		p.config.Pace = Free
	}
	if r.Frames > 0 {
		p.config.Frames = r.Frames
	}
	return nil
}

func (r *replayer) start() error {
	r.noBeginning = r.p.save(&r.beginning)
	if err := r.advance(false); err != nil {
		return err
	}
	if r.next != nil && (r.next.NewHeader || r.next.Keyframe != nil) {
		return nil // the first frame has another plan
	} else if r.next == nil && (r.reader.Keyframe() != nil || r.reader.Ending() == nil) {
		return nil // there is no frame, and the header may be of a keyframe's plan, even one that was cut off
	}
	return r.match()
}

// advance reads ahead, so that the end is known before another frame is waited for.
func (r *replayer) advance(failed bool) (err error) {
	r.next, err = r.reader.Next()
	logger := r.p.config.Logger
	switch {
	case r.resumes && (errors.Is(err, journal.ErrCut) || errors.Is(err, io.EOF)):
		return nil
	case errors.Is(err, journal.ErrCut):
		logger.Warn("the replay ends early", "why", err)
	case !errors.Is(err, io.EOF):
		return err
	case r.reader.Ending().Error != "" && !failed:
		logger.Warn("the recorded run failed here, and the replay did not", "error", r.reader.Ending().Error)
	}
	r.p.world.Stop()
	return nil
}

// followJump restores the next frame's keyframe, if the recorded run jumped there or must is set.
func (r *replayer) followJump(must bool) error {
	if r.next == nil || r.next.Keyframe == nil || !r.next.Keyframe.Jump && !must {
		return nil
	}
	var c Checkpoint
	err := c.parse(r.next.Keyframe.Checkpoint)
	if err == nil && c.Frame() != r.next.Number {
		err = journal.ErrDamaged
	}
	if err == nil {
		err = r.p.restore(&c)
	}
	if err != nil {
		return fmt.Errorf("pipeline: the keyframe of frame %d in %s: %w", r.next.Number, r.path, err)
	}
	r.next.Keyframe = nil
	return nil
}

func (r *replayer) feedControls() error {
	if err := r.followJump(false); err != nil {
		return err
	}
	if r.header != r.reader.Header() {
		if err := r.matchControls(); err != nil {
			return err
		}
	}
	return r.feed(r.controls, r.next.Inputs)
}

func (r *replayer) feedInputs() error {
	if r.plan != r.p.plan {
		if err := r.match(); err != nil {
			return err
		}
	}
	if err := join(r.feed(r.inputs, r.next.Inputs), r.feed(r.inputs, r.next.Results)); err != nil {
		return err
	}
	if s := r.p.world.Misordered(r.p.number); s != nil {
		return r.misfit(fmt.Errorf("the events of stage %q had other handlers in frame %d", s.Name, r.p.number))
	}
	return nil
}

func (r *replayer) feed(feeders []*feeder, batches []journal.Batch) error {
	for _, batch := range batches {
		if f := feeders[batch.Channel]; f != nil {
			if err := f.feed(r, batch); err != nil {
				return fmt.Errorf("pipeline: replaying frame %d of %s: %w", r.p.number, r.path, err)
			}
		}
	}
	return nil
}

// A feeder gives one of the journal's channels to one of the program's sources.
type feeder struct {
	*outsideInput // nil if the program has no such source
	channel       *journal.Channel
	converts      bool // their layouts differ
}

func (f *feeder) feed(r *replayer, batch journal.Batch) (err error) {
	switch {
	case f.outsideInput == nil:
		return fmt.Errorf("stage %q changed the recorded run, and is not the same in this program", f.channel.Source)
	case batch.Count > len(batch.Data)/f.codec.MinSize() && !f.converts, batch.Count > 1 && f.About().Kind == core.Snapshot,
		f.converts && uintptr(batch.Count)*f.About().Type.Size() > 16*journal.MaxFrameSize:
		return fmt.Errorf("%w: a batch from %q has an impossible count", journal.ErrDamaged, f.channel.Source)
	}
	var rest []byte
	var notes []string
	if first := f.Feed(r.p.number, batch.Count); f.converts {
		rest, notes, err = state.TypeOf(f.About().Type).Convert(first, batch.Count, f.channel.Layout, batch.Data)
	} else {
		rest, err = f.codec.Decode(first, batch.Count, batch.Data)
	}
	for _, note := range notes {
		r.warn("the journal differs from the program", "how", note)
	}
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%w: bytes follow its last event", codec.ErrMalformed)
	}
	if refusal, ok := errors.AsType[*codec.UnmarshalError](err); ok {
		return fmt.Errorf("a batch from %q: %w", f.channel.Source, refusal)
	} else if errors.Is(err, codec.ErrMalformed) {
		return fmt.Errorf("%w: a batch from %q: %w", journal.ErrDamaged, f.channel.Source, err)
	}
	return err
}

func (r *replayer) compareAndAdvance(failures []error) error {
	if r.next.Finished && !r.Unchecked && !r.unheeded {
		if divergence := r.compare(r.next); divergence != nil && r.resumes {
			r.p.config.Logger.Warn("the recovered run differs from the recorded one, and goes on as this program has it", "how", divergence)
			r.Unchecked = true
		} else if divergence != nil {
			return divergence
		}
	}
	if r.next.Number+1 == r.p.config.Frames {
		return nil // Whatever lies beyond was not asked for.
	}
	return r.advance(failures != nil)
}

// awaitRecorded is await for a Paced replay.
func (c *pacing) awaitRecorded() (at slot, due bool) {
	r := c.p.journal.replayer
	if r.next == nil {
		return at, false // a seek has gone to the end
	}
	if !c.ticking || r.scale != c.state.scale {
		c.ticking = true
		r.origin, r.originElapsed, r.scale = clock.Now(), r.next.Elapsed, c.state.scale
	}
	deadline := r.origin + time.Duration(float64(r.next.Elapsed-r.originElapsed)/r.scale)
	return slot{due: deadline, start: deadline, period: c.schedule.period()}, c.sleepUntil(deadline)
}
