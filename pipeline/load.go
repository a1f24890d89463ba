package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// A loading is the parts of one request being set up, in the background.
type loading struct {
	mu        sync.Mutex
	cancels   []context.CancelFunc // one for each part
	abandoned bool
	done      chan struct{}
	parts     []*part // set, like err and draft, once done is closed
	err       error
	draft     draft
}

// A draft is the plan that follows from a request. It is made in the background, and
// holds if no other change comes first.
type draft struct {
	from, next *plan
	gone       []*part
	err        error
}

// draftFrom returns the draft for the plan that runs now. The loading has ended well, or is nil.
func (l *loading) draftFrom(now *plan, list []Change) draft {
	if l == nil {
		return now.after(list, nil)
	} else if l.draft.from != now {
		l.draft = now.after(list, l.parts)
	}
	return l.draft
}

// newContext returns the context of a part's stages, which ends with the part.
func (l *loading) newContext(parent context.Context, of *part) (ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, of.cancel = context.WithCancel(parent)
	if l.cancels = append(l.cancels, of.cancel); l.abandoned {
		of.cancel()
	}
	return ctx
}

// startLoading builds the loads among the changes, on a goroutine of its own. A load may use a recipe
// of the known parts, or of an earlier load. Given a plan, it also drafts the one that follows.
func (p *Pipeline) startLoading(list []Change, known []*part, seed uint64, from *plan) *loading {
	l := &loading{done: make(chan struct{}), err: errors.New("a recipe or an Init called runtime.Goexit")}
	// The argument in a journal or a checkpoint may be an older program's.
	closings, strict := slices.Clone(p.retiring.pending()), from != nil && !p.world.Following()
	basis := p.pool.Basis()
	go func() {
		defer p.world.Idle.Unpark()
		defer p.changes.attention.Store(true)
		defer close(l.done)
		defer func() {
			if cause := recover(); cause != nil {
				l.err = fmt.Errorf("a recipe panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		for _, change := range list {
			if change.Op != OpLoad {
				continue
			}
			next := &part{load: change}
			ctx := l.newContext(p.world.Context, next)
			for _, c := range closings { // they may hold a port or a file that it needs
				c.await(ctx, c.began+p.config.Watchdog)
			}
			l.parts = append(l.parts, next)
			if err := next.build(ctx, known, seed, strict); err != nil {
				l.err = fmt.Errorf("loading %q: %w", change.Name, err)
				return
			}
			known = append(slices.Clip(known), next)
		}
		if from != nil {
			l.draft = from.after(list, l.parts)
		}
		if next := l.draft.next; l.draft.err == nil && next != from {
			next.schedule(from.threads)
			next.graph = basis.Draft(next.tasks, next.pooled)
		}
		for _, part := range l.parts {
			if l.draft.next != nil && !part.recipe.vetted.Swap(true) {
				p.warnOfLooseEnds(l.draft.next, part)
			}
		}
		l.err = nil
	}()
	return l
}

func (p *part) build(ctx context.Context, known []*part, seed uint64, strict bool) error {
	defer func() { p.sealed = true }()
	r := findRecipe(known, p.load.Recipe)
	if r == nil {
		var names []string
		for _, part := range known {
			for _, r := range part.recipes {
				names = append(names, r.name)
			}
		}
		return fmt.Errorf("there is no recipe %q%s", p.load.Recipe, suggest.Hint(p.load.Recipe, slices.Values(names)))
	}
	if p.load.mistake != "" {
		return errors.New(p.load.mistake)
	}
	name := p.load.Name
	if r.scope.core != nil {
		name = strings.TrimPrefix(name, r.scope.Name()+"/")
	}
	g, arg := r.scope.child(p, name, r.options), json.NewDecoder(strings.NewReader(p.load.Arg))
	if p.recipe, g.core.Disabled = r, g.core.Disabled || r.scope.phases; strict {
		arg.DisallowUnknownFields()
	}
	if err := cmp.Or(ctx.Err(), join(p.mistakes...)); err != nil {
		return err
	}
	if err := r.build(g, arg); err != nil {
		return err
	}
	stopped := func() bool { return ctx.Err() != nil }
	failures := p.initStages(func(s *core.Stage) error { return s.Init(ctx, seed) }, stopped)
	if err := join(slices.Concat(failures, p.check(), []error{ctx.Err()})...); err != nil {
		return err
	}
	p.checkTypes()
	p.anchor(scopeOf(known))
	return nil
}

// unfit returns why a run that is hashed, recorded or shared could not go on with the draft, or nil.
// The load then fails, where otherwise the run would.
func (p *Pipeline) unfit(d draft, loaded []*part) error {
	j := p.journal
	if j == nil || d.err != nil {
		return nil
	}
	shared := p.match != nil && p.match.net != nil
	if d.next.unsaveable != nil && (shared || p.recovers || j.recorder != nil && j.recorder.Keep > 0) {
		return fmt.Errorf("netplay, Recover and RecordOptions.Keep need a plan that can be saved: %w", d.next.unsaveable)
	}
	var mistakes []error
	encodes := func(owner string, t reflect.Type) {
		if _, err := codec.For(t); err != nil {
			mistakes = append(mistakes, fmt.Errorf("the %v of %q cannot be recorded: %w", t, owner, err))
		}
	}
	for _, part := range loaded {
		for _, in := range part.inboxes {
			if about := in.Stream().About(); j.recorder != nil || shared && d.next.simulationReads(core.TopicOf(in)) {
				encodes(about.Owner, about.Type)
			}
		}
		for _, s := range part.stages {
			for _, key := range s.Writes {
				if s.Outside() && (j.recorder != nil || shared && d.next.simulationReads(key)) {
					encodes(s.Name, key.Type)
				}
			}
			for _, offered := range s.States {
				if t := reflect.TypeOf(offered.Value); !offered.Saved && !s.Outside() && !s.Presentation && t.Kind() == reflect.Pointer {
					encodes(s.Name, t.Elem())
				}
			}
		}
	}
	return join(mistakes...)
}
