// Package scenario reads the shape of an engine from a TOML file, and builds a
// pipeline of that shape whose stages burn the stated time.
package scenario

import (
	"cmp"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/cmd/framerail/internal/workload"
	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline"
)

const (
	maxFileSize = 1 << 20
	maxCost     = 10 * time.Second
	maxEvents   = 1 << 20
	maxWaits    = 1 << 22 // pairs of stages of which one is after the other
)

//go:embed shipped/*.toml
var shipped embed.FS

// Shipped returns the names of the scenarios that come with the tool.
func Shipped() (names []string) {
	files, _ := fs.Glob(shipped, "shipped/*.toml")
	for _, file := range files {
		names = append(names, nameOf(file))
	}
	return names
}

// Source returns the text of a shipped scenario.
func Source(name string) ([]byte, error) {
	if names := Shipped(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("there is no scenario %q%s; there are %s", name, suggest.Hint(name, slices.Values(names)), strings.Join(names, ", "))
	}
	return shipped.ReadFile("shipped/" + name + ".toml")
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// ReadFile loads the scenario in a file.
func ReadFile(path string) (workload.Workload, error) {
	f, err := os.Open(path)
	if err != nil {
		return workload.Workload{}, err
	}
	defer f.Close()
	return Read(path, f)
}

// Read loads a scenario. Each line of its error starts with path and a line number.
func Read(path string, from io.Reader) (workload.Workload, error) {
	source, err := io.ReadAll(io.LimitReader(text.Reader(from), maxFileSize+1))
	if err != nil {
		return workload.Workload{}, err
	}
	if len(source) > maxFileSize {
		return workload.Workload{}, fmt.Errorf("%s: a scenario may not be larger than 1 MiB; use copies for stages that are alike", path)
	}
	top, err := parse(path, source)
	if err != nil {
		return workload.Workload{}, err
	}
	w := workload.Workload{
		Name:  nameOf(path),
		About: top.text("about"),
		Config: pipeline.Config{
			Rate:    cmp.Or(top.number("rate", pipeline.MinRate, pipeline.MaxRate), 60),
			Pace:    pipeline.Pace(top.choice("pace", "timed", "free", "onevent", "spaced")),
			Threads: top.count("threads", 0, pipeline.MaxThreads),
			Pin:     pipeline.Pin(top.choice("pin", "auto", "always", "never")),
			Frames:  uint64(top.count("frames", 0, math.MaxInt32)),
		},
		Duration: top.duration("duration", 24*time.Hour),
		Budget:   top.duration("budget", maxCost),
		Output:   top.text("output"),
	}
	s := readShape(top)
	if w.Output != "" {
		if st := s.checkStage(top, "output", w.Output); st != nil {
			w.Output = st.names()[st.copies-1]
		}
	}
	if w.Config.Pace == pipeline.OnEvent && len(s.inboxes) == 0 {
		top.refuse("pace", `pace is "onevent", but there is no [[inbox]] for events to come from`)
	}
	w.Build, w.Baseline = s.build, s.baseline
	return w, top.doc.err()
}

// shape is a scenario's inboxes and stages.
type shape struct {
	inboxes []*inboxShape
	stages  []*stageShape
	named   map[string]*stageShape // nil for an inbox
}

type inboxShape struct {
	name            string
	network         bool
	rate            float64 // events a second
	burst, capacity int
}

// The modes of a stage.
const (
	syncMode = iota
	inlineMode
	mainMode
	asyncMode
)

type stageShape struct {
	from *table
	name string

	mode, backlog, limit, every, copies int
	after, uses, mutates                []string
	budget                              time.Duration

	cost, spread, serial, spike time.Duration
	chunks, spikeEvery          int
	allocates                   int

	reads, handles []string
	eventCost      time.Duration
	emits          int
}

func readShape(top *table) *shape {
	s := &shape{named: map[string]*stageShape{}}
	inboxes, stages := top.tables("inbox"), top.tables("stage")
	top.finish("a scenario", top)
	if len(stages) == 0 && len(top.doc.mistakes) == 0 {
		top.refuse("stage", "there is no stage; add one under [[stage]], with a name and a cost")
	}
	for _, t := range inboxes {
		in := &inboxShape{
			name: s.name(t, nil), network: t.flag("network"), rate: t.number("rate", 0.001, 1e8),
			burst: max(t.count("burst", 1, maxEvents), 1), capacity: cmp.Or(t.count("capacity", 1, maxEvents), 1<<16),
		}
		if t.finish("an inbox", top); !t.has("rate") {
			t.refuse("rate", "the inbox needs a rate, in events a second")
		}
		s.inboxes = append(s.inboxes, in)
	}
	total := 0
	for _, t := range stages {
		st := &stageShape{from: t}
		st.name = s.name(t, st)
		st.read(t)
		t.finish("a stage", top)
		if total += st.copies; total > pipeline.MaxStages && total-st.copies <= pipeline.MaxStages {
			t.refuse("copies", "this makes more than %d stages", pipeline.MaxStages)
		}
		s.stages = append(s.stages, st)
	}
	s.checkReferences()
	return s
}

func (s *shape) name(t *table, stage *stageShape) string {
	name := t.text("name")
	if _, taken := s.named[name]; name == "" {
		t.refuse("name", "this needs a name")
	} else if taken {
		t.refuse("name", "the name %q is already in use", name)
	} else {
		s.named[name] = stage
	}
	return name
}

func (st *stageShape) read(t *table) {
	st.cost, st.spread = t.duration("cost", maxCost), t.duration("spread", maxCost)
	st.chunks, st.serial = t.count("chunks", 1, 1<<16), t.duration("serial", maxCost)
	st.spike, st.spikeEvery = t.duration("spike", maxCost), t.count("spike_every", 1, math.MaxInt32)
	st.allocates = t.count("allocates", 0, 1<<28)
	st.mode = t.choice("mode", "sync", "inline", "main", "async")
	st.backlog, st.limit = t.choice("backlog", "drop", "conserve", "combine"), t.count("limit", 1, 1<<16)
	st.every, st.budget = max(t.count("every", 1, math.MaxInt32), 1), t.duration("budget", maxCost)
	st.copies = max(t.count("copies", 1, pipeline.MaxStages), 1)
	st.after, st.uses, st.mutates = t.names("after"), t.names("uses"), t.names("mutates")
	st.reads, st.handles = t.names("reads"), t.names("handles")
	st.eventCost, st.emits = t.duration("event_cost", time.Second), t.count("emits", 0, maxEvents)

	needs := func(key string, met bool, what string) {
		if t.has(key) && !met {
			t.refuse(key, "%s needs %s", key, what)
		}
	}
	needs("spread", t.has("cost"), "a cost")
	needs("serial", t.has("chunks") && st.serial <= st.cost, "chunks, and a cost that is at least as long")
	needs("spike", t.has("spike_every"), "spike_every")
	needs("spike_every", t.has("spike"), "spike")
	needs("event_cost", t.has("reads") || t.has("handles"), "reads or handles")
	for _, key := range []string{"backlog", "limit"} {
		needs(key, st.mode == asyncMode, `mode = "async"`)
	}
	for _, key := range []string{"after", "uses", "mutates", "handles"} {
		needs(key, st.mode != asyncMode, "a stage that is not async")
	}
}

func (s *shape) hint(name string) string { return suggest.Hint(name, maps.Keys(s.named)) }

func (s *shape) checkStage(t *table, key, name string) *stageShape {
	if s.named[name] == nil && len(t.doc.mistakes) < 100 { // each hint reads every name
		t.refuse(key, "%s names %q, which is not a stage%s", key, name, s.hint(name))
	}
	return s.named[name]
}

func (s *shape) checkReferences() {
	waits := 0
	for _, st := range s.stages {
		for _, name := range st.after {
			switch before := s.checkStage(st.from, "after", name); {
			case before == nil:
			case before.mode == asyncMode:
				st.from.refuse("after", "%q is async, so no stage can wait for it; use reads", name)
			case st.mode == inlineMode && before.mode != inlineMode:
				st.from.refuse("after", "an inline stage runs first, so it cannot wait for %q", name)
			case waits <= maxWaits:
				if waits += st.copies * before.copies; waits > maxWaits {
					st.from.refuse("after", "every copy waits for every other, which makes more than %s dependencies; put one stage between the two groups", text.Number(maxWaits))
				}
			}
		}
		s.checkSources(st.from, "reads", st.reads)
		s.checkSources(st.from, "handles", st.handles)
	}
	s.checkCycles()
}

func (s *shape) checkSources(t *table, key string, names []string) {
	for _, name := range names {
		if source, known := s.named[name]; !known && len(t.doc.mistakes) < 100 {
			t.refuse(key, "%s names %q, which is neither an inbox nor a stage%s", key, name, s.hint(name))
		} else if source != nil && !source.from.has("emits") {
			t.refuse(key, "%s names %q, which emits nothing; give that stage emits", key, name)
		}
	}
}

func (s *shape) checkCycles() {
	open, done := map[*stageShape]bool{}, map[*stageShape]bool{}
	var visit func(*stageShape)
	visit = func(st *stageShape) {
		open[st] = true
		for _, name := range st.after {
			if before := s.named[name]; open[before] {
				st.from.refuse("after", "%q cannot run after %q, which has to wait for it", st.name, name)
			} else if before != nil && !done[before] {
				visit(before)
			}
		}
		open[st], done[st] = false, true
	}
	for _, st := range s.stages {
		if !done[st] {
			visit(st)
		}
	}
}
