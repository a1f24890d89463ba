package lua

// priorities gives how tightly a binary operator binds on its left and on its right.
var priorities = map[string][2]int{
	"or": {1, 1}, "and": {2, 2},
	"<": {3, 3}, ">": {3, 3}, "<=": {3, 3}, ">=": {3, 3}, "~=": {3, 3}, "==": {3, 3},
	"..": {5, 4}, "+": {6, 6}, "-": {6, 6}, "*": {7, 7}, "/": {7, 7}, "%": {7, 7}, "^": {10, 9},
}

const unaryPriority = 8

func (p *parser) expressions() (list []*node) {
	for ok := true; ok; ok = p.accept(",") {
		list = append(list, p.expression(0))
	}
	return list
}

// expression reads operators that bind more tightly than limit.
func (p *parser) expression(limit int) (n *node) {
	defer p.nest()()
	if kind := p.token.kind; p.accept("not") || p.accept("-") || p.accept("#") {
		operand := p.expression(unaryPriority)
		n = &node{op: opUnary, text: kind, kids: []*node{operand}, line: p.lastLine}
	} else {
		n = p.simple()
	}
	for priorities[p.token.kind][0] > limit {
		p.lengthen()
		operator := p.advance().kind
		right := p.expression(priorities[operator][1])
		n = &node{op: opBinary, text: operator, kids: []*node{n, right}, line: p.lastLine}
	}
	return n
}

func (p *parser) simple() *node {
	n := &node{op: opConstant, line: p.token.line}
	switch p.token.kind {
	case "nil":
	case "true", "false":
		n.value = boolean(p.token.kind == "true")
	case numberToken:
		n.value = number(p.token.number)
	case stringToken:
		n.value = key(p.token.text)
	case "...":
		if n.op, p.function.dots = opVarargs, true; !p.function.variadic {
			p.fail("cannot use '...' outside a vararg function")
		}
	case "{":
		return p.constructor()
	case "function":
		return p.functionBody(p.advance(), false)
	default:
		return p.suffixed()
	}
	p.advance()
	return n
}

func (p *parser) nameAsKey() *node {
	return &node{op: opConstant, value: key(p.expect(nameToken).text)}
}

func (p *parser) field(of *node) *node {
	p.lengthen()
	return &node{op: opIndex, line: p.token.line, kids: []*node{of, p.nameAsKey()}}
}

func (p *parser) suffixed() (n *node) {
	switch first := p.token; {
	case p.accept(nameToken):
		n = p.variable(first)
	case p.accept("("):
		n = &node{op: opParens, line: first.line, kids: []*node{p.expression(0)}}
		p.closing(")", first)
	default:
		p.fail("unexpected symbol")
	}
	for {
		switch kind := p.token.kind; {
		case p.accept("."):
			n = p.field(n)
		case p.accept("["):
			p.lengthen()
			n = &node{op: opIndex, kids: []*node{n, p.expression(0)}}
			n.line = p.expect("]").line
		case p.accept(":"):
			n = p.arguments(&node{op: opMethod, text: p.expect(nameToken).text, kids: []*node{n}})
		case kind == "(" || kind == "{" || kind == stringToken:
			n = p.arguments(&node{op: opCall, kids: []*node{n}})
		default:
			return n
		}
	}
}

func (p *parser) arguments(call *node) *node {
	p.lengthen()
	first := p.token
	switch call.line = first.line; first.kind {
	case "{", stringToken:
		call.kids = append(call.kids, p.simple())
	case "(":
		if first.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		if p.advance(); p.token.kind != ")" {
			call.kids = append(call.kids, p.expressions()...)
		}
		p.closing(")", first)
	default:
		p.fail("function arguments expected")
	}
	return call
}

func (p *parser) constructor() *node {
	opening := p.advance()
	n := &node{op: opTable, line: opening.line}
	for p.token.kind != "}" {
		var name *node
		if ahead := p.lexer; p.token.kind == nameToken && ahead.next().kind == "=" {
			name = p.nameAsKey()
		} else if p.accept("[") {
			name = p.expression(0)
			p.expect("]")
		}
		if name == nil {
			n.kids = append(n.kids, p.expression(0))
		} else {
			line := p.expect("=").line
			n.kids = append(n.kids, &node{op: opPair, line: line, kids: []*node{name, p.expression(0)}})
		}
		if !p.accept(",") && !p.accept(";") {
			break
		}
	}
	p.closing("}", opening)
	return n
}
