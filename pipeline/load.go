package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// A loading is the parts of one request being set up, beside the frames.
type loading struct {
	mu        sync.Mutex
	cancels   []context.CancelFunc // one for each part
	abandoned bool
	done      chan struct{}
	parts     []*part // set, like err, once done is closed
	err       error

	// The plan that follows is made beside the frames too. It holds if no other change comes first.
	from, next *plan
	gone       []*part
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

func (l *loading) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// startLoading builds the loads on a goroutine of its own. A load may use a recipe of the given parts, or of an earlier load.
func (p *Pipeline) startLoading(loads []Change, known []*part, seed uint64, from *plan, request []Change) *loading {
	l := &loading{from: from, done: make(chan struct{}), err: errors.New("a recipe or an Init called runtime.Goexit")}
	known = slices.Clone(known)
	go func() {
		defer p.world.Idle.Unpark()
		defer p.changes.attention.Store(true)
		defer close(l.done)
		defer func() {
			if cause := recover(); cause != nil {
				l.err = fmt.Errorf("a recipe panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		var err error
		for i := 0; i < len(loads) && err == nil; i++ {
			next := &part{load: loads[i]}
			ctx := l.newContext(p.world.Context, next)
			l.parts = append(l.parts, next)
			if err = next.build(ctx, known, seed); err != nil {
				err = fmt.Errorf("loading %q: %w", loads[i].Name, err)
			}
			known = append(known, next)
		}
		if l.err = err; err == nil && from != nil {
			l.next, l.gone, _ = from.after(request, l.parts) // thread 0 finds any mistakes again
		}
	}()
	return l
}

func (p *part) build(ctx context.Context, known []*part, seed uint64) error {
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
	g := r.scope.child(p, strings.TrimPrefix(p.load.Name, r.scope.Name()+"/"), r.options)
	g.core.Disabled = g.core.Disabled || r.scope.phases
	if err := r.build(g, p.load.Arg); err != nil {
		return err
	}
	stopped := func() bool { return ctx.Err() != nil }
	failures := p.initStages(func(s *core.Stage) error { return s.Init(ctx, seed) }, stopped)
	if err := join(slices.Concat(failures, p.check(), []error{ctx.Err()})...); err != nil {
		return err
	}
	p.anchor(scopeOf(known))
	return nil
}

// retiring is the goroutines that close parts beside the frames.
type retiring struct {
	running sync.WaitGroup
	mu      sync.Mutex
	errs    []error
}

// abandon cancels a loading, and closes what it has made.
func (p *Pipeline) abandon(l *loading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abandoned = true
	for _, cancel := range l.cancels {
		cancel()
	}
	p.retiring.running.Go(func() {
		<-l.done
		p.closeParts(l.parts)
	})
}

// retire closes parts that have left the plan.
func (p *Pipeline) retire(parts []*part) {
	for _, part := range parts {
		for _, s := range part.stages {
			s.BeginDrain()
		}
	}
	if len(parts) > 0 {
		p.retiring.running.Go(func() { p.closeParts(parts) })
	}
}

func (p *Pipeline) closeParts(parts []*part) {
	var stages, hung []*core.Stage
	for _, part := range parts {
		defer part.cancel()
		for _, in := range part.inboxes {
			in.Close()
		}
		stages = append(stages, part.stages...)
	}
	report := func(s *core.Stage, err error) {
		if err != nil {
			s.Logger().Error("stage failed as it was unloaded", "error", err)
			p.retiring.mu.Lock()
			defer p.retiring.mu.Unlock()
			if len(p.retiring.errs) < suggestedMistakes {
				p.retiring.errs = append(p.retiring.errs, err)
			}
		}
	}
	for _, s := range stages {
		if !s.Drain(p.config.Watchdog, p.config.Watchdog) {
			hung = append(hung, s)
			report(s, p.hangError([]*core.Stage{s}))
		}
	}
	// Deferred calls come last first, and all run even if one calls runtime.Goexit.
	for _, s := range stages {
		if slices.Contains(hung, s) {
			defer s.Abandon()
		} else {
			defer func() { report(s, s.Close()) }()
		}
	}
}

// awaitRetiring follows the abandoning of every loading. It gives up on one whose Init hangs.
func (p *Pipeline) awaitRetiring(loadings []*loading) error {
	for _, l := range loadings {
		select {
		case <-l.done:
		case <-time.After(p.config.Watchdog):
			return fmt.Errorf("pipeline: a group that was loading was left running: %w", ErrHung)
		}
	}
	p.retiring.running.Wait()
	return join(p.retiring.errs...)
}
