package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// Op is what a [Change] does.
type Op uint8

// The kinds of change.
const (
	OpLoad Op = iota + 1
	OpUnload
	OpEnable
	OpDisable
)

func (o Op) String() string {
	return nameOf([]string{"", "load", "unload", "enable", "disable"}, "Op", o)
}

// A Change is an event that changes the plan. A stage emits it, or an inbox brings it,
// from inside any group. All those of one frame take effect together: in the next frame,
// or, if there are loads among them, in the frame in which those land.
type Change struct {
	Op     Op
	Name   string // of a stage or a group
	Recipe string // of a load
	Arg    string // of a load, as JSON

	mistake string
}

// Changed is the event that tells of a [Change], in the first frame that it affects.
// Name is a full one there. A phase is told of as enabled when it starts to run, also in the
// first frame, and as disabled when it gives way to another.
type Changed struct {
	Change
	Error string // why it and the others of its frame were refused; empty if they took effect
}

var (
	changeTopic  = core.Global[Change]()
	changedTopic = core.Global[Changed]()
)

// Load returns the Change that runs a recipe with an argument, which must come back
// the same from JSON. The new group has the recipe's name, unless As gives it another.
func Load(recipe string, arg any) Change {
	c := Change{Op: OpLoad, Name: recipe, Recipe: recipe}
	text, err := json.Marshal(arg)
	if c.Arg = string(text); err == nil && arg != nil {
		back := reflect.New(reflect.TypeOf(arg))
		if json.Unmarshal(text, back.Interface()) != nil || !reflect.DeepEqual(back.Elem().Interface(), arg) {
			err = fmt.Errorf("a %T does not come back the same from JSON; export its fields", arg)
		}
	}
	if err != nil {
		c.mistake = "its argument is not plain: " + err.Error()
	}
	return c
}

// As gives the group of a load another name, beside the recipe's.
func (c Change) As(name string) Change {
	c.Name = name
	return c
}

// Unload returns the Change that removes a group which was loaded, and closes its stages.
func Unload(name string) Change { return Change{Op: OpUnload, Name: name} }

// Enable returns the Change that enables a stage or a group, or makes a phase the one that runs.
func Enable(name string) Change { return Change{Op: OpEnable, Name: name} }

// Disable returns the Change that disables a stage or a group.
func Disable(name string) Change { return Change{Op: OpDisable, Name: name} }

// A recipe builds a group.
type recipe struct {
	name    string // in full
	scope   *Group
	options []stage.Option
	build   func(g *Group, arg *json.Decoder) error
	vetted  atomic.Bool // a load of it has been checked for loose ends
}

// Define adds a recipe, which a [Load] runs later to build a group in the scope. build, and
// then the Init of each stage, run in the background, so they must touch nothing that the
// running stages change. So does each Close. The options are the group's.
func Define[Arg any](in Scope, name string, build func(g *Group, arg Arg) error, opts ...stage.Option) {
	g := in.scope()
	g.mustBeBuilding("Define")
	switch {
	case name == "" || strings.Contains(name, "/"):
		g.refuse("recipe", name, `needs a name, with no "/" in it`)
	case build == nil:
		g.refuse("recipe", name, "has a nil function")
	case slices.ContainsFunc(g.part.recipes, func(r *recipe) bool { return r.name == g.full(name) }):
		g.refuse("recipe", name, "is defined twice")
	}
	g.part.recipes = append(g.part.recipes, &recipe{name: g.full(name), scope: g, options: opts, build: func(g *Group, text *json.Decoder) error {
		var arg Arg
		if err := text.Decode(&arg); err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("its argument %.100s is not a %T: %w", g.part.load.Arg, arg, err)
		}
		return build(g, arg)
	}})
}

func findRecipe(parts []*part, name string) *recipe {
	for _, part := range parts {
		if i := slices.IndexFunc(part.recipes, func(r *recipe) bool { return r.name == name }); i >= 0 {
			return part.recipes[i]
		}
	}
	return nil
}

// within reports whether a name is that of a group, or of something inside it.
func within(name, group string) bool {
	rest, ok := strings.CutPrefix(name, group)
	return ok && (rest == "" || rest[0] == '/')
}
