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

// A fileJob is a SaveFile or a LoadFile that has had no answer. Checkpoints hold them.
type fileJob struct {
	Path      string
	Loaded    bool
	Simulated bool   // a stage of the simulation asked, and a restore takes that back to waiting
	Frame     uint64 // the checkpoint's, if this is known to have saved one; otherwise 0
}

// answer is for a job that no goroutine is doing.
func (job fileJob) answer(otherwise string) FileDone {
	done := FileDone{Path: job.Path, Loaded: job.Loaded, Frame: job.Frame}
	if job.Frame == 0 {
		done.Error = "pipeline: " + otherwise
	}
	return done
}

// files does one job at a time, in order, so a load reads what an earlier save wrote.
type files struct {
	saves, loads []*core.Stream
	results      *core.Controls[FileDone]
	notices      *core.Stream
	unanswered   []fileJob // the jobs that no frame has heard the end of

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
			f.unanswered, _ = without(f.unanswered, r.Path, r.Loaded)
		}
	}
}

// without removes the oldest such job, and reports whether there was one.
func without(jobs []fileJob, path string, loaded bool) ([]fileJob, bool) {
	i := slices.IndexFunc(jobs, func(job fileJob) bool { return job.Path == path && job.Loaded == loaded })
	if i < 0 {
		return jobs, false
	}
	return slices.Delete(jobs, i, i+1), true
}

// failUnanswered follows a recovery, so that no stage waits for a job of the process that ended.
func (f *files) failUnanswered() {
	for _, job := range f.unanswered {
		_ = f.results.Post(job.answer("the run ended before this was known to be done, and has been recovered")) // there are fewer than it has room for
	}
}

// answerRestored follows a live restore. It answers the jobs that the restored stages wait for,
// apart from those that this process is still doing.
func (f *files) answerRestored(jobs []fileJob) {
	inProgress := slices.Clone(f.unanswered)
	for _, job := range jobs {
		var found bool
		if inProgress, found = without(inProgress, job.Path, job.Loaded); found || !job.Simulated {
			continue
		}
		if f.results.Post(job.answer("the checkpoint was taken before this was known to be done")) == nil {
			f.unanswered = append(f.unanswered, job)
		}
	}
}

// collect takes up a frame's events as jobs, and returns the index of the first. It precedes any
// checkpoint after that frame, which would otherwise have a stage that waits and nothing to wait for.
func (f *files) collect(frame uint64) (first int) {
	first = len(f.unanswered)
	add := func(source *core.Stream, path string, loaded bool) {
		f.unanswered = append(f.unanswered, fileJob{Path: path, Loaded: loaded, Simulated: source.Stage != nil && !source.Stage.Presentation})
	}
	for _, source := range f.saves {
		for _, save := range core.EventsIn[SaveFile](source, frame) {
			add(source, save.Path, false)
		}
	}
	for _, source := range f.loads {
		for _, load := range core.EventsIn[LoadFile](source, frame) {
			add(source, load.Path, true)
		}
	}
	return first
}

// startFileJobs starts the unanswered jobs from an index on.
func (p *Pipeline) startFileJobs(first int) {
	for i := first; i < len(p.files.unanswered) && !p.world.Replaying; i++ {
		p.startFileJob(i)
	}
}

func (p *Pipeline) startFileJob(index int) {
	f := &p.files
	result := FileDone{Path: f.unanswered[index].Path, Loaded: f.unanswered[index].Loaded}
	c, err := f.take()
	if err == nil && !result.Loaded {
		if err = p.save(c); err == nil {
			c.head.Files[index].Frame = c.Frame() // whoever reads the file knows that it was written
		}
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
		if !result.Loaded {
			p.endFileJob(result, c, c.WriteFile(result.Path))
		} else if err := c.ReadFile(result.Path); err != nil {
			p.endFileJob(result, c, err)
		} else {
			p.request(func() { p.endFileJob(result, c, p.restoreByHand(c)) })
		}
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
