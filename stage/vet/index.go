package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// index says where a package's names get their values, without regard to the order of statements.
type index struct {
	info    *types.Info
	root    inspector.Cursor
	funcs   map[*types.Func]*ast.FuncDecl
	methods map[string][]*types.Func
	scopes  map[ast.Node]inspector.Cursor // of each function, declared or literal
	values  map[*types.Var][]value        // of each variable, parameter and field; an element counts as its container
	uses    map[types.Object][]inspector.Cursor
}

// value is something that a variable is given.
type value struct {
	node    ast.Node // an expression, or a statement such as x *= y
	in      ast.Node // the function around it, if any
	defines bool     // it is the variable's first value
	ranged  bool     // the variable takes each of its elements
	callee  *ast.FuncDecl
}

func newIndex(info *types.Info, root inspector.Cursor) *index {
	x := &index{
		info: info, root: root, funcs: map[*types.Func]*ast.FuncDecl{}, methods: map[string][]*types.Func{},
		scopes: map[ast.Node]inspector.Cursor{}, values: map[*types.Var][]value{}, uses: map[types.Object][]inspector.Cursor{},
	}
	for at := range root.Preorder((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		x.scopes[at.Node()] = at
		if decl, ok := at.Node().(*ast.FuncDecl); ok && decl.Body != nil {
			fn := info.Defs[decl.Name].(*types.Func)
			if x.funcs[fn] = decl; decl.Recv != nil {
				x.methods[fn.Name()] = append(x.methods[fn.Name()], fn)
			}
		}
	}
	for at := range root.Preorder() {
		x.note(at)
	}
	return x
}

func (x *index) note(at inspector.Cursor) {
	give := func(v *types.Var, val value) {
		if v != nil {
			val.in = functionAround(at)
			x.values[v.Origin()] = append(x.values[v.Origin()], val)
		}
	}
	assign := func(to ast.Expr, val value) {
		name, _ := to.(*ast.Ident)
		val.defines = x.info.Defs[name] != nil
		give(x.variable(to), val)
	}
	switch n := at.Node().(type) {
	case *ast.Ident:
		if obj := x.info.Uses[n]; obj != nil {
			x.uses[obj] = append(x.uses[obj], at)
		}
	case *ast.AssignStmt:
		for i, to := range n.Lhs {
			if n.Tok == token.ASSIGN || n.Tok == token.DEFINE {
				assign(to, value{node: n.Rhs[min(i, len(n.Rhs)-1)]})
			} else {
				assign(to, value{node: n})
			}
		}
	case *ast.ValueSpec:
		for i := 0; i < len(n.Names) && n.Values != nil; i++ {
			assign(n.Names[i], value{node: n.Values[min(i, len(n.Values)-1)]})
		}
	case *ast.RangeStmt:
		if n.Value != nil {
			assign(n.Value, value{node: n.X, ranged: true})
		}
	case *ast.CompositeLit:
		if fields, ok := pointee(x.info.TypeOf(n)).Underlying().(*types.Struct); ok {
			for i, element := range n.Elts {
				if pair, ok := element.(*ast.KeyValueExpr); ok {
					give(x.variable(pair.Key), value{node: pair.Value})
				} else {
					give(fields.Field(i), value{node: element})
				}
			}
		}
	case *ast.CallExpr:
		if fn := x.callee(n); x.funcs[fn] != nil {
			for i, param := range parameters(fn.Signature()) {
				if arg := x.argument(n, i); arg != nil {
					give(param, value{node: arg, callee: x.funcs[fn]})
				}
			}
		}
	}
}

// variable returns the variable or field that e names, or is an element of.
func (x *index) variable(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := x.info.ObjectOf(e).(*types.Var); ok {
			return v.Origin()
		}
	case *ast.SelectorExpr:
		return x.variable(e.Sel)
	case *ast.IndexExpr:
		return x.variable(e.X)
	case *ast.StarExpr:
		return x.variable(e.X)
	}
	return nil
}

// callee returns the function or method that call names, or nil.
func (x *index) callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(x.info, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// called returns the full name of what n calls, such as "time.Now" or "len", or "".
func (x *index) called(n ast.Node) string {
	if call, ok := n.(*ast.CallExpr); ok {
		switch fn := typeutil.Callee(x.info, call).(type) {
		case *types.Func:
			return fn.FullName()
		case *types.Builtin:
			return fn.Name()
		}
	}
	return ""
}

// argument returns what call gives to a parameter as [parameters] numbers it, or nil.
func (x *index) argument(call *ast.CallExpr, i int) ast.Expr {
	method, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if selection := x.info.Selections[method]; selection != nil && selection.Kind() == types.MethodExpr {
		i++
	} else if selection != nil && i < 0 {
		return method.X
	}
	if i < 0 || i >= len(call.Args) {
		return nil
	}
	return call.Args[i]
}

func (x *index) signature(function ast.Node) *types.Signature {
	if decl, ok := function.(*ast.FuncDecl); ok {
		return x.info.Defs[decl.Name].(*types.Func).Signature()
	}
	return x.info.TypeOf(function.(*ast.FuncLit)).(*types.Signature)
}

// parameter returns the parameter of function that is the named type of package stage, or points to it.
func (x *index) parameter(function ast.Node, name string) *types.Var {
	for param := range x.signature(function).Params().Variables() {
		if isNamed(param.Type(), stagePath, name) {
			return param
		}
	}
	return nil
}

// declarer returns the function whose parameter or local variable v is, or nil.
func (x *index) declarer(v *types.Var) ast.Node {
	if at, ok := x.root.FindByPos(v.Pos(), v.Pos()+token.Pos(len(v.Name()))); ok && !v.IsField() {
		return functionAround(at)
	}
	return nil
}

// parameters numbers a function's parameters from 0, and its receiver -1.
func parameters(sig *types.Signature) iter.Seq2[int, *types.Var] {
	return func(yield func(int, *types.Var) bool) {
		more := sig.Recv() == nil || yield(-1, sig.Recv())
		for i := 0; more && i < sig.Params().Len(); i++ {
			more = yield(i, sig.Params().At(i))
		}
	}
}

func functionsAround(at inspector.Cursor) iter.Seq[inspector.Cursor] {
	return at.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil))
}

func functionAround(at inspector.Cursor) ast.Node {
	for function := range functionsAround(at) {
		return function.Node()
	}
	return nil
}

func body(function ast.Node) *ast.BlockStmt {
	if decl, ok := function.(*ast.FuncDecl); ok {
		return decl.Body
	}
	return function.(*ast.FuncLit).Body
}

// pointee returns what t points to, or t itself.
func pointee(t types.Type) types.Type {
	if t == nil {
		return types.Typ[types.Invalid]
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

// typeName returns the name of t or of what it points to, or nil.
func typeName(t types.Type) *types.TypeName {
	if named, ok := types.Unalias(pointee(t)).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

// isNamed reports whether t is, or points to, the given type or alias.
func isNamed(t types.Type, pkg, name string) bool {
	named, ok := pointee(t).(interface{ Obj() *types.TypeName })
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkg
}

func isBasic(t types.Type, kind types.BasicInfo) bool {
	if t == nil {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&kind != 0
}

func isGlobal(v *types.Var) bool { return v.Kind() == types.PackageVar }

func contains(outer ast.Node, pos token.Pos) bool { return outer.Pos() <= pos && pos < outer.End() }
