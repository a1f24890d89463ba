package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// path is a place that is written: a variable, and the fields that lead from it.
type path struct {
	vars     []*types.Var
	pointees []*types.TypeName // what the pointers on the way point to
	indirect bool              // it goes through a pointer, a slice or a map, so a copy of the variable shares it
	scratch  bool              // a field on the way is tagged framerail:"-"
}

// maxPath bounds paths, which recursive types would make endless.
const maxPath = 4

func (p path) join(rest path) path {
	vars := slices.Concat(p.vars, rest.vars[1:])
	pointees := slices.Clone(p.pointees)
	for _, name := range rest.pointees {
		if !slices.Contains(pointees, name) {
			pointees = append(pointees, name)
		}
	}
	return path{vars[:min(len(vars), maxPath)], pointees, p.indirect || rest.indirect, p.scratch || rest.scratch}
}

func (p path) String() string {
	var names []string
	for _, v := range p.vars {
		names = append(names, v.Name())
	}
	return strings.Join(names, ".")
}

// pathOf returns the place that e is or points to, if that starts at a variable.
func (c *checker) pathOf(e ast.Expr) (p path, ok bool) {
	through := func(container ast.Expr) {
		if p, ok = c.pathOf(container); ok {
			p = p.through(c.info.TypeOf(container))
		}
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v := c.variable(e)
		return path{vars: []*types.Var{v}}, v != nil && e.Name != "_"
	case *ast.SelectorExpr:
		selection := c.info.Selections[e]
		if selection == nil {
			return c.pathOf(e.Sel)
		}
		if selection.Kind() != types.FieldVal {
			return p, false
		}
		p, ok = c.pathOf(e.X)
		return p.fields(selection.Recv(), selection.Index()), ok
	case *ast.IndexExpr:
		through(e.X)
	case *ast.SliceExpr:
		through(e.X)
	case *ast.StarExpr:
		through(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return c.pathOf(e.X)
		}
	}
	return p, ok
}

// through returns p continued into a value of type t.
func (p path) through(t types.Type) path {
	switch t.Underlying().(type) {
	case *types.Pointer:
		p.pointees, p.indirect = append(slices.Clip(p.pointees), typeName(t)), true
	case *types.Slice, *types.Map:
		p.indirect = true
	}
	return p
}

// fields returns p, which has type t, continued along the numbered fields.
func (p path) fields(t types.Type, numbers []int) path {
	for _, i := range numbers {
		fields, ok := pointee(t).Underlying().(*types.Struct)
		if !ok {
			break
		}
		p = p.through(t)
		p.vars = append(slices.Clip(p.vars), fields.Field(i).Origin())
		p.scratch = p.scratch || reflect.StructTag(fields.Tag(i)).Get("framerail") == "-"
		t = fields.Field(i).Type()
	}
	return p
}

// writes returns the places that the code under at writes to, each with the node that does it.
func (c *checker) writes(at inspector.Cursor) iter.Seq2[inspector.Cursor, path] {
	return func(yield func(inspector.Cursor, path) bool) {
		for at := range at.Preorder((*ast.AssignStmt)(nil), (*ast.IncDecStmt)(nil), (*ast.CallExpr)(nil)) {
			for _, p := range c.targets(at.Node()) {
				if !yield(at, c.unalias(p)) {
					return
				}
			}
		}
	}
}

func (c *checker) targets(n ast.Node) (found []path) {
	add := func(e ast.Expr, rest path) {
		if p, ok := c.pathOf(e); ok {
			found = append(found, p.join(rest))
		}
	}
	whole := path{vars: make([]*types.Var, 1)}
	switch n := n.(type) {
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			add(target, whole)
		}
	case *ast.IncDecStmt:
		add(n.X, whole)
	case *ast.CallExpr:
		for _, decl := range c.bodiesOf(c.callee(n)) {
			for i, param := range parameters(c.signature(decl)) {
				for _, rest := range c.written[param] {
					add(c.argument(n, i), c.passed(n, i, rest))
				}
			}
		}
		for _, i := range c.foreignWrites(n) {
			if arg := c.argument(n, i); arg != nil {
				add(arg, whole.through(c.info.TypeOf(arg)))
			}
		}
	}
	return found
}

// bodiesOf returns the declarations in this package that a call of fn may run.
func (c *checker) bodiesOf(fn *types.Func) []ast.Node {
	switch {
	case fn == nil:
		return nil
	case c.funcs[fn] != nil:
		return []ast.Node{c.funcs[fn]}
	}
	return c.implementations(fn)
}

// passed returns a callee's write through a parameter as its caller sees it. A
// pointer that the call itself takes, as in f(&x) or x.method(), leads to x and nowhere else.
func (c *checker) passed(call *ast.CallExpr, i int, rest path) path {
	arg := c.argument(call, i)
	if arg == nil || len(rest.pointees) == 0 {
		return rest
	}
	_, takesAddress := ast.Unparen(arg).(*ast.UnaryExpr)
	if t := c.info.TypeOf(arg); (takesAddress || pointee(t) == t) && typeName(t) == rest.pointees[0] {
		rest.pointees = rest.pointees[1:]
		rest.indirect = len(rest.pointees) > 0
	}
	return rest
}

// advancing are the methods that take one of the ready-made parts on to the next frame.
var advancing = []string{"Step", "Advance", "Update"}

// foreignWrites returns the parameters that a call to another package or to a built-in writes through.
func (c *checker) foreignWrites(call *ast.CallExpr) []int {
	fn, name := c.callee(call), c.called(call)
	switch {
	case name == "delete", name == "clear", name == "copy", name == "maps.Copy", name == "maps.DeleteFunc", name == "slices.Reverse",
		name == "slices.Sort", name == "slices.SortFunc", name == "slices.SortStableFunc", name == "container/heap.Push", name == "container/heap.Pop":
		return []int{0}
	case strings.HasPrefix(name, "(*sync/atomic.") && fn.Name() != "Load",
		strings.HasPrefix(name, "(*container/list.List).") && !slices.Contains([]string{"Len", "Front", "Back"}, fn.Name()),
		fn != nil && isOurs(fn.Pkg(), "physics", "eventbus/timer", "stage/component", "stage/input", "stage/script") && slices.Contains(advancing, fn.Name()):
		return []int{-1}
	case name == "(*"+module+"/physics.World).Move":
		return []int{1}
	case strings.HasPrefix(name, "(*math/rand") && c.isOwnSource(c.argument(call, -1)):
		return []int{-1}
	}
	return c.summaryOf(fn).Writes
}

// isOwnSource reports whether e is a random source made by rand.New, which unlike Setup.Rand's is not saved for the stage.
func (c *checker) isOwnSource(e ast.Expr) bool {
	return slices.ContainsFunc(c.values[c.variable(e)], func(v value) bool { return strings.HasSuffix(c.called(v.node), ".New") })
}

// unalias follows a write through a local pointer, slice or map back to where that came from.
func (c *checker) unalias(p path) path {
	for range maxPath {
		values := c.values[p.vars[0]]
		if !p.indirect || p.vars[0].Kind() != types.LocalVar || len(values) == 0 || !values[0].defines {
			break
		}
		source, _ := values[0].node.(ast.Expr)
		origin, ok := c.pathOf(source)
		if !ok {
			break
		}
		if _, takesAddress := source.(*ast.UnaryExpr); takesAddress && len(p.pointees) > 0 {
			p.pointees = p.pointees[1:]
			p.indirect = len(p.pointees) > 0
		}
		p = origin.join(p)
	}
	return p
}

// summariseWrites finds what each function writes through its parameters, itself or by its calls.
func (c *checker) summariseWrites() {
	c.written = map[*types.Var][]path{}
	var decls []inspector.Cursor
	for at := range c.root.Preorder((*ast.FuncDecl)(nil)) {
		decls = append(decls, at)
	}
	const enough = 32 // for one parameter; with more the search takes long, and the user has plenty to read
	for range maxPath {
		for _, decl := range decls {
			for at, p := range c.writes(decl) {
				root := p.vars[0]
				if (root.Kind() == types.ParamVar || root.Kind() == types.RecvVar) && p.indirect && !p.scratch && !c.isSilenced(at.Node()) && len(c.written[root]) < enough &&
					!slices.ContainsFunc(c.written[root], func(q path) bool { return slices.Equal(p.vars, q.vars) }) {
					c.written[root] = append(c.written[root], p)
				}
			}
		}
	}
}
