package vet

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// region is a function without the literals in it, or an expression that gives a variable its value.
type region struct {
	hazards []analysis.Diagnostic
	next    []ast.Node // the regions that it may run, or whose results it uses
}

type set = map[ast.Node]bool

func (c *checker) region(root ast.Node) *region {
	if r := c.regions[root]; r != nil {
		return r
	}
	r := new(region)
	c.regions[root] = r
	ast.Inspect(root, func(n ast.Node) bool {
		r.hazards = append(r.hazards, c.hazards[n]...)
		switch n := n.(type) {
		case *ast.FuncLit:
			if n != root {
				r.next = append(r.next, n)
				return false
			}
		case *ast.GoStmt:
			// A goroutine that Init starts is outside the frames, and reaches them through an inbox.
			_, isFunction := c.scopes[root]
			return !isFunction || c.parameter(root, "Setup") == nil
		case *ast.CallExpr:
			name := c.called(n)
			return !isOutput(name) && name != setupMethod+"Cleanup"
		case *ast.Ident:
			if !c.isSilenced(n) {
				c.follow(r, root, n)
			}
		}
		return true
	})
	return r
}

// isOutput reports whether a function only shows its arguments, so that the simulation cannot depend on them.
func isOutput(name string) bool {
	return slices.ContainsFunc([]string{"log.", "log/slog.", "(*log.Logger).", "(*log/slog.Logger).", "fmt.Print"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// follow adds to r what a name in it leads to.
func (c *checker) follow(r *region, root ast.Node, name *ast.Ident) {
	switch obj := c.info.Uses[name].(type) {
	case *types.Func:
		if decl := c.funcs[obj.Origin()]; decl != nil {
			r.next = append(r.next, decl)
		}
		for _, h := range c.summaryOf(obj).Hazards {
			r.hazards = append(r.hazards, analysis.Diagnostic{
				Pos: name.Pos(), End: name.End(), Category: h.Kind,
				Message: fmt.Sprintf("%s.%s leads to %s", obj.Pkg().Name(), obj.Name(), h.Text),
			})
		}
		if !c.library {
			r.next = append(r.next, c.implementations(obj)...)
		}
	case *types.Var:
		// Of data, only a variable's first value is followed: a field may as well be filled from an inbox.
		code := holdsCode(obj.Type())
		if obj.Pkg() != c.Pkg || !code && (contains(root, obj.Pos()) || isPlumbing(obj.Type())) {
			return
		}
		for _, v := range c.values[obj.Origin()] {
			if v.defines || code && v.callee == nil {
				r.next = append(r.next, v.node)
			}
		}
	}
}

// isPlumbing reports whether t is a pipeline or an inbox, whose seed and contents are recorded.
func isPlumbing(t types.Type) bool {
	name := typeName(t)
	return name != nil && isOurs(name.Pkg(), "pipeline")
}

// holdsCode reports whether t is a function, or a list or map of them.
func holdsCode(t types.Type) bool {
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		t = container.Elem()
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// implementations returns this package's methods that a call to an interface's method may run.
func (c *checker) implementations(method *types.Func) (found []ast.Node) {
	recv := method.Signature().Recv()
	if recv == nil || !types.IsInterface(recv.Type()) || method.Pkg() == nil || method.Pkg() != c.Pkg && !strings.Contains(method.Pkg().Path(), ".") {
		return nil // every type is a Stringer or a Closer for reasons of its own
	}
	for _, candidate := range c.methods[method.Name()] {
		if types.Implements(types.NewPointer(pointee(candidate.Signature().Recv().Type())), recv.Type().Underlying().(*types.Interface)) {
			found = append(found, c.funcs[candidate])
		}
	}
	return found
}

// reach returns the roots and all that they lead to, without entering barred.
func (c *checker) reach(roots []ast.Node, barred set) set {
	reached := set{}
	for work := slices.Clone(roots); len(work) > 0; {
		node := work[len(work)-1]
		if work = work[:len(work)-1]; !reached[node] && !barred[node] {
			reached[node] = true
			work = append(work, c.region(node).next...)
		}
	}
	return reached
}

// firstHazards returns, for each function, the nearest hazard of each kind that it leads to.
func (c *checker) firstHazards() map[ast.Node][]analysis.Diagnostic {
	var all []ast.Node
	for _, decl := range c.funcs {
		all = append(all, decl)
	}
	slices.SortFunc(all, func(a, b ast.Node) int { return int(a.Pos() - b.Pos()) })
	callers := map[ast.Node][]ast.Node{}
	for i := 0; i < len(all); i++ {
		for _, next := range c.region(all[i]).next {
			if _, declared := next.(*ast.FuncDecl); callers[next] == nil && !declared {
				all = append(all, next)
			}
			callers[next] = append(callers[next], all[i])
		}
	}
	first := map[ast.Node][]analysis.Diagnostic{}
	var changed []ast.Node
	offer := func(node ast.Node, hazards []analysis.Diagnostic) {
		for _, d := range hazards {
			if !slices.ContainsFunc(first[node], func(had analysis.Diagnostic) bool { return had.Category == d.Category }) {
				first[node], changed = append(first[node], d), append(changed, node)
			}
		}
	}
	for _, node := range all {
		offer(node, c.region(node).hazards)
	}
	const libraryDepth = 3
	for depth := 0; changed != nil && (!c.library || depth < libraryDepth); depth++ {
		callees, before := changed, maps.Clone(first)
		changed = nil
		for _, callee := range callees {
			for _, caller := range callers[callee] {
				offer(caller, before[callee])
			}
		}
	}
	return first
}
