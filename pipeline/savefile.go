package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// SaveFile is an event that saves the pipeline to a file. A stage emits it, or an inbox posts it.
// The state is copied after the frame and written in the background, and a [FileDone] reports the
// result. A replay ignores it.
type SaveFile struct{ Path string }

// LoadFile is an event that loads a saved game. The file is read in the background, and restored
// between two later frames. A [FileDone] reports the result.
type LoadFile struct{ Path string }

// FileDone is the event that reports the result of a [SaveFile] or a [LoadFile]. A journal records
// it as an input.
type FileDone struct {
	Path   string
	Loaded bool   // it answers a LoadFile
	Frame  uint64 // the checkpoint's
	Error  string // empty if all went well
}

var (
	saveTopic = core.Global[SaveFile]()
	loadTopic = core.Global[LoadFile]()
	fileTopic = core.Global[FileDone]()
)

// maxFileJobs bounds the checkpoints that wait for the disk.
const maxFileJobs = 8

// files does one job at a time, in order, so a load reads what an earlier save wrote.
type files struct {
	saves, loads []*core.Stream
	results      *core.Controls[FileDone]
	notices      *core.Stream
	unanswered   []FileDone // the jobs that no frame has heard the end of

	last    chan struct{} // closed when the newest job has ended
	mu      sync.Mutex
	jobs    int
	spare   *Checkpoint
	closing bool
	errs    []error // of saves that ended after the last frame
}

func (f *files) init(w *core.World) {
	f.results, f.notices = core.NewControls[FileDone](w, "(files)"), core.NewNotices[FileDone](w, fileTopic)
}

// deliver comes before a frame's gather.
func (f *files) deliver(frame uint64, replaying bool) {
	if results := f.results.Take(frame, replaying); len(results) > 0 {
		f.notices.Add(frame, untyped.Of(results))
		for _, r := range results {
			if i := slices.Index(f.unanswered, FileDone{Path: r.Path, Loaded: r.Loaded}); i >= 0 {
				f.unanswered = slices.Delete(f.unanswered, i, i+1)
			}
		}
	}
}

// failUnanswered follows a recovery, so that no stage waits for a job of the process that ended.
func (f *files) failUnanswered() {
	for _, job := range f.unanswered {
		job.Error = "pipeline: the run ended before this was known to be done, and has been recovered"
		_ = f.results.Post(job) // there are fewer than it has room for
	}
}

// startFileJobs follows the frame whose events it reads.
func (p *Pipeline) startFileJobs(frame uint64) {
	for _, source := range p.files.saves {
		for _, save := range core.EventsIn[SaveFile](source, frame) {
			p.startFileJob(FileDone{Path: save.Path}, p.save, func(c *Checkpoint) error { return c.WriteFile(save.Path) })
		}
	}
	for _, source := range p.files.loads {
		for _, load := range core.EventsIn[LoadFile](source, frame) {
			p.startFileJob(FileDone{Path: load.Path, Loaded: true}, nil, func(c *Checkpoint) error { return c.ReadFile(load.Path) })
		}
	}
}

func (p *Pipeline) startFileJob(result FileDone, now, beside func(*Checkpoint) error) {
	f := &p.files
	if f.unanswered = append(f.unanswered, result); p.world.Replaying {
		return
	}
	c, err := f.take()
	if err == nil && now != nil {
		err = now(c)
	}
	if err != nil {
		p.endFileJob(result, c, err)
		return
	}
	before, done := f.last, make(chan struct{})
	f.last = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		if err := beside(c); err != nil || !result.Loaded {
			p.endFileJob(result, c, err)
			return
		}
		p.request(func() { p.endFileJob(result, c, p.restoreByHand(c)) })
	}()
}

func (f *files) take() (*Checkpoint, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.jobs == maxFileJobs {
		return nil, fmt.Errorf("pipeline: %d saves and loads are already waiting for the disk", maxFileJobs)
	}
	c := cmp.Or(f.spare, new(Checkpoint))
	f.jobs, f.spare = f.jobs+1, nil
	return c, nil
}

func (p *Pipeline) endFileJob(result FileDone, c *Checkpoint, err error) {
	f := &p.files
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		p.config.Logger.Error("a checkpoint file was not saved or loaded", "path", result.Path, "load", result.Loaded, "error", err)
		if result.Error = err.Error(); !result.Loaded && f.closing {
			f.errs = append(f.errs, err)
		}
	} else {
		result.Frame = c.Frame()
	}
	if c != nil {
		f.jobs, f.spare = f.jobs-1, c
	}
	_ = f.results.Post(result) // if so many wait, the log has said it
}

// close waits for the disk, and returns the failures of saves that no frame is left to hear of.
func (f *files) close() error {
	f.mu.Lock()
	f.closing = true
	f.mu.Unlock()
	if f.last != nil {
		<-f.last
	}
	return join(f.errs...)
}
