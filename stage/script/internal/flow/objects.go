package flow

import "slices"

type kind uint8

const (
	primitive kind = iota
	record
	container // has methods from the library
	closure
	builtin  // a global that the script has not made, or one of its members
	stateful // an iterator or the like, which changes something whenever it is used
)

// object stands for all that one place in the source makes in one generation.
type object struct {
	identity
	fields map[string]*set
	names  []string // of the fields, in the order of arrival
	bound  set      // the arguments that a closure was bound to
}

type identity struct {
	kind       kind
	generation int
	site       *Node
	name       string      // of a builtin
	function   *Node       // of a closure
	outer      *activation // likewise
}

// set is all that a value may be. It only grows.
type set []*object

func (a *analysis) object(id identity) *object {
	o := a.objects[id]
	if o == nil {
		o = &object{identity: id}
		a.objects[id] = o
	}
	return o
}

// union changes neither of its operands.
func (a *analysis) union(s, more set) set {
	if len(s) == 0 {
		return more
	}
	s = slices.Clip(s)
	a.work += 1 + len(s)*len(more)/16
	for _, o := range more {
		if !slices.Contains(s, o) {
			s = append(s, o)
		}
	}
	return s
}

func (a *analysis) join(sets []set) (all set) {
	for _, s := range sets {
		all = a.union(all, s)
	}
	return all
}

// add makes a set grow, and so calls for another pass.
func (a *analysis) add(to *set, more set) {
	before := len(*to)
	*to = a.union(*to, more)
	a.changed = a.changed || len(*to) > before
}

func (o *object) field(name string) *set {
	if o.fields[name] == nil {
		if o.fields == nil {
			o.fields = map[string]*set{}
		}
		o.fields[name], o.names = new(set), append(o.names, name)
	}
	return o.fields[name]
}

func (o *object) own(name string) set {
	if s := o.fields[name]; s != nil {
		return *s
	}
	return nil
}

// holder returns the object that has another's fields. The libraries count as one.
func (a *analysis) holder(o *object) *object {
	switch {
	case o.kind != builtin:
		return o
	case o.name == "_G" || o.name == "globalThis" || o.name == This:
		return a.globals
	}
	return a.libraries
}

// put fills a field, and has no opinion on whether that is allowed.
func (a *analysis) put(o *object, name string, value set) {
	if o = a.holder(o); o.kind != primitive {
		a.add(o.field(name), value)
		if hook := a.rules.Hooks[name]; hook != "" {
			a.add(o.field(hook), value)
		}
	}
}

// lineage returns an object and all that it inherits from.
func (a *analysis) lineage(o *object) set {
	all := set{o}
	for i := 0; i < len(all); i++ {
		all = a.union(all, all[i].own(Prototype))
		if i > 0 && a.rules.Delegate != "" {
			all = a.union(all, all[i].own(a.rules.Delegate))
		}
	}
	return all
}

// lookup returns what a field may hold, without running any hook.
func (a *analysis) lookup(of *object, name string) (found set) {
	for _, o := range a.lineage(of) {
		if o.kind == builtin {
			found, o = a.union(found, set{a.object(identity{kind: builtin, name: name})}), a.holder(o)
		}
		if name != "" {
			found = a.union(a.union(found, o.own(name)), o.own(""))
			continue
		}
		for _, field := range o.names {
			if field == "" || field[0] != ' ' {
				found = a.union(found, o.own(field))
			}
		}
	}
	return found
}

// items returns what some objects hold themselves.
func (a *analysis) items(of set) (found set) {
	for _, o := range of {
		for _, name := range o.names {
			if name == "" || name[0] != ' ' {
				found = a.union(found, o.own(name))
			}
		}
	}
	return found
}

// data returns plain data of any shape.
func (a *analysis) data(site *Node, generation int) *object {
	o := a.object(identity{kind: container, site: site, generation: generation})
	a.put(o, "", set{o, a.plain[0]})
	return o
}
