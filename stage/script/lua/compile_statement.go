package lua

// outcome is how a statement ends.
type outcome uint8

const (
	finished outcome = iota
	broke
	returned   // with the results on the stack
	tailCalled // frame.next, with the arguments on the stack
)

type statement func(*frame) outcome

const callSteps = 2

// steps counts the operations of a node, without those of its blocks.
func steps(n *node) (count int) {
	switch n.op {
	case opConstant, opLocal, opParens, opDo:
	case opCall, opMethod:
		count = callSteps
	default:
		count = 1
	}
	for _, list := range [...][]*node{n.kids, n.targets} {
		for _, kid := range list {
			count += steps(kid)
		}
	}
	return count
}

// compileBlock pays for all of a block's statements as it begins, and for any extra nodes.
func compileBlock(block []*node, extra ...*node) statement {
	list, cost := make([]statement, len(block)), 1
	for i, n := range block {
		list[i], cost = compileStatement(n), cost+steps(n)
	}
	for _, n := range extra {
		cost += steps(n)
	}
	return func(f *frame) outcome {
		if !f.env.Spend(cost) {
			f.halt()
		}
		for _, s := range list {
			if ended := s(f); ended != finished {
				return ended
			}
		}
		return finished
	}
}

func compileStatement(n *node) statement {
	switch n.op {
	case opDeclare:
		return compileDeclaration(n)
	case opAssign:
		return compileAssignment(n)
	case opDo:
		return compileBlock(n.body)
	case opIf:
		return compileIf(n)
	case opWhile, opRepeat:
		return compileWhile(n)
	case opCount:
		return compileCount(n)
	case opIterate:
		return compileIterate(n)
	case opReturn:
		return compileReturn(n)
	case opBreak:
		return func(*frame) outcome { return broke }
	}
	call := compileMultiple(n)
	return func(f *frame) outcome {
		base := len(f.stack)
		call(f)
		f.stack = f.stack[:base]
		return finished
	}
}

func compileIf(n *node) statement {
	test, body := compileCondition(n.kids[0]), compileBlock(n.body)
	var orElse statement
	if len(n.orElse) > 0 {
		orElse = compileBlock(n.orElse)
	}
	return func(f *frame) outcome {
		switch {
		case test(f):
			return body(f)
		case orElse != nil:
			return orElse(f)
		}
		return finished
	}
}

func compileDeclaration(n *node) statement {
	if len(n.locals) == 1 && len(n.kids) == 1 {
		l, initial := n.locals[0], compileExpression(n.kids[0])
		return func(f *frame) outcome {
			f.declare(l, initial(f))
			return finished
		}
	}
	values := compileList(n.kids)
	return func(f *frame) outcome {
		base := len(f.stack)
		values.push(f)
		f.declareAll(n.locals, base)
		return finished
	}
}

// declareAll pops the values of some locals.
func (f *frame) declareAll(locals []*local, base int) {
	for i, v := range f.adjust(base, len(locals)) {
		f.declare(locals[i], v)
	}
	f.stack = f.stack[:base]
}

// target is the left side of an assignment. A variable has no object and no key.
type target struct {
	object, key operand
	indexed     bool
	store       func(f *frame, object, key, v value)
}

func compileTarget(n *node) target {
	switch {
	case n.op == opLocal && !n.local.captured:
		return target{store: func(f *frame, _, _, v value) { f.registers[n.local.register] = v }}
	case n.op == opLocal:
		return target{store: func(f *frame, _, _, v value) { f.registers[n.local.register].cell().value = v }}
	case n.op == opUpvalue:
		return target{store: func(f *frame, _, _, v value) { f.upvalues[n.upvalue].value = v }}
	case n.op == opGlobal:
		name := key(n.text)
		return target{store: func(f *frame, _, _, v value) { f.setMember(f.globals.value(), name, v, n.line, nil) }}
	}
	t := target{object: compileOperand(n.kids[0]), key: compileOperand(n.kids[1]), indexed: true}
	site, line := n.kids[0], n.line
	if isName(n.kids[1]) {
		t.store = func(f *frame, object, name, v value) { f.setMember(object, name, v, line, site) }
		return t
	}
	t.store = func(f *frame, object, k, v value) {
		if f.line = line; object.is(tableKind) && object.table().meta == nil {
			f.rawSet(object.table(), k, v)
		} else {
			f.setIndex(object, k, v, site)
		}
	}
	return t
}

func (f *frame) setMember(object, name, v value, line int, site *node) {
	if object.is(tableKind) {
		if e := object.table().find(name); e != nil && !e.value.isNil() {
			e.value = v
			return
		}
	}
	f.line = line
	f.setIndex(object, name, v, site)
}

func compileAssignment(n *node) statement {
	if len(n.targets) == 1 && len(n.kids) == 1 {
		return compileSingleAssignment(n.targets[0], compileExpression(n.kids[0]))
	}
	targets, values := make([]target, len(n.targets)), compileList(n.kids)
	for i, t := range n.targets {
		targets[i] = compileTarget(t)
	}
	return func(f *frame) outcome {
		base := len(f.stack)
		for i := range targets {
			var object, k value
			if t := &targets[i]; t.indexed {
				object, k = t.object.of(f), t.key.of(f)
			}
			f.stack = append(f.stack, object, k)
		}
		values.push(f)
		all := f.adjust(base, 3*len(targets))
		for i := len(targets) - 1; i >= 0; i-- {
			targets[i].store(f, all[2*i], all[2*i+1], all[2*len(targets)+i])
		}
		f.stack = f.stack[:base]
		return finished
	}
}

func compileSingleAssignment(to *node, source expression) statement {
	if to.op == opLocal && !to.local.captured {
		register := to.local.register
		return func(f *frame) outcome {
			f.registers[register] = source(f)
			return finished
		}
	}
	t := compileTarget(to)
	return func(f *frame) outcome {
		var object, k value
		if t.indexed {
			object, k = t.object.of(f), t.key.of(f)
		}
		t.store(f, object, k, source(f))
		return finished
	}
}

// afterLoop is the outcome of a loop whose body did not finish.
func afterLoop(ended outcome) outcome {
	if ended == broke {
		return finished
	}
	return ended
}

func compileWhile(n *node) statement {
	test, body, isRepeat := compileCondition(n.kids[0]), compileBlock(n.body, n.kids[0]), n.op == opRepeat
	return func(f *frame) outcome {
		for again := isRepeat || test(f); again; again = test(f) != isRepeat {
			f.line = n.line
			if ended := body(f); ended != finished {
				return afterLoop(ended)
			}
		}
		return finished
	}
}

func compileCount(n *node) statement {
	start, end, stride := compileExpression(n.kids[0]), compileExpression(n.kids[1]), compileExpression(n.kids[2])
	counter, body, line := n.locals[0], compileBlock(n.body), n.line
	return func(f *frame) outcome {
		a, b, c := start(f), end(f), stride(f)
		f.line = line
		first, limit, step := f.bound(a, "initial value"), f.bound(b, "limit"), f.bound(c, "step")
		// Lua steps back and then forward, which may round.
		for i := first - step + step; step > 0 && i <= limit || !(step > 0) && limit <= i; i += step {
			f.line = line
			f.declare(counter, number(i))
			if ended := body(f); ended != finished {
				return afterLoop(ended)
			}
		}
		return finished
	}
}

func (m *machine) bound(v value, what string) float64 {
	x, ok := m.toNumber(v)
	if !ok {
		m.fail("'for' %s must be a number", what)
	}
	return x
}

func compileIterate(n *node) statement {
	values, body := compileList(n.kids), compileBlock(n.body, &node{op: opCall})
	return func(f *frame) outcome {
		base := len(f.stack)
		values.push(f)
		three := f.adjust(base, 3)
		iterator, state, control := three[0], three[1], three[2]
		for f.stack = f.stack[:base]; ; {
			f.line, f.method = n.line, false
			f.stack = append(f.stack, state, control)
			f.call(f.callee(iterator, base, nil), base)
			if control = f.adjust(base, len(n.locals))[0]; control.isNil() {
				f.stack = f.stack[:base]
				return finished
			}
			f.declareAll(n.locals, base)
			if ended := body(f); ended != finished {
				return afterLoop(ended)
			}
		}
	}
}

func compileReturn(n *node) statement {
	if len(n.kids) != 1 || n.kids[0].op != opCall && n.kids[0].op != opMethod {
		values := compileList(n.kids)
		return func(f *frame) outcome {
			values.push(f)
			return returned
		}
	}
	c := compileCall(n.kids[0])
	return func(f *frame) outcome {
		base := len(f.stack)
		if f.next = c.prepare(f); f.next.builtin == nil {
			return tailCalled
		}
		f.call(f.next, base)
		return returned
	}
}
