package js

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/framerail/framerail/stage/script/internal/flow"
)

const suspended = "it has a generator, an async function or a promise, which keep their place between calls (use after and put)"

func (t *translator) expressions(list ...ast.Expression) []*flow.Node {
	return flow.Each(list, t.expression)
}

func (t *translator) expression(e ast.Expression) *flow.Node {
	switch n := e.(type) {
	case nil:
		return nil
	case *ast.Identifier:
		switch n.Name {
		case "undefined", "NaN", "Infinity":
			return t.at(n, flow.Plain, "")
		case "Promise":
			return t.at(n, flow.Refuse, suspended)
		case "Proxy":
			return t.at(n, flow.Refuse, "it has a Proxy, which may change anything")
		}
		t.usesArguments = t.usesArguments || n.Name == flow.Arguments
		return t.at(n, flow.Name, n.Name.String())
	case *ast.ThisExpression, *ast.SuperExpression:
		return t.at(n, flow.Name, flow.This)
	case *ast.DotExpression:
		return t.at(n, flow.Member, n.Identifier.Name.String(), t.expression(n.Left))
	case *ast.PrivateDotExpression:
		return t.at(n, flow.Member, "#"+n.Identifier.Name.String(), t.expression(n.Left))
	case *ast.BracketExpression:
		return t.at(n, flow.Member, keyName(n.Member, true, ""), t.expressions(n.Left, n.Member)...)
	case *ast.Optional:
		return t.expression(n.Expression)
	case *ast.OptionalChain:
		return t.expression(n.Expression)
	case *ast.SpreadElement:
		return t.at(n, flow.Spread, "", t.at(n, flow.Items, "", t.expression(n.Expression)))
	case *ast.CallExpression:
		return t.call(n, n.Callee, t.expressions(n.ArgumentList...))
	case *ast.NewExpression:
		made := t.at(n, flow.New, "", append(t.expressions(n.Callee), t.expressions(n.ArgumentList...)...)...)
		if class, args := made.Kids[0], made.Kids[1:]; len(args) > 0 && strings.HasSuffix(class.Name, "Array") && args[0].Op == flow.Member && args[0].Name == "buffer" {
			return t.at(n, flow.Either, "", made, args[0].Kids[0]) // a view of another array
		}
		return made
	case *ast.TemplateLiteral:
		if n.Tag != nil {
			return t.call(n, n.Tag, append([]*flow.Node{t.at(n, flow.List, "")}, t.expressions(n.Expressions...)...))
		}
		return t.at(n, flow.Plain, "", t.expressions(n.Expressions...)...)
	case *ast.RegExpLiteral:
		// These remember where they have got to: a sticky one in any search, and a global one in its own methods.
		if strings.Contains(n.Flags, "y") {
			return t.builtin(n, "matchAll", nil)
		} else if strings.Contains(n.Flags, "g") {
			return t.at(n, flow.List, "")
		}
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		return t.literal(n)
	case *ast.ClassLiteral:
		return t.class(n)
	case *ast.ArrayLiteral:
		return t.at(n, flow.List, "", flow.Each(n.Value, func(item ast.Expression) *flow.Node {
			return t.at(n, flow.Field, "", t.expression(item), t.at(n, flow.Plain, ""))
		})...)
	case *ast.ObjectLiteral:
		return t.at(n, flow.Record, "", flow.Each(n.Value, t.property)...)
	default:
		return t.operator(e)
	}
	return t.at(e, flow.Plain, "")
}

func (t *translator) operator(e ast.Expression) *flow.Node {
	switch n := e.(type) {
	case *ast.AssignExpression:
		value := t.expression(n.Right)
		if isChoice(n.Operator) {
			value = t.at(n, flow.Either, "", t.expression(n.Left), value)
		} else if n.Operator != token.ASSIGN {
			value = t.at(n, flow.Plain, "", t.expression(n.Left), value)
		}
		return t.bind(n.Left, value, existing)
	case *ast.UnaryExpression:
		if n.Operator == token.INCREMENT || n.Operator == token.DECREMENT || n.Operator == token.DELETE {
			return t.bind(n.Operand, t.at(n, flow.Plain, ""), existing)
		}
		return t.at(n, flow.Plain, "", t.expression(n.Operand))
	case *ast.BinaryExpression:
		// The node's own position would take a walk down the whole chain.
		if isChoice(n.Operator) {
			return t.at(n.Right, flow.Either, "", t.expressions(n.Left, n.Right)...)
		}
		return t.at(n.Right, flow.Plain, "", t.expressions(n.Left, n.Right)...)
	case *ast.ConditionalExpression:
		return t.at(n, flow.Block, "", t.expression(n.Test), t.at(n, flow.Either, "", t.expressions(n.Consequent, n.Alternate)...))
	case *ast.SequenceExpression:
		return t.at(n, flow.Block, "", t.expressions(n.Sequence...)...)
	}
	return t.at(e, flow.Plain, "")
}

func (t *translator) property(p ast.Property) *flow.Node {
	switch n := p.(type) {
	case *ast.PropertyShort:
		return t.at(n, flow.Field, n.Name.Name.String(), t.expression(&n.Name))
	case *ast.PropertyKeyed:
		return t.at(n, flow.Field, keyName(n.Key, n.Computed, n.Kind), t.expressions(n.Value, n.Key)...)
	}
	return t.at(p, flow.Field, "", t.expression(p))
}

func (t *translator) call(n ast.Node, callee ast.Expression, args []*flow.Node) *flow.Node {
	f := t.expression(callee)
	if _, isSuper := callee.(*ast.SuperExpression); isSuper {
		return t.at(n, flow.Call, flow.This, append([]*flow.Node{t.at(n, flow.Name, " parent"), f}, args...)...)
	}
	if f.Op != flow.Member {
		return t.at(n, flow.Call, "", append([]*flow.Node{f}, args...)...)
	}
	method := t.at(n, flow.Method, f.Name, append(f.Kids[:1:1], args...)...)
	return t.at(n, flow.Block, "", append(f.Kids[1:], method)...)
}

func (t *translator) literal(e ast.Expression) *flow.Node {
	if n, isArrow := e.(*ast.ArrowFunctionLiteral); isArrow {
		if n.Async {
			return t.at(n, flow.Refuse, suspended)
		}
		return t.function(n.ParameterList, true, func() *flow.Node {
			if short, isShort := n.Body.(*ast.ExpressionBody); isShort {
				return t.at(n, flow.Return, "", t.expression(short.Expression))
			}
			return t.statement(n.Body.(*ast.BlockStatement))
		})
	}
	n := e.(*ast.FunctionLiteral)
	if n.Async || n.Generator {
		return t.at(n, flow.Refuse, suspended)
	}
	f := t.function(n.ParameterList, false, func() *flow.Node { return t.statement(n.Body) })
	return t.constructor(n, n.Name, f, t.at(n, flow.Record, ""), nil)
}

// constructor gives a function its own name, its prototype, and any further steps.
func (t *translator) constructor(n ast.Node, name *ast.Identifier, f, prototype *flow.Node, more func(self func() *flow.Node) []*flow.Node) *flow.Node {
	own := " function"
	if name != nil {
		own = name.Name.String()
	}
	return t.let(n, own, f, func(self func() *flow.Node) []*flow.Node {
		prototype.Kids = append(prototype.Kids, t.at(n, flow.Field, "constructor", self()))
		steps := []*flow.Node{t.at(n, flow.Store, "prototype", self(), prototype)}
		if more != nil {
			steps = append(steps, more(self)...)
		}
		return append(steps, self())
	})
}

func (t *translator) class(n *ast.ClassLiteral) *flow.Node {
	name := func(name string) *flow.Node { return t.at(n, flow.Name, name) }
	prototype := t.at(n, flow.Record, "", t.at(n, flow.Field, flow.Prototype, t.at(n, flow.Member, "prototype", name(" parent"))))
	var (
		fields, statics []*flow.Node
		written         *ast.FunctionLiteral
	)
	for _, element := range n.Body {
		switch m := element.(type) {
		case *ast.ClassStaticBlock:
			statics = append(statics, t.statement(m.Block))
		case *ast.FieldDefinition:
			store := t.at(m, flow.Store, keyName(m.Key, m.Computed, ""), name(flow.This), t.orElse(m, t.expression(m.Key), m.Initializer))
			if m.Static {
				statics = append(statics, store)
			} else {
				fields = append(fields, store)
			}
		case *ast.MethodDefinition:
			switch key := keyName(m.Key, m.Computed, m.Kind); {
			case m.Static:
				statics = append(statics, t.at(m, flow.Store, key, name(flow.This), t.expression(m.Body)))
			case key == "constructor":
				written = m.Body
			default:
				prototype.Kids = append(prototype.Kids, t.at(m, flow.Field, key, t.expressions(m.Body, m.Key)...))
			}
		}
	}
	params := &ast.ParameterList{}
	if written != nil {
		params = written.ParameterList
	}
	f := t.function(params, false, func() *flow.Node {
		if written != nil {
			return t.at(n, flow.Block, "", append(fields, t.statement(written.Body))...)
		}
		inherited := t.at(n, flow.Call, flow.This, name(" parent"), name(flow.This), t.at(n, flow.Spread, "", t.at(n, flow.Items, "", name(" rest"))))
		return t.at(n, flow.Block, "", append(fields, inherited)...)
	})
	return t.let(n, " parent", t.at(n, flow.Either, "", t.expression(n.SuperClass)), func(parent func() *flow.Node) []*flow.Node {
		return []*flow.Node{t.constructor(n, n.Name, f, prototype, func(self func() *flow.Node) []*flow.Node {
			return []*flow.Node{t.at(n, flow.Store, flow.Prototype, self(), parent()), t.let(n, flow.This, self(), func(func() *flow.Node) []*flow.Node { return statics })}
		})}
	})
}
