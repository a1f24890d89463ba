package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/flow"
)

var effects = flow.Effects(map[flow.Effect]string{
	flow.Changes: `push pop shift unshift splice sort reverse fill copyWithin set add delete clear next exec test assign freeze seal
		preventExtensions defineProperty defineProperties deleteProperty setPrototypeOf`,
	flow.Calls: `forEach map flatMap filter some every find findIndex findLast findLastIndex reduce reduceRight sort toSorted
		from groupBy replace replaceAll call apply parse stringify`,
	flow.Simple:               "push unshift test has includes indexOf join toString toFixed stringify some every isArray replace replaceAll",
	flow.Same:                 "sort reverse fill copyWithin set add assign freeze seal preventExtensions defineProperty defineProperties setPrototypeOf Object valueOf subarray DataView",
	flow.Picks:                "pop shift at get find findLast reduce reduceRight call apply deref",
	flow.Maps:                 "map from",
	flow.Inherits:             "create setPrototypeOf",
	flow.Parent:               "getPrototypeOf",
	flow.Binds:                "bind",
	flow.Iterator:             "matchAll ArrayBuffer", // whatever is made from a buffer may write to it
	flow.Walks:                "keys values entries",
	flow.Throws:               "throw",
	flow.Catches | flow.Picks: "catch",
})

var rules = &flow.Rules{
	Library: func(name string) flow.Effect {
		if strings.HasPrefix(name, "set") && effects[name] == 0 { // of a Date or a DataView
			return flow.Changes | flow.Simple
		}
		if name == flow.OnUse { // Symbol.iterator
			return flow.Walks
		}
		return effects[name]
	},
	Hooks: map[string]string{"toString": flow.OnUse, "valueOf": flow.OnUse, "toJSON": flow.OnUse, "__proto__": flow.Prototype},
}

// judge returns why a file cannot be saved, or nil.
func judge(name string, program *ast.Program) *script.Error {
	t := &translator{file: program.File}
	return flow.Judge(name, t.function(&ast.ParameterList{}, true, func() *flow.Node { return t.block(program.Body...) }), rules)
}

// translator declares a variable by adding it to the innermost block or function.
type translator struct {
	file          *file.File
	scope         *flow.Node
	innermost     *flow.Node
	usesArguments bool
}

func (t *translator) at(n ast.Node, op flow.Op, name string, kids ...*flow.Node) *flow.Node {
	return flow.Make(op, t.file.Position(int(n.Idx0())-t.file.Base()).Line, name, kids...)
}

// builtin stands for a piece of syntax that has the effects of a name.
func (t *translator) builtin(n ast.Node, name string, arg *flow.Node) *flow.Node {
	return t.at(n, flow.Call, "", t.at(n, flow.Name, name), arg)
}

func (t *translator) scoped(body func() []*flow.Node) *flow.Node {
	outer, block := t.scope, &flow.Node{Op: flow.Block}
	t.scope = block
	block.Kids = flow.Make(flow.Block, 0, "", body()...).Kids
	t.scope = outer
	return block
}

// let evaluates a value once, for a body that may use it many times.
func (t *translator) let(n ast.Node, name string, value *flow.Node, body func(read func() *flow.Node) []*flow.Node) *flow.Node {
	steps := body(func() *flow.Node { return t.at(n, flow.Name, name) })
	block := t.at(n, flow.Block, "", append([]*flow.Node{t.at(n, flow.Assign, name, value)}, steps...)...)
	block.Vars = []string{name}
	return block
}

func (t *translator) block(list ...ast.Statement) *flow.Node {
	return t.scoped(func() []*flow.Node { return flow.Each(list, t.statement) })
}

func (t *translator) function(params *ast.ParameterList, isArrow bool, body func() *flow.Node) *flow.Node {
	outer, usedArguments := t.innermost, t.usesArguments
	f := &flow.Node{Op: flow.Func, Line: 1}
	t.innermost, t.usesArguments = f, false
	f.Kids = []*flow.Node{t.scoped(func() (steps []*flow.Node) {
		for i, param := range params.List {
			f.Vars = append(f.Vars, " parameter "+strings.Repeat("i", i))
			steps = append(steps, t.bind(param.Target, t.orElse(param, t.at(param, flow.Name, f.Vars[i]), param.Initializer), t.declare))
		}
		main := body()
		if f.Name = " rest"; t.usesArguments && !isArrow {
			f.Name = flow.Arguments
		}
		if params.Rest != nil {
			steps = append(steps, t.bind(params.Rest, t.at(params.Rest, flow.Name, f.Name), t.declare))
		}
		return append(steps, main)
	})}
	if !isArrow {
		f.Scope = append(f.Scope, flow.This)
	}
	t.innermost, t.usesArguments = outer, usedArguments || isArrow && t.usesArguments
	return f
}

func (t *translator) declare(name string) { t.scope.Vars = append(t.scope.Vars, name) }
func (t *translator) hoist(name string)   { t.innermost.Scope = append(t.innermost.Scope, name) }
func existing(string)                     {}

func (t *translator) orElse(n ast.Node, value *flow.Node, otherwise ast.Expression) *flow.Node {
	return t.at(n, flow.Either, "", value, t.expression(otherwise))
}

func (t *translator) bindings(list []*ast.Binding, declare func(string)) *flow.Node {
	return flow.Make(flow.Block, 0, "", flow.Each(list, func(b *ast.Binding) *flow.Node {
		return t.bind(b.Target, t.orElse(b, t.at(b, flow.Plain, ""), b.Initializer), declare)
	})...)
}

// bind stores a value in a variable, a field or a pattern.
func (t *translator) bind(target ast.Expression, value *flow.Node, declare func(string)) *flow.Node {
	var (
		parts []ast.Expression
		rest  ast.Expression
	)
	switch n := target.(type) {
	case *ast.Identifier:
		declare(n.Name.String())
		return t.at(n, flow.Assign, n.Name.String(), value)
	case *ast.AssignExpression:
		return t.bind(n.Left, t.orElse(n, value, n.Right), declare)
	case *ast.ArrayPattern:
		parts, rest = n.Elements, n.Rest
	case *ast.ObjectPattern:
		for _, property := range n.Properties {
			parts = append(parts, property)
		}
		rest = n.Rest
	default:
		member := t.expression(target)
		if member.Op != flow.Member {
			return member
		}
		member.Op, member.Kids = flow.Store, slices.Insert(member.Kids, 1, value)
		return member
	}
	// The value is outside the inner block, so that it can be the outer pattern's own.
	return t.let(target, " outer", value, func(outer func() *flow.Node) []*flow.Node {
		return []*flow.Node{t.let(target, " whole", outer(), func(whole func() *flow.Node) (steps []*flow.Node) {
			for _, part := range parts {
				switch n := part.(type) {
				case nil:
				case *ast.PropertyShort:
					steps = append(steps, t.bind(&n.Name, t.orElse(n, t.at(n, flow.Member, n.Name.Name.String(), whole()), n.Initializer), declare))
				case *ast.PropertyKeyed:
					steps = append(steps, t.bind(n.Value, t.at(n, flow.Member, keyName(n.Key, n.Computed, ""), whole()), declare))
				default:
					steps = append(steps, t.bind(n, t.at(n, flow.Items, "", whole()), declare))
				}
			}
			if rest != nil {
				steps = append(steps, t.bind(rest, t.at(rest, flow.List, "", t.at(rest, flow.Field, "", t.at(rest, flow.Items, "", whole()))), declare))
			}
			return append(steps, whole())
		})}
	})
}

func keyName(key ast.Expression, computed bool, kind ast.PropertyKind) string {
	switch kind {
	case ast.PropertyKindGet:
		return flow.OnRead
	case ast.PropertyKindSet:
		return flow.OnWrite
	}
	switch n := key.(type) {
	case *ast.StringLiteral:
		return n.Value.String()
	case *ast.PrivateIdentifier:
		return "#" + n.Name.String()
	case *ast.DotExpression:
		if class, isName := n.Left.(*ast.Identifier); computed && isName && class.Name == "Symbol" {
			return flow.OnUse
		}
	}
	return ""
}

func (t *translator) statement(s ast.Statement) *flow.Node {
	all := func(kids ...*flow.Node) *flow.Node { return flow.Make(flow.Block, 0, "", kids...) }
	switch n := s.(type) {
	case *ast.BlockStatement:
		if n != nil {
			return t.block(n.List...)
		}
	case *ast.ExpressionStatement:
		return t.expression(n.Expression)
	case *ast.VariableStatement:
		return t.bindings(n.List, t.hoist)
	case *ast.LexicalDeclaration:
		return t.bindings(n.List, t.declare)
	case *ast.FunctionDeclaration:
		return t.bind(n.Function.Name, t.expression(n.Function), t.declare)
	case *ast.ClassDeclaration:
		return t.bind(n.Class.Name, t.class(n.Class), t.declare)
	case *ast.ReturnStatement:
		return t.at(n, flow.Return, "", t.expression(n.Argument))
	case *ast.ThrowStatement:
		return t.builtin(n, "throw", t.expression(n.Argument))
	case *ast.LabelledStatement:
		return t.statement(n.Statement)
	case *ast.IfStatement:
		return all(t.expression(n.Test), t.statement(n.Consequent), t.statement(n.Alternate))
	case *ast.WhileStatement:
		return all(t.expression(n.Test), t.statement(n.Body))
	case *ast.DoWhileStatement:
		return all(t.expression(n.Test), t.statement(n.Body))
	case *ast.ForStatement:
		return t.scoped(func() []*flow.Node {
			return []*flow.Node{t.initializer(n.Initializer), t.expression(n.Test), t.expression(n.Update), t.statement(n.Body)}
		})
	case *ast.ForInStatement:
		return t.loop(n.Into, t.at(n, flow.Plain, "", t.expression(n.Source)), n.Body)
	case *ast.ForOfStatement:
		return t.loop(n.Into, t.at(n, flow.Items, "", t.expression(n.Source)), n.Body)
	case *ast.SwitchStatement:
		return all(t.expression(n.Discriminant), t.scoped(func() (steps []*flow.Node) {
			for _, c := range n.Body {
				steps = append(append(steps, t.expression(c.Test)), flow.Each(c.Consequent, t.statement)...)
			}
			return steps
		}))
	case *ast.TryStatement:
		return all(t.statement(n.Body), t.statement(n.Finally), t.scoped(func() (steps []*flow.Node) {
			if n.Catch != nil && n.Catch.Parameter != nil {
				steps = append(steps, t.bind(n.Catch.Parameter, t.builtin(n, "catch", t.at(n, flow.Record, "")), t.declare))
			}
			if n.Catch != nil {
				steps = append(steps, t.statement(n.Catch.Body))
			}
			return steps
		}))
	}
	return nil
}

func (t *translator) initializer(i ast.ForLoopInitializer) *flow.Node {
	switch n := i.(type) {
	case *ast.ForLoopInitializerExpression:
		return t.expression(n.Expression)
	case *ast.ForLoopInitializerVarDeclList:
		return t.bindings(n.List, t.hoist)
	case *ast.ForLoopInitializerLexicalDecl:
		return t.bindings(n.LexicalDeclaration.List, t.declare)
	}
	return nil
}

func (t *translator) loop(into ast.ForInto, item *flow.Node, body ast.Statement) *flow.Node {
	return t.scoped(func() []*flow.Node {
		switch n := into.(type) {
		case *ast.ForIntoVar:
			item = t.bind(n.Binding.Target, item, t.hoist)
		case *ast.ForDeclaration:
			item = t.bind(n.Target, item, t.declare)
		case *ast.ForIntoExpression:
			item = t.bind(n.Expression, item, existing)
		}
		return []*flow.Node{item, t.statement(body)}
	})
}

func isChoice(operator token.Token) bool {
	return operator == token.LOGICAL_AND || operator == token.LOGICAL_OR || operator == token.COALESCE
}
