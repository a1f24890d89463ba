package js

// goja can be interrupted only by the clock, which would stop a script at a different place
// in each run, and cannot be told of a limit on memory. So a script's code is made to count.

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/framerail/framerail/stage/script/internal/tree"
)

// The functions that metered code calls. No identifier can shadow a name with a space in it.
const (
	stepFunction      = "step counter"     // (bytes that the body may allocate)
	madeFunction      = "new value"        // (value): pays for it, and returns it
	spreadFunction    = "spread value"     // (iterable): returns an equal one, paid for
	argumentsFunction = "spread arguments" // the same, in a call
	keysFunction      = "keyed value"      // (object): pays for its keys, and returns it
	bufferFunction    = "buffer size"      // (length, bytes for each): pays, and returns the length
	patternFunction   = "pattern source"   // (text): pays for compiling it, and returns it
	descendFunction   = "begin delegation" // (iterable): pays for a yield*, and returns it
	ascendFunction    = "end delegation"   // (result): returns it
	awaitFunction     = "awaited value"    // (value): pays for a promise, and returns the value
	powerFunction     = "portable power"
)

const (
	stepsPerCheck   = 10
	stepsOfAPromise = 100 // the census cannot see those that wait
)

var astPackage = reflect.TypeFor[ast.Program]().PkgPath()

// meter rewrites one file.
type meter struct {
	bigInts    bool // products can be large too
	suspends   bool // some function is a generator or async
	backtracks bool // some pattern may take exponential time
	used       map[string]bool
	litter     []allocation // not yet claimed by a loop or a function
}

// allocation is what one piece of syntax takes each time that it runs, roughly.
type allocation struct {
	at    file.Idx
	bytes int64
}

func (m *meter) rewrite(program *ast.Program) error {
	m.used = map[string]bool{}
	return tree.Rewrite(program, astPackage, func(node any) any {
		m.count(node)
		if e, isExpression := node.(ast.Expression); isExpression {
			m.noteLitter(e)
			return m.expression(e)
		}
		return node
	})
}

func (m *meter) noteLitter(e ast.Expression) {
	var bytes int
	switch n := e.(type) {
	case *ast.ObjectLiteral:
		bytes = 400 + 64*len(n.Value)
	case *ast.ArrayLiteral:
		bytes = 200 + 16*len(n.Value)
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.NewExpression, *ast.RegExpLiteral:
		bytes = 500
	case *ast.ClassLiteral:
		bytes = 2000
	case *ast.BracketExpression, *ast.CallExpression:
		bytes = 24
	default:
		return
	}
	m.litter = append(m.litter, allocation{e.Idx0(), int64(bytes)})
}

// count puts a step at the start of a loop's or a function's body.
func (m *meter) count(node any) {
	switch n := node.(type) {
	case *ast.ForStatement:
		n.Body = m.counted(n.Idx0(), n.Body)
	case *ast.ForInStatement:
		n.Source, n.Body = m.call(keysFunction, n.Source), m.counted(n.Idx0(), n.Body)
	case *ast.ForOfStatement:
		n.Body = m.counted(n.Idx0(), n.Body)
	case *ast.WhileStatement:
		n.Body = m.counted(n.Idx0(), n.Body)
	case *ast.DoWhileStatement:
		n.Body = m.counted(n.Idx0(), n.Body)
	case *ast.FunctionLiteral:
		n.Body.List = m.counted(n.Idx0(), n.Body.List...).List
		m.suspends = m.suspends || n.Async || n.Generator
	case *ast.ArrowFunctionLiteral:
		switch body := n.Body.(type) {
		case *ast.BlockStatement:
			body.List = m.counted(n.Idx0(), body.List...).List
		case *ast.ExpressionBody:
			body.Expression = &ast.SequenceExpression{Sequence: []ast.Expression{m.step(n.Idx0()), body.Expression}}
		}
		m.suspends = m.suspends || n.Async
	case *ast.AwaitExpression:
		n.Argument = m.call(awaitFunction, n.Argument)
	}
}

func (m *meter) counted(at file.Idx, body ...ast.Statement) *ast.BlockStatement {
	list := append([]ast.Statement{&ast.ExpressionStatement{Expression: m.step(at)}}, body...)
	return &ast.BlockStatement{LeftBrace: at, List: list, RightBrace: at}
}

// step claims the litter from at onwards.
func (m *meter) step(at file.Idx) ast.Expression {
	var bytes int64
	for last := len(m.litter) - 1; last >= 0 && m.litter[last].at >= at; last-- {
		bytes, m.litter = bytes+m.litter[last].bytes, m.litter[:last]
	}
	step := m.call(stepFunction, numberAt(at, bytes)).(*ast.CallExpression)
	if bytes == 0 {
		step.ArgumentList = nil
	}
	return step
}

func numberAt(at file.Idx, n int64) ast.Expression { return &ast.NumberLiteral{Idx: at, Value: n} }

func (m *meter) call(name unistring.String, args ...ast.Expression) ast.Expression {
	m.used[name.String()] = true
	at := args[0].Idx0()
	return &ast.CallExpression{Callee: &ast.Identifier{Name: name, Idx: at}, LeftParenthesis: at, ArgumentList: args, RightParenthesis: at}
}

var bytesPerElement = map[unistring.String]int64{
	"ArrayBuffer": 1, "Int8Array": 1, "Uint8Array": 1, "Uint8ClampedArray": 1, "Int16Array": 2, "Uint16Array": 2,
	"Int32Array": 4, "Uint32Array": 4, "Float32Array": 4, "Float64Array": 8, "BigInt64Array": 8, "BigUint64Array": 8,
}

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
		return m.assignment(n)
	case *ast.RegExpLiteral:
		m.backtracks = m.backtracks || trialFor(n.Pattern, n.Flags) != nil
	case *ast.Identifier:
		m.backtracks = m.backtracks || n.Name == "RegExp"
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
			}
		}
	case *ast.ArrayLiteral:
		m.spreads(spreadFunction, n.Value)
	case *ast.CallExpression:
		m.spreads(argumentsFunction, n.ArgumentList)
	case *ast.NewExpression:
		m.spreads(argumentsFunction, n.ArgumentList)
		if class, isName := n.Callee.(*ast.Identifier); isName && len(n.ArgumentList) > 0 && !isSpread(n.ArgumentList[0]) {
			if first, size := &n.ArgumentList[0], bytesPerElement[class.Name]; size > 0 {
				*first = m.call(bufferFunction, *first, numberAt(n.Idx0(), size))
			} else if class.Name == "RegExp" {
				*first = m.call(patternFunction, *first)
			} else if class.Name == "Map" || class.Name == "Set" {
				*first = m.call(spreadFunction, *first)
			}
		}
	}
	return e
}

func isSpread(e ast.Expression) bool { _, is := e.(*ast.SpreadElement); return is }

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
		Test: &ast.BinaryExpression{
			Operator: token.STRICT_EQUAL, Comparison: true,
			Left:  &ast.UnaryExpression{Operator: token.TYPEOF, Idx: name.Idx, Operand: name},
			Right: &ast.StringLiteral{Idx: name.Idx, Value: "number"},
		},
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
