package js

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

func (m *meter) expression(e ast.Expression) ast.Expression {
	switch n := e.(type) {
	case *ast.BinaryExpression:
		if n.Operator == token.EXPONENT {
			return m.call(powerFunction, n.Left, n.Right)
		}
		if m.mayBeLarge(n.Operator) && !m.isNumber(n) {
			n.Left = unpaid(n.Left) // it is part of the result
			return m.call(madeFunction, n)
		}
	case *ast.AssignExpression:
		m.store(n)
		return m.assignment(n)
	case *ast.UnaryExpression:
		if n.Operator == token.DELETE {
			m.throughOwner(deleteFunction, n.Operand)
		} else if target, isKeyed := n.Operand.(*ast.BracketExpression); isKeyed && (n.Operator == token.INCREMENT || n.Operator == token.DECREMENT) {
			m.keyedStore(target)
		}
	case *ast.RegExpLiteral:
		m.patterns.add(n.Pattern, n.Flags)
	case *ast.DotExpression:
		m.callsExec = m.callsExec || n.Identifier.Name == "exec"
	case *ast.ClassLiteral:
		if n.SuperClass != nil {
			n.SuperClass = m.call(parentFunction, n.SuperClass)
		}
	case *ast.YieldExpression:
		if n.Delegate {
			n.Argument = m.call(descendFunction, n.Argument)
			return m.call(ascendFunction, n)
		}
	case *ast.TemplateLiteral:
		if n.Tag == nil && len(n.Expressions) > 0 {
			return m.call(madeFunction, n)
		}
	case *ast.ObjectLiteral:
		for _, property := range n.Value {
			if spread, isSpread := property.(*ast.SpreadElement); isSpread {
				spread.Expression = m.call(keysFunction, spread.Expression)
			} else if keyed, isKeyed := property.(*ast.PropertyKeyed); isKeyed && keyed.Kind == ast.PropertyKindValue && isText(keyed.Key, "__proto__") {
				keyed.Value = m.call(parentFunction, keyed.Value)
			}
		}
	case *ast.ArrayLiteral:
		m.spreads(spreadFunction, n.Value)
	case *ast.CallExpression:
		m.arguments(n.Callee, n.ArgumentList)
	case *ast.NewExpression:
		m.arguments(n.Callee, n.ArgumentList)
	}
	return e
}

func (m *meter) arguments(callee ast.Expression, list []ast.Expression) {
	m.spreads(argumentsFunction, list)
	if name, isName := callee.(*ast.Identifier); isName && name.Name == "Array" && len(list) == 1 {
		if _, isSpread := list[0].(*ast.SpreadElement); !isSpread {
			list[0] = m.call(lengthFunction, list[0])
		}
	}
}

func isText(e ast.Expression, text unistring.String) bool {
	literal, isLiteral := e.(*ast.StringLiteral)
	return isLiteral && literal.Value == text
}

// throughOwner passes the object of o[k] or o.k through a function.
func (m *meter) throughOwner(function unistring.String, field ast.Expression) {
	var owner *ast.Expression
	switch n := field.(type) {
	case *ast.BracketExpression:
		owner = &n.Left
	case *ast.DotExpression:
		owner = &n.Left
	default:
		return
	}
	if _, isSuper := (*owner).(*ast.SuperExpression); !isSuper {
		*owner = m.call(function, *owner)
	}
}

func (m *meter) store(n *ast.AssignExpression) {
	switch target := n.Left.(type) {
	case *ast.BracketExpression:
		m.keyedStore(target)
	case *ast.DotExpression:
		if name := target.Identifier.Name; name == "__proto__" || name == "prototype" {
			n.Right = m.call(parentFunction, n.Right)
		}
	default:
		n.Right = m.destructured(target, n.Right)
	}
}

// keyedStore is for a[k] = v and a[k]++, which may insert into a sparse array, or leave holes in a dense one.
func (m *meter) keyedStore(target *ast.BracketExpression) {
	switch key := target.Member.(type) {
	case *ast.StringLiteral:
		return
	case *ast.NumberLiteral:
		if index, isWhole := key.Value.(int64); isWhole && index < fewHoles {
			return
		}
	}
	m.throughOwner(storeFunction, target)
}

func isNumberNow(name *ast.Identifier) ast.Expression {
	return &ast.BinaryExpression{
		Operator: token.STRICT_EQUAL, Comparison: true,
		Left:  &ast.UnaryExpression{Operator: token.TYPEOF, Idx: name.Idx, Operand: name},
		Right: &ast.StringLiteral{Idx: name.Idx, Value: "number"},
	}
}

// destructured pays for the "...rest" of a pattern.
func (m *meter) destructured(target, value ast.Expression) ast.Expression {
	if array, isArray := target.(*ast.ArrayPattern); isArray && array.Rest != nil && value != nil {
		return m.call(spreadFunction, value)
	}
	if object, isObject := target.(*ast.ObjectPattern); isObject && object.Rest != nil && value != nil {
		return m.call(keysFunction, m.call(keysFunction, value)) // the engine goes through them twice
	}
	return value
}

func (m *meter) spreads(function unistring.String, list []ast.Expression) {
	for _, item := range list {
		if spread, isSpread := item.(*ast.SpreadElement); isSpread {
			spread.Expression = m.call(function, spread.Expression)
		}
	}
}

func (m *meter) mayBeLarge(operator token.Token) bool {
	return operator == token.PLUS || m.bigInts && (operator == token.MULTIPLY || operator == token.SHIFT_LEFT)
}

// isNumber reports whether an expression surely gives one.
func (m *meter) isNumber(e ast.Expression) bool {
	switch n := e.(type) {
	case *ast.NumberLiteral, *ast.UnaryExpression:
		unary, isUnary := n.(*ast.UnaryExpression)
		return !m.bigInts && (!isUnary || unary.Operator != token.TYPEOF)
	case *ast.BinaryExpression:
		if n.Operator == token.PLUS {
			return m.isNumber(n.Left) && m.isNumber(n.Right)
		}
		return !m.bigInts && slices.Contains([]token.Token{token.MINUS, token.MULTIPLY, token.SLASH, token.REMAINDER}, n.Operator)
	}
	return false
}

func unpaid(e ast.Expression) ast.Expression {
	if call, isCall := e.(*ast.CallExpression); isCall {
		if name, isName := call.Callee.(*ast.Identifier); isName && name.Name == madeFunction {
			return call.ArgumentList[0]
		}
	}
	return e
}

func (m *meter) assignment(n *ast.AssignExpression) ast.Expression {
	if n.Operator == token.EXPONENT {
		return m.raise(n)
	}
	if !m.mayBeLarge(n.Operator) {
		return n
	}
	name, isName := n.Left.(*ast.Identifier)
	if !isName {
		return m.call(madeFunction, n)
	}
	// Most sums are of numbers, which this spares a call.
	return &ast.SequenceExpression{Sequence: []ast.Expression{n, &ast.ConditionalExpression{
		Test:       isNumberNow(name),
		Consequent: name, Alternate: m.call(madeFunction, name),
	}}}
}

// raise rewrites "target **= exponent". A field's object and key become an arrow function's parameters, to be evaluated once.
func (m *meter) raise(n *ast.AssignExpression) ast.Expression {
	at := n.Idx0()
	var (
		params []*ast.Binding
		args   []ast.Expression
	)
	once := func(e *ast.Expression, name unistring.String) {
		if _, isSuper := (*e).(*ast.SuperExpression); !isSuper {
			param := &ast.Identifier{Name: name, Idx: at}
			params, args, *e = append(params, &ast.Binding{Target: param}), append(args, *e), param
		}
	}
	switch target := n.Left.(type) {
	case *ast.DotExpression:
		once(&target.Left, "the object")
	case *ast.PrivateDotExpression:
		once(&target.Left, "the object")
	case *ast.BracketExpression:
		once(&target.Left, "the object")
		once(&target.Member, "the key")
	}
	if len(params) > 0 {
		once(&n.Right, "the exponent")
	}
	if n.Operator, n.Right = token.ASSIGN, m.call(powerFunction, n.Left, n.Right); len(params) == 0 {
		return n
	}
	arrow := &ast.ArrowFunctionLiteral{Start: at, ParameterList: &ast.ParameterList{Opening: at, List: params, Closing: at}, Body: &ast.ExpressionBody{Expression: n}}
	return &ast.CallExpression{Callee: arrow, LeftParenthesis: at, ArgumentList: args, RightParenthesis: at}
}
