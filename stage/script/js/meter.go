package js

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/framerail/framerail/stage/script/internal/tree"
)

// goja can be interrupted only by the clock, which would stop a script at a
// different place in each run. So every loop and function is made to count.
const (
	stepFunction  = "step counter" // no identifier can shadow a name with a space in it
	stepsPerCheck = 10
)

var astPackage = reflect.TypeFor[ast.Program]().PkgPath()

// meter puts a call to stepFunction at the start of every loop's and function's body.
// It reports whether any function is a generator or async.
func meter(program *ast.Program) (suspends bool) {
	tree.Walk(program, astPackage, func(node any) {
		meterNode(node)
		switch n := node.(type) {
		case *ast.FunctionLiteral:
			suspends = suspends || n.Async || n.Generator
		case *ast.ArrowFunctionLiteral:
			suspends = suspends || n.Async
		}
	})
	return suspends
}

func meterNode(node any) {
	switch n := node.(type) {
	case *ast.ForStatement:
		n.Body = counted(n.Idx0(), n.Body)
	case *ast.ForInStatement:
		n.Body = counted(n.Idx0(), n.Body)
	case *ast.ForOfStatement:
		n.Body = counted(n.Idx0(), n.Body)
	case *ast.WhileStatement:
		n.Body = counted(n.Idx0(), n.Body)
	case *ast.DoWhileStatement:
		n.Body = counted(n.Idx0(), n.Body)
	case *ast.FunctionLiteral:
		n.Body.List = counted(n.Idx0(), n.Body.List...).List
	case *ast.ArrowFunctionLiteral:
		switch body := n.Body.(type) {
		case *ast.BlockStatement:
			body.List = counted(n.Idx0(), body.List...).List
		case *ast.ExpressionBody:
			body.Expression = &ast.SequenceExpression{Sequence: []ast.Expression{step(n.Idx0()), body.Expression}}
		}
	}
}

func counted(at file.Idx, body ...ast.Statement) *ast.BlockStatement {
	list := append([]ast.Statement{&ast.ExpressionStatement{Expression: step(at)}}, body...)
	return &ast.BlockStatement{LeftBrace: at, List: list, RightBrace: at}
}

func step(at file.Idx) ast.Expression {
	return &ast.CallExpression{Callee: &ast.Identifier{Name: stepFunction, Idx: at}, LeftParenthesis: at, RightParenthesis: at}
}
