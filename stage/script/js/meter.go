package js

// goja can be interrupted only by the clock, which would stop a script at a different place
// in each run, and cannot be told of a limit on memory. So a script's code is made to count.

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"

	"github.com/framerail/framerail/stage/script/internal/tree"
)

// The functions that metered code calls. No identifier can shadow a name with a space in it.
const (
	stepFunction      = "step counter"     // (bytes that the body may allocate, steps if it is long)
	madeFunction      = "new value"        // (value): pays for it, and returns it
	spreadFunction    = "spread value"     // (iterable): returns an equal one, paid for
	argumentsFunction = "spread arguments" // the same, in a call
	keysFunction      = "keyed value"      // (object): pays for its keys, and returns it
	storeFunction     = "stored into"      // (object): pays for stores that shift its items, and returns it
	lengthFunction    = "new length"       // (number): notes the room that an array of that length may take, and returns it
	deleteFunction    = "deleted from"     // (object): pays for a delete, and returns it
	parentFunction    = "new prototype"    // (object): checks the length of its chain, and returns it
	descendFunction   = "begin delegation" // (iterable): pays for a yield*, and returns it
	ascendFunction    = "end delegation"   // (result): returns it
	awaitFunction     = "awaited value"    // (value): pays for a promise, and returns the value
	powerFunction     = "portable power"
)

const (
	stepsPerCheck   = 10
	stepsOfAPromise = 100
	stepsOfAnItem   = 8 // that the library takes from an iterator

	fewHoles = 16 // take about what a new array is charged

	expressionsPerStep = 6
	longBlock          = stepsPerCheck * expressionsPerStep / 2 // has a step of its own, so that a branch is paid for only when taken
)

var astPackage = reflect.TypeFor[ast.Program]().PkgPath()

// meter rewrites one file.
type meter struct {
	bigInts   bool     // products can be large too
	suspends  bool     // some function is a generator or async
	callsExec bool     // some expression names a field exec
	patterns  patterns // the literals
	used      map[string]bool
	unclaimed []work // by a loop, a function or a long block
}

// work is an expression, and roughly what it allocates each time that it runs.
type work struct {
	at    file.Idx
	bytes int64
}

func (m *meter) rewrite(program *ast.Program) error {
	m.used, m.patterns = map[string]bool{}, patterns{}
	return tree.Rewrite(program, astPackage, func(node any) any {
		m.count(node)
		if e, isExpression := node.(ast.Expression); isExpression {
			m.noteWork(e)
			return m.expression(e)
		}
		return node
	})
}

func (m *meter) noteWork(e ast.Expression) {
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
	}
	m.unclaimed = append(m.unclaimed, work{e.Idx0(), int64(bytes)})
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
	case *ast.BlockStatement:
		n.List = m.countedIfLong(n.Idx0(), n.List)
	case *ast.CaseStatement:
		n.Consequent = m.countedIfLong(n.Idx0(), n.Consequent)
	case *ast.Binding:
		n.Initializer = m.destructured(n.Target, n.Initializer)
	}
}

func (m *meter) counted(at file.Idx, body ...ast.Statement) *ast.BlockStatement {
	list := append([]ast.Statement{&ast.ExpressionStatement{Expression: m.step(at)}}, body...)
	return &ast.BlockStatement{LeftBrace: at, List: list, RightBrace: at}
}

func (m *meter) countedIfLong(at file.Idx, body []ast.Statement) []ast.Statement {
	if first := len(m.unclaimed) - longBlock; first < 0 || m.unclaimed[first].at < at {
		return body
	}
	return m.counted(at, body...).List
}

// step claims the work from at onwards.
func (m *meter) step(at file.Idx) ast.Expression {
	var bytes, expressions int64
	for last := len(m.unclaimed) - 1; last >= 0 && m.unclaimed[last].at >= at; last-- {
		bytes, expressions, m.unclaimed = bytes+m.unclaimed[last].bytes, expressions+1, m.unclaimed[:last]
	}
	steps := expressions / expressionsPerStep
	step := m.call(stepFunction, numberAt(at, bytes), numberAt(at, steps)).(*ast.CallExpression)
	if steps <= stepsPerCheck { // arguments take time
		step.ArgumentList = step.ArgumentList[:min(bytes, 1)]
	}
	return step
}

func numberAt(at file.Idx, n int64) ast.Expression { return &ast.NumberLiteral{Idx: at, Value: n} }

func (m *meter) call(name unistring.String, args ...ast.Expression) ast.Expression {
	m.used[name.String()] = true
	at := args[0].Idx0()
	return &ast.CallExpression{Callee: &ast.Identifier{Name: name, Idx: at}, LeftParenthesis: at, ArgumentList: args, RightParenthesis: at}
}
