package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// Keep adds something of the pipeline's own to what a checkpoint holds of the stage.
func (s *Stage) Keep(what string, pointer any) {
	name := s.partName(what)
	for n := 2; slices.ContainsFunc(s.roots, func(r state.Root) bool { return r.Name == name }); n++ {
		name = s.partName(what + ", " + strconv.Itoa(n))
	}
	s.roots = append(s.roots, state.RootOf(name, pointer))
	s.kept = append(s.kept, State{name[len(s.Name)+1:], pointer, true})
}

func (s *Stage) partName(what string) string { return s.Name + " (" + what + ")" }

// Declare adds state of the stage's own.
func (s *Stage) Declare(name string, pointer any) {
	if slices.ContainsFunc(s.States, func(other State) bool { return other.Saved && other.Name == name }) {
		s.Mistakes = append(s.Mistakes, fmt.Sprintf("declares the state %q twice; give each a name of its own", name))
		return
	}
	s.States, s.declared = append(s.States, State{name, pointer, true}), true
	s.roots = append(s.roots, state.RootOf(s.Name+": "+name, pointer))
	if checked, ok := pointer.(interface{ CheckLoaded() error }); ok {
		s.checkLastRoot(func(time.Duration) error { return checked.CheckLoaded() })
	}
}

func (s *Stage) checkLastRoot(check func(now time.Duration) error) {
	s.loadChecks = append(s.loadChecks, loadCheck{s.roots[len(s.roots)-1].Name, check})
}

// Saved reports whether the stage goes back with a restore.
func (s *Stage) Saved() bool {
	return !s.Presentation && (!s.Outside() || s.StandsIn() || s.declared || s.Stateless)
}

// Silent reports whether the stage is part of the simulation, and has not said what it keeps.
func (s *Stage) Silent() bool { return s.Saved() && !s.declared && !s.Stateless }

// Roots returns all that the stage keeps, if it is saved.
func (s *Stage) Roots() []state.Root {
	if !s.Saved() {
		return nil
	}
	return s.roots
}

// CheckTypes returns why the stage's state can never be saved, or nil.
func (s *Stage) CheckTypes() error {
	for _, r := range s.Roots() {
		if err := r.Type.Check(); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	return nil
}

// Objection asks the stage's state whether it can be saved now.
func (s *Stage) Objection() error {
	if s.async != nil && s.async.image != nil {
		return s.async.image.objection
	}
	return s.askState()
}

func (s *Stage) askState() error {
	for _, declared := range s.States {
		if asked, ok := declared.Value.(interface{ CanSave() error }); ok && declared.Saved && s.Saved() {
			if err := asked.CanSave(); err != nil {
				return fmt.Errorf("stage %q: %w", s.Name, err)
			}
		}
	}
	return nil
}

// Leak returns a topic by which the stage's output reaches one that is saved.
func (s *Stage) Leak() (key TopicKey, found bool) {
	for _, key := range s.Writes {
		if t := s.world.topics[key]; t != nil && t.mustSave {
			return key, true
		}
		if t := s.world.snapshots[key]; t != nil && t.mustSave() {
			return key, true
		}
	}
	return key, false
}

func (t *snapshots) mustSave() bool {
	return slices.ContainsFunc(t.views, func(v *View) bool { return v.stage.Saved() })
}

// A carrier is a place in which events wait for a later frame.
type carrier struct {
	name   string
	elem   *untyped.Elem
	held   *untyped.Slice // a reader's, or what an Init emitted; or nil, and
	stream *Stream        // the last frame of this
	writer *Writer
	order  string // set instead for a part of the stage's order writer, which a later plan may add
}

var orderElem = untyped.ElemOf[uint16]()

// bound returns the carrier with its order part filled in, and false if the stage has none.
func (c carrier) bound(s *Stage) (_ carrier, ok bool) {
	switch {
	case c.order == "" || s.order == nil:
		return c, c.order == ""
	case c.order == "unsent":
		c.held = &s.order.Events.Slice
	case c.order == "emitted":
		c.stream = s.order.out
	default:
		c.stream = s.order.early
	}
	return c, true
}

// carriers may be called before the stage is linked.
func (s *Stage) carriers() []carrier {
	if s.carried != nil || s.Presentation {
		return s.carried
	}
	s.carried = []carrier{}
	add := func(what string, key TopicKey, c carrier) {
		c.name = s.partName(what + " " + key.String())
		for slices.ContainsFunc(s.carried, func(other carrier) bool { return other.name == c.name }) {
			c.name += "'"
		}
		s.carried = append(s.carried, c)
	}
	for _, r := range s.readers {
		if s.Saved() && !s.Async {
			add("held", r.key, carrier{elem: r.elem, held: &r.own.events.Slice})
		}
	}
	for _, w := range s.writers {
		if key := w.out.about.Topic; !s.Async && !w.out.about.Plumbing() {
			add("unsent", key, carrier{elem: w.elem(), held: &w.Events.Slice})
			add("emitted", key, carrier{elem: w.elem(), stream: w.out, writer: w})
			add("emitted by handlers", key, carrier{elem: w.elem(), stream: w.early, writer: w})
		}
	}
	if !s.Async && len(s.carried) > 0 {
		for _, what := range []string{"unsent", "emitted", "emitted by handlers"} {
			add(what, orderTopic, carrier{elem: orderElem, order: what})
		}
	}
	return s.carried
}

// load returns the events that the given frame, which is the next, needs.
func (c *carrier) load(frame uint64) untyped.Slice {
	switch {
	case c.held != nil:
		return *c.held
	case c.writer == nil || c.stream.handled() || c.stream == c.writer.out && c.writer.readLate && c.stream.topic.carried():
		return c.stream.buffer.Events(frame - 1)
	}
	return untyped.Slice{}
}

func (c *carrier) store(frame uint64, events untyped.Slice) {
	if c.held != nil {
		*c.held = c.elem.Append(c.elem.Truncate(*c.held, 0), events)
	} else if b := &c.stream.buffer; frame > 0 && (c.writer == nil || c.stream.handled() || c.stream.topic.carried()) {
		b.Seal(frame-1, c.elem.Append(c.elem.Truncate(b.Open(frame-1), 0), events))
	}
}

// Saved is a world between two frames. Saving into one again reuses its memory.
type Saved struct {
	Frame uint64
	Seed  uint64
	Image state.Image
	world *World

	stages []savedStage
	roots  []state.Root
}

type savedStage struct {
	stage   *Stage
	record  stageRecord
	batches []untyped.Reused // by carrier
	pairs   []pair           // by publisher
	wanted  []bool           // likewise: whether the written form holds the pair
	image   *asyncImage
	jobs    []*job // one for each of the record's Ticks, and spare ones
}

// stageRecord is the plain part of a savedStage.
type stageRecord struct {
	Progress progress
	Ticks    []waitingTick // an async stage's that have not landed
}

// reset makes c an empty savedStage of s.
func (c *savedStage) reset(s *Stage) {
	for i := range c.pairs {
		c.pairs[i].set(pair{})
	}
	for _, j := range c.jobs {
		j.empty()
	}
	c.image.release()
	if c.image, c.record.Ticks = nil, c.record.Ticks[:0]; c.stage != s {
		*c = savedStage{stage: s, batches: make([]untyped.Reused, len(s.carriers())), pairs: make([]pair, len(s.publishers)), wanted: make([]bool, len(s.publishers))}
	}
}

// Save copies all that the given frame, which is the next, depends on.
func (w *World) Save(into *Saved, frame uint64) error {
	n := 0
	for _, s := range w.Stages {
		if s.async != nil && s.async.trails() && s.Saved() {
			s.async.awaitCatchUp()
		}
		if err := s.Objection(); err != nil {
			return err
		}
	}
	into.Frame, into.Seed, into.world, into.roots = frame, w.Seed, w, into.roots[:0]
	for _, s := range w.Stages {
		if s.Presentation {
			continue
		}
		if n == len(into.stages) {
			into.stages = append(into.stages, savedStage{})
		}
		into.stages[n].save(s, frame)
		if n++; s.async == nil {
			into.roots = append(into.roots, s.Roots()...)
		}
	}
	into.stages = slices.Delete(into.stages, n, len(into.stages))
	into.Image.Save(into.roots)
	return nil
}

func (c *savedStage) save(s *Stage, frame uint64) {
	c.reset(s)
	c.record.Progress = s.progress
	for i := range s.carried {
		batch := &c.batches[i]
		batch.Empty(s.carried[i].elem)
		if carrier, ok := s.carried[i].bound(s); ok {
			batch.Slice = carrier.elem.Append(batch.Slice, carrier.load(frame))
		}
	}
	for i, p := range s.publishers {
		// Only presentation reads the others. One that is plain and seldom published is worth writing for it.
		c.wanted[i] = p.topic.mustSave() || len(p.topic.views) > 0 && p.arrivedIn != frame && state.TypeOf(p.stamped.Type).Plain() != nil
		if c.wanted[i] || s.Saved() {
			c.pairs[i].set(p.topic.now)
		}
	}
	if s.async != nil && s.Saved() {
		s.async.save(c)
	}
}

// From reports whether the world saved it, with the very stages that it has now.
func (c *Saved) From(w *World, stages []*Stage) bool {
	n := 0
	for _, s := range stages {
		if !s.Presentation {
			if n++; n > len(c.stages) || c.stages[n-1].stage != s {
				return false
			}
		}
	}
	return c.world == w && n == len(c.stages)
}

// Restore takes the world, whose next frame would have been from, back to c. The
// async stages must be held.
func (w *World) Restore(c *Saved, from uint64) {
	w.jumps++
	w.net.restoring(from, c.Frame)
	w.Seed, w.Number, w.Time = c.Seed, c.Frame-1, w.TimeOf(max(c.Frame, 1)-1)
	w.endHandover()
	w.renumber(from, c.Frame)
	c.Image.Restore()
	for i := range c.stages {
		c.stages[i].restore(c.Frame)
	}
}

// renumber gives all that is stamped with the last frame its new number.
func (w *World) renumber(from, to uint64) {
	for _, t := range w.topicList {
		if t.timed != nil {
			t.timed.buffer.Renumber(from-1, to-1)
		}
		for _, inbox := range t.inboxes {
			inbox.buffer.Renumber(from-1, to-1)
		}
		for _, r := range t.readers {
			r.audience.claimed.Store(0)
			r.audience.finished.Store(0)
		}
	}
	for _, s := range w.Stages {
		s.Refresh()
		s.blockedIn, s.turnIn, s.Timing.Ran = 0, 0, false
		s.progress.Paused += to - from // so that timers which are not restored keep their time
		for _, out := range s.writers {
			out.out.buffer.Renumber(from-1, to-1)
			out.early.buffer.Renumber(from-1, to-1)
		}
		for _, p := range s.publishers {
			p.arrivedIn = 0
		}
		if s.async != nil {
			s.async.abandon(from, to)
		}
	}
}

func (c *savedStage) restore(frame uint64) {
	s := c.stage
	if s.Saved() {
		s.progress = c.record.Progress
	}
	s.SetEnabled(!c.record.Progress.Disabled)
	for i := range s.carried {
		if carrier, ok := s.carried[i].bound(s); ok {
			carrier.store(frame, c.batches[i].Slice)
		}
	}
	s.world.checkOrder(s, frame)
	s.world.initEvents = s.world.initEvents || !s.Async && slices.ContainsFunc(s.writers, (*Writer).unsent)
	for i, p := range s.publishers {
		if c.pairs[i].latest != nil || p.topic.mustSave() {
			p.topic.now.set(c.pairs[i])
			p.topic.before.set(c.pairs[i])
		}
	}
	if s.async != nil && s.Saved() {
		s.async.restore(c, frame)
	}
}

// checkOrder makes up the order of a stage's last events if the saved one does not fit
// them, as when the program now has other handlers. They then come a topic at a time.
func (w *World) checkOrder(s *Stage, frame uint64) {
	for i := 0; s.order != nil && frame > 0 && i < len(w.feeds); i++ {
		if f := &w.feeds[i]; f.order != nil && f.order.Stage == s && f.lag == 1 && !f.ordered(frame-1) {
			var tags []uint16
			for tag, stream := range f.streams {
				tags = append(tags, slices.Repeat([]uint16{uint16(tag)}, stream.Len(frame-1))...)
			}
			(&carrier{elem: orderElem, stream: f.order}).store(frame, untyped.Of(tags))
		}
	}
}

// ErrForeign is for a checkpoint whose stages are not this program's.
var ErrForeign = errors.New("it was saved by another program")
