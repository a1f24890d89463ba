package pipeline

import (
	"cmp"
	"time"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/clock"
)

const reopenInterval = time.Second

// reopening takes up the journal of a Recover again after a failed write. Otherwise a disk that was
// full for a moment would cost all that the run did from then until its next crash.
type reopening struct {
	opened  chan *journal.Writer // not nil while an attempt owns the failed writer; it gets nil if that fails
	nextTry time.Duration
	gap     error // the first failure that it has got over
}

// tryToReopen comes after each frame that could not be recorded. The disk is used in the background.
func (r *recorder) tryToReopen() {
	if r.opened == nil {
		r.beginReopening()
		return
	}
	select {
	case writer := <-r.opened:
		if r.opened = nil; writer == nil {
			return
		}
		r.writer, r.waited, r.gap, r.broken = writer, 0, cmp.Or(r.gap, r.broken), nil
		if r.Keep > 0 {
			writer.KeepLast(r.Keep)
		}
		r.keyframe(true)
		r.p.config.Logger.Info("the journal has been opened again, and goes on from a checkpoint", "path", r.path, "frame", r.p.number)
	default:
	}
}

func (r *recorder) beginReopening() {
	if clock.Now() < r.nextTry || r.p.plan.unsaveable != nil {
		return
	}
	r.nextTry = clock.Now() + reopenInterval
	header, err := r.header()
	if err != nil {
		return
	}
	failed, opened := r.writer, make(chan *journal.Writer, 1)
	r.opened = opened
	go func() {
		var writer *journal.Writer
		_ = failed.Close(journal.Ending{}) // the failure has been logged, and these are only more of it
		if index, err := journal.ReadIndex(r.path); err == nil {
			writer, _ = journal.Extend(r.path, index, header)
		}
		opened <- writer
	}()
}

// awaitReopening leaves the recorder with the one writer that may still be open.
func (r *recorder) awaitReopening() {
	if r.opened != nil {
		r.writer = cmp.Or(<-r.opened, r.writer)
	}
}
