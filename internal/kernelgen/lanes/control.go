package lanes

import "fmt"

// eachLoop is what an Each must set up for the nodes inside it.
type eachLoop struct {
	sums []*value // the carry of each RunningSum
	top  bool     // no Loop or If is open inside it
}

// block collects the nodes that body adds.
func (k *Kernel) block(body func()) []*node {
	outer := k.body
	k.body = nil
	body()
	inner := k.body
	k.body = outer
	return inner
}

// nested is block for the body of a Loop or an If.
func (k *Kernel) nested(body func()) []*node {
	if each := k.each; each != nil {
		defer func(top bool) { each.top = top }(each.top)
		each.top = false
	}
	return k.block(body)
}

func (k *Kernel) needEach(what string) {
	if k.each == nil {
		k.fail("%s works on an element, so it must be inside Each", what)
	}
}

// Each runs body for the elements 0 to n-1, and touches no memory of any other element. It does not nest, but a
// Loop may stand inside or around it.
func (k *Kernel) Each(n U, body func()) { k.forEach(n, true, body) }

// EachPadded is Each without the slower pass over the last few elements: a vector form rounds n up to its
// width, at most to a multiple of [Block]. The extra elements must exist, and running them must be harmless.
func (k *Kernel) EachPadded(n U, body func()) { k.forEach(n, false, body) }

func (k *Kernel) forEach(n U, exact bool, body func()) {
	if k.each != nil {
		k.fail("Each does not nest; use Loop for one of the two")
	}
	each := &eachLoop{top: true}
	k.each = each
	loop := &node{ins: []*value{n.v}, keep: true, body: k.block(body)}
	k.each = nil
	loop.golang = func(g *goWriter) {
		for _, sum := range each.sums {
			g.line("var %v int32", sum)
		}
		g.line("for elem := range %v {\n_ = elem", n.v)
		g.nodes(loop.body)
		g.line("}")
	}
	loop.lower = func(l *lowering) {
		for _, sum := range each.sums {
			l.regs[sum] = l.copy(l.splat(0))
		}
		count, body := l.regs[n.v], func() { l.nodes(loop.body) }
		whole := count
		if exact {
			whole = l.isa.combine(sharedAnd, count, imm(-l.width))
		}
		l.element = l.isa.integer(0)
		l.countTo(l.element, whole, l.width, body)
		if exact {
			l.partial = true
			l.isa.lastElements(count, body)
			l.partial = false
		}
	}
	k.add(loop)
}

// countTo emits a loop that adds step to i while i < n.
func (l *lowering) countTo(i, n *register, step int, body func()) {
	top, done := l.newLabel(), l.newLabel()
	l.isa.jumpIf(i, notLess, n, done)
	start := len(l.code)
	l.depth++
	l.label(top)
	body()
	l.isa.modify(sharedAdd, i, imm(step))
	l.isa.jumpIf(i, less, n, top)
	l.depth--
	l.loops = append(l.loops, span{start, len(l.code) - 1})
	l.label(done)
}

// Index is the number of the element.
func (k *Kernel) Index() I {
	k.needEach("Index")
	return I{k.compute(intKind, nil, text("int32(elem)"), func(l *lowering) *register { return l.isa.elements() })}
}

// Loop runs body for j = 0 to n-1, in order, on all lanes together. Carry values round it in a [Var].
func (k *Kernel) Loop(n U, body func(j U)) {
	j := k.newValue(uniformKind)
	loop := &node{ins: []*value{n.v}, keep: true, body: k.nested(func() { body(U{j}) })}
	loop.golang = func(g *goWriter) {
		g.line("for %v := range %v {\n_ = %[1]v", j, n.v)
		g.nodes(loop.body)
		g.line("}")
	}
	loop.lower = func(l *lowering) {
		l.regs[j] = l.isa.integer(0)
		l.countTo(l.regs[j], l.regs[n.v], 1, func() { l.nodes(loop.body) })
	}
	k.add(loop)
}

// If runs body when x is not zero.
func (k *Kernel) If(x U, body func()) {
	k.branch(x.v, fmt.Sprint(x.v, " != 0"), body, instructionSet.jumpIfZero)
}

// IfAny skips body when m is false in all lanes. A lane may thus run body because of its neighbour, so body must
// change nothing in a lane where m is false.
func (k *Kernel) IfAny(m M, body func()) {
	k.branch(m.v, m.v.String(), body, instructionSet.jumpIfNone)
}

// branch adds a conditional block. skip jumps over it.
func (k *Kernel) branch(on *value, condition string, body func(), skip func(instructionSet, *register, label)) {
	branch := &node{ins: []*value{on}, keep: true, body: k.nested(body)}
	branch.golang = func(g *goWriter) {
		g.line("if %s {", condition)
		g.nodes(branch.body)
		g.line("}")
	}
	branch.lower = func(l *lowering) {
		done := l.newLabel()
		skip(l.isa, l.regs[on], done)
		l.nodes(branch.body)
		l.label(done)
	}
	k.add(branch)
}

// A Var carries a value round a Loop or out of an If.
type Var[T Value] struct{ v *value }

// NewVar makes a variable that starts as x.
func NewVar[T Value](x T) Var[T] { return Var[T]{snapshot(unbox(x))} }

func snapshot(v *value) *value {
	return v.k.compute(v.kind, []*value{v}, text("%v", v), func(l *lowering) *register { return l.copy(l.regs[v]) })
}

// Get is the variable's present value.
func (x Var[T]) Get() T { return T(boxed{snapshot(x.v)}) }

// Set changes the variable.
func (x Var[T]) Set(to T) {
	k, from := x.v.k, unbox(to)
	if k.each != nil && !x.v.perLane {
		k.fail("a Var made outside Each is set inside it, so its value would depend on the lane count")
	}
	k.add(&node{
		ins: []*value{x.v, from}, keep: true,
		golang: func(g *goWriter) { g.line("%v = %v", x.v, from) },
		lower:  func(l *lowering) { l.move(l.regs[from], l.regs[x.v]) },
	})
}

// RunningSum is the wrapping sum of a over this element and all before it.
func (a I) RunningSum() I {
	k := a.v.k
	if k.each == nil || !k.each.top {
		k.fail("RunningSum must be directly inside Each")
	}
	carry, out := k.newValue(intKind), k.newValue(intKind)
	k.each.sums = append(k.each.sums, carry)
	k.add(&node{
		ins: []*value{a.v}, keep: true,
		golang: func(g *goWriter) { g.line("%v += %v\n%v := %[1]v\n_ = %[3]v", carry, a.v, out) },
		lower: func(l *lowering) {
			sums := l.isa.prefixSums(l.regs[a.v])
			l.regs[out] = l.apply(intAdd, 0, sums, l.regs[carry])
			l.move(l.apply(intAdd, 0, l.isa.lastLane(sums), l.regs[carry]), l.regs[carry])
		},
	})
	return I{out}
}
