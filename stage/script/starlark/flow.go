package starlark

import (
	"strconv"

	"go.starlark.net/lib/math"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/flow"
)

var effects = flow.Effects(map[flow.Effect]string{
	flow.Changes: "append extend insert pop popitem remove clear update setdefault add discard",
	flow.Calls:   "sorted min max",
	flow.Simple:  "len int float str bool abs type repr hash ord chr any all join format count index find upper lower strip replace exists has_tag",
	flow.Picks:   "get pop setdefault min max getattr",
})

var rules = &flow.Rules{Joins: true, Library: func(name string) flow.Effect {
	if name != "log" && math.Module.Members.Has(name) {
		return flow.Simple
	}
	return effects[name]
}}

// judge returns why a file cannot be saved, or nil.
func judge(file *syntax.File) *script.Error {
	t := &translator{scope: &flow.Node{Op: flow.Func}}
	t.scope.Kids = []*flow.Node{t.block(file.Stmts)}
	return flow.Judge(file.Path, t.scope, rules)
}

// translator declares each name that is bound in the innermost function or comprehension.
type translator struct{ scope *flow.Node }

func at(place syntax.Position, op flow.Op, name string, kids ...*flow.Node) *flow.Node {
	return flow.Make(op, int(place.Line), name, kids...)
}

func (t *translator) block(list []syntax.Stmt) *flow.Node {
	return flow.Make(flow.Block, 0, "", flow.Each(list, t.statement)...)
}

func (t *translator) statement(s syntax.Stmt) *flow.Node {
	switch n := s.(type) {
	case *syntax.ExprStmt:
		return t.expression(n.X)
	case *syntax.AssignStmt:
		value := t.expression(n.RHS)
		if n.Op == syntax.PLUS_EQ || n.Op == syntax.PIPE_EQ {
			old := t.expression(n.LHS)
			value = at(n.OpPos, flow.Either, "", old, at(n.OpPos, flow.Grow, "", old, value))
		} else if n.Op != syntax.EQ {
			value = at(n.OpPos, flow.Plain, "", t.expression(n.LHS), value)
		}
		return t.bind(n.LHS, value)
	case *syntax.DefStmt:
		return t.bind(n.Name, t.function(n.Def, n.Params, func() *flow.Node { return t.block(n.Body) }))
	case *syntax.ReturnStmt:
		return at(n.Return, flow.Return, "", t.expression(n.Result))
	case *syntax.IfStmt:
		return at(n.If, flow.Block, "", t.expression(n.Cond), t.block(n.True), t.block(n.False))
	case *syntax.WhileStmt:
		return at(n.While, flow.Block, "", t.expression(n.Cond), t.block(n.Body))
	case *syntax.ForStmt:
		return at(n.For, flow.Block, "", t.bind(n.Vars, at(n.For, flow.Items, "", t.expression(n.X))), t.block(n.Body))
	}
	return nil
}

func (t *translator) bind(target syntax.Expr, value *flow.Node) *flow.Node {
	var parts []syntax.Expr
	switch n := target.(type) {
	case *syntax.Ident:
		if t.scope.Op == flow.Func {
			t.scope.Scope = append(t.scope.Scope, n.Name)
		} else {
			t.scope.Vars = append(t.scope.Vars, n.Name)
		}
		return at(n.NamePos, flow.Assign, n.Name, value)
	case *syntax.ParenExpr:
		return t.bind(n.X, value)
	case *syntax.DotExpr:
		return at(n.Dot, flow.Store, n.Name.Name, t.expression(n.X), value)
	case *syntax.IndexExpr:
		return at(n.Lbrack, flow.Store, keyName(n.Y), t.expression(n.X), value, t.expression(n.Y))
	case *syntax.TupleExpr:
		parts = n.List
	case *syntax.ListExpr:
		parts = n.List
	}
	item := flow.Make(flow.Items, value.Line, "", value)
	return flow.Make(flow.Block, value.Line, "", flow.Each(parts, func(part syntax.Expr) *flow.Node { return t.bind(part, item) })...)
}

func keyName(key syntax.Expr) string {
	if literal, isLiteral := key.(*syntax.Literal); isLiteral && literal.Token == syntax.STRING {
		return literal.Value.(string)
	}
	return ""
}

// function evaluates the defaults outside, since they are made once and kept.
func (t *translator) function(place syntax.Position, params []syntax.Expr, body func() *flow.Node) *flow.Node {
	outer, f := at(place, flow.Block, ""), at(place, flow.Func, " rest")
	for i, param := range params {
		switch n := param.(type) {
		case *syntax.Ident:
			f.Vars = append(f.Vars, n.Name)
		case *syntax.BinaryExpr:
			name, kept := n.X.(*syntax.Ident).Name, " default "+strconv.Itoa(i)
			outer.Vars, outer.Kids = append(outer.Vars, kept), append(outer.Kids, at(place, flow.Assign, kept, t.expression(n.Y)))
			f.Vars, f.Kids = append(f.Vars, name), append(f.Kids, at(place, flow.Assign, name, at(place, flow.Name, kept)))
		case *syntax.UnaryExpr:
			if name, isNamed := n.X.(*syntax.Ident); isNamed {
				f.Name = flow.Arguments
				f.Scope, f.Kids = append(f.Scope, name.Name), append(f.Kids, at(place, flow.Assign, name.Name, at(place, flow.Name, f.Name)))
			}
		}
	}
	enclosing := t.scope
	t.scope = f
	f.Kids = append(f.Kids, body())
	t.scope, outer.Kids = enclosing, append(outer.Kids, f)
	return outer
}

func (t *translator) expressions(list ...syntax.Expr) []*flow.Node {
	return flow.Each(list, t.expression)
}

func (t *translator) list(place syntax.Position, items ...syntax.Expr) *flow.Node {
	return at(place, flow.List, "", flow.Each(items, func(item syntax.Expr) *flow.Node {
		if entry, isEntry := item.(*syntax.DictEntry); isEntry {
			return at(place, flow.Field, keyName(entry.Key), t.expressions(entry.Value, entry.Key)...)
		}
		return at(place, flow.Field, "", t.expression(item))
	})...)
}

func (t *translator) expression(e syntax.Expr) *flow.Node {
	switch n := e.(type) {
	case *syntax.Ident:
		return at(n.NamePos, flow.Name, n.Name)
	case *syntax.Literal:
		return at(n.TokenPos, flow.Plain, "")
	case *syntax.ParenExpr:
		return t.expression(n.X)
	case *syntax.DotExpr:
		return at(n.Dot, flow.Member, n.Name.Name, t.expression(n.X))
	case *syntax.IndexExpr:
		return at(n.Lbrack, flow.Member, keyName(n.Y), t.expressions(n.X, n.Y)...)
	case *syntax.SliceExpr:
		return at(n.Lbrack, flow.Plain, "", t.expressions(n.X, n.Lo, n.Hi, n.Step)...)
	case *syntax.UnaryExpr:
		if n.Op == syntax.STAR || n.Op == syntax.STARSTAR {
			return at(n.OpPos, flow.Spread, "", at(n.OpPos, flow.Items, "", t.expression(n.X)))
		}
		return at(n.OpPos, flow.Plain, "", t.expression(n.X))
	case *syntax.BinaryExpr:
		switch n.Op {
		case syntax.EQ: // a named argument, which may be any parameter's
			return at(n.OpPos, flow.Spread, "", t.expression(n.Y))
		case syntax.AND, syntax.OR:
			return at(n.OpPos, flow.Either, "", t.expressions(n.X, n.Y)...)
		}
		return at(n.OpPos, flow.Plain, "", t.expressions(n.X, n.Y)...)
	case *syntax.CondExpr:
		return at(n.If, flow.Block, "", t.expression(n.Cond), at(n.If, flow.Either, "", t.expressions(n.True, n.False)...))
	case *syntax.CallExpr:
		if method, isMethod := n.Fn.(*syntax.DotExpr); isMethod {
			return at(n.Lparen, flow.Method, method.Name.Name, append(t.expressions(method.X), t.expressions(n.Args...)...)...)
		}
		return at(n.Lparen, flow.Call, "", append(t.expressions(n.Fn), t.expressions(n.Args...)...)...)
	case *syntax.LambdaExpr:
		return t.function(n.Lambda, n.Params, func() *flow.Node { return at(n.Lambda, flow.Return, "", t.expression(n.Body)) })
	case *syntax.ListExpr:
		return t.list(n.Lbrack, n.List...)
	case *syntax.DictExpr:
		return t.list(n.Lbrace, n.List...)
	case *syntax.TupleExpr:
		return t.list(syntax.Start(n), n.List...)
	case *syntax.Comprehension:
		return t.comprehension(n)
	}
	return nil
}

// comprehension evaluates its first sequence outside its own scope.
func (t *translator) comprehension(n *syntax.Comprehension) *flow.Node {
	const first = " sequence"
	enclosing, inner := t.scope, at(n.Lbrack, flow.Block, "")
	outer := at(n.Lbrack, flow.Block, "", at(n.Lbrack, flow.Assign, first, t.expression(n.Clauses[0].(*syntax.ForClause).X)), inner)
	outer.Vars, t.scope = []string{first}, inner
	for i, clause := range n.Clauses {
		if loop, isLoop := clause.(*syntax.ForClause); isLoop {
			sequence := at(loop.For, flow.Name, first)
			if i > 0 {
				sequence = t.expression(loop.X)
			}
			inner.Kids = append(inner.Kids, t.bind(loop.Vars, at(loop.For, flow.Items, "", sequence)))
		} else {
			inner.Kids = append(inner.Kids, t.expression(clause.(*syntax.IfClause).Cond))
		}
	}
	inner.Kids = append(inner.Kids, t.list(n.Lbrack, n.Body))
	t.scope = enclosing
	return outer
}
