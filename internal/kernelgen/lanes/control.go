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

// EachPadded is Each without the slower masked pass over the last few elements: a vector form rounds n up to its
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
		count := l.regs[n.v]
		if !exact {
			l.countTo(count, l.width, func(i *register) { l.element = i; l.nodes(loop.body) })
			return
		}
		whole := l.copy(count)
		l.emit("ANDQ", imm(-l.width), update(whole))
		l.countTo(whole, l.width, func(i *register) { l.element = i; l.nodes(loop.body) })
		l.lowerTail(count, loop.body)
	}
	k.add(loop)
}

// lowerTail runs body once more, under a mask, on the elements after the last whole vector.
func (l *lowering) lowerTail(count *register, body []*node) {
	done := l.newLabel()
	l.emit("CMPQ", read(l.element), read(count))
	l.jump("JGE", done)
	rest := l.copy(count)
	l.emit("SUBQ", read(l.element), update(rest))
	l.tail = l.apply(intGreater, 0, l.broadcast(rest), l.iota())
	l.nodes(body)
	l.tail = nil
	l.label(done)
}

// countTo emits a loop over i = 0, step, ... while i < n.
func (l *lowering) countTo(n *register, step int, body func(i *register)) {
	top, done := l.newLabel(), l.newLabel()
	i := l.general("MOVQ", imm(0))
	l.emit("CMPQ", read(i), read(n))
	l.jump("JGE", done)
	start := len(l.code)
	l.depth++
	l.label(top)
	body(i)
	l.emit("ADDQ", imm(step), update(i))
	l.emit("CMPQ", read(i), read(n))
	l.jump("JLT", top)
	l.depth--
	l.loops = append(l.loops, span{start, len(l.code) - 1})
	l.label(done)
}

// Index is the number of the element.
func (k *Kernel) Index() I {
	k.needEach("Index")
	return I{k.compute(intKind, nil, text("int32(elem)"), func(l *lowering) *register {
		return l.apply(intAdd, 0, l.broadcast(l.element), l.iota())
	})}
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
		l.countTo(l.regs[n.v], 1, func(i *register) { l.regs[j] = i; l.nodes(loop.body) })
	}
	k.add(loop)
}

// If runs body when x is not zero.
func (k *Kernel) If(x U, body func()) {
	k.branch(x.v, fmt.Sprint(x.v, " != 0"), body, func(l *lowering) {
		l.emit("TESTQ", read(l.regs[x.v]), read(l.regs[x.v]))
	})
}

// IfAny skips body when m is false in all lanes. A lane may thus run body because of its neighbour, so body must
// change nothing in a lane where m is false.
func (k *Kernel) IfAny(m M, body func()) {
	k.branch(m.v, m.v.String(), body, func(l *lowering) {
		if l.width == 8 {
			l.emit("VPTEST", read(l.regs[m.v]), read(l.regs[m.v]))
			return
		}
		l.emit("KORTESTW", l.opmask(l.regs[m.v]), k1)
	})
}

// branch adds a conditional block. test sets the zero flag if the block is to be skipped.
func (k *Kernel) branch(on *value, condition string, body func(), test func(*lowering)) {
	branch := &node{ins: []*value{on}, keep: true, body: k.nested(body)}
	branch.golang = func(g *goWriter) {
		g.line("if %s {", condition)
		g.nodes(branch.body)
		g.line("}")
	}
	branch.lower = func(l *lowering) {
		done := l.newLabel()
		test(l)
		l.jump("JEQ", done)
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
			sum := l.regs[a.v]
			for _, bytes := range []int{4, 8} { // within each group of four lanes
				sum = l.apply(intAdd, 0, sum, l.vector("VPSLLDQ", imm(bytes), read(sum)))
			}
			for group := 4; group < l.width; group *= 2 { // then from each even group into the odd one after it
				last := l.table(func(lane int) uint32 { return uint32(lane&^(2*group-1) + group - 1) })
				odd := l.table(func(lane int) uint32 { return -uint32(lane / group & 1) })
				sum = l.apply(intAdd, 0, sum, l.apply(intAnd, 0, l.vector("VPERMD", read(sum), read(last)), odd))
			}
			l.regs[out] = l.apply(intAdd, 0, sum, l.regs[carry])
			total := l.vector("VPERMD", read(sum), read(l.splat(uint32(l.width-1))))
			l.move(l.apply(intAdd, 0, total, l.regs[carry]), l.regs[carry])
		},
	})
	return I{out}
}
