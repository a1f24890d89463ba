package flow

// This is a points-to analysis that ignores the order of statements, and is repeated until
// nothing grows. The top level runs in generation 0, and a callback in the generation after
// the one that made it. Whatever belongs to an earlier generation has outlived a call.

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/stage/script"
)

const (
	lastGeneration = 6
	mostWork       = 30_000_000 // about a quarter of a second
)

// Rules describe a language.
type Rules struct {
	Library  func(name string) Effect // for a function or a method, whatever it belongs to
	Hooks    map[string]string        // the names of fields that are also OnRead and so on
	Delegate string                   // a prototype's field that holds further prototypes
	Colon    bool                     // a Method's receiver is its first argument
	Joins    bool                     // operators make new lists and the like
}

// activation stands for all the calls of a closure in one generation.
type activation struct {
	closure    *object
	generation int
	variables  map[*variable]*set
	results    set
}

type call struct {
	closure    *object
	generation int
}

type analysis struct {
	rules     *Rules
	assigned  map[string]bool // globals
	objects   map[identity]*object
	calls     map[call]*activation
	order     []*activation
	globals   *object
	libraries *object // what the script has added to them
	plain     set
	thrown    [lastGeneration + 1]set

	now     *activation
	changed bool
	work    int
	finding *script.Error
}

// Judge returns why a file cannot be saved, or nil. The file is a Func.
func Judge(name string, file *Node, rules *Rules) *script.Error {
	a := &analysis{
		rules: rules, assigned: map[string]bool{}, objects: map[identity]*object{}, calls: map[call]*activation{},
		globals: &object{identity: identity{kind: record}}, libraries: &object{identity: identity{kind: record}}, plain: set{new(object)},
	}
	a.resolve(file, nil)
	a.activate(a.object(identity{kind: closure, function: file}), 0)
	for a.changed && a.finding == nil {
		a.changed = false
		for i := 0; i < len(a.order); i++ { //nolint:intrange // it grows
			a.now = a.order[i]
			a.evaluateAll(a.now.closure.function.Kids)
		}
	}
	if a.finding != nil {
		a.finding.File = name
	}
	return a.finding
}

func (a *analysis) refuse(n *Node, format string, args ...any) {
	if a.finding == nil {
		a.finding = &script.Error{Line: max(n.Line, 1), Message: "the script cannot be saved, because " + fmt.Sprintf(format, args...)}
	}
}

func (a *analysis) change(n *Node, generation int, what string) {
	if generation < a.now.generation {
		a.refuse(n, "a callback changes %s, which outlives the call (keep it with put)", what)
	}
}

// changeObject names the object by the variable through which n reaches it, if there is one.
func (a *analysis) changeObject(n *Node, o *object) {
	if o.kind == primitive || o.generation >= a.now.generation {
		return
	}
	what, at := "a value", n
	if n.Op == Call || n.Op == Method && n.Kids[0].Op == Name && slices.ContainsFunc(a.variable(n.Kids[0]), isBuiltin) {
		at = n.Kids[min(1, len(n.Kids)-1)]
	}
	for at.Op != Name && at.Op != Func && len(at.Kids) > 0 {
		at = at.Kids[0]
	}
	if at.Op == Name && at.Name[0] != ' ' {
		what = fmt.Sprintf("a value in %q", at.Name)
	}
	a.change(n, o.generation, what)
}

func isBuiltin(o *object) bool { return o.kind == builtin }

func (a *analysis) activate(closure *object, generation int) *activation {
	c := a.calls[call{closure, generation}]
	if c == nil {
		c = &activation{closure: closure, generation: generation, variables: map[*variable]*set{}}
		a.calls[call{closure, generation}], a.order, a.changed = c, append(a.order, c), true
	}
	return c
}

// cell returns a variable that c can see, and the generation that it belongs to.
func (c *activation) cell(v *variable) (*set, int) {
	for c.closure.function != v.owner {
		c = c.closure.outer
	}
	if c.variables[v] == nil {
		c.variables[v] = new(set)
	}
	return c.variables[v], c.generation
}

func (a *analysis) variable(n *Node) set {
	if n.variables != nil {
		cell, _ := a.now.cell(n.variables[0])
		return *cell
	}
	value := a.lookup(a.globals, n.Name)
	if _, isAPI := api()[n.Name]; isAPI || !a.assigned[n.Name] {
		value = a.union(value, set{a.object(identity{kind: builtin, name: n.Name})})
	}
	return value
}

func (a *analysis) assign(n *Node, value set) {
	cell, generation := a.globals.field(n.Name), 0
	if n.variables != nil {
		cell, generation = a.now.cell(n.variables[0])
	}
	if generation < a.now.generation {
		a.change(n, generation, fmt.Sprintf("the variable %q", n.Name))
	}
	a.add(cell, value)
}

func (a *analysis) evaluateAll(nodes []*Node) []set {
	values := make([]set, len(nodes))
	for i, n := range nodes {
		values[i] = a.evaluate(n)
	}
	return values
}

func (a *analysis) evaluate(n *Node) set {
	if a.work++; a.work > mostWork {
		a.refuse(n, "it is too large to judge (split it)")
	}
	switch {
	case a.finding != nil:
		return nil
	case n.Op == Func:
		return set{a.object(identity{kind: closure, generation: a.now.generation, function: n, outer: a.now})}
	}
	kids := a.evaluateAll(n.Kids)
	switch n.Op {
	case Plain:
		return a.operate(n, a.join(kids))
	case Block:
		if len(kids) > 0 {
			return kids[len(kids)-1]
		}
	case Name:
		return a.variable(n)
	case Assign:
		a.assign(n, kids[0])
		return kids[0]
	case Member:
		return a.member(n, kids[0])
	case Store:
		a.store(n, kids[0], kids[1])
		return kids[1]
	case Grow:
		a.grow(n, kids[0], kids[1])
		return a.operate(n, a.join(kids))
	case Record, List:
		o := a.made(n.site, map[Op]kind{Record: record, List: container}[n.Op])
		for i, field := range n.Kids {
			a.put(o, field.Name, kids[i])
		}
		return set{o}
	case Call, Method, New:
		return a.call(n, kids[0], a.arguments(n.Kids[1:], kids[1:]))
	case Items:
		return a.iterate(n, kids[0])
	case Return:
		a.add(&a.now.results, a.join(kids))
	case Refuse:
		a.refuse(n, "%s", n.Name)
	default:
		return a.join(kids)
	}
	return nil
}

func (a *analysis) made(site *Node, k kind) *object {
	return a.object(identity{kind: k, site: site, generation: a.now.generation})
}

// hooks runs the functions that some objects have for an event, and returns their results.
func (a *analysis) hooks(n *Node, event string, objects, others set) (results set) {
	for _, o := range objects {
		if o.fields == nil {
			continue
		}
		for _, ancestor := range a.lineage(o) {
			for _, hook := range ancestor.own(event) {
				if hook.kind == closure {
					args := arguments{rest: others}
					if a.rules.Colon {
						args = args.after(set{o})
					}
					results = a.union(results, a.invoke(n, hook, set{o}, args))
				}
			}
		}
	}
	return results
}

func (a *analysis) operate(n *Node, operands set) set {
	results := a.union(a.plain, a.hooks(n, OnUse, operands, operands))
	if a.rules.Joins && slices.ContainsFunc(operands, isContainer) {
		joined := a.made(n, container)
		a.put(joined, "", a.items(operands))
		results = a.union(results, set{joined})
	}
	return results
}

func isContainer(o *object) bool { return o.kind == container }

func (a *analysis) member(n *Node, objects set) set {
	found := a.union(a.plain, a.hooks(n, OnRead, objects, a.plain))
	for _, o := range objects {
		found = a.union(found, a.lookup(o, n.Name))
		if a.rules.Hooks[n.Name] == Prototype {
			found = a.union(found, o.own(Prototype))
		}
		if a.rules.Joins && o.kind == container && a.rules.Library(n.Name)&Changes != 0 { // a bound method
			found = a.union(found, set{a.object(identity{kind: stateful, site: n, generation: o.generation})})
		}
	}
	return found
}

func (a *analysis) store(n *Node, objects, value set) {
	for i := 0; i < len(objects) && a.rules.Delegate != ""; i++ { // a table in a hook's place gets the value
		for _, ancestor := range a.lineage(objects[i])[1:] {
			objects = a.union(objects, slices.DeleteFunc(slices.Clone(ancestor.own(OnWrite)), isClosure))
		}
	}
	a.hooks(n, OnWrite, objects, value)
	for _, o := range objects {
		a.changeObject(n, o)
		a.put(o, n.Name, value)
	}
}

func (a *analysis) grow(n *Node, objects, more set) {
	for _, o := range objects {
		if o.kind == container && slices.ContainsFunc(more, isContainer) {
			a.changeObject(n, o)
			a.put(o, "", a.items(more))
		}
	}
}

// iterate returns what a loop gets from a container, or from a function that it calls again and again.
func (a *analysis) iterate(n *Node, over set) set {
	found := a.union(a.union(a.plain, a.items(over)), a.items(a.hooks(n, OnUse, over, nil)))
	for _, o := range over {
		if o.kind == closure || o.kind == stateful {
			found = a.union(found, a.invoke(n, o, nil, arguments{rest: over}))
		}
	}
	return found
}
