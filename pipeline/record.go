package pipeline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/framerail/framerail/internal/clock"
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
}

// Record has the run written to a journal at path: all that enters each frame
// from outside, and hashes of what the frame made of it. The first Run or Step
// reports a type that cannot be recorded, or a file that cannot be created. If
// the disk falls far behind, frames wait for it; if it fails, so does the run.
//
// Record panics once the pipeline has started.
func (p *Pipeline) Record(path string, options RecordOptions) {
	j := p.journaled("Record")
	if j.recorder != nil {
		p.mistakes = append(p.mistakes, errors.New("pipeline: Record was called twice; a run has one journal"))
	}
	j.recorder = &recorder{path: path, RecordOptions: options}
}

// A recorder's channels are its inputs and then its results, in order.
type recorder struct {
	RecordOptions
	path    string
	lenient bool // with Events, hash what cannot be recorded instead of refusing it

	p        *Pipeline
	writer   *journal.Writer
	inputs   []outsideInput
	results  []*result
	channels []journal.Channel

	began        time.Duration
	waited       time.Duration
	nextWarning  time.Duration
	failure      error // of the run
	diskReported bool
}

func (r *recorder) start(p *Pipeline, inputs []outsideInput, results []*result) (err error) {
	r.p, r.inputs, r.results = p, inputs, results
	for _, in := range inputs {
		r.channels = append(r.channels, in.channel)
	}
	var mistakes []error
	for _, result := range results {
		channel, err := result.channel(r.Events && (result.opaque == nil || !r.lenient))
		r.channels, mistakes = append(r.channels, channel), append(mistakes, err)
	}
	if replayer := p.journal.replayer; replayer != nil && sameFile(replayer.path, r.path) {
		mistakes = append(mistakes, fmt.Errorf("pipeline: %s cannot be both replayed and recorded; record to another file", r.path))
	}
	if err := join(mistakes...); err != nil {
		return err
	}
	normalizeExternal(p.world, inputs)
	r.writer, err = journal.Create(r.path, r.header(), r.Overwrite)
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (r *recorder) header() journal.Header {
	program, _ := os.Executable() // only a label
	header := journal.Header{
		Program: filepath.Base(program),
		Build:   fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH),
		Started: time.Now(), Rate: r.p.config.Rate, Seed: r.p.config.Seed, Threads: r.p.threads,
		Channels: r.channels, Flags: r.Flags,
	}
	for _, s := range r.p.plan.stages {
		described := journal.Stage{Name: s.Name, Kind: kindOf(s), Every: s.Every}
		for _, before := range s.Needs {
			described.After = append(described.After, before.Name)
		}
		header.Stages = append(header.Stages, described)
	}
	return header
}

// writeInputs commits the inputs before any stage runs, so that a crash or a hang can be replayed.
func (r *recorder) writeInputs(frame uint64) {
	now := clock.Now()
	if frame == 0 {
		r.began = now
	}
	r.writer.BeginFrame(now - r.began)
	r.appendInputs(frame, false)
	_ = r.writer.EndInputs() // EndFrame returns the same failure.
}

func (r *recorder) appendInputs(frame uint64, late bool) {
	for channel := range r.inputs {
		in := &r.inputs[channel]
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

func (r *recorder) writeResults(frame uint64, failures []error) error {
	r.failure = join(failures...)
	r.appendInputs(frame, true)
	for i, result := range r.results {
		if channel := len(r.inputs) + i; r.channels[channel].Role == journal.RoleEvent {
			r.writer.AppendUnsafe(channel, result.first, result.count)
		} else if result.count > 0 {
			r.writer.AppendUnsafe(channel, unsafe.Pointer(&result.hash), 1)
		}
	}
	err := r.writer.EndFrame()
	r.reportWait(frame)
	if err != nil {
		r.diskReported = true
		return fmt.Errorf("pipeline: recording stopped the run in frame %d: %w", frame, err)
	}
	return nil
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

func (r *recorder) close(hash uint64) error {
	if r.writer == nil {
		return nil
	}
	ending := journal.Ending{Hash: hash}
	if r.failure != nil {
		ending.Error = r.failure.Error()
	}
	if err := r.writer.Close(ending); !r.diskReported {
		return err
	}
	return nil
}
