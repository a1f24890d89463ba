package lua

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/stage/script"
)

const (
	maxNesting = 200
	maxLocals  = 200
	maxChain   = 5000 // of operators, calls, fields and elseifs in one another, which later passes recurse over
)

type parser struct {
	lexer
	token    token
	lastLine int // of the token before

	function       *definition
	visible        []*local
	inLoop         bool
	nesting, chain int
}

// parse returns a file as a function, with its variables resolved.
func parse(file, source string) (chunk *definition, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *script.Error:
			err = cause
		default:
			panic(cause)
		}
	}()
	chunk = &definition{variadic: true, dots: true, line: 1}
	p := &parser{lexer: newLexer(file, source), function: chunk}
	p.advance()
	chunk.body = p.block()
	p.expect(endToken)
	return chunk, nil
}

func (p *parser) fail(message string) { p.lexer.fail(p.token.line, message, p.token.text) }

func (p *parser) advance() (passed token) {
	passed, p.lastLine, p.token = p.token, p.token.line, p.next()
	return passed
}

func (p *parser) accept(kind string) bool {
	if p.token.kind != kind {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind string) token {
	if p.token.kind != kind {
		p.fail("'" + kind + "' expected")
	}
	return p.advance()
}

func (p *parser) closing(kind string, opening token) {
	if p.token.kind != kind && opening.line != p.token.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opening.kind, opening.line))
	}
	p.expect(kind)
}

// nest counts a level of syntax, until its result is called.
func (p *parser) nest() (leave func()) {
	nesting, chain := p.nesting, p.chain
	if p.nesting++; p.nesting > maxNesting {
		p.fail("chunk has too many syntax levels")
	}
	return func() { p.nesting, p.chain = nesting, chain }
}

func (p *parser) lengthen() {
	if p.chain++; p.chain > maxChain {
		p.fail("statement is too long")
	}
}

func (p *parser) declare(names ...string) (locals []*local) {
	for _, name := range names {
		l := &local{name: name, owner: p.function}
		if last := len(p.visible) - 1; last >= 0 && p.visible[last].owner == p.function {
			l.register = p.visible[last].register + 1
		}
		if l.register == maxLocals {
			p.fail(fmt.Sprintf("a function has more than %d local variables", maxLocals))
		}
		p.function.registers = max(p.function.registers, l.register+1)
		p.visible, locals = append(p.visible, l), append(locals, l)
	}
	return locals
}

func (p *parser) variable(name token) *node {
	n := &node{op: opGlobal, line: name.line, text: name.text}
	for _, l := range slices.Backward(p.visible) {
		if l.name != name.text {
			continue
		}
		if n.op, n.local = opLocal, l; l.owner != p.function {
			for f := p.function; f != l.owner && !slices.Contains(f.upvalues, l); f = f.outer {
				f.upvalues = append(f.upvalues, l)
			}
			n.op, n.upvalue, l.captured = opUpvalue, slices.Index(p.function.upvalues, l), true
		}
		break
	}
	return n
}

func (p *parser) atBlockEnd() bool {
	return slices.Contains([]string{"else", "elseif", "end", "until", endToken}, p.token.kind)
}

// statements leaves their locals visible.
func (p *parser) statements() (list []*node) {
	defer p.nest()()
	for chain := p.chain; !p.atBlockEnd(); p.chain = chain {
		n := p.statement()
		list = append(list, n...)
		if p.accept(";"); n[0].op == opReturn || n[0].op == opBreak {
			break
		}
	}
	return list
}

func (p *parser) block() []*node {
	defer p.forgetAfter(len(p.visible))
	return p.statements()
}

func (p *parser) forgetAfter(visible int) { p.visible = p.visible[:visible] }

func (p *parser) statement() []*node {
	first := p.token
	n := &node{line: first.line}
	switch {
	case p.accept("if"):
		n = p.conditional()
		p.closing("end", first)
	case p.accept("do"):
		n.op, n.body = opDo, p.block()
		p.closing("end", first)
	case first.kind == "while" || first.kind == "for" || first.kind == "repeat":
		p.loop(n)
	case p.accept("function"):
		target, isMethod := p.variable(p.expect(nameToken)), false
		for !isMethod && (p.token.kind == "." || p.token.kind == ":") {
			isMethod = p.advance().kind == ":"
			target = p.field(target)
		}
		n.op, n.targets, n.kids = opAssign, []*node{target}, []*node{p.functionBody(first, isMethod)}
	case p.accept("local"):
		if n.op = opDeclare; p.accept("function") {
			name := p.expect(nameToken)
			n.locals = p.declare(name.text)
			return []*node{n, {op: opAssign, line: n.line, targets: []*node{p.variable(name)}, kids: []*node{p.functionBody(first, false)}}}
		}
		names := p.names()
		if p.accept("=") {
			n.kids = p.expressions()
		}
		n.locals = p.declare(names...)
	case p.accept("return"):
		if n.op = opReturn; !p.atBlockEnd() && p.token.kind != ";" {
			n.kids = p.expressions()
		}
	case p.accept("break"):
		if n.op = opBreak; !p.inLoop {
			p.fail("no loop to break")
		}
	default:
		n = p.callOrAssignment()
	}
	return []*node{n}
}

func (p *parser) callOrAssignment() *node {
	first := p.suffixed()
	if first.op == opCall || first.op == opMethod {
		return first
	}
	n := &node{op: opAssign}
	for target := first; ; target = p.suffixed() {
		if !slices.Contains([]op{opLocal, opUpvalue, opGlobal, opIndex}, target.op) {
			p.fail("syntax error")
		}
		if n.targets = append(n.targets, target); !p.accept(",") {
			break
		}
	}
	n.line = p.expect("=").line
	n.kids = p.expressions()
	return n
}

func (p *parser) conditional() *node {
	p.lengthen()
	n := &node{op: opIf, line: p.lastLine, kids: []*node{p.expression(0)}}
	p.expect("then")
	if n.body = p.block(); p.accept("elseif") {
		n.orElse = []*node{p.conditional()}
	} else if p.accept("else") {
		n.orElse = p.block()
	}
	return n
}

func (p *parser) loop(n *node) {
	defer p.forgetAfter(len(p.visible))
	defer func(outer bool) { p.inLoop = outer }(p.inLoop)
	p.inLoop = true
	first := p.advance()
	switch first.kind {
	case "repeat":
		n.op, n.body = opRepeat, p.statements()
		p.closing("until", first)
		n.kids = []*node{p.expression(0)}
		return
	case "while":
		n.op, n.kids = opWhile, []*node{p.expression(0)}
	default:
		names := p.names()
		if len(names) == 1 && p.accept("=") {
			n.op, n.kids = opCount, []*node{p.expression(0), nil, {op: opConstant, value: number(1)}}
			p.expect(",")
			if n.kids[1] = p.expression(0); p.accept(",") {
				n.kids[2] = p.expression(0)
			}
		} else {
			p.expect("in")
			n.op, n.kids = opIterate, p.expressions()
		}
		n.locals = p.declare(names...)
	}
	p.expect("do")
	n.body = p.block()
	p.closing("end", first)
}

func (p *parser) names() (names []string) {
	for ok := true; ok; ok = p.accept(",") {
		names = append(names, p.expect(nameToken).text)
	}
	return names
}

func (p *parser) functionBody(opening token, isMethod bool) *node {
	f, inLoop := &definition{outer: p.function, line: opening.line}, p.inLoop
	defer p.forgetAfter(len(p.visible))
	p.function, p.inLoop = f, false
	if isMethod {
		f.params = p.declare("self")
	}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !f.variadic && p.accept(",") {
		if f.variadic = p.accept("..."); f.variadic {
			f.arg = p.declare("arg")[0]
		} else {
			f.params = append(f.params, p.declare(p.expect(nameToken).text)...)
		}
	}
	p.expect(")")
	f.body = p.block()
	p.closing("end", opening)
	p.function, p.inLoop = f.outer, inLoop
	return &node{op: opFunction, line: opening.line, function: f}
}
