package vet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"

	"golang.org/x/tools/go/analysis"
)

// inlineNodes is about the size of the largest function that the compiler inlines.
const inlineNodes = 120

// fusion finds the products that reach a sum unrounded. The compiler fuses the two
// through variables, fields and inlined calls, so each sum's operands are traced back through those.
type fusion struct {
	*checker
	sizes  map[ast.Node]int
	traced map[flow]bool
	found  set
}

// flow is a value on its way to a sum in the given function.
type flow struct{ value, into ast.Node }

func (c *checker) findFusing() {
	c.adds = map[*types.Var]bool{}
	f := fusion{c, map[ast.Node]int{}, map[flow]bool{}, set{}}
	for at := range c.root.Preorder((*ast.BinaryExpr)(nil), (*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil), (*ast.CallExpr)(nil)) {
		var terms []ast.Expr
		switch n := at.Node().(type) {
		case *ast.BinaryExpr:
			if n.Op == token.ADD || n.Op == token.SUB {
				terms = []ast.Expr{n.X, n.Y}
			} else if n.Op == token.MUL && isBasic(c.info.TypeOf(n), types.IsComplex) && c.info.Types[n].Value == nil {
				c.hazard(n, fusing, "a complex product fuses on some machines; write out its parts, and round each product")
			}
		case *ast.AssignStmt:
			if n.Tok == token.ADD_ASSIGN || n.Tok == token.SUB_ASSIGN {
				terms = []ast.Expr{n.Lhs[0], n.Rhs[0]}
			}
		case *ast.IncDecStmt:
			terms = []ast.Expr{n.X}
		case *ast.CallExpr:
			for _, i := range c.summaryOf(c.callee(n)).Adds {
				terms = append(terms, c.argument(n, i))
			}
		}
		for _, term := range terms {
			if isFloat(c.info.TypeOf(term)) {
				f.trace(term, functionAround(at))
			}
		}
	}
	// Another package may add to what a small function returns.
	for fn, decl := range c.funcs {
		if fn.Exported() && c.Pkg.Name() != "main" {
			f.traceResults(decl)
		}
	}
}

// isFloat reports whether t is a float, or a type parameter that may be one.
func isFloat(t types.Type) bool {
	if param, ok := t.(*types.TypeParam); ok {
		constraint := param.Underlying().(*types.Interface)
		return !constraint.IsMethodSet() && (types.Satisfies(types.Typ[types.Float32], constraint) || types.Satisfies(types.Typ[types.Float64], constraint))
	}
	return isBasic(t, types.IsFloat)
}

func (f fusion) trace(n, into ast.Node) {
	e, _ := n.(ast.Expr)
	if f.traced[flow{n, into}] || e != nil && f.info.Types[e].Value != nil {
		return
	}
	f.traced[flow{n, into}] = true
	switch n := n.(type) {
	case *ast.ParenExpr:
		f.trace(n.X, into)
	case *ast.UnaryExpr:
		if n.Op == token.SUB || n.Op == token.ADD {
			f.trace(n.X, into)
		}
	case *ast.BinaryExpr:
		if n.Op == token.MUL && isFloat(f.info.TypeOf(n)) && !f.isExact(n.X) && !f.isExact(n.Y) {
			f.report(n, n, func(to string) []analysis.TextEdit {
				return []analysis.TextEdit{insert(n.Pos(), to+"("), insert(n.End(), ")")}
			})
		}
	case *ast.AssignStmt:
		if target, by := n.Lhs[0], n.Rhs[0]; n.Tok == token.MUL_ASSIGN && isFloat(f.info.TypeOf(target)) && !f.isExact(by) {
			f.report(n, target, func(to string) []analysis.TextEdit {
				open, end := "", ")"
				if _, binary := by.(*ast.BinaryExpr); binary {
					open, end = "(", "))"
				}
				head := analysis.TextEdit{Pos: n.TokPos, End: by.Pos(), NewText: []byte("= " + to + "(" + f.text(target) + " * " + open)}
				return []analysis.TextEdit{head, insert(n.End(), end)}
			})
		}
	case *ast.CallExpr:
		if decl := f.funcs[f.callee(n)]; decl != nil {
			f.traceResults(decl)
		} else if v := f.variable(n.Fun); v != nil {
			for _, val := range f.values[v] {
				if literal, ok := val.node.(*ast.FuncLit); ok {
					f.traceResults(literal)
				}
			}
		}
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		f.traceVariable(f.variable(e), into)
	}
}

func (f fusion) traceVariable(v *types.Var, into ast.Node) {
	if v == nil {
		return
	}
	if v.Kind() == types.ParamVar && f.inlines(into) {
		f.adds[v] = true
	}
	for _, val := range f.values[v] {
		switch {
		case val.ranged:
		case val.callee != nil:
			if f.inlines(val.callee) {
				f.trace(val.node, val.in)
			}
		case val.in == into, f.inlines(val.in), v.IsField() && val.in != nil && f.inlines(into):
			f.trace(val.node, val.in)
		}
	}
}

func (f fusion) traceResults(function ast.Node) {
	if !f.inlines(function) {
		return
	}
	for result := range f.signature(function).Results().Variables() {
		f.traceVariable(result, function)
	}
	for at := range f.scopes[function].Preorder((*ast.ReturnStmt)(nil)) {
		if functionAround(at) == function {
			for _, result := range at.Node().(*ast.ReturnStmt).Results {
				f.trace(result, function)
			}
		}
	}
}

// inlines reports whether function is small enough to become part of its caller. A stage's own functions never do.
func (f fusion) inlines(function ast.Node) bool {
	if function == nil || f.parameter(function, "Setup") != nil {
		return false
	}
	if f.sizes[function] == 0 {
		for range ast.Preorder(body(function)) {
			f.sizes[function]++
		}
	}
	return f.sizes[function] <= inlineNodes
}

// isExact reports whether e is a constant power of two, whose products need no rounding.
func (f fusion) isExact(e ast.Expr) bool {
	value := f.info.Types[e].Value
	if value == nil {
		return false
	}
	x, _ := constant.Float64Val(value)
	fraction, _ := math.Frexp(math.Abs(x))
	return fraction == 0.5
}

// report notes a product that has the type of typed. convert returns the edits that convert it to that type.
func (f fusion) report(product ast.Node, typed ast.Expr, convert func(to string) []analysis.TextEdit) {
	if f.found[product] {
		return
	}
	f.found[product] = true
	var edits []analysis.TextEdit
	to := types.TypeString(f.info.TypeOf(typed), func(pkg *types.Package) (prefix string) {
		if pkg == f.Pkg {
			return ""
		}
		prefix, edits = f.importing(product, pkg.Path())
		return prefix[:len(prefix)-1]
	})
	var fixes []analysis.SuggestedFix
	repeatsCall := false // x[next()] *= y cannot be written out
	for n := range ast.Preorder(typed) {
		_, isCall := n.(*ast.CallExpr)
		repeatsCall = repeatsCall || isCall && product != typed
	}
	if !repeatsCall {
		fixes = append(fixes, fix("Round the product", append(edits, convert(to)...)...))
	}
	f.hazard(product, fusing, f.text(product)+" may fuse with a sum, on some machines only; round it with "+to+"(...)", fixes...)
}
