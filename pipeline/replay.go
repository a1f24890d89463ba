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
)

// ReplayOptions are the options of [Pipeline.Replay].
type ReplayOptions struct {
	// Paced starts each frame when the recorded one started. Otherwise they run back to back.
	Paced bool
	// Frames stops the replay after this many frames. 0 leaves Config.Frames in force.
	Frames uint64
	// Unchecked carries on where the stages no longer do what was recorded, to
	// try changed code on old input.
	Unchecked bool
}

// Replay feeds the run from the journal at path, with the recorded seed. Posts
// to inboxes are ignored, and async and External stages do not tick: what they
// gave the recorded run arrives in the same frames.
//
// The run ends with the journal. If a stage's events or state differ from what
// was recorded, it ends there with a [*Divergence]. A journal that was cut short
// replays as far as it goes, with a warning. The first Run or Step reports a
// journal that cannot be read, or does not fit the program.
//
// Replay panics once the pipeline has started.
func (p *Pipeline) Replay(path string, options ReplayOptions) {
	j := p.journaled("Replay")
	if j.replayer != nil {
		p.mistakes = append(p.mistakes, errors.New("pipeline: Replay was called twice; a run has one journal"))
	}
	j.replayer = &replayer{p: p, path: path, ReplayOptions: options}
}

// Replaying reports whether Replay has been called.
func (p *Pipeline) Replaying() bool { return p.journal != nil && p.journal.replayer != nil }

type replayer struct {
	ReplayOptions
	p      *Pipeline
	path   string
	reader *journal.Reader
	next   *journal.Frame // the frame to run; nil after the last

	inputs   []*outsideInput // by the journal's channel; nil for others
	expected []*expectation  // likewise
	compared []*expectation  // in the order of the results

	// The recorded pace is measured from here.
	origin, originElapsed time.Duration
	scale                 float64
}

func (r *replayer) open(p *Pipeline) (err error) {
	if r.reader, err = journal.Open(r.path); err != nil {
		return err
	}
	header := r.reader.Header()
	if header.Rate != p.config.Rate {
		return r.misfit(fmt.Errorf("it was recorded at %v Hz, and the program runs at %v", header.Rate, p.config.Rate))
	}
	p.config.Seed, p.config.Pace, p.world.Replaying = header.Seed, Free, true
	if r.Frames > 0 {
		p.config.Frames = r.Frames
	}
	return nil
}

func (r *replayer) start(inputs []outsideInput, results []*result) error {
	if err := r.match(inputs, results); err != nil {
		return err
	}
	return r.advance(false)
}

// advance reads ahead, so that the end is known before another frame is waited for.
func (r *replayer) advance(failed bool) (err error) {
	r.next, err = r.reader.Next()
	logger := r.p.config.Logger
	switch {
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

func (r *replayer) feed(frame uint64) error {
	for _, section := range [...][]journal.Batch{r.next.Inputs, r.next.Results} {
		for _, batch := range section {
			if err := r.feedBatch(frame, batch); err != nil {
				return fmt.Errorf("pipeline: replaying frame %d of %s: %w", frame, r.path, err)
			}
		}
	}
	if s := r.p.world.Misordered(frame); s != nil {
		return r.misfit(fmt.Errorf("the events of stage %q had other handlers in frame %d", s.Name, frame))
	}
	return nil
}

func (r *replayer) feedBatch(frame uint64, batch journal.Batch) error {
	in, channel := r.inputs[batch.Channel], &r.reader.Header().Channels[batch.Channel]
	switch {
	case in == nil && channel.Role == journal.RoleControl:
		return fmt.Errorf("stage %q changed the recorded run, and is not the same in this program", channel.Source)
	case in == nil:
		return nil
	case batch.Count > len(batch.Data)/in.codec.MinSize(), batch.Count > 1 && in.About().Kind == core.Snapshot:
		return fmt.Errorf("%w: a batch from %q has an impossible count", journal.ErrDamaged, channel.Source)
	}
	rest, err := in.codec.Decode(in.Feed(frame, batch.Count), batch.Count, batch.Data)
	if refusal, ok := errors.AsType[*codec.UnmarshalError](err); ok {
		return fmt.Errorf("a batch from %q: %w", channel.Source, refusal)
	}
	if err == nil && len(rest) > 0 {
		err = errors.New("bytes follow its last event")
	}
	if err != nil {
		return fmt.Errorf("%w: a batch from %q: %w", journal.ErrDamaged, channel.Source, err)
	}
	return nil
}

func (r *replayer) compareAndAdvance(failures []error) error {
	if r.next.Finished && !r.Unchecked {
		if divergence := r.compare(r.next); divergence != nil {
			return divergence
		}
	}
	if r.next.Number+1 == r.p.config.Frames {
		return nil // Whatever lies beyond was not asked for.
	}
	return r.advance(failures != nil)
}

func (r *replayer) close() error {
	if r.reader == nil {
		return nil
	}
	return r.reader.Close()
}

// awaitRecorded is await for a Paced replay.
func (c *pacing) awaitRecorded() (at slot, due bool) {
	r := c.p.journal.replayer
	if !c.ticking || r.scale != c.state.scale {
		c.ticking = true
		r.origin, r.originElapsed, r.scale = clock.Now(), r.next.Elapsed, c.state.scale
	}
	deadline := r.origin + time.Duration(float64(r.next.Elapsed-r.originElapsed)/r.scale)
	return slot{due: deadline, start: deadline, period: c.schedule.period()}, c.sleepUntil(deadline)
}
