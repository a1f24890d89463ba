package pipeline

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
	"unsafe"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/output"
)

// RecordOptions are the options of [Pipeline.Record].
type RecordOptions struct {
	// Overwrite replaces an existing file. Without it, that is an error that wraps fs.ErrExist.
	Overwrite bool
	// Events also records every event that stages emit, and not only their
	// hashes, so that tools and a Divergence can show them.
	Events bool
	// Flags go into the journal's header: the program's own settings, by name.
	Flags map[string]string
	// To, if not nil, receives the journal in place of a file, from another goroutine. The path then only names it.
	To io.Writer
	// Keep, if not 0, trims the file to about that much of the end of the run, as
	// for a crash report. It needs a plan that can be saved.
	Keep time.Duration
	// NoKeyframes leaves out the checkpoints that let a replay start in the middle.
	NoKeyframes bool
	// StopOnError ends the run if the journal cannot be written. Otherwise that is logged,
	// the run goes on unrecorded, and Run or Close returns the error.
	StopOnError bool
}

// Record writes the run to a journal at path: all that enters each frame from outside,
// hashes of the frame's results, and keyframes if the plan can be saved. The first Run
// or Step reports a type that cannot be recorded, or a file that cannot be created. If the
// disk falls far behind, frames wait for it.
//
// Record panics once the pipeline has started. From then on, use StartRecording.
func (p *Pipeline) Record(path string, options RecordOptions) {
	p.mustBeBuilding("Record")
	if p.journaled().recorder != nil {
		p.refuse("Record was called twice; a run has one journal")
	}
	p.journal.recorder = &recorder{p: p, path: path, RecordOptions: options}
}

// StartRecording is Record for a pipeline that is running. The journal starts with a
// checkpoint, so the plan must be one that can be saved. Call it under the same rules as Save.
func (p *Pipeline) StartRecording(path string, options RecordOptions) error {
	return p.exclusively("StartRecording", func() error {
		if p.journal != nil && p.journal.recorder != nil {
			return errors.New("pipeline: it is already being recorded; call StopRecording first")
		}
		if err := p.match.Rewind(false); err != nil {
			return err
		}
		j := p.journaled()
		j.recorder, j.plan = &recorder{p: p, path: path, RecordOptions: options}, nil
		err := j.follow()
		if err == nil {
			err = j.recorder.start()
		}
		if err != nil {
			j.recorder, j.plan = nil, nil
		}
		return err
	})
}

// StopRecording ends the journal after the current frame, and returns once that is on the
// disk. The run goes on meanwhile. Call it under the same rules as Save.
func (p *Pipeline) StopRecording() error {
	var finish func() error
	err := p.exclusively("StopRecording", func() error {
		if p.journal == nil || p.journal.recorder == nil {
			return errors.New("pipeline: it is not being recorded")
		}
		finish, p.journal.recorder = p.journal.recorder.closer(), nil
		return nil
	})
	if err != nil {
		return err
	}
	return finish()
}

// A recorder's channels are the inputs and then the results, in order.
type recorder struct {
	RecordOptions
	p       *Pipeline
	path    string
	lenient bool           // with Events, hash what cannot be recorded instead of refusing it
	extends *journal.Index // set if it goes on with an existing file
	copies  *replayer      // set if its frames keep the times of another journal's, less
	origin  time.Duration

	writer    *journal.Writer
	plan      *plan // that the channels are those of
	channels  []journal.Channel
	keyframes keyframes

	began       time.Duration
	frameStart  time.Duration
	frameEnd    time.Duration
	waited      time.Duration
	nextWarning time.Duration
	failure     error // of the run
	broken      error // of the journal
	reopening
}

func (r *recorder) start() (err error) {
	p, replayer := r.p, r.p.journal.replayer
	if replayer != nil && replayer.resumes {
		return nil // when it goes live
	}
	header, err := r.header()
	switch {
	case err != nil:
		return err
	case replayer != nil && output.Same(replayer.path, r.path):
		return fmt.Errorf("pipeline: %s cannot be both replayed and recorded; record to another file", r.path)
	case r.Keep < 0 || r.Keep > 0 && (r.To != nil || r.NoKeyframes):
		return errors.New("pipeline: RecordOptions.Keep must be positive, and needs a file with keyframes")
	case (r.Keep > 0 || p.number > 0) && p.plan.unsaveable != nil:
		return fmt.Errorf("pipeline: a journal that does not start at frame 0 starts with a checkpoint: %w", p.plan.unsaveable)
	case r.To != nil:
		r.writer, err = journal.NewWriter(r.To, header)
	case r.extends != nil:
		r.writer, err = journal.Extend(r.path, r.extends, header)
	default:
		r.writer, err = journal.Create(r.path, header, r.Overwrite)
	}
	if err != nil {
		return err
	}
	if r.began, r.keyframes.last = clock.Never, clock.Now(); r.Keep > 0 {
		r.writer.KeepLast(r.Keep)
	}
	if p.number > 0 || r.extends != nil {
		r.keyframe(true)
	}
	return nil
}

// thisBuild is as much as Go tells of what made the program.
var thisBuild = sync.OnceValue(func() string {
	build := fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return build
	}
	for _, s := range info.Settings {
		if s.Key == "GOAMD64" || s.Key == "vcs.revision" || s.Key == "vcs.modified" && s.Value == "true" {
			build += " " + s.Key + "=" + s.Value
		}
	}
	for _, module := range append(info.Deps, &info.Main) {
		if (module == &info.Main || module.Path == "github.com/framerail/framerail") && module.Version != "" && module.Version != "(devel)" {
			build += " " + module.Path + "@" + module.Version
		}
	}
	return build
})

// header describes the present plan, whose channels it takes up.
func (r *recorder) header() (journal.Header, error) {
	j := r.p.journal
	if r.plan, r.channels = j.plan, nil; !r.NoKeyframes && j.plan.unsaveable == nil {
		r.keyframes.follow(r.p)
	}
	for _, in := range j.inputs {
		r.channels = append(r.channels, in.channel)
	}
	var mistakes []error
	for _, result := range j.hasher.results {
		channel, err := result.channel(r.Events && (result.opaque == nil || !r.lenient))
		r.channels, mistakes = append(r.channels, channel), append(mistakes, err)
	}
	program, _ := os.Executable() // only a label
	header := journal.Header{
		Program: filepath.Base(program), Build: thisBuild(), Started: time.Now(),
		Rate: r.p.config.Rate, Seed: r.p.world.Seed, Threads: r.p.threads, Channels: r.channels, Flags: r.Flags,
	}
	for _, s := range r.plan.stages {
		described := journal.Stage{Name: s.Name, Kind: kindOf(s), Every: s.Every}
		for _, before := range s.Needs {
			described.After = append(described.After, before.Name)
		}
		header.Stages = append(header.Stages, described)
	}
	return header, join(mistakes...)
}

// writeInputs commits the inputs before any stage runs, so that a crash or a hang can be replayed.
func (r *recorder) writeInputs(frame uint64) {
	if r.broken != nil {
		return
	}
	if r.frameStart = clock.Now(); r.began == clock.Never {
		if r.began = r.frameStart; r.extends != nil {
			r.began -= r.extends.Elapsed + r.p.world.TimeOf(1)
		}
	}
	if r.plan != r.p.plan {
		header, err := r.header()
		if err != nil {
			r.fail(frame, err)
			return
		}
		r.writer.SetHeader(header)
	}
	elapsed := r.frameStart - r.began
	if r.copies != nil {
		elapsed = r.copies.next.Elapsed - r.origin
	}
	r.writer.BeginFrame(elapsed)
	r.appendInputs(frame, false)
	_ = r.writer.EndInputs() // EndFrame returns the same failure.
}

func (r *recorder) appendInputs(frame uint64, late bool) {
	for channel := range r.p.journal.inputs {
		in := &r.p.journal.inputs[channel]
		if in.late != late {
			continue
		}
		if !late {
			in.normalize(frame)
		}
		first, count := in.Batch(frame)
		r.writer.AppendUnsafe(channel, first, count)
	}
}

func (r *recorder) writeResults(frame uint64, at slot, failures []error) error {
	if r.failure = join(failures...); r.broken == nil {
		j := r.p.journal
		r.appendInputs(frame, true)
		for i, result := range j.hasher.results {
			if channel := len(j.inputs) + i; r.channels[channel].Role == journal.RoleEvent {
				r.writer.AppendUnsafe(channel, result.first, result.count)
			} else if result.count > 0 {
				r.writer.AppendUnsafe(channel, unsafe.Pointer(&result.hash), 1)
			}
		}
		if err := r.endFrame(at); err != nil {
			r.fail(frame, err)
		} else if failures == nil {
			r.considerKeyframe()
		}
		r.reportWait(frame)
	} else if r.p.recovers && !r.StopOnError && failures == nil {
		r.tryToReopen()
	}
	if r.broken != nil && r.StopOnError {
		return r.broken
	}
	return nil
}

// endFrame notes a frame that took more than its period. Time spent behind the frame before does not count, nor does a pause.
func (r *recorder) endFrame(at slot) error {
	began, period := r.frameStart, r.p.world.TimeOf(1)
	if at.period != 0 {
		began, period = max(at.due, r.frameEnd), at.period
	}
	r.frameEnd = clock.Now()
	took := r.frameEnd - began
	if r.copies != nil {
		took, period = r.copies.next.Late, 0
	}
	if took > period {
		return r.writer.EndLateFrame(took)
	}
	return r.writer.EndFrame()
}

func (r *recorder) fail(frame uint64, err error) {
	r.broken, r.nextTry = fmt.Errorf("pipeline: recording stopped in frame %d: %w", frame, err), clock.Now()+reopenInterval
	r.p.config.Logger.Error("the journal cannot be written, so recording has stopped", "path", r.path, "frame", frame, "error", err)
}

func (r *recorder) reportWait(frame uint64) {
	wait := r.writer.Waited() - r.waited
	r.waited += wait
	r.p.watch.record.JournalWait = wait
	// A free run has no deadline to miss, and goes as fast as the disk allows.
	if wait > 0 && r.p.config.Pace != Free && clock.Now() >= r.nextWarning {
		r.nextWarning = clock.Now() + time.Second
		r.p.config.Logger.Warn("the frame waited for the journal's disk", "frame", frame, "waited", wait, "total", r.waited)
	}
}

// closer returns the function that ends the journal, which any goroutine may call.
func (r *recorder) closer() func() error {
	ending := journal.Ending{Hash: r.p.RunHash(), Error: errorText(r.failure)}
	r.p.watch.record.JournalWait = 0
	return func() error {
		if r.writer == nil {
			return nil
		}
		r.awaitReopening()
		err := r.writer.Close(ending)
		if r.broken == nil {
			return join(r.gap, err)
		} else if r.StopOnError { // the frame has returned it
			return nil
		}
		return r.broken
	}
}
