package pipeline

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/stage"
)

// A Scope is where stages and inboxes are added: a [*Pipeline] or a [*Group].
type Scope interface {
	Add(name string, s stage.Stage, opts ...stage.Option)
	Group(name string, opts ...stage.Option) *Group
	Phases(name string, opts ...stage.Option) *Group
	scope() *Group
}

// A Group is a set of stages that is one thing to After, Every, Enable and Disable.
// Its names and topics are its own, unless they are shared, so the same stages can
// be added in two groups. Build it on the goroutine that made it.
type Group struct {
	p       *Pipeline
	part    *part
	parent  *Group
	core    *core.Group // nil for the pipeline itself
	options core.Options
	phases  bool
}

// A part is what is set up together: the pipeline's own stages, or those of one load.
type part struct {
	load     Change // with its full name; zero for the pipeline's own
	stages   []*core.Stage
	homes    []*Group // by stage
	groups   []*Group // each after its parent
	inboxes  []core.Gatherer
	recipes  []*recipe
	mistakes []error
	sealed   bool               // nothing more can be added
	cancel   context.CancelFunc // of a load
	recipe   *recipe            // likewise

	anchors   *state.Anchors
	typeError error // why its state can never be saved
}

func (p *Pipeline) scope() *Group { return &p.top }
func (g *Group) scope() *Group    { return g }

// Add adds a stage under a unique name. It panics once the pipeline has started.
func (p *Pipeline) Add(name string, s stage.Stage, opts ...stage.Option) { p.top.Add(name, s, opts...) }

// Group adds a group. After, Before, Every, Disabled and stage.Substeps apply to it as
// a whole, and other options to each of its stages. It panics once the pipeline has started.
func (p *Pipeline) Group(name string, opts ...stage.Option) *Group { return p.top.Group(name, opts...) }

// Phases adds a group of groups, of which exactly one runs: the first that is added,
// until a [Change] enables another. It has no topics of its own, so what a phase shares
// is shared with the pipeline. It panics once the pipeline has started.
func (p *Pipeline) Phases(name string, opts ...stage.Option) *Group {
	return p.top.Phases(name, opts...)
}

// Name returns the group's full name, such as "game/playing".
func (g *Group) Name() string {
	if g.core == nil {
		return ""
	}
	return g.core.Name
}

// Pipeline returns the pipeline that the group belongs to.
func (g *Group) Pipeline() *Pipeline { return g.p }

// Loaded reports whether a recipe made the group, or one around it, after the pipeline's start.
func (g *Group) Loaded() bool { return g.part != g.p.top.part }

// full returns the name that something in the group has outside it.
func (g *Group) full(name string) string {
	if g.core == nil || name == "" {
		return name
	}
	return g.core.Name + "/" + name
}

func (g *Group) mustBeBuilding(call string) {
	if g.part.sealed {
		panic("pipeline: " + call + " was called after the plan was compiled; call it before the first Run or Step, or in a recipe")
	}
}

func (g *Group) refuse(kind, name, format string, args ...any) {
	g.part.mistakes = append(g.part.mistakes, fmt.Errorf("pipeline: %s %q %s", kind, g.full(name), fmt.Sprintf(format, args...)))
}

// inherited returns the options that the group hands down.
func (g *Group) inherited() core.Options {
	o := g.options
	o.After, o.Before, o.Disabled, o.Every, o.Substeps, o.Mistakes = nil, nil, false, 0, 0, nil
	o.Uses, o.Mutates = slices.Clone(o.Uses), slices.Clone(o.Mutates)
	return o
}

// Add adds a stage, whose full name is the group's, "/", and name.
func (g *Group) Add(name string, s stage.Stage, opts ...stage.Option) {
	g.mustBeBuilding("Add")
	if value := reflect.ValueOf(s); s == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		g.refuse("stage", name, "is nil")
		s = stage.Func(nil)
	}
	added := g.p.world.NewStage(g.full(name), codeOf(s))
	added.Group, added.Options = g.core, g.inherited()
	core.Apply(&added.Options, opts)
	g.part.stages, g.part.homes = append(g.part.stages, added), append(g.part.homes, g)
	if g.part == g.p.top.part {
		g.p.added = append(g.p.added, added)
		g.p.controls.know(added.Name, true)
	}
}

// codeOf casts only what package stage has checked to be laid out alike.
func codeOf(s stage.Stage) core.Code {
	code := core.Code{
		Value: s,
		Init:  func(setup *core.Setup) error { return s.Init((*stage.Setup)(setup)) },
		Tick:  func(f *core.Frame) error { return s.Tick((*stage.Frame)(unsafe.Pointer(f))) },
	}
	if fn, ok := s.(stage.Func); ok && fn != nil {
		code.Tick = func(f *core.Frame) error { return fn((*stage.Frame)(unsafe.Pointer(f))) }
	}
	if closer, ok := s.(io.Closer); ok {
		code.Close = closer.Close
	}
	return code
}

// Group adds a group inside this one.
func (g *Group) Group(name string, opts ...stage.Option) *Group {
	g.mustBeBuilding("Group")
	first := !slices.ContainsFunc(g.part.groups, func(other *Group) bool { return other.parent == g })
	inner := g.child(g.part, name, opts)
	if g.phases {
		inner.core.Disabled = !first
	}
	if g.part == g.p.top.part {
		g.p.controls.know(inner.core.Name, true)
	}
	return inner
}

func (g *Group) child(part *part, name string, opts []stage.Option) *Group {
	inner := &Group{p: g.p, part: part, parent: g, options: g.inherited()}
	core.Apply(&inner.options, opts)
	inner.core = &core.Group{Name: g.full(name), Parent: g.core, Phase: g.phases, Disabled: inner.options.Disabled}
	if name == "" || strings.Contains(name, "/") {
		inner.options.Mistakes = append(inner.options.Mistakes, `needs a name, with no "/" in it`)
	}
	if g.phases && inner.options.Disabled {
		inner.options.Mistakes = append(inner.options.Mistakes, "is a phase, so it cannot be Disabled; the first phase is the one that starts")
	}
	for _, mistake := range inner.options.Mistakes {
		part.mistakes = append(part.mistakes, fmt.Errorf("pipeline: group %q %s", inner.core.Name, mistake))
	}
	part.groups = append(part.groups, inner)
	return inner
}

// Phases adds a group of phases inside this one: see [Pipeline.Phases].
func (g *Group) Phases(name string, opts ...stage.Option) *Group {
	inner := g.Group(name, opts...)
	inner.phases, inner.core.SharesAll = true, true
	return inner
}

// ShareTopic makes the topics of T that the group has under the given names, or else the
// one with no name, those of the scope around it. It holds for events and snapshots.
func ShareTopic[T any](g *Group, topics ...stage.Topic) {
	g.mustBeBuilding("ShareTopic")
	if len(topics) == 0 {
		topics = []stage.Topic{""}
	}
	if g.core.Shared == nil {
		g.core.Shared = map[core.TopicKey]bool{}
	}
	for _, topic := range topics {
		g.core.Shared[core.TopicKey{Type: reflect.TypeFor[T](), Name: string(topic)}] = true
	}
}

// ShareAllTopics leaves the group no topics of its own: its stages hear, draw and play as
// they would in the scope around it. That suits a phase. Groups inside it still have their own.
func (g *Group) ShareAllTopics() {
	g.mustBeBuilding("ShareAllTopics")
	g.core.SharesAll = true
}

// lookUp returns the full name that a name means inside g: that of the innermost scope which has it.
func (g *Group) lookUp(name string, exists func(string) bool) (full string, found bool) {
	for in := g; in != nil; in = in.parent {
		if exists(in.full(name)) {
			return in.full(name), true
		}
	}
	return name, false
}

// initStages calls each stage's Init, which may add more, until stopped reports true.
func (p *part) initStages(init func(*core.Stage) error, stopped func() bool) (failures []error) {
	defer func() { p.sealed = true }()
	for i := 0; i < len(p.stages) && !stopped(); i++ {
		s := p.stages[i]
		failures, p.inboxes = append(failures, init(s)), append(p.inboxes, s.Gates...)
		for g := p.homes[i]; g != nil; g = g.parent {
			if g.options.Every > 1 {
				s.Every = max(s.Every, 1) * g.options.Every
			}
		}
	}
	return failures
}

func (p *part) checkTypes() {
	for i := 0; i < len(p.stages) && p.typeError == nil; i++ {
		p.typeError = p.stages[i].CheckTypes()
	}
}

// anchor notes where the part's state is now, so that a checkpoint from elsewhere loads in place.
func (p *part) anchor(known state.Scope) {
	var roots []state.Root
	for _, s := range p.stages {
		roots = append(roots, s.Roots()...)
	}
	if p.typeError != nil || slices.ContainsFunc(p.stages, (*core.Stage).Silent) {
		roots = nil // no checkpoint will ever hold it
	}
	p.anchors = state.Anchor(roots, known...)
}

func scopeOf(parts []*part) (scope state.Scope) {
	for _, part := range parts {
		scope = append(scope, part.anchors)
	}
	return scope
}
