package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
)

// ErrUnsaveable is wrapped by the error that says why a plan cannot be saved.
var ErrUnsaveable = errors.New("pipeline: the plan cannot be saved")

// A Checkpoint is a copy of a pipeline between two frames: the state that its stages declare, and
// their pending events, timers and random sources. The zero Checkpoint is empty, and saving into
// one again reuses its memory.
//
// One goroutine may serialize a Checkpoint while another restores it. Nothing else may use it
// during Save, ReadFile or UnmarshalBinary.
type Checkpoint struct {
	head   head
	digest xxhash.Digest

	// Either it was saved in this process,
	saved core.Saved
	scope state.Scope
	// or it was read.
	doc *state.Document
}

// head is what the pipeline keeps apart from its stages.
type head struct {
	Frame    uint64
	Rate     float64
	Seed     uint64
	Hash     []byte   // the state of the run's hash, in the written form
	Loads    []Change // in the order in which they landed
	Enabled  []groupSwitch
	Queue    []request
	Requests uint64
	Files    []fileJob
}

type groupSwitch struct {
	Group string
	On    bool
}

// Frame returns the number of the frame that runs next after a restore.
func (c *Checkpoint) Frame() uint64 { return c.head.Frame }

var errEmpty = errors.New("pipeline: the checkpoint is empty; fill it with Save or UnmarshalBinary")

// Save fills c. It fails, with an error that wraps [ErrUnsaveable] and names the stages,
// unless each stage of the simulation declares State or Stateless.
//
// Any goroutine but a stage's may call it, and so may an observer. It waits for the frame in
// progress. A stage emits a [SaveFile] instead.
func (p *Pipeline) Save(c *Checkpoint) error {
	return exclusively(p, "Save", (*Pipeline).save, c)
}

func (p *Pipeline) save(c *Checkpoint) error {
	if err := p.match.Rewind(false); err != nil { // a guest's guesses are never saved
		return err
	}
	if p.plan.unsaveable != nil {
		return p.plan.unsaveable
	}
	c.saved.Image.Spread = p.copier.spreader(p)
	if err := p.world.Save(&c.saved, p.number); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsaveable, err)
	}
	h := &c.head
	*h = head{
		Frame: p.number, Rate: p.config.Rate, Seed: p.world.Seed, Loads: h.Loads[:0], Enabled: h.Enabled[:0],
		Queue: append(h.Queue[:0], p.changes.queue...), Requests: p.changes.requests, Files: append(h.Files[:0], p.files.unanswered...),
	}
	c.doc, c.scope = nil, c.scope[:0]
	for _, part := range p.plan.parts {
		if c.scope = append(c.scope, part.anchors); part.load.Op != 0 {
			h.Loads = append(h.Loads, part.load)
		}
		for _, g := range part.groups {
			h.Enabled = append(h.Enabled, groupSwitch{g.Name(), !g.core.Disabled})
		}
	}
	if c.digest.Reset(); p.journal != nil {
		c.digest = p.journal.hasher.run
	}
	return nil
}

// Restore takes the pipeline to c, which this or another pipeline that the same code built
// has saved. The same inputs then give the same frames as they did before. State is written
// in place, so pointers taken in Init stay valid. After an error nothing has changed.
//
// If the program has gained or lost fields or stages since, the rest is restored, and what
// differs is logged. Call Restore under the same rules as Save. It waits for the Tick in progress
// of each async stage that is saved.
func (p *Pipeline) Restore(c *Checkpoint) error {
	return exclusively(p, "Restore", (*Pipeline).restoreByHand, c)
}

func (p *Pipeline) restoreByHand(c *Checkpoint) error {
	if p.world.Replaying {
		return errors.New("pipeline: a replay follows its journal, so it cannot be restored; use Seek")
	} else if p.match.guest() {
		return errors.New("pipeline: a guest follows its host, so it cannot be restored; restore the host")
	}
	err := p.restore(c)
	if err == nil {
		p.goOn()
	}
	return err
}

// goOn lets a run that has ended by itself continue from the frame that it is at now.
func (p *Pipeline) goOn() {
	p.world.Stopping.Store(false)
	if p.halted.Load() || p.config.Frames > 0 && p.number >= p.config.Frames {
		p.world.Stop()
	}
}

func (p *Pipeline) restore(c *Checkpoint) error {
	switch {
	case c.head.Rate == 0:
		return errEmpty
	case c.head.Rate != p.config.Rate:
		return fmt.Errorf("pipeline: the checkpoint was saved at %v Hz, and this pipeline runs at %v", c.head.Rate, p.config.Rate)
	}
	next, added, err := p.planOf(c)
	var saved *core.Saved
	if err == nil {
		err = p.world.HoldAsync(p.config.Watchdog)
	}
	if err == nil {
		defer p.world.ReleaseAsync()
		saved, err = p.read(c, next)
	}
	if err != nil {
		if added != nil {
			p.abandon(added)
		}
		return fmt.Errorf("pipeline: the checkpoint of frame %d cannot be restored: %w", c.head.Frame, err)
	}

	if old := p.plan; next != old {
		p.link(next, p.number)
		defer p.retire(slices.DeleteFunc(slices.Clone(old.parts), func(part *part) bool { return slices.Contains(next.parts, part) }))
	}
	for _, s := range c.head.Enabled {
		if g := p.plan.groups[s.Group]; g != nil {
			g.core.Disabled = !s.On
		}
	}
	saved.Image.Spread = p.copier.spreader(p)
	p.world.Restore(saved, p.number)
	if p.world.Replaying {
		p.files.unanswered = slices.Clone(c.head.Files)
	} else if !p.match.guest() {
		p.files.answerRestored(c.head.Files)
	}
	if p.changes.restart(p, &c.head); p.match != nil {
		p.match.jumped = true
	}
	if p.number = c.head.Frame; p.journal != nil {
		p.journal.restored(c)
	}
	return nil
}

// restart drops the loads in progress. The next frame starts those of the head.
func (c *changes) restart(p *Pipeline, h *head) {
	for _, l := range c.loadings {
		p.abandon(l)
	}
	clear(c.loadings)
	c.rewind(p, h)
}

func (c *changes) rewind(p *Pipeline, h *head) {
	c.queue, c.requests = append(c.queue[:0], h.Queue...), h.Requests
	c.switches.Forget()
	c.landings.Forget()
	p.files.results.Forget()
	c.attention.Store(len(c.queue) > 0 || h.Frame == 0)
}

// planOf returns the plan with just the checkpoint's loads, and the loading of those that were missing.
func (p *Pipeline) planOf(c *Checkpoint) (_ *plan, added *loading, _ error) {
	current, loads := p.plan.parts, c.head.Loads
	if slices.EqualFunc(current[1:], loads, func(part *part, load Change) bool { return part.load == load }) {
		return p.plan, nil, nil
	}
	kept, missing := []*part{current[0]}, []Change(nil)
	for _, load := range loads {
		i := slices.IndexFunc(current, func(part *part) bool { return part.load == load && slices.Contains(kept, part.groups[0].parent.part) })
		if load.Op != OpLoad {
			return nil, nil, errors.New("one of its loads is not a load")
		}
		if i >= 0 && !slices.Contains(kept, current[i]) {
			kept = append(kept, current[i])
		} else {
			missing = append(missing, load)
		}
	}
	added = p.startLoading(missing, kept, c.head.Seed, nil)
	if <-added.done; added.err != nil {
		return nil, added, added.err
	}
	parts := slices.Concat(kept, added.parts)
	slices.SortStableFunc(parts, func(a, b *part) int { return slices.Index(loads, a.load) - slices.Index(loads, b.load) })
	next, mistakes := newPlan(parts)
	return next, added, join(mistakes...)
}

// read returns the checkpoint in a form that the plan can take. Only the very stages that saved
// it can take it as it is. For others it goes through the written form.
func (p *Pipeline) read(c *Checkpoint, next *plan) (_ *core.Saved, err error) {
	if next == p.plan && c.doc == nil && c.saved.From(p.world, next.stages) {
		return &c.saved, nil
	}
	if next == p.plan && next.unsaveable != nil {
		return nil, next.unsaveable
	}
	doc := c.doc
	if doc == nil {
		source := c.saved.Source()
		source.Scope, source.Local, source.InPlace = c.scope, true, c.saved.SameWorld(p.world)
		if doc, err = source.Write(); err != nil {
			return nil, err
		}
	}
	stages := make([]*core.Stage, len(next.nodes))
	for i, n := range next.nodes {
		stages[i] = n.Stage
	}
	saved, notes, err := p.world.Load(doc, stages, scopeOf(next.parts), c.head.Frame)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		p.config.Logger.Warn("the checkpoint differs from the program", "how", note)
	}
	saved.Seed = c.head.Seed
	return saved, nil
}
