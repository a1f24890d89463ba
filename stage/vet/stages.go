package vet

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
)

const setupMethod = "(*" + stagePath + ".Setup)."

// outsideOptions take a stage out of the simulation.
var outsideOptions = []string{stagePath + ".Presentation", stagePath + ".Async", stagePath + ".External"}

// findStages returns the regions that simulation stages reach, and those of them that run in frames.
//
// Stage code is any function that takes a *stage.Setup or a *stage.Frame, and any that is
// handed to a ready-made part of the simulation. It is the simulation's unless all the stages that
// reach it have one of outsideOptions, from Add, from their group or from their own Init.
func (c *checker) findStages() (simulation, eachFrame set) {
	outside, inside, callbacks := set{}, []ast.Node{}, []ast.Node{}
	for at := range c.root.Preorder((*ast.CallExpr)(nil)) {
		if call := at.Node().(*ast.CallExpr); c.called(call) == setupMethod+"Apply" && slices.ContainsFunc(call.Args, c.isOutsideOption) {
			for _, function := range c.wholeStage(functionAround(at)) {
				outside[function] = true
			}
		}
	}
	added := set{}
	for at := range c.root.Preorder((*ast.CallExpr)(nil), (*ast.CompositeLit)(nil)) {
		call, _ := at.Node().(*ast.CallExpr)
		if call == nil || !c.isAdd(call) {
			callbacks = append(callbacks, c.callbacks(at.Node())...)
			continue
		}
		parts := c.stageParts(call.Args[1], set{})
		if slices.ContainsFunc(call.Args[2:], c.isOutsideOption) || c.isOutsideOption(c.argument(call, -1)) ||
			slices.ContainsFunc(parts, func(n ast.Node) bool { return outside[n] }) || c.isSilenced(call) {
			for _, part := range parts {
				added[part] = true
			}
		} else {
			inside = append(inside, parts...)
		}
	}
	barred := maps.Clone(outside)
	maps.Copy(outside, added)
	outside = c.reach(slices.Collect(maps.Keys(outside)), nil)

	ticks := slices.DeleteFunc(callbacks, func(n ast.Node) bool { return outside[n] })
	for function := range c.scopes {
		if body(function) != nil && !outside[function] && (c.parameter(function, "Setup") != nil || c.runsInFrames(function)) {
			inside = append(inside, function)
		}
	}
	simulation = c.reach(append(inside, ticks...), barred)
	for node := range simulation {
		if _, isFunction := c.scopes[node]; isFunction && c.runsInFrames(node) {
			ticks = append(ticks, node)
		}
	}
	return simulation, c.reach(ticks, barred)
}

func (c *checker) runsInFrames(function ast.Node) bool {
	return c.parameter(function, "Frame") != nil || slices.ContainsFunc(slices.Collect(c.signature(function).Params().Variables()),
		func(param *types.Var) bool { return isNamed(param.Type(), stagePath+"/entity", "Call") })
}

func (c *checker) isAdd(call *ast.CallExpr) bool {
	fn := c.callee(call)
	return fn != nil && fn.Name() == "Add" && isOurs(fn.Pkg(), "pipeline") && len(call.Args) >= 2 &&
		isNamed(fn.Signature().Params().At(1).Type(), stagePath, "Stage")
}

// callbacks returns the functions that a call or a struct literal hands to a ready-made part of the simulation.
func (c *checker) callbacks(n ast.Node) (found []ast.Node) {
	var to *types.Package
	var given []ast.Expr
	switch n := n.(type) {
	case *ast.CallExpr:
		if fn := c.callee(n); fn != nil {
			to, given = fn.Pkg(), n.Args
		}
	case *ast.CompositeLit:
		if name := typeName(c.info.TypeOf(n)); name != nil {
			to, given = name.Pkg(), n.Elts
		}
	}
	if to == c.Pkg || !isOurs(to, "physics", "ai", "stage/entity", "stage/component", "stage/script") {
		return nil
	}
	for _, e := range given {
		if pair, ok := e.(*ast.KeyValueExpr); ok {
			e = pair.Value
		}
		if holdsCode(c.info.TypeOf(e)) {
			found = append(found, e)
		}
	}
	return found
}

// isOutsideOption reports whether e is one of outsideOptions, or a list or a group made with one.
func (c *checker) isOutsideOption(e ast.Expr) (found bool) {
	c.trace(e, set{}, func(t types.Type) bool {
		if list, ok := t.(*types.Slice); ok {
			t = list.Elem()
		}
		return isNamed(t, stagePath, "Option") || isNamed(t, module+"/pipeline", "Group")
	}, func(n ast.Node) { found = found || slices.Contains(outsideOptions, c.called(n)) })
	return found
}

// stageParts returns e, and the functions that make up the stage that it yields.
func (c *checker) stageParts(e ast.Expr, seen set) []ast.Node {
	parts := []ast.Node{e}
	c.trace(e, seen, func(t types.Type) bool { return holdsCode(t) || c.method(t, "Tick") != nil }, func(n ast.Node) {
		if _, isFunction := c.scopes[n]; isFunction {
			parts = append(parts, n)
		} else if e, ok := n.(ast.Expr); ok && c.info.Types[e].IsValue() {
			if init := c.funcs[c.method(c.info.TypeOf(e), "Init")]; init != nil {
				parts = append(parts, c.wholeStage(init)...)
			}
		}
	})
	return parts
}

// trace visits the nodes of n, and of each variable's value and function in this package
// that n names and that yields a wanted type. It does not enter the code of a stage.
func (c *checker) trace(n ast.Node, seen set, wanted func(types.Type) bool, visit func(ast.Node)) {
	if n == nil || seen[n] {
		return
	}
	seen[n] = true
	ast.Inspect(n, func(n ast.Node) bool {
		if n == nil {
			return false
		}
		visit(n)
		if _, isFunction := c.scopes[n]; isFunction && (c.parameter(n, "Setup") != nil || c.runsInFrames(n)) {
			return false
		}
		name, _ := n.(*ast.Ident)
		switch obj := c.info.Uses[name].(type) {
		case *types.Var:
			for _, v := range c.values[obj.Origin()] {
				if wanted(obj.Type()) {
					c.trace(v.node, seen, wanted, visit)
				}
			}
		case *types.Func:
			decl, results := c.funcs[obj.Origin()], obj.Signature().Results()
			if decl != nil && (results.Len() > 0 && wanted(results.At(0).Type()) || c.runsInFrames(decl)) {
				c.trace(decl, seen, wanted, visit)
			}
		}
		return true
	})
}

// wholeStage returns function, and if it is a stage's Init, that stage's Tick too.
func (c *checker) wholeStage(function ast.Node) []ast.Node {
	if decl, ok := function.(*ast.FuncDecl); ok && decl.Recv != nil && decl.Name.Name == "Init" {
		if tick := c.funcs[c.method(c.signature(decl).Recv().Type(), "Tick")]; tick != nil {
			return []ast.Node{decl, tick}
		}
	}
	return []ast.Node{function}
}

func (c *checker) method(t types.Type, name string) *types.Func {
	if obj, _, _ := types.LookupFieldOrMethod(t, true, c.Pkg, name); obj != nil {
		if fn, ok := obj.(*types.Func); ok {
			return fn.Origin()
		}
	}
	return nil
}
