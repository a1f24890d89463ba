package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/framerail/framerail/eventbus/journal"
)

// seeker is what a replay needs to move about in its journal.
type seeker struct {
	index       *journal.Index // nil until the first seek
	beginning   Checkpoint     // from before frame 0
	noBeginning error          // why that could not be saved
	unheeded    bool           // results are matched with the journal's, but for now not compared
	resumes     bool           // the run goes live at the journal's end
	from        *Checkpoint    // for the checker: where to start, in place of a keyframe
}

// Seek takes a replay to just before the given frame, forward or back. It restores the nearest
// keyframe and runs the frames since, unseen by observers and Presentation stages. Where the
// recorded run was restored, so that it had a frame twice, Seek finds the later. Going back needs a
// plan that can be saved. It may be called as Save may, and after the replay's last frame.
func (p *Pipeline) Seek(frame uint64) error {
	return p.exclusively("Seek", func() error {
		if p.journal == nil || p.journal.replayer == nil {
			return errors.New("pipeline: only a replay can Seek; a live run has Save and Restore")
		}
		return p.journal.replayer.seek(frame)
	})
}

func (r *replayer) seek(frame uint64) (err error) {
	p := r.p
	if r.index == nil {
		if r.index, err = journal.ReadIndex(r.path); err != nil {
			return err
		}
	}
	k, found := r.index.Find(frame)
	straight := r.index.Frames // how many frames follow the start with no jump
	for i := len(r.index.Keyframes) - 1; i >= 0; i-- {
		if other := r.index.Keyframes[i]; other.Jump {
			straight = other.Position
		}
	}
	if !found && (frame > straight || straight == 0 && len(r.index.Keyframes) > 0) {
		return fmt.Errorf("pipeline: %s has no frame %d; it holds %s", r.path, frame, r.span())
	}
	// Frames from here will do, if no later keyframe lies on the way.
	onTheWay := r.next != nil && r.next.Number == p.number && p.number <= frame && r.next.Position-k.Position == p.number-k.Frame && r.next.Position >= k.Position
	switch {
	case onTheWay && (r.next.Keyframe == nil || !r.next.Keyframe.Jump) || p.plan.unsaveable != nil && p.number <= frame && r.next != nil:
	case found:
		err = r.jump(k, nil)
	case r.noBeginning == nil:
		err = r.jump(journal.Keyframe{}, &r.beginning)
	default:
		err = fmt.Errorf("pipeline: the replay cannot go back: %w", r.noBeginning)
	}
	if err != nil {
		return err
	}
	return r.runUntil(func() bool { return p.number >= frame })
}

func (r *replayer) span() string {
	x := r.index
	if len(x.Keyframes) == 0 || x.Keyframes[0].Position > 0 && !x.Keyframes[0].Jump && x.Keyframes[len(x.Keyframes)-1].Frame == x.Keyframes[len(x.Keyframes)-1].Position {
		return fmt.Sprintf("%d frames", x.Frames)
	}
	last := x.Keyframes[len(x.Keyframes)-1]
	return fmt.Sprintf("frames up to %d, and a first keyframe at %d", last.Frame+x.Frames-last.Position, x.Keyframes[0].Frame)
}

// jump moves the reader to a keyframe and restores that. Given a checkpoint, it reads on to that one's frame instead.
func (r *replayer) jump(k journal.Keyframe, c *Checkpoint) error {
	p := r.p
	if err := r.reader.Seek(k); err != nil {
		return err
	}
	p.world.Stopping.Store(false)
	err := r.advance(true)
	for err == nil && c != nil && r.next != nil && r.next.Number != c.Frame() {
		err = r.advance(true)
	}
	if last := r.reader.Keyframe(); err == nil && c == nil && r.next == nil && last != nil { // no frame follows it
		r.next = &journal.Frame{Number: last.Frame, Keyframe: last}
		defer func() { r.next = nil }()
	}
	if err == nil && c != nil {
		err = p.restore(c)
	} else if err == nil {
		err = r.followJump(true)
	}
	if p.halted.Load() || p.config.Frames > 0 && p.number >= p.config.Frames {
		p.world.Stop()
	}
	return err
}

// runUntil runs frames that nobody sees.
func (r *replayer) runUntil(done func() bool) error {
	p := r.p
	if done() {
		return nil
	}
	watching := p.watch.on
	p.watch.on = false
	p.world.Hide(true)
	defer p.world.Hide(false)
	defer func() { p.watch.on = watching }()
	defer p.watch.forget(p)
	for !done() && r.next != nil {
		if err := p.frame(slot{}); err != nil {
			return err
		}
	}
	return nil
}

// Recover is Record with crash recovery. If the journal exists, the
// first Run or Step goes to its last keyframe and replays the frames since, and the run then goes
// on from there, live, at the end of the same file. Posts made meanwhile wait. A journal has all
// but the last 0.4 s at most of a run that was killed. The plan must be one that can be saved.
// After a failed write it tries each second to go on from a checkpoint.
// While another process writes the journal, the error wraps journal.ErrBusy and the file is left alone.
//
// Recover panics once the pipeline has started.
func (p *Pipeline) Recover(path string, options RecordOptions) {
	p.Record(path, options)
	if p.journal.replayer != nil || options.To != nil {
		p.refuse("Recover goes on with a file, so it cannot be used with Replay or RecordOptions.To")
	}
	p.recovers = true
	// One that was killed before its header was whole holds nothing.
	r, err := journal.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		p.journal.recorder.Overwrite = false // another process may yet create it
		return
	} else if info, statErr := os.Stat(path); errors.Is(err, journal.ErrCut) || statErr == nil && info.Size() == 0 {
		p.journal.recorder.Overwrite = true
		return
	} else if err == nil {
		_ = r.Close() // it was only read
	}
	p.journal.replayer = &replayer{p: p, path: path, seeker: seeker{resumes: true}}
}

// catchUp takes a replay to where it starts, and a recovered run to where it goes live.
func (j *journaling) catchUp() (err error) {
	if j == nil || j.replayer == nil {
		return nil
	}
	p, r := j.p, j.replayer
	switch {
	case r.from != nil:
		return r.jump(journal.Keyframe{}, r.from)
	case !r.resumes && r.From > 0:
		return r.seek(r.From)
	case !r.resumes:
		return r.followJump(false)
	}
	if r.index, err = journal.ReadIndex(r.path); err != nil {
		return err
	}
	if n := len(r.index.Keyframes); n > 0 {
		err = r.jump(r.index.Keyframes[n-1], nil)
	}
	if err == nil && !p.world.Stopping.Load() {
		err = r.runUntil(p.world.Stopping.Load)
	}
	if err != nil || p.world.Stopping.Load() { // the recorded run had come to its end
		return err
	}
	p.config.Logger.Info("the run was recovered from its journal", "path", r.path, "frame", p.number)
	p.world.GoLive()
	p.files.failUnanswered()
	j.replayer, j.recorder.extends = nil, r.index
	return join(r.reader.Close(), j.recorder.start())
}
