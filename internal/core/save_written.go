package core

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

const recordPart = "progress"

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

// Load reads a document for the given stages, which need not be linked yet, and writes their
// state. Restore must follow, for the rest; after an error nothing has changed. It returns what differs
// between the document and the program. The async stages must be held.
// Roots whose whole names are in brackets are the caller's.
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
	if err := c.commit(loaded, roots); err != nil {
		return nil, nil, err
	}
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

// A loadCheck judges a root that has been loaded from untrusted bytes. now is the stage's own clock.
type loadCheck struct {
	root  string
	check func(now time.Duration) error
}

// commit writes the loaded state in place, where checks can follow its pointers. If
// one fails, it puts back what was there.
func (c *Saved) commit(loaded *state.Loaded, roots []state.Root) (err error) {
	var before state.Image
	if slices.ContainsFunc(c.stages, func(saved savedStage) bool { return len(saved.stage.loadChecks) > 0 }) {
		before.Save(roots)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its state cannot be checked: %v", cause)
		}
		if err != nil {
			before.Undo()
		}
	}()
	loaded.Restore()
	for _, saved := range c.stages {
		for _, l := range saved.stage.loadChecks {
			if !saved.stage.Saved() || slices.Contains(loaded.Missing, l.root) {
				continue
			}
			if err := l.check(c.world.TimeOf(c.Frame - saved.record.Progress.Paused)); err != nil {
				return fmt.Errorf("%s: %w", l.root, err)
			}
		}
	}
	return nil
}
