package pipeline

// The Changes of one frame are a request. Requests wait in a queue, and one takes effect at the
// start of a frame, once its loads have landed and no earlier request names the same things.
// The frame in which loads land depends on timing, so that is an input, which a journal records.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/untyped"
)

// maxRequests is how many frames' Changes may wait for loads.
const maxRequests = 1024

type request struct {
	ID      uint64
	Changes []Change // with full names; it never changes
}

// landing is the end of a request's loading. Journals know it by this name.
type landing struct {
	Request uint64
	Error   string
}

type changes struct {
	attention atomic.Bool // the next frame must look at the queue
	switches  *core.Controls[core.Switch]
	landings  *core.Controls[landing]
	notices   *core.Stream
	sources   []*core.Stream // of Changes

	queue    []request
	requests uint64 // made so far
	loadings map[uint64]*loading
}

func (c *changes) init(w *core.World) {
	c.switches, c.landings = core.NewControls[core.Switch](w, "(switches)"), core.NewControls[landing](w, "(loads)")
	c.notices, c.loadings = core.NewNotices[Changed](w, changedTopic), map[uint64]*loading{}
}

func (c *changes) pending() bool { return c.attention.Load() || c.switches.Waiting() }

// collectChanges follows a frame.
func (p *Pipeline) collectChanges(frame uint64) {
	var list []Change
	for _, source := range p.changes.sources {
		for i, change := range core.EventsIn[Change](source, frame) {
			scope := &p.top
			if g := p.world.Origin(source, i); g != nil {
				scope = p.plan.groups[g.Name]
			}
			list = append(list, p.inFull(scope, change, list))
		}
	}
	if c := &p.changes; list != nil {
		c.requests++
		r := request{c.requests, list}
		if len(c.queue) == 0 && r.replans() && !p.world.Guessing() {
			p.loadingOf(r) // between two frames, since a goroutine that starts in one can take its CPU
		}
		c.queue = append(c.queue, r)
		c.attention.Store(true)
	}
}

func (r request) has(op Op) bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Op == op })
}

// replans reports whether a request loads or unloads, which a guessed frame must not.
func (r request) replans() bool { return r.has(OpLoad) || r.has(OpUnload) }

// inFull gives a change the names that it means in the scope.
func (p *Pipeline) inFull(scope *Group, c Change, earlier []Change) Change {
	if c.Op == OpLoad {
		short := c.Recipe
		c.Recipe, _ = scope.lookUp(short, func(name string) bool { return findRecipe(p.plan.parts, name) != nil })
		if c.Name == short || c.Name == "" {
			c.Name = c.Recipe
		} else {
			c.Name = c.Recipe[:strings.LastIndexByte(c.Recipe, '/')+1] + c.Name
		}
		return c
	}
	c.Name, _ = scope.lookUp(c.Name, func(name string) bool {
		loads := func(other Change) bool { return other.Op == OpLoad && within(name, other.Name) }
		return p.plan.named[name] != nil || p.plan.groups[name] != nil || findRecipe(p.plan.parts, name) != nil || slices.ContainsFunc(earlier, loads) ||
			slices.ContainsFunc(p.changes.queue, func(r request) bool { return slices.ContainsFunc(r.Changes, loads) })
	})
	return c
}

// applyChanges comes before a frame's gather. In a replay the controls have been fed.
func (p *Pipeline) applyChanges(frame uint64) error {
	c, replaying := &p.changes, p.world.Following()
	if c.attention.Store(false); frame == 0 {
		p.announceFirstPhases(frame, p.top.part)
	}
	for _, s := range c.switches.Take(frame, replaying) {
		change := Disable(s.Stage)
		if s.On {
			change.Op = OpEnable
		}
		p.commit(frame, []Change{change}, nil)
	}
	for _, r := range c.queue {
		if l := c.loadings[r.ID]; l == nil || !isClosed(l.done) || !r.has(OpLoad) {
			continue
		} else if replaying {
			c.attention.Store(p.world.Resuming) // it may land in the first live frame
		} else {
			err := l.err
			if err == nil {
				err = p.unfit(l.draftFrom(p.plan, r.Changes), l.parts)
			}
			_ = c.landings.Post(landing{r.ID, errorText(err)}) // there is room for the whole queue
		}
	}
	landed := c.landings.Take(frame, replaying)
	for i := 0; i < len(c.queue); {
		r := c.queue[i]
		over, err := p.advance(frame, r, c.queue[:i], landed)
		if err != nil {
			return err
		}
		if over {
			c.queue = slices.Delete(c.queue, i, i+1)
		} else {
			i++
		}
	}
	return nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// advance takes a request as far as it can go in this frame, and reports whether that is its end.
func (p *Pipeline) advance(frame uint64, r request, earlier []request, landed []landing) (over bool, _ error) {
	c := &p.changes
	if len(earlier) >= maxRequests {
		p.announce(frame, r.Changes, fmt.Errorf("the changes of %d frames are already waiting for loads", maxRequests))
		return true, nil
	}
	if slices.ContainsFunc(earlier, r.overlaps) || p.world.Guessing() && r.replans() {
		return false, nil
	}
	if !r.has(OpLoad) {
		l := c.loadings[r.ID]
		if delete(c.loadings, r.ID); l != nil {
			<-l.done
		}
		p.commit(frame, r.Changes, l)
		return true, nil
	}
	l := p.loadingOf(r)
	i := slices.IndexFunc(landed, func(l landing) bool { return l.Request == r.ID })
	if i < 0 {
		return false, nil
	}
	if landed[i].Error != "" {
		p.announce(frame, r.Changes, errors.New(landed[i].Error))
		p.abandon(l)
	} else if <-l.done; l.err != nil { // only a replay or a guest waits
		return false, fmt.Errorf("pipeline: a load that landed in frame %d of the recorded run has failed: %w", frame, l.err)
	} else if !p.commit(frame, r.Changes, l) {
		p.abandon(l)
	}
	delete(c.loadings, r.ID)
	return true, nil
}

// loadingOf returns the request's loading, which it starts if need be.
func (p *Pipeline) loadingOf(r request) *loading {
	c := &p.changes
	if c.loadings[r.ID] == nil {
		c.loadings[r.ID] = p.startLoading(r.Changes, p.plan.parts, p.world.Seed, p.plan)
	}
	return c.loadings[r.ID]
}

func (r request) overlaps(other request) bool {
	for _, a := range r.Changes {
		if slices.ContainsFunc(other.Changes, func(b Change) bool { return within(a.Name, b.Name) || within(b.Name, a.Name) }) {
			return true
		}
	}
	return false
}

func (p *Pipeline) announce(frame uint64, list []Change, refusal error) {
	if refusal != nil {
		p.config.Logger.Error("the plan was not changed", "frame", frame, "first", list[0].Op.String()+" "+list[0].Name, "error", refusal)
	}
	for _, change := range list {
		p.changes.notices.Add(frame, untyped.Of([]Changed{{change, errorText(refusal)}}))
	}
}

// commit makes all the changes, or none, and reports which.
func (p *Pipeline) commit(frame uint64, list []Change, l *loading) bool {
	var loaded []*part
	if l != nil {
		loaded = l.parts
	}
	d := l.draftFrom(p.plan, list)
	if d.err == nil {
		d.err = d.next.checkSwitches(list)
	}
	if d.err != nil {
		p.announce(frame, list, d.err)
		return false
	}
	if d.next != p.plan {
		p.link(d.next, frame)
		p.retire(d.gone)
	}
	for _, change := range list {
		if change.Op == OpLoad || change.Op == OpUnload {
			p.announce(frame, []Change{change}, nil)
		}
	}
	for _, part := range loaded {
		p.announceFirstPhases(frame, part)
	}
	for _, change := range list {
		if change.Op == OpEnable || change.Op == OpDisable {
			p.flip(frame, change)
		}
	}
	for _, part := range slices.Concat(d.gone, loaded) {
		p.keepOnePhase(frame, part.groups[0])
	}
	return true
}

// after drafts the plan with the loads and unloads made. Any goroutine may call it.
func (p *plan) after(list []Change, loaded []*part) draft {
	d, parts := draft{from: p}, p.parts
	for _, change := range list {
		if change.Op != OpUnload {
			continue
		}
		// Two stages may well ask for the same unload in one frame.
		if !slices.ContainsFunc(p.parts[1:], func(part *part) bool { return part.load.Name == change.Name }) {
			d.err = fmt.Errorf("%q cannot be unloaded, since no load made a group of that name", change.Name)
			return d
		}
		parts = slices.DeleteFunc(slices.Clone(parts), func(part *part) bool {
			leaves := part.load.Op != 0 && within(part.load.Name, change.Name)
			if leaves {
				d.gone = append(d.gone, part)
			}
			return leaves
		})
	}
	if len(d.gone)+len(loaded) == 0 {
		d.next = p
		return d
	}
	parts = slices.Concat(parts, loaded)
	for _, part := range loaded {
		if !slices.Contains(parts, part.groups[0].parent.part) {
			d.err = fmt.Errorf("%q cannot be loaded, since the group that defines its recipe has been unloaded", part.load.Name)
			return d
		}
	}
	next, mistakes := newPlan(parts)
	d.next, d.err = next, join(mistakes...)
	return d
}

// link makes a plan the one that runs, from the given frame.
func (p *Pipeline) link(next *plan, frame uint64) {
	old := p.plan
	p.planMu.Lock()
	defer p.planMu.Unlock()
	if next.threads == 0 { // no loading has done it
		if next.schedule(p.threads); p.pool != nil {
			next.graph = p.pool.Basis().Draft(next.tasks, next.pooled)
		}
	}
	next.adopt()
	p.plan = next
	p.world.Link(core.Wiring{Stages: next.stages, Inboxes: next.inboxes, Sees: next.sees}, frame)
	p.changes.sources = p.world.Listen(changeTopic)
	p.files.saves, p.files.loads = p.world.Listen(saveTopic), p.world.Listen(loadTopic)
	p.watch.fit(next)
	if p.pool == nil {
		return
	}
	p.pool.Replace(next.graph)
	p.pool.SetBackground(next.asyncs)
	p.added = p.added[:0]
	for _, part := range next.parts {
		p.added = append(p.added, part.stages...)
	}
	for i, sides := range [2][2]*plan{{old, next}, {next, old}} {
		for _, part := range sides[0].parts {
			if !slices.Contains(sides[1].parts, part) {
				part.eachName(func(name string) { p.controls.know(name, i == 1) })
			}
		}
	}
}

func (p *part) eachName(visit func(string)) {
	for _, s := range p.stages {
		visit(s.Name)
	}
	for _, g := range p.groups {
		visit(g.Name())
	}
}
