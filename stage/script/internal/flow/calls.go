package flow

import (
	"slices"
	"strings"
	"sync"

	"github.com/framerail/framerail/stage/script"
)

// Effect says what a function of a library does with its target, which is its receiver or else
// its first argument. With no flag it returns a new list of the target's items and the other arguments.
type Effect uint16

// The flags of an Effect.
const (
	Changes  Effect = 1 << iota // the target, which may then hold the other arguments and their items
	Calls                       // the functions among its arguments
	Simple                      // it returns a number, a text or the like
	Same                        // it returns the target
	Picks                       // it returns any argument, item or result of a call
	Maps                        // it returns a new list of the results of its calls
	Inherits                    // the target, or with no Changes a new object, from the last argument
	Parent                      // it returns the target's prototype
	Binds                       // it returns a new function that calls the target
	Iterator                    // it returns something that changes whenever it is used
	Walks                       // as a list's method, it returns such an iterator over its result
	Throws                      // its arguments
	Catches                     // it can reach whatever has been thrown
)

// Effects makes a table out of lists of names.
func Effects(lists map[Effect]string) map[string]Effect {
	table := map[string]Effect{}
	for effect, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] |= effect
		}
	}
	return table
}

// api tells of each of the host's functions whether it takes a callback.
var api = sync.OnceValue(func() map[string]bool {
	subscribes := map[string]bool{}
	for _, f := range script.Functions() {
		subscribes[f.Name] = f.Subscribes()
	}
	return subscribes
})

// arguments are some in known places, and then any number of rest.
type arguments struct {
	fixed []set
	rest  set
}

func (a *analysis) arguments(nodes []*Node, values []set) arguments {
	if i := slices.IndexFunc(nodes, func(n *Node) bool { return n.Op == Spread }); i >= 0 {
		return arguments{values[:i], a.join(values[i:])}
	}
	return arguments{fixed: values}
}

func (args arguments) after(first set) arguments {
	return arguments{append([]set{first}, args.fixed...), args.rest}
}

func (args arguments) at(i int) set {
	if i < len(args.fixed) {
		return args.fixed[i]
	}
	return args.rest
}

func (a *analysis) from(args arguments, first int) set {
	return a.union(a.join(args.fixed[min(first, len(args.fixed)):]), args.rest)
}

func (a *analysis) call(n *Node, first set, args arguments) (results set) {
	var this set
	if n.Op == Call && n.Name == This {
		this, args.fixed = args.fixed[0], args.fixed[1:]
	}
	for _, o := range first {
		switch {
		case n.Op == Method:
			results = a.union(results, a.method(n, o, args))
		case n.Op == New && o.kind == closure:
			instance := a.made(n, record)
			a.put(instance, Prototype, o.own("prototype"))
			results = a.union(a.union(results, set{instance}), a.invoke(n, o, set{instance}, args))
		default:
			results = a.union(results, a.invoke(n, o, this, args))
		}
	}
	return results
}

func (a *analysis) method(n *Node, receiver *object, args arguments) (results set) {
	own, passed := set{receiver}, args
	if a.rules.Colon {
		passed = args.after(own)
	}
	if receiver.kind == builtin && receiver.name != "Reflect" && (n.Name == "call" || n.Name == "apply") {
		return a.invoke(n, receiver, nil, arguments{args.fixed[:min(1, len(args.fixed))], a.union(a.from(args, 1), a.items(a.from(args, 1)))})
	}
	found := a.union(a.lookup(receiver, n.Name), a.hooks(n, OnRead, own, a.plain))
	if receiver.kind != record && receiver.kind != builtin {
		results = a.library(n, n.Name, args.after(own))
		if receiver.kind == container && a.rules.Library(n.Name)&Walks != 0 {
			iterator := a.made(n, stateful)
			a.put(iterator, "", a.items(results))
			results = set{iterator}
		}
		if found = a.libraries.own(n.Name); n.Name == "" || receiver.kind == closure || a.rules.Joins {
			found = a.union(found, a.lookup(receiver, n.Name))
		}
	}
	for _, f := range found {
		if f.kind == builtin && receiver.kind == record && f.name == n.Name && len(receiver.own(n.Name)) == 0 && !a.rules.Colon {
			results = a.union(results, a.library(n, n.Name, args.after(own))) // inherited from a class of the library's
		} else if f.kind != container {
			results = a.union(results, a.invoke(n, f, own, passed))
		}
	}
	return results
}

func (a *analysis) invoke(n *Node, f *object, this set, args arguments) set {
	switch f.kind {
	case closure:
		return a.enter(f, a.now.generation, this, args)
	case builtin:
		if subscribes, isAPI := api()[f.name]; isAPI {
			return a.host(n, f.name, subscribes, a.from(args, 0))
		}
		return a.library(n, f.name, args)
	case stateful:
		a.changeObject(n, f)
		return set{a.data(n, a.now.generation)}
	}
	if f.kind == container {
		return a.items(set{f})
	}
	return a.hooks(n, OnCall, set{f}, a.from(args, 0))
}

func (a *analysis) enter(f *object, generation int, this set, args arguments) set {
	c, params := a.activate(f, generation), f.function.variables
	if len(f.bound) > 0 {
		this, args = f.own(" this"), arguments{rest: a.union(a.from(args, 0), f.bound)}
	}
	give := func(v *variable, value set) {
		if v != nil {
			cell, _ := c.cell(v)
			a.add(cell, value)
		}
	}
	count := len(params) - 2
	for i, param := range params[:count] {
		give(param, args.at(i))
	}
	if give(params[count+1], this); f.function.Name != "" {
		list, first := a.object(identity{kind: container, site: f.function, generation: generation}), count
		if f.function.Name == Arguments {
			first = 0
		}
		a.put(list, "", a.from(args, first))
		give(params[count], set{list})
	}
	return a.union(a.plain, c.results)
}

func (a *analysis) host(n *Node, name string, subscribes bool, args set) set {
	if !subscribes {
		seen := a.union(args, a.items(args))
		a.hooks(n, OnRead, seen, a.plain)
		if name == "time" || name == "random" || a.rules.Library(name)&Simple != 0 {
			return a.plain
		}
		return set{a.data(n, a.now.generation)}
	}
	for _, f := range args {
		switch {
		case f.kind == stateful:
			a.refuse(n, "its callback changes a value which outlives the call (keep it with put)")
		case f.kind != closure:
		case f.generation == lastGeneration:
			a.refuse(n, "its callbacks may make new functions and pass them to %s without end (pass one that the top level made)", name)
		default:
			a.enter(f, f.generation+1, nil, arguments{rest: set{a.data(n, f.generation+1)}})
		}
	}
	return a.plain
}

func (a *analysis) library(n *Node, name string, args arguments) set {
	effect, target, others := a.rules.Library(name), args.at(0), a.from(args, 1)
	all := a.union(target, others)
	held := a.union(a.union(a.plain, others), a.items(all))
	results := a.hooks(n, OnUse, all, nil)
	if thrown := &a.thrown[a.now.generation]; effect&Throws != 0 {
		a.add(thrown, all)
	} else if effect&Catches != 0 {
		held = a.union(held, *thrown)
	}
	for _, o := range all {
		if o.kind == stateful {
			a.changeObject(n, o)
		}
	}
	if effect&Calls != 0 {
		for _, f := range all {
			if f.kind == closure || f.kind == stateful || f.kind == builtin && f.name != name && a.rules.Library(f.name)&Calls == 0 {
				given := slices.DeleteFunc(slices.Clone(held), func(o *object) bool { return o == f })
				results = a.union(results, a.invoke(n, f, others, arguments{rest: given}))
			}
		}
	}
	if effect&Changes != 0 {
		for _, o := range target {
			a.changeObject(n, o)
			if effect&Inherits != 0 {
				a.put(o, Prototype, others)
			} else if effect&Calls == 0 {
				a.put(o, "", a.union(others, a.items(others)))
			}
		}
	}
	return a.outcome(n, effect, args, held, results)
}

// outcome returns what a function of the library does, given what it can reach and what its calls return.
func (a *analysis) outcome(n *Node, effect Effect, args arguments, held, results set) (found set) {
	target := args.at(0)
	switch {
	case effect&Simple != 0:
		return a.plain
	case effect&Same != 0:
		return target
	case effect&Iterator != 0:
		return set{a.made(n, stateful)}
	case effect&Inherits != 0:
		heir := a.made(n, record)
		a.put(heir, Prototype, target)
		return set{heir}
	case effect&(Parent|Binds) != 0:
		for _, o := range target {
			if effect&Parent != 0 {
				found = a.union(found, o.own(Prototype))
			} else if o.kind == closure {
				bound := a.object(identity{kind: closure, generation: a.now.generation, site: n, function: o.function, outer: o.outer})
				a.add(&bound.bound, a.union(a.union(a.plain, o.bound), a.from(args, 2)))
				a.put(bound, " this", a.union(args.at(1), o.own(" this")))
				found = a.union(found, set{bound})
			}
		}
		return found
	}
	list := a.made(n, container)
	if a.put(list, "", results); effect&Maps == 0 || len(results) == 0 && !slices.ContainsFunc(a.from(args, 1), isClosure) {
		a.put(list, "", a.union(held, set{list}))
	}
	if effect&Picks != 0 {
		return a.union(a.union(held, results), slices.DeleteFunc(slices.Clone(target), func(*object) bool { return n.Op == Method }))
	}
	return set{list, a.plain[0]}
}

func isClosure(o *object) bool { return o.kind == closure }
