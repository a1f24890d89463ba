package debugger

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// A Position is the moment after a step of a frame, counted from 1. Step 0 is the frame as a whole, at its end.
type Position struct {
	Frame uint64 `json:"frame"`
	Step  int    `json:"step"`
}

// Inputs stands in for a stage in each frame's first step, which brings in posts, timed events and async results.
const Inputs = "(inputs)"

// A Step is one Tick of a stage of the simulation, or one run of its handlers.
type Step struct {
	Stage    string `json:"stage"`
	Handlers bool   `json:"handlers,omitempty"`
	// If a stage has several Ticks in the frame, or several runs of handlers, the last has what they all emitted.
	Read    []Batch `json:"read,omitempty"`
	Emitted []Batch `json:"emitted,omitempty"`
}

// A Batch is some events on one topic, or a snapshot that was published.
type Batch struct {
	Topic    string `json:"topic"`
	Snapshot bool   `json:"snapshot,omitempty"`
	From     string `json:"from,omitempty"` // of an input: its inbox or stage
	Events   *Value `json:"events"`
}

// A Moment is the run at a Position. It never changes.
type Moment struct {
	At    Position `json:"at"`
	Steps []Step   `json:"steps"` // of the whole frame
	// Failure is set if a stage failed in the frame, or if the frame differs from the recorded one.
	Failure string `json:"failure,omitempty"`
	// Before and After hold each state by its full name, from before and after the step or the frame.
	Before *Value `json:"-"`
	After  *Value `json:"-"`
}

// Look runs one frame again, and returns what it saw.
func (s *Session) Look(ctx context.Context, at Position) (*Moment, error) {
	if err := s.mustHave(at.Frame); err != nil {
		return nil, err
	}
	s.lock()
	m := s.recent
	s.mu.Unlock()
	if m != nil && m.At == at {
		return m, nil
	}
	m = s.begin(at, m)
	err := s.with(ctx, at.Frame, true, func(r *replay) error {
		if err := m.fill(r); err != nil || m.After == nil {
			return err
		}
		for _, name := range m.After.names() {
			s.know(name)
		}
		s.recent = m
		return nil
	})
	if err != nil {
		return nil, err
	} else if m.After == nil {
		return nil, fmt.Errorf("debugger: frame %d has no step %d; it has %d", at.Frame, at.Step, len(m.Steps))
	}
	return m, nil
}

// begin returns a Moment with the state that it shares with the last one, which halves the cost of a step
// by a frame. A keyframe between the two may hold another state than changed code comes to.
func (s *Session) begin(at Position, last *Moment) *Moment {
	m := &Moment{At: at}
	if last == nil || at.Step != 0 || last.At.Step != 0 {
		return m
	}
	later := max(at.Frame, last.At.Frame)
	if k, found := s.index.Find(later); found && k.Frame == later {
		return m
	} else if at.Frame == last.At.Frame+1 {
		m.Before = last.After
	} else if at.Frame+1 == last.At.Frame {
		m.After = last.Before
	}
	return m
}

func (m *Moment) fill(r *replay) error {
	world := r.World()
	if m.At.Step <= 1 && m.Before == nil {
		m.Before = captureAll(world)
	}
	unclaimed := map[turn][]Batch{}
	r.read = func(by *core.Stage, key core.TopicKey, events untyped.Slice, handled bool) {
		t := turn{by.Name, handled}
		unclaimed[t] = append(unclaimed[t], Batch{Topic: key.String(), Events: captureEvents(key.Type, events.First, events.Len)})
	}
	defer func() { r.read = nil }()
	var turns []turn
	outcome, err := r.run(func(s *core.Stage, handlers bool) {
		t := turnOf(s, handlers)
		turns, m.Steps = append(turns, t), append(m.Steps, Step{Stage: t.stage, Handlers: handlers, Read: unclaimed[t]})
		switch delete(unclaimed, t); len(turns) {
		case m.At.Step - 1:
			m.Before = captureAll(world)
		case m.At.Step:
			m.After = captureAll(world)
		}
	})
	if err != nil {
		return err
	}
	if m.At.Step == 0 && m.After == nil {
		m.After = captureAll(world)
	}
	if outcome != nil {
		m.Failure = outcome.Error()
	}
	emissions(world, turns, func(step int, about core.About, first unsafe.Pointer, count int) {
		batch := Batch{Topic: about.Topic.String(), Snapshot: about.Kind == core.Snapshot, Events: captureBatch(about, first, count)}
		if step == 1 {
			batch.From = sourceName(about)
		}
		m.Steps[step-1].Emitted = append(m.Steps[step-1].Emitted, batch)
	})
	return nil
}

type turn struct {
	stage    string
	handlers bool
}

func turnOf(s *core.Stage, handlers bool) turn {
	if s == nil {
		return turn{stage: Inputs}
	}
	return turn{s.Name, handlers}
}

func sourceName(about core.About) string {
	if about.Kind == core.Timed {
		return "(timers)"
	}
	return about.Owner
}

func captureEvents(t reflect.Type, first unsafe.Pointer, count int) *Value {
	return capture(addressable(reflect.SliceAt(t, first, count)))
}

func captureBatch(about core.About, first unsafe.Pointer, count int) *Value {
	if about.Kind == core.Snapshot {
		return captureEvents(about.Topic.Type, reflect.NewAt(about.Type, first).Elem().FieldByName("Value").Addr().UnsafePointer(), 1)
	}
	return captureEvents(about.Type, first, count)
}

// sources lists all that can emit events to the simulation.
func sources(w *core.World) (all []core.Source) {
	simulation := slices.DeleteFunc(slices.Clone(w.Stages), func(s *core.Stage) bool { return s.Presentation })
	all = core.TimedSources(simulation)
	for _, inbox := range w.Inboxes() {
		all = append(all, inbox.Stream())
	}
	for _, s := range simulation {
		all = append(all, s.Sources()...)
	}
	return slices.DeleteFunc(all, func(source core.Source) bool {
		about := source.About()
		return about.Plumbing() || about.Topic == core.LandedTopic
	})
}

// emissions visits the batches of the frame that has just run, each with the step that made it.
func emissions(w *core.World, turns []turn, visit func(step int, about core.About, first unsafe.Pointer, count int)) {
	for _, source := range sources(w) {
		first, count := source.Batch(w.Number)
		if count == 0 {
			continue
		}
		about, step := source.About(), 1
		for i, t := range turns {
			if t.stage == about.Owner && (t.handlers && about.Kind == core.HandlerOutput || !t.handlers && (about.Kind == core.TickOutput || about.Kind == core.Snapshot)) {
				step = i + 1
			}
		}
		visit(step, about, first, count)
	}
}

// Value returns what a path leads to after the step or the frame.
func (m *Moment) Value(path string) (*Value, error) {
	p, err := parseWholePath(path, m.After.names())
	if err != nil {
		return nil, err
	}
	for i, name := range p {
		if parent := p[:i].in(m.After); parent.Part(name) == nil {
			return nil, noPart(p[:i], parent, name)
		}
	}
	return p.in(m.After), nil
}

// Changes returns the first limit values that the step or the frame changed, and whether there are more.
func (m *Moment) Changes(limit int) ([]Difference, bool) {
	return firstDifferences("", m.Before, m.After, limit)
}

// Search returns the paths of the first limit values whose name or text holds the given text, in either case.
func (m *Moment) Search(text string, limit int) (paths []string, more bool) {
	paths, text = []string{}, strings.ToLower(text)
	holds := func(in string) bool { return strings.Contains(strings.ToLower(in), text) }
	var at path
	var visit func(*Value)
	visit = func(v *Value) {
		for i := 0; i < v.Len() && !more; i++ {
			part := v.at(i)
			found := holds(part.name) || part.kind < list && holds(part.label())
			if !found && part.Len() == 0 {
				continue
			}
			at = append(at, v.nameOf(i))
			if more = found && len(paths) == limit; found && !more {
				paths = append(paths, at.String())
			}
			visit(part)
			at = at[:len(at)-1]
		}
	}
	visit(m.After)
	return paths, more
}
