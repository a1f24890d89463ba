package pipeline

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"reflect"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/pool"
)

// HashRun has the pipeline hash, after each frame, the events of its timers and
// synchronous stages and the state that those stages offer to Setup.Hash.
// Record and Replay imply it. It panics once the pipeline has started.
func (p *Pipeline) HashRun() { p.journaled("HashRun") }

// RunHash returns the hash of all the frames so far, or 0 without HashRun. Two
// runs with one hash did the same. Call it after Run, or between Steps.
func (p *Pipeline) RunHash() uint64 {
	if p.journal == nil {
		return 0
	}
	return p.journal.hasher.run.Sum64()
}

// timersName stands in for a stage as the producer of timed events.
const timersName = "(timers)"

// A result is something that a frame makes and a replay must make again: one
// producer's events on one topic, or one piece of a stage's state.
type result struct {
	stage, name string
	id          uint64
	codec       *codec.Codec // nil for a custom hash, and for events that can only be counted
	opaque      error        // why events can only be counted

	events core.Source
	state  any // as given to Setup.Hash

	// As of the frame that has just run. A state has a count of 1.
	first unsafe.Pointer
	count int
	hash  uint64
	err   error
}

// A hasher takes the hashes of a frame's results, and of the whole run.
type hasher struct {
	results []*result // causes before their effects
	run     xxhash.Digest
	words   []byte
	encoded []*result // those that this frame hashes through a codec
	history pool.History
	logger  *slog.Logger
}

func (h *hasher) start(w *core.World) error {
	h.logger = w.Logger
	h.addEvents(w.TimedSources(), core.Timed)
	for _, s := range w.Stages {
		h.addEvents(s.Sources(), core.HandlerOutput)
	}
	var mistakes []error
	for _, s := range w.Stages {
		if s.Async || s.External {
			continue
		}
		// Snapshots are left out: being pooled, they may hold stale parts that nobody reads.
		h.addEvents(s.Sources(), core.TickOutput)
		for _, state := range s.States {
			mistakes = append(mistakes, h.addState(s.Name, state))
		}
	}
	return join(mistakes...)
}

func (h *hasher) add(r *result) {
	r.id = xxhash.Sum64String(r.stage + "\x00" + r.name)
	h.results = append(h.results, r)
}

func (h *hasher) addEvents(sources []core.Source, kind core.Kind) {
	for _, source := range sources {
		about := source.About()
		if about.Kind != kind || about.Plumbing() {
			continue
		}
		r := &result{stage: about.Owner, name: about.Topic.String(), events: source}
		if kind == core.Timed {
			r.stage = timersName
		}
		var err error
		if r.codec, err = codec.For(about.Type); err != nil {
			h.onlyCount(r, err)
		}
		h.add(r)
	}
}

func (h *hasher) onlyCount(r *result, why error) {
	r.codec, r.opaque = nil, why
	h.logger.Warn("only the number of these events is hashed", "stage", r.stage, "topic", r.name, "why", why)
}

func (h *hasher) addState(stage string, state core.State) (err error) {
	r := &result{stage: stage, name: state.Name, state: state.Value, count: 1}
	if _, custom := state.Value.(func() uint64); !custom {
		pointer := reflect.ValueOf(state.Value)
		r.first = pointer.UnsafePointer()
		if r.codec, err = codec.For(pointer.Type().Elem()); err != nil {
			return r.stateError(err)
		}
	}
	h.add(r)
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
		if r.events != nil {
			r.first, r.count = r.events.Batch(frame)
		}
		r.hash = uint64(r.count)
		if custom, ok := r.state.(func() uint64); ok {
			r.hash = custom()
		} else if r.codec != nil && r.count > 0 {
			h.encoded = append(h.encoded, r)
		}
	}
	leader.For(len(h.encoded), &h.history, h)

	h.words = binary.LittleEndian.AppendUint64(h.words[:0], frame)
	for _, r := range h.results {
		if r.err != nil && r.events == nil {
			return r.stateError(r.err)
		} else if r.err != nil {
			h.onlyCount(r, r.err)
			r.hash, r.err = uint64(r.count), nil
		}
		if r.count > 0 {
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
		r.hash, r.err = r.codec.Hash(r.first, r.count)
	}
}
