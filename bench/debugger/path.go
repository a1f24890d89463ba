package debugger

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// roots yields the simulation's states as "stage:name", in plan order. Those of async stages are
// left out, since their own goroutines change them.
func roots(w *core.World) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for _, s := range w.Stages {
			if !inSimulation(s) {
				continue
			}
			for name, pointer := range s.Visible {
				if !yield(s.Name+":"+name, pointer.Elem()) {
					return
				}
			}
		}
	}
}

func inSimulation(s *core.Stage) bool { return !s.Presentation && !s.Outside() }

func captureAll(w *core.World) *Value {
	all := &Value{kind: record}
	for name, v := range roots(w) {
		part := capture(v)
		part.name = name
		all.parts = append(all.parts, *part)
	}
	all.hashParts()
	return all
}

var (
	plainName = regexp.MustCompile(`^[\pL_#][\pL\pN_#]*$`)
	digits    = regexp.MustCompile(`^-?[0-9]+$`)
	nextStep  = regexp.MustCompile(`^(?:\.([\pL\pN_#]+)|\[\s*(-?[0-9]+|"(?:[^"\\]|\\.)*")\s*\])`)
)

// extend returns the path of a part. The parts of "" are the states.
func extend(path, name string) string {
	switch {
	case path == "":
		return name
	case plainName.MatchString(name):
		return path + "." + name
	case digits.MatchString(name):
		return path + "[" + name + "]"
	}
	return path + "[" + strconv.Quote(name) + "]"
}

// A path is the full name of a state, and then the names of parts.
type path []string

func (p path) String() (text string) {
	for _, name := range p {
		text = extend(text, name)
	}
	return text
}

// parsePath reads a path from the start of text, given the names of the states, and returns what follows it.
func parsePath(text string, states []string) (p path, rest string, err error) {
	text = strings.TrimSpace(text)
	known := map[string][]string{}
	for _, full := range states {
		_, short, _ := strings.Cut(full, ":")
		known[full], known[short] = []string{full}, append(known[short], full)
	}
	// A name may hold any character, so the longest that fits is meant.
	name := ""
	for candidate := range known {
		if after, ok := strings.CutPrefix(text, candidate); ok && len(candidate) > len(name) && (after == "" || strings.ContainsAny(after[:1], ".[ <>=!")) {
			name, rest = candidate, after
		}
	}
	if name == "" {
		name = text[:strings.IndexAny(text+" ", ".[ <>=!")]
		return nil, "", fmt.Errorf("debugger: no stage of the simulation declares the state %q%s", name, suggest.Hint(name, maps.Keys(known)))
	} else if len(known[name]) > 1 {
		return nil, "", fmt.Errorf("debugger: several stages have a state %q; say which: %s", name, strings.Join(known[name], ", "))
	}
	for p = known[name]; ; {
		step := nextStep.FindStringSubmatch(rest)
		if step == nil {
			return p, strings.TrimSpace(rest), nil
		}
		name = step[1] + step[2]
		if name[0] == '"' {
			if name, err = strconv.Unquote(name); err != nil {
				return nil, "", fmt.Errorf("debugger: the key %s is not quoted as in Go", step[2])
			}
		}
		p, rest = append(p, name), rest[len(step[0]):]
	}
}

func parseWholePath(text string, states []string) (path, error) {
	p, rest, err := parsePath(text, states)
	if err == nil && rest != "" {
		return nil, fmt.Errorf(`debugger: a path cannot go on with %q; it looks like players[3].Score or offers["two words"]`, rest)
	}
	return p, err
}

// A watch reads one path from the program's memory.
type watch struct {
	path     path
	existed  bool
	unloaded bool  // the state has been missing as a whole
	missing  error // why the path led nowhere, when it first did
}

func (w *watch) read(world *core.World) *Value {
	var v reflect.Value
	for _, s := range world.Stages {
		if wanted, ok := strings.CutPrefix(w.path[0], s.Name); ok && strings.HasPrefix(wanted, ":") && inSimulation(s) {
			for name, pointer := range s.Visible {
				if name == wanted[1:] {
					v = pointer.Elem()
				}
			}
		}
	}
	if !v.IsValid() {
		w.unloaded = true
		return nil
	}
	for i, name := range w.path[1:] {
		parent := v
		if v = partOf(parent, name); !v.IsValid() && w.missing == nil && !w.existed {
			w.missing = noPart(w.path[:i+1], capture(parent), name)
		}
	}
	w.existed = w.existed || v.IsValid()
	return capture(v)
}

// mistake returns an error if the path has never led anywhere, so that a slip of the pen is not taken for "no change".
func (w *watch) mistake() error {
	if w.existed {
		return nil
	} else if w.missing == nil && w.unloaded {
		return fmt.Errorf("debugger: in these frames no stage of the simulation has the state %s", w.path[0])
	}
	return w.missing
}

func noPart(p path, parent *Value, name string) error {
	if parent.kindOf() == list {
		return fmt.Errorf("debugger: %s has no element %s; its length is %d", p, name, parent.Len())
	}
	const mostNamed = 20
	names := parent.names()
	hint := suggest.Hint(name, slices.Values(names))
	if hint == "" && len(names) > 0 && len(names) <= mostNamed {
		hint = fmt.Sprintf("; it has %.60q", names)
	}
	return fmt.Errorf("debugger: %s has no %q%s", p, name, hint)
}

func (v *Value) names() (names []string) {
	for i := range v.Len() {
		names = append(names, v.nameOf(i))
	}
	return names
}

// in follows the path through a copy of all the states.
func (p path) in(v *Value) *Value {
	for _, name := range p {
		v = v.Part(name)
	}
	return v
}
