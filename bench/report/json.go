package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

// Version is that of the JSON format. It rises only when a field changes its
// meaning or goes away.
const Version = 1

// MaxFileSize is the largest saved run that Read takes.
const MaxFileSize = 1 << 30

const formatName = "framerail-run"

var errTooLarge = errors.New("a saved run may not be larger than 1 GiB; save it without --trace and --csv")

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	header
	*Run
}

// WriteJSON saves the run.
func (r *Run) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(file{header{formatName, Version}, r})
}

// ReadFile loads a saved run from the named file.
func ReadFile(path string) (*Run, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() >= MaxFileSize {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	r, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Read loads what WriteJSON saved. It ignores fields that it does not know.
func Read(from io.Reader) (*Run, error) {
	const wayOut = "; make one with --json"
	limited := &io.LimitedReader{R: from, N: MaxFileSize}
	decoder := json.NewDecoder(text.Reader(limited))
	saved := file{Run: new(Run)}
	err := decoder.Decode(&saved)
	switch {
	case limited.N == 0:
		return nil, errTooLarge
	case saved.Format == formatName && saved.Version > Version:
		return nil, fmt.Errorf("the run is in format %d, and this version reads format %d; upgrade framerail", saved.Version, Version)
	case errors.Is(err, io.EOF):
		return nil, errors.New("not a saved run, since it is empty" + wayOut)
	case err != nil:
		return nil, fmt.Errorf("not a saved run (%w)"+wayOut, err)
	case saved.Format != formatName || saved.Version < 1:
		return nil, errors.New("not a saved run, since it has no format and version" + wayOut)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the saved run; keep each run, and nothing else, in a file of its own")
	}
	if err := saved.validate(); err != nil {
		return nil, fmt.Errorf("the saved run is damaged: %w", err)
	}
	return saved.Run, nil
}

// validate checks all that the writers use as an index or a size.
func (r *Run) validate() error {
	if r.Threads < 0 || r.Threads > pipeline.MaxThreads {
		return fmt.Errorf("it has %d threads", r.Threads)
	}
	for i, s := range r.Stages {
		if slices.ContainsFunc(s.After, func(before int) bool { return before < 0 || before >= i }) {
			return fmt.Errorf("stage %q runs after one that is not before it in the plan", s.Name)
		}
	}
	noStage := func(i int) bool { return i < 0 || i >= len(r.Stages) }
	for _, spike := range r.Spikes {
		if slices.ContainsFunc(spike.Path, noStage) {
			return fmt.Errorf("the critical path of frame %d leaves the plan", spike.Frame.Number)
		}
	}
	for _, f := range r.allFrames() {
		if slices.ContainsFunc(f.Ticks, func(t Tick) bool { return noStage(t.Stage) || t.Thread < -1 || t.Thread >= r.Threads }) ||
			slices.ContainsFunc(f.Spans, func(s Span) bool { return noStage(s.Stage) || s.Thread < 0 || s.Thread >= r.Threads || s.Chunks < 0 }) {
			return fmt.Errorf("frame %d names a stage or a thread that the plan does not have", f.Number)
		}
	}
	if r.Baseline != nil {
		return r.Baseline.validate()
	}
	return nil
}

// allFrames returns every timeline in the run, some perhaps twice.
func (r *Run) allFrames() []Frame {
	frames := slices.Concat(r.Recent, r.Samples)
	for _, spike := range r.Spikes {
		frames = append(append(frames, spike.Frame), spike.Around...)
	}
	return frames
}
