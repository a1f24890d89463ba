package vet

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// declarations is what a package gives to Setup.State, and the scratch that needs no declaring.
type declarations struct {
	vars  map[*types.Var]bool
	types map[*types.TypeName]bool // a pointer to one of these is taken to point into declared state
}

func (d declarations) cover(p path) bool {
	return p.scratch || slices.ContainsFunc(p.vars, func(v *types.Var) bool { return d.vars[v] }) ||
		slices.ContainsFunc(p.pointees, func(name *types.TypeName) bool { return d.types[name] })
}

// addType adds t's name, and those of the types in it.
func (d declarations) addType(t types.Type, seen map[types.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	if name := typeName(t); name != nil {
		d.types[name] = true
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		for i := range t.NumFields() {
			if !(path{}).fields(t, []int{i}).scratch {
				d.addType(t.Field(i).Type(), seen)
			}
		}
	case interface{ Elem() types.Type }:
		d.addType(t.Elem(), seen)
	}
}

func (c *checker) declarations() declarations {
	d := declarations{map[*types.Var]bool{}, map[*types.TypeName]bool{}}
	mark := func(e ast.Expr) {
		if p, ok := c.pathOf(e); ok {
			d.vars[p.vars[len(p.vars)-1]] = true
			p = c.unalias(p.through(c.info.TypeOf(e)))
			d.vars[p.vars[len(p.vars)-1]] = true
		}
	}
	declare := func(e ast.Expr) {
		mark(e)
		d.addType(c.info.TypeOf(e), map[types.Type]bool{})
	}
	for at := range c.root.Preorder((*ast.CallExpr)(nil), (*ast.SliceExpr)(nil)) {
		if reslice, ok := at.Node().(*ast.SliceExpr); ok {
			if value := c.info.Types[reslice.High].Value; value != nil && constant.Sign(value) == 0 && c.isReset(at, reslice.X) {
				mark(reslice.X)
			}
			continue
		}
		switch call := at.Node().(*ast.CallExpr); c.called(call) {
		case setupMethod + "State":
			declare(call.Args[1])
		case setupMethod + "Hash":
			// That is enough for a replay. Only a stage that says it can be saved is held to more.
			if !c.claimsSaving(functionAround(at)) {
				declare(call.Args[1])
			}
		case stagePath + ".Mutates":
			for _, shared := range call.Args { // which some other stage may own and declare
				if !c.claimsSaving(functionAround(at)) || !c.isLocalType(shared) {
					declare(shared)
				}
			}
		case "clear":
			if c.isReset(at, call.Args[0]) {
				mark(call.Args[0])
			}
		}
	}
	return d
}

func (c *checker) isLocalType(e ast.Expr) bool {
	name := typeName(c.info.TypeOf(e))
	return name == nil || name.Pkg() == c.Pkg && (c.Pkg.Name() == "main" || !name.Exported())
}

// claimsSaving reports whether function calls Setup.State or stage.Stateless.
func (c *checker) claimsSaving(function ast.Node) bool {
	return c.calls(function, setupMethod+"State") || c.calls(function, stagePath+".Stateless")
}

func (c *checker) calls(function ast.Node, name string) bool {
	if function != nil {
		for n := range ast.Preorder(function) {
			if c.called(n) == name {
				return true
			}
		}
	}
	return false
}

// isReset reports whether the statement around at is the first of its function to name
// target. What that wipes or overwrites is scratch: its old value is never read.
func (c *checker) isReset(at inspector.Cursor, target ast.Expr) bool {
	function := functionAround(at)
	for statement := range at.Enclosing((*ast.AssignStmt)(nil), (*ast.ExprStmt)(nil)) {
		for range statement.Enclosing((*ast.IfStmt)(nil), (*ast.CaseClause)(nil)) {
			if !c.isOnlyUser(statement.Parent().Node(), function, target) {
				return false
			}
		}
		return function != nil && !slices.ContainsFunc(c.uses[c.variable(target)], func(use inspector.Cursor) bool {
			return contains(function, use.Node().Pos()) && use.Node().Pos() < statement.Node().Pos()
		})
	}
	return false
}

// isOnlyUser reports whether all of function's uses of target are within block.
func (c *checker) isOnlyUser(block, function ast.Node, target ast.Expr) bool {
	return function != nil && !slices.ContainsFunc(c.uses[c.variable(target)], func(use inspector.Cursor) bool {
		return contains(function, use.Node().Pos()) && !contains(block, use.Node().Pos())
	})
}

// overwrites returns what a Tick replaces at once and whole, as in dt = f.Delta, so that its chunks can read it.
func (c *checker) overwrites(at inspector.Cursor) (scratch []*types.Var) {
	assign, ok := at.Node().(*ast.AssignStmt)
	if function := functionAround(at); !ok || assign.Tok != token.ASSIGN || c.parameter(function, "Frame") == nil || at.Parent().Node() != body(function) {
		return nil
	}
	for _, target := range assign.Lhs {
		v := c.variable(target)
		if _, element := target.(*ast.IndexExpr); !element && c.isReset(at, target) && !slices.ContainsFunc(c.uses[v], func(use inspector.Cursor) bool {
			return assign.TokPos < use.Node().Pos() && use.Node().Pos() < assign.End()
		}) {
			scratch = append(scratch, v)
		}
	}
	return scratch
}

// findUndeclared reports, once for each, what code that runs in frames changes and keeps, but no stage declares.
func (c *checker) findUndeclared(eachFrame set) (found []analysis.Diagnostic) {
	type write struct {
		node ast.Node
		path
	}
	var kept []write
	declared := c.declarations()
	for at, p := range c.writes(c.root) {
		if !eachFrame[functionAround(at)] {
			continue
		}
		if !c.outlivesFrame(p, eachFrame) {
			continue
		}
		for _, v := range c.overwrites(at) {
			if len(p.vars) <= 2 && v == p.vars[len(p.vars)-1] {
				declared.vars[v] = true
			}
		}
		kept = append(kept, write{at.Node(), p})
	}
	for _, w := range kept {
		p := w.path
		p.vars = p.vars[:1]
		if root := p.vars[0]; root.Kind() == types.RecvVar && len(w.vars) > 1 {
			p.vars = w.vars[:2] // the stage's field, rather than all of the stage
		}
		if declared.cover(w.path) {
			continue
		}
		if declared.vars[p.vars[len(p.vars)-1]] = true; !c.isSilenced(w.node) {
			found = append(found, analysis.Diagnostic{
				Pos: w.node.Pos(), End: w.node.End(), Category: undeclared, SuggestedFixes: c.declare(p),
				Message: fmt.Sprintf("%v changes from frame to frame, but a checkpoint would miss it; declare it with Setup.State", p),
			})
		}
	}
	return found
}

func (c *checker) outlivesFrame(p path, eachFrame set) bool {
	root := p.vars[0]
	if isGlobal(root) {
		return true
	}
	function := c.declarer(root)
	if function == nil {
		return false
	}
	// A Tick's receiver is the stage. Any other method's is its caller's to account for.
	return !eachFrame[function] || root.Kind() == types.RecvVar && p.indirect && c.runsInFrames(function) && c.isEntryPoint(function)
}

// isEntryPoint reports whether a method is not called in this package, but only handed to the pipeline.
func (c *checker) isEntryPoint(method ast.Node) bool {
	decl := method.(*ast.FuncDecl)
	return decl.Name.Name == "Tick" || !slices.ContainsFunc(c.uses[c.info.Defs[decl.Name]], func(use inspector.Cursor) bool {
		call, ok := use.Parent().Parent().Node().(*ast.CallExpr)
		return ok && call.Fun == use.Parent().Node()
	})
}

// declare offers the call to Setup.State, for a variable of the function that makes the stage or a field of the stage.
func (c *checker) declare(p path) []analysis.SuggestedFix {
	root, last := p.vars[0], p.vars[len(p.vars)-1]
	init, name := c.declarer(root), root.Name()
	var at token.Pos
	if root.Kind() == types.RecvVar && len(p.vars) == 2 {
		decl := c.funcs[c.method(root.Type(), "Init")]
		if decl == nil || slices.Contains([]string{"", "_"}, c.signature(decl).Recv().Name()) {
			return nil
		}
		init, name, at = decl, c.signature(decl).Recv().Name()+"."+last.Name(), decl.Body.Lbrace+1
	} else if init != nil {
		for _, statement := range body(init).List {
			if contains(statement, root.Pos()) && c.info.Scopes[funcType(init)] == root.Parent() {
				at = statement.End()
			}
		}
	}
	if !at.IsValid() || c.setupName(init) == "" || c.calls(init, stagePath+".Stateless") {
		return nil
	}
	if pointee(last.Type()) == last.Type() || root != last {
		name = "&" + name
	}
	return []analysis.SuggestedFix{fix("Declare it", insert(at, fmt.Sprintf("\n%s.State(%q, %s);", c.setupName(init), last.Name(), name)))}
}
