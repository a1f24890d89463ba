package core

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

const recordPart, timersPart = "progress", "timers of "

// eachPart names the stage's events and snapshots.
func (c *savedStage) eachPart(events func(string, *untyped.Elem, *untyped.Slice), snap func(string, StampedType, **snapshot)) {
	s := c.stage
	both := func(what string, stamped StampedType, p *pair) {
		snap(s.partName("snapshot "+what), stamped, &p.latest)
		snap(s.partName("earlier snapshot "+what), stamped, &p.previous)
	}
	for i, carrier := range s.carried {
		events(carrier.name, carrier.elem, &c.batches[i].Slice)
	}
	for i, p := range s.publishers {
		if c.wanted[i] {
			both(p.key.String(), p.stamped, &c.pairs[i])
		}
	}
	for n := range c.record.Ticks {
		for i, r := range s.readers {
			events(s.partName(fmt.Sprintf("tick %d, batch %d of %v", n, i, r.key)), r.elem, c.jobs[n].inputs(i))
		}
		for i, v := range s.views {
			both(fmt.Sprintf("%d for tick %d of %v", i, n, v.key), v.stamped, &c.jobs[n].pairs[i])
		}
	}
}

func batchRoot(name string, elem *untyped.Elem, events *untyped.Slice) state.Root {
	return state.Root{Name: name, Type: state.TypeOf(reflect.SliceOf(elem.Type)), Addr: unsafe.Pointer(events)}
}

// Source returns what to write. Any goroutine may call it, while nothing saves into c.
func (c *Saved) Source() (source state.Source) {
	source.Images = []*state.Image{&c.Image}
	for i := range c.stages {
		saved := &c.stages[i]
		if saved.image != nil {
			source.Images = append(source.Images, &saved.image.Image)
		}
		source.Roots = append(source.Roots, state.RootOf(saved.stage.partName(recordPart), &saved.record))
		saved.eachPart(func(name string, elem *untyped.Elem, events *untyped.Slice) {
			if events.Len > 0 {
				source.Roots = append(source.Roots, batchRoot(name, elem, events))
			}
		}, func(name string, stamped StampedType, s **snapshot) {
			if *s != nil {
				source.Roots = append(source.Roots, state.Root{Name: name, Type: state.TypeOf(stamped.Type), Addr: (*s).stamped})
			}
		})
	}
	return source
}

// SameWorld reports whether w saved it.
func (c *Saved) SameWorld(w *World) bool { return c.world == w }

// Load reads a document for the given stages, which need not be linked yet, and changes
// nothing. It returns what differs between the document and the program. The async
// stages must be held. Roots whose whole names are in brackets are the caller's.
func (w *World) Load(doc *state.Document, stages []*Stage, scope state.Scope, frame uint64) (_ *Saved, notes []string, err error) {
	unclaimed, known := map[string]bool{}, 0
	for _, name := range doc.Names() {
		if unclaimed[name] = !strings.HasPrefix(name, "(") || strings.Index(name, ")") < len(name)-1; strings.HasSuffix(name, " ("+recordPart+")") {
			known++
		}
	}
	c := &Saved{Frame: frame, world: w}
	for _, s := range stages {
		if name := s.partName(recordPart); unclaimed[name] && !s.Presentation {
			c.stages = append(c.stages, savedStage{})
			c.stages[len(c.stages)-1].reset(s)
			unclaimed[name] = false
		} else if s.Saved() {
			notes = append(notes, fmt.Sprintf("stage %q is in this program, but was not saved", s.Name))
		}
	}
	if 2*len(c.stages) < known {
		return nil, nil, fmt.Errorf("%w: this one has only %d of its %d stages", ErrForeign, len(c.stages), known)
	}
	if err := c.loadRecords(doc); err != nil {
		return nil, nil, err
	}

	var roots, parts []state.Root
	for i := range c.stages {
		roots = append(roots, c.stages[i].stage.Roots()...)
		c.stages[i].eachPart(func(name string, elem *untyped.Elem, events *untyped.Slice) {
			if unclaimed[name] {
				parts = append(parts, batchRoot(name, elem, events))
			}
		}, func(name string, stamped StampedType, s **snapshot) {
			if unclaimed[name] {
				*s = newSnapshot(stamped, new(atomic.Pointer[snapshot]))
				parts = append(parts, state.Root{Name: name, Type: state.TypeOf(stamped.Type), Addr: (*s).stamped})
			}
		})
	}
	loaded, err := doc.Load(slices.Concat(roots, parts), scope)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range slices.Concat(roots, parts) {
		unclaimed[r.Name] = false
	}
	for _, name := range loaded.Missing {
		notes = append(notes, name+" is in this program, but was not saved")
	}
	for _, name := range doc.Names() {
		if unclaimed[name] {
			notes = append(notes, fmt.Sprintf("%.200s was saved, but is not in this program", name))
		}
	}
	c.Image = loaded.Image
	return c, append(notes, loaded.Notes...), nil
}

// loadRecords comes first, since a record says what else there is of its stage.
func (c *Saved) loadRecords(doc *state.Document) error {
	var roots []state.Root
	for i := range c.stages {
		roots = append(roots, state.RootOf(c.stages[i].stage.partName(recordPart), &c.stages[i].record))
	}
	loaded, err := doc.Load(roots, nil)
	if err != nil {
		return err
	}
	loaded.Restore()
	for i := range c.stages {
		saved := &c.stages[i]
		s, record := saved.stage, &saved.record
		for i := range saved.wanted {
			saved.wanted[i] = true
		}
		if s.async == nil || !s.Saved() {
			record.Ticks = nil
		}
		if err := saved.checkTimers(doc, c.Frame); err != nil {
			return fmt.Errorf("the timers of stage %q: %w", s.Name, err)
		}
		if record.Progress.Skipped < 0 || len(record.Ticks) > s.queueSize() {
			return fmt.Errorf("stage %q was saved with an impossible backlog", s.Name)
		}
		for n, tick := range record.Ticks {
			t := tick.Ticket
			if t.Ticks < 1 || t.Weight < 0 || t.Weight > 2*s.queueSize() || t.Number >= c.Frame {
				return fmt.Errorf("stage %q was saved with an impossible tick", s.Name)
			}
			if t.LandAt = min(t.LandAt, c.Frame+uint64(s.LandAfter)); s.LandAfter == 0 {
				t.LandAt = 0
			}
			saved.job(n).ticket = t
		}
	}
	return nil
}

// checkTimers loads each of the stage's wheels without its events, since thread 0 will trust their links.
func (c *savedStage) checkTimers(doc *state.Document, frame uint64) error {
	s := c.stage
	for _, root := range s.Roots() {
		if !strings.HasPrefix(root.Name, s.Name+" ("+timersPart) {
			continue
		}
		var wheel timer.Wheel[struct{}]
		loaded, err := doc.Load([]state.Root{state.RootOf(root.Name, &wheel)}, nil)
		if err == nil && len(loaded.Missing) == 0 {
			loaded.Restore()
			err = wheel.Check(s.world.delta, s.world.TimeOf(frame-c.record.Progress.Paused))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
