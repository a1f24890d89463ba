package lua

import (
	"strconv"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/flow"
)

var effects = flow.Effects(map[flow.Effect]string{
	flow.Changes:  "insert remove sort rawset setmetatable",
	flow.Calls:    "pcall xpcall sort gsub",
	flow.Simple:   "type tostring tonumber rawequal concat getn maxn format gsub",
	flow.Same:     "rawset setmetatable",
	flow.Picks:    "assert next pcall xpcall rawget remove select unpack",
	flow.Inherits: "setmetatable",
	flow.Parent:   "getmetatable",
	flow.Iterator: "gmatch gfind",
	flow.Throws:   "error",
	flow.Catches:  "pcall xpcall",
})

var rules = func() *flow.Rules {
	hooks := map[string]string{"__index": flow.OnRead, "__newindex": flow.OnWrite, "__call": flow.OnCall}
	for name := range setOf("__add __sub __mul __div __mod __pow __unm __concat __eq __lt __le __tostring") {
		hooks[name] = flow.OnUse
	}
	return &flow.Rules{Library: func(name string) flow.Effect { return effects[name] }, Hooks: hooks, Delegate: "__index", Colon: true}
}()

// judge returns why a file cannot be saved, or nil.
func judge(file string, chunk *definition) *script.Error {
	return flow.Judge(file, flowOfFunction(chunk), rules)
}

const dots = "..."

func namesOf(locals []*local) (names []string) {
	for _, l := range locals {
		names = append(names, l.name)
	}
	return names
}

func flowOfFunction(d *definition) *flow.Node {
	f := &flow.Node{Op: flow.Func, Line: d.line, Vars: namesOf(d.params)}
	if d.variadic {
		f.Name = dots
	}
	if d.arg != nil {
		f.Scope, f.Kids = []string{"arg"}, []*flow.Node{flow.Make(flow.Assign, d.line, "arg", flow.Make(flow.Name, d.line, dots))}
	}
	f.Kids = append(f.Kids, flowOfBlock(d.body))
	return f
}

func flowOfBlock(statements []*node) *flow.Node {
	outermost := &flow.Node{Op: flow.Block}
	current := outermost
	for _, n := range statements {
		if n.op != opDeclare {
			current.Kids = append(current.Kids, flowOf(n))
			continue
		}
		targets := make([]*node, len(n.locals))
		for i, l := range n.locals {
			targets[i] = &node{op: opLocal, line: n.line, text: l.name}
		}
		inner := &flow.Node{Op: flow.Block, Vars: namesOf(n.locals)}
		current.Kids, current = append(current.Kids, flowOfAssignment(targets, n.kids, inner)), inner
	}
	return outermost
}

// flowOfAssignment evaluates the values outside a block, and stores them as its first steps.
func flowOfAssignment(targets, values []*node, inner *flow.Node) *flow.Node {
	outer := &flow.Node{Op: flow.Block}
	for i, value := range values {
		outer.Vars = append(outer.Vars, " "+strconv.Itoa(i))
		outer.Kids = append(outer.Kids, flow.Make(flow.Assign, value.line, outer.Vars[i], flowOf(value)))
	}
	for i, target := range targets {
		value := flow.Make(flow.Plain, target.line, "")
		if last := len(values) - 1; i <= last || last >= 0 && values[last].isMultiple() {
			value = flow.Make(flow.Name, target.line, outer.Vars[min(i, last)])
		}
		if target.op == opIndex {
			inner.Kids = append(inner.Kids, flow.Make(flow.Store, target.line, fieldName(target.kids[1]), flowOf(target.kids[0]), withKey(target.kids[1], value)))
		} else {
			inner.Kids = append(inner.Kids, flow.Make(flow.Assign, target.line, target.text, value))
		}
	}
	outer.Kids = append(outer.Kids, inner)
	return outer
}

func fieldName(key *node) string {
	if isName(key) {
		return key.value.text()
	}
	return ""
}

// withKey counts a key among a table's values, since pairs gives it back.
func withKey(key *node, value *flow.Node) *flow.Node {
	return flow.Make(flow.Either, key.line, "", flowOf(key), value)
}

func flowOf(n *node) *flow.Node {
	if n.op == opAssign {
		return flowOfAssignment(n.targets, n.kids, &flow.Node{Op: flow.Block})
	}
	if n.op == opRepeat { // its condition sees its locals
		return flowOfBlock(append(n.body[:len(n.body):len(n.body)], n.kids...))
	}
	kids := flow.Each(n.kids, flowOf)
	made := func(op flow.Op, name string, kids ...*flow.Node) *flow.Node {
		return flow.Make(op, n.line, name, kids...)
	}
	switch n.op {
	case opVarargs:
		return made(flow.Member, "", made(flow.Name, dots))
	case opLocal, opUpvalue, opGlobal:
		return made(flow.Name, n.text)
	case opIndex:
		return made(flow.Member, fieldName(n.kids[1]), kids...)
	case opCall, opMethod:
		if last := len(kids) - 1; last > 0 && n.kids[last].isMultiple() {
			kids[last] = made(flow.Spread, "", kids[last])
		}
		if n.op == opCall {
			return made(flow.Call, "", kids...)
		}
		return made(flow.Method, n.text, kids...)
	case opFunction:
		return flowOfFunction(n.function)
	case opTable:
		for i, kid := range kids {
			if kid.Op != flow.Field {
				kids[i] = made(flow.Field, "", kid)
			}
		}
		return made(flow.Record, "", kids...)
	case opPair:
		return made(flow.Field, fieldName(n.kids[0]), kids[1], kids[0])
	case opConstant, opUnary, opBinary, opParens:
		if n.op == opParens || n.text == "and" || n.text == "or" {
			return made(flow.Either, "", kids...)
		}
		return made(flow.Plain, "", kids...)
	case opReturn:
		return made(flow.Return, "", kids...)
	case opCount, opIterate:
		inner := &flow.Node{Op: flow.Block, Vars: namesOf(n.locals)}
		for _, name := range inner.Vars {
			inner.Kids = append(inner.Kids, made(flow.Assign, name, made(flow.Name, " item")))
		}
		inner.Kids = append(inner.Kids, flowOfBlock(n.body))
		outer := made(flow.Block, "", made(flow.Assign, " item", made(flow.Items, "", made(flow.Either, "", kids...))), inner)
		outer.Vars = []string{" item"}
		return outer
	}
	return made(flow.Block, "", append(kids, flowOfBlock(n.body), flowOfBlock(n.orElse))...)
}
