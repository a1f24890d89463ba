package lua

// The syntax tree is compiled to Go closures, once for all the entities that run a file.

import "slices"

type (
	expression func(*frame) value
	condition  func(*frame) bool
	pusher     func(*frame) // puts any number of values on the stack
)

// operand is an expression, or a register that can be read without a call.
type operand struct {
	evaluate expression
	register int
}

func (o operand) of(f *frame) value {
	if o.evaluate == nil {
		return f.registers[o.register]
	}
	return o.evaluate(f)
}

func compileOperand(n *node) operand {
	if n.op == opLocal && !n.local.captured {
		return operand{register: n.local.register}
	}
	return operand{evaluate: compileExpression(n)}
}

func compileExpression(n *node) expression {
	switch n.op {
	case opConstant:
		constant := n.value
		return func(*frame) value { return constant }
	case opLocal:
		register := n.local.register
		if n.local.captured {
			return func(f *frame) value { return f.registers[register].cell().value }
		}
		return func(f *frame) value { return f.registers[register] }
	case opUpvalue:
		i := n.upvalue
		return func(f *frame) value { return f.upvalues[i].value }
	case opGlobal:
		name := key(n.text)
		return func(f *frame) value { return f.member(f.globals.value(), name, n.line, nil) }
	case opIndex:
		return compileIndex(n)
	case opParens:
		return compileExpression(n.kids[0])
	case opFunction:
		return compileClosure(n.function)
	case opTable:
		return compileTable(n)
	case opUnary:
		return compileUnary(n)
	case opBinary:
		return compileBinary(n)
	}
	if n.op == opVarargs {
		return func(f *frame) (first value) {
			if len(f.varargs) > 0 {
				first = f.varargs[0]
			}
			return first
		}
	}
	c := compileCall(n)
	return func(f *frame) value {
		base := len(f.stack)
		f.call(c.prepare(f), base)
		return f.pop(base)
	}
}

// member is index for a name that is written in the source.
func (f *frame) member(v, name value, line int, site *node) value {
	if v.is(tableKind) {
		if e := v.table().find(name); e != nil && !e.value.isNil() {
			return e.value
		}
		if class := v.table().meta.field(metaIndex); class.is(tableKind) {
			if method := class.table().field(name); !method.isNil() {
				return method
			}
		}
	}
	f.line = line
	return f.index(v, name, site)
}

func isName(n *node) bool { return n.op == opConstant && n.value.is(stringKind) }

func compileIndex(n *node) expression {
	object, site, line := compileOperand(n.kids[0]), n.kids[0], n.line
	if isName(n.kids[1]) {
		name := n.kids[1].value
		return func(f *frame) value { return f.member(object.of(f), name, line, site) }
	}
	subscript := compileOperand(n.kids[1])
	return func(f *frame) value {
		v, k := object.of(f), subscript.of(f)
		if v.is(tableKind) {
			if array, i := v.table().array, position(k)-1; uint(i) < uint(len(array)) && !array[i].isNil() {
				return array[i]
			}
		}
		f.line = line
		return f.index(v, k, site)
	}
}

// list is some expressions, of which the last may have any number of values.
type list struct {
	singles []operand
	last    pusher
}

func compileList(nodes []*node) (l list) {
	if n := len(nodes) - 1; n >= 0 && nodes[n].isMultiple() {
		nodes, l.last = nodes[:n], compileMultiple(nodes[n])
	}
	for _, n := range nodes {
		l.singles = append(l.singles, compileOperand(n))
	}
	return l
}

func (l *list) push(f *frame) {
	for _, single := range l.singles {
		f.push(single.of(f))
	}
	if l.last != nil {
		l.last(f)
	}
}

func compileMultiple(n *node) pusher {
	if n.op == opVarargs {
		return func(f *frame) {
			f.spend(len(f.varargs) / 8)
			f.stack = append(f.stack, f.varargs...)
		}
	}
	c := compileCall(n)
	return func(f *frame) {
		base := len(f.stack)
		f.call(c.prepare(f), base)
	}
}

type call struct {
	first operand // the function, or the object of a method
	args  list
	node  *node
	name  value // of a method
	site  *node // describes the function
}

func compileCall(n *node) *call {
	c := &call{first: compileOperand(n.kids[0]), args: compileList(n.kids[1:]), node: n, site: n.kids[0]}
	if n.op == opMethod {
		c.name, c.site = key(n.text), &node{op: opPair, text: n.text}
	}
	return c
}

// prepare pushes the arguments, and returns the function.
func (c *call) prepare(f *frame) *function {
	base, fn, isMethod := len(f.stack), c.first.of(f), c.name.isTrue()
	if isMethod {
		f.push(fn)
		fn = f.member(fn, c.name, c.node.line, c.node.kids[0])
	}
	c.args.push(f)
	if f.line, f.method = c.node.line, isMethod; fn.is(functionKind) {
		return fn.function()
	}
	return f.callee(fn, base, c.site)
}

func compileClosure(d *definition) expression {
	d.run = compileBlock(d.body)
	inherited := make([]int, len(d.upvalues)) // -1 for a local of the outer function
	for i, l := range d.upvalues {
		inherited[i] = slices.Index(d.outer.upvalues, l)
	}
	return func(f *frame) value {
		f.allocate(functionSize + len(inherited)*pointerSize)
		fn := &function{definition: d, upvalues: make([]*cell, len(inherited))}
		for i, from := range inherited {
			if from < 0 {
				fn.upvalues[i] = f.registers[d.upvalues[i].register].cell()
			} else {
				fn.upvalues[i] = f.upvalues[from]
			}
		}
		return fn.value()
	}
}

// compileTable stores the items last, as Lua does, so that they win over pairs with their keys.
func compileTable(n *node) expression {
	type part struct {
		key, item expression
		line      int
	}
	var (
		parts  []part
		last   pusher
		fields int
	)
	for i, kid := range n.kids {
		switch {
		case kid.op == opPair:
			parts = append(parts, part{compileExpression(kid.kids[0]), compileExpression(kid.kids[1]), kid.line})
			fields++
		case i == len(n.kids)-1 && kid.isMultiple():
			last = compileMultiple(kid)
		default:
			parts = append(parts, part{item: compileExpression(kid)})
		}
	}
	return func(f *frame) value {
		f.line = n.line
		t, base := f.newTable(len(parts)-fields, fields), len(f.stack)
		for _, p := range parts {
			if p.key == nil {
				f.push(p.item(f))
				continue
			}
			k, v := p.key(f), p.item(f)
			f.line = p.line
			f.rawSet(t, k, v)
		}
		if last != nil {
			last(f)
		}
		items := f.stack[base:]
		if len(items) > len(t.array) {
			f.growArray(t, len(items))
		}
		copy(t.array, items)
		f.stack = f.stack[:base]
		return t.value()
	}
}

// growArray is for a caller that will fill the array.
func (m *machine) growArray(t *table, size int) {
	m.allocate(size * valueSize)
	t.array = make([]value, size)
	for i := range t.entries {
		if p := position(t.entries[i].key); p > 0 && p <= size {
			t.entries[i].value = value{}
		}
	}
}

func compileUnary(n *node) expression {
	if n.text == "not" {
		return asValue(compileCondition(n))
	}
	operand := compileOperand(n.kids[0])
	if n.text == "-" {
		return func(f *frame) value {
			v := operand.of(f)
			if v.isNumber() {
				return number(-v.number())
			}
			return f.calculate(negation, v, v, n)
		}
	}
	return func(f *frame) value {
		v := operand.of(f)
		if v.is(tableKind) {
			return integer(v.table().length())
		}
		if !v.is(stringKind) {
			f.line = n.line
			f.wrongType("get length of", v, n.kids[0])
		}
		return integer(len(v.text()))
	}
}

func asValue(test condition) expression {
	return func(f *frame) value { return boolean(test(f)) }
}

func compileBinary(n *node) expression {
	if op, isArithmetic := arithmetics[n.text]; isArithmetic {
		return compileArithmetic(n, op)
	}
	switch n.text {
	case "and", "or":
		left, right, decides := compileOperand(n.kids[0]), compileOperand(n.kids[1]), n.text == "or"
		return func(f *frame) value {
			if v := left.of(f); v.isTrue() == decides {
				return v
			}
			return right.of(f)
		}
	case "..":
		var sites []*node
		rest := n
		for ; rest.op == opBinary && rest.text == ".."; rest = rest.kids[1] {
			sites = append(sites, rest.kids[0])
		}
		sites = append(sites, &node{op: opParens, kids: []*node{rest}})
		parts := compileList(sites)
		return func(f *frame) value {
			base := len(f.stack)
			parts.push(f)
			f.line = n.line
			return f.concat(base, sites)
		}
	}
	return asValue(compileCondition(n))
}

func compileArithmetic(n *node, op arithmetic) expression {
	left, right, constant, symbol := compileOperand(n.kids[0]), compileOperand(n.kids[1]), n.kids[1].value, n.text[0]
	return func(f *frame) value {
		a, b := left.of(f), constant
		if !b.isNumber() {
			b = right.of(f)
		}
		if !a.isNumber() || !b.isNumber() {
			return f.calculate(op, a, b, n)
		}
		switch symbol { // the commonest, without a call
		case '+':
			return number(a.number() + b.number())
		case '-':
			return number(a.number() - b.number())
		case '*':
			return number(a.number() * b.number())
		}
		return number(op.apply(a.number(), b.number()))
	}
}

func compileCondition(n *node) condition {
	if n.op == opUnary && n.text == "not" {
		test := compileCondition(n.kids[0])
		return func(f *frame) bool { return !test(f) }
	}
	if n.op == opBinary {
		switch n.text {
		case "and":
			left, right := compileCondition(n.kids[0]), compileCondition(n.kids[1])
			return func(f *frame) bool { return left(f) && right(f) }
		case "or":
			left, right := compileCondition(n.kids[0]), compileCondition(n.kids[1])
			return func(f *frame) bool { return left(f) || right(f) }
		case "==", "~=", "<", "<=", ">", ">=":
			return compileComparison(n)
		}
	}
	operand := compileOperand(n)
	return func(f *frame) bool { return operand.of(f).isTrue() }
}

func compileComparison(n *node) condition {
	left, right, line := compileOperand(n.kids[0]), compileOperand(n.kids[1]), n.line
	if wanted := n.text == "=="; wanted || n.text == "~=" {
		return func(f *frame) bool {
			a, b := left.of(f), right.of(f)
			if a.isNumber() {
				return (b.isNumber() && a.number() == b.number()) == wanted
			}
			f.line = line
			return f.equal(a, b) == wanted
		}
	}
	constant, swapped, orEqual := n.kids[1].value, n.text[0] == '>', len(n.text) == 2
	return func(f *frame) bool {
		a, b := left.of(f), constant
		if !b.isNumber() {
			b = right.of(f)
		}
		if swapped {
			a, b = b, a
		}
		switch {
		case !a.isNumber() || !b.isNumber():
			f.line = line
			return f.less(a, b, orEqual)
		case orEqual:
			return a.number() <= b.number()
		}
		return a.number() < b.number()
	}
}
