package window

// Invariants: only the driver's goroutine runs frames. The window waits for
// them for at most lateWait, and the driver waits for the window for at most
// orphanWait, so either can stall without stopping the other.

import (
	"context"
	"errors"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/input"
)

const (
	// lateWait is how long a refresh waits for its frame: most of a refresh at 60 Hz.
	lateWait = 12 * time.Millisecond
	// orphanWait is how long frames wait for a refresh, which a hidden or dragged window may not make.
	orphanWait = 40 * time.Millisecond
)

// driver runs a pipeline's frames on the beat of a window.
type driver struct {
	pipeline *pipeline.Pipeline
	asked    chan uint64 // the number of a refresh; unbuffered, so only an idle driver is asked
	answered chan uint64

	refreshes uint64      // the window's
	patience  *time.Timer // the window's
}

func newDriver(p *pipeline.Pipeline) *driver {
	return &driver{pipeline: p, asked: make(chan uint64), answered: make(chan uint64, 2), patience: time.NewTimer(lateWait)}
}

// refresh has the frames that are due run now, and waits a short while for them.
func (d *driver) refresh(ctx context.Context) {
	d.refreshes++
	d.patience.Reset(lateWait)
	for asked := d.asked; ; {
		select {
		case asked <- d.refreshes:
			asked = nil
		case refresh := <-d.answered:
			if refresh == d.refreshes { // or else it is one that gave up waiting
				return
			}
		case <-d.patience.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (d *driver) run(ctx context.Context) error {
	orphaned := time.NewTimer(orphanWait)
	for last := input.Now(); ; orphaned.Reset(orphanWait) {
		var refresh uint64
		select {
		case refresh = <-d.asked:
		case <-orphaned.C:
		case <-ctx.Done():
			return d.pipeline.Close()
		}
		now := input.Now()
		if _, err := d.pipeline.Advance(now - last); errors.Is(err, pipeline.ErrStopped) {
			return d.pipeline.Close()
		} else if err != nil {
			return errors.Join(err, d.pipeline.Close())
		}
		if last = now; refresh != 0 {
			select {
			case d.answered <- refresh:
			default:
			}
		}
	}
}
