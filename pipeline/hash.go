package pipeline

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/state"
)

// HashRun turns on [Pipeline.RunHash]. After each frame the pipeline then hashes the events of its
// timers, and the events and state of its synchronous stages other than Presentation ones. Record
// and Replay imply it. It panics once the pipeline has started.
func (p *Pipeline) HashRun() {
	p.mustBeBuilding("HashRun")
	p.journaled()
}

// RunHash returns the hash of all the frames so far, or 0 without HashRun. Two runs with the same
// hash had the same events and state. Checkpoints include it. Call it after Run, or between Steps.
func (p *Pipeline) RunHash() uint64 {
	if p.journal == nil {
		return 0
	}
	return p.journal.hasher.run.Sum64()
}

// timersName stands in for a stage as the producer of timed events.
const timersName = "(timers)"

// A result is something that a frame makes and a replay must make again: one
// producer's events or snapshots on one topic, or one piece of a stage's state.
type result struct {
	stage, name string
	id          uint64
	local       bool // only the checker compares it, and it is no part of the run's hash
	presented   bool // a Presentation stage made it
	calls       bool // it is the stage's calls of Enable and Disable

	// It is hashed by one of these, or else its events are only counted.
	codec  *codec.Codec
	layout *state.Type
	custom func() uint64
	opaque error

	source core.Source // nil for a state
	state  any         // a pointer to the state, if there is one

	// As of the frame that has just run. A state has a count of 1.
	first unsafe.Pointer
	count int
	hash  uint64
	err   error
}

func (r *result) isEvents() bool { return r.source != nil && r.source.About().Kind != core.Snapshot }

// A hasher takes the hashes of a frame's results, and of the whole run.
type hasher struct {
	results []*result // causes before their effects
	run     xxhash.Digest
	words   []byte
	encoded []*result // those that this frame hashes by their type
	history pool.History
	logger  *slog.Logger
	warned  map[[2]string]bool
}

// list finds the plan's results. Under the checker there are more.
func (h *hasher) list(p *Pipeline, checker *inspection) error {
	h.logger, h.results = p.config.Logger, nil
	simulation := slices.DeleteFunc(slices.Clone(p.plan.stages), func(s *core.Stage) bool { return s.Presentation })
	for _, source := range core.TimedSources(simulation) {
		h.addSource(source, nil)
	}
	var mistakes []error
	for _, kind := range []core.Kind{core.HandlerOutput, core.TickOutput} {
		for _, s := range p.plan.stages {
			if s.Outside() && !s.StandsIn() && !checker.runs(s) || s.Presentation && checker == nil {
				continue
			}
			for _, source := range s.Sources() {
				// A pooled snapshot may hold stale parts that nobody reads. The checker clears those.
				if about := source.About(); !about.Plumbing() && !about.Leaves() && (about.Kind == kind || about.Kind == core.Snapshot && kind == core.TickOutput && checker != nil) {
					h.addSource(source, s)
				}
			}
			if kind == core.TickOutput && !s.Outside() && s.Name != rollback.SeatsStage {
				mistakes = append(mistakes, h.addStates(s))
				checker.addCalls(h, s)
			} else if kind == core.TickOutput && s.StandsIn() {
				for name, hash := range s.Proxy.States {
					h.add(&result{stage: s.Name, name: name, count: 1, custom: hash}, s)
				}
			}
		}
	}
	return join(mistakes...)
}

func (h *hasher) add(r *result, of *core.Stage) {
	r.id, r.presented = xxhash.Sum64String(r.stage+"\x00"+r.name), of != nil && of.Presentation
	r.local = r.local || r.presented || of != nil && of.Async
	h.results = append(h.results, r)
}

func (h *hasher) addSource(source core.Source, of *core.Stage) {
	about := source.About()
	r := &result{stage: about.Owner, name: about.Topic.String(), source: source}
	var err error
	if about.Kind == core.Snapshot {
		r.name, r.layout, r.local = "snapshot "+r.name, state.TypeOf(about.Type), true
		err = r.layout.Check()
	} else if far, ok := source.(interface{ Hash() uint64 }); ok {
		r.custom = far.Hash
	} else {
		r.codec, err = codec.For(about.Type)
	}
	if of == nil {
		r.stage = timersName
	}
	if h.add(r, of); err != nil {
		h.onlyCount(r, err)
	}
}

func (h *hasher) onlyCount(r *result, why error) {
	r.codec, r.layout, r.opaque = nil, nil, why
	if key := [2]string{r.stage, r.name}; !h.warned[key] {
		if h.warned == nil {
			h.warned = map[[2]string]bool{}
		}
		h.warned[key] = true
		if r.source != nil {
			h.logger.Warn("only the number of these events is hashed", "stage", r.stage, "topic", r.name, "why", why)
		} else {
			h.logger.Warn("this state is not hashed", "stage", r.stage, "state", r.name, "why", why)
		}
	}
}

func (h *hasher) addStates(s *core.Stage) (err error) {
	for _, offered := range s.States {
		twin := slices.IndexFunc(s.States, func(other core.State) bool { return other.Name == offered.Name && other.Saved != offered.Saved })
		if offered.Saved && twin >= 0 {
			continue
		}
		r := &result{stage: s.Name, name: offered.Name, count: 1}
		if r.custom, _ = offered.Value.(func() uint64); r.custom == nil {
			r.state, r.first = offered.Value, reflect.ValueOf(offered.Value).UnsafePointer()
		} else if twin >= 0 {
			r.state = s.States[twin].Value
		}
		switch hasher, hashes := offered.Value.(interface{ Hash() uint64 }); {
		case r.custom != nil:
		case offered.Saved && hashes:
			r.custom = hasher.Hash
		case offered.Saved:
			r.layout = state.TypeOf(reflect.TypeOf(r.state).Elem())
			if r.codec = r.layout.Plain(); r.layout.Check() != nil {
				h.onlyCount(r, r.layout.Check())
			}
		default:
			if r.codec, err = codec.For(reflect.TypeOf(r.state).Elem()); err != nil {
				return r.stateError(err)
			}
		}
		h.add(r, s)
	}
	return nil
}

func (r *result) stateError(err error) error {
	return fmt.Errorf("pipeline: stage %q cannot hash its state %q: %w", r.stage, r.name, err)
}

// hashFrame shares the encoded results among the threads, where that pays.
// Stages' own hash functions all run on thread 0.
func (h *hasher) hashFrame(frame uint64, leader *pool.Thread) error {
	h.encoded = h.encoded[:0]
	for _, r := range h.results {
		if r.source != nil {
			r.first, r.count = r.source.Batch(frame)
		}
		if r.hash = uint64(r.count); r.custom != nil {
			r.hash = r.custom()
		} else if r.opaque == nil && r.count > 0 {
			h.encoded = append(h.encoded, r)
		}
	}
	leader.For(len(h.encoded), &h.history, h)

	h.words = binary.LittleEndian.AppendUint64(h.words[:0], frame)
	for _, r := range h.results {
		if r.err != nil && r.source == nil && r.layout == nil {
			return r.stateError(r.err)
		} else if r.err != nil {
			h.onlyCount(r, r.err)
			r.hash, r.err = uint64(r.count), nil
		}
		if r.count > 0 && !r.local {
			h.words = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(h.words, r.id), r.hash)
		}
	}
	_, err := h.run.Write(h.words)
	return err
}

// Spread implements pool.Body.
func (h *hasher) Spread() unsafe.Pointer { return unsafe.Pointer(h) }

// RunChunks implements pool.Body. A chunk is one result.
func (h *hasher) RunChunks(lo, hi int, _ *pool.Thread) {
	for _, r := range h.encoded[lo:hi] {
		if r.codec != nil {
			r.hash, r.err = r.codec.Hash(r.first, r.count)
		} else {
			r.hash, r.err = r.layout.Hash(r.first, r.count)
		}
	}
}
