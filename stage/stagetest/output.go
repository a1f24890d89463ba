package stagetest

import (
	"reflect"
	"slices"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// Emitted returns the events of one topic that the stage emitted during the last
// Step, Steps or Advance. Within a frame, those of its timers and triggers come
// first, then its handlers', then its Tick's. The slice is the caller's.
func Emitted[T any](h *Harness, topic ...stage.Topic) []T {
	h.t.Helper()
	events, _ := reflect.TypeAssert[[]T](h.output("Emitted", h.emitted, keyOf[T](h, topic)))
	return slices.Clone(events)
}

// Published returns the stage's newest snapshot of one topic, or nil before the
// first. It is read-only, and valid until the next step.
func Published[T any](h *Harness, topic ...stage.Topic) *T {
	h.t.Helper()
	snapshot, _ := reflect.TypeAssert[*T](h.output("Published", h.published, keyOf[T](h, topic)))
	return snapshot
}

func (h *Harness) output(call string, outputs map[core.TopicKey]reflect.Value, key core.TopicKey) reflect.Value {
	h.t.Helper()
	if outputs == nil {
		h.t.Fatalf("stagetest: %s[%v] was called before the stage had started; call Step first", call, key)
	}
	value, ok := outputs[key]
	if !ok {
		var others []core.TopicKey
		for _, source := range h.sources() {
			if topic := source.About().Topic; outputs[topic].IsValid() && !slices.Contains(others, topic) {
				others = append(others, topic)
			}
		}
		h.t.Fatalf("stagetest: %s[%v]: the stage declares no such output (%s takes %v)", call, key, call, others)
	}
	return value
}

func (h *Harness) sources() []core.Source {
	s := h.tested.declared
	return slices.DeleteFunc(slices.Concat(core.TimedSources([]*core.Stage{s}), s.Sources()), func(source core.Source) bool {
		return !slices.Contains(s.Writes, source.About().Topic) // the pipeline's own bookkeeping
	})
}

// forgetEmitted gives each declared output an empty value, except for snapshots that exist.
func (h *Harness) forgetEmitted() {
	if h.emitted == nil {
		h.emitted, h.published = map[core.TopicKey]reflect.Value{}, map[core.TopicKey]reflect.Value{}
	}
	for _, source := range h.sources() {
		if about := source.About(); about.Kind != core.Snapshot {
			h.emitted[about.Topic] = reflect.Zero(reflect.SliceOf(about.Topic.Type))
		} else if !h.published[about.Topic].IsValid() {
			h.published[about.Topic] = reflect.Zero(reflect.PointerTo(about.Topic.Type))
		}
	}
}

func (h *Harness) collect(frame uint64) {
	for _, source := range h.sources() {
		about := source.About()
		first, n := source.Batch(frame)
		if n == 0 {
			continue
		}
		if batch := reflect.SliceAt(about.Type, first, n); about.Kind == core.Snapshot {
			h.published[about.Topic] = batch.Index(0).FieldByName("Value").Addr()
		} else {
			h.emitted[about.Topic] = reflect.AppendSlice(h.emitted[about.Topic], batch)
		}
	}
}
