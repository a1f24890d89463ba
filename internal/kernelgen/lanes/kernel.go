package lanes

import (
	"fmt"
	"math"
	"slices"
)

// Block is the greatest number of lanes in any form, and the number of elements in a block of [Mem.Blocks].
const Block = 16

type kind uint8

const (
	floatKind kind = iota
	intKind
	maskKind
	uniformKind
	pointerKind
)

// A value is the result of a node. Its String is its name in the Go form.
type value struct {
	k       *Kernel
	id      int
	kind    kind
	perLane bool // made inside Each
}

func (v *value) String() string { return fmt.Sprint("v", v.id) }

// A node is one step of a description, with its meaning in both kinds of form.
type node struct {
	ins, outs []*value
	keep      bool // has an effect, so it stays even if no result is used
	body      []*node
	golang    func(*goWriter)
	lower     func(*lowering)
}

type param struct{ name, goType, asmType string }

// A Kernel is a function under description. Its parameters come in the order in which they are declared.
type Kernel struct {
	name, doc string
	params    []param
	entry     []*node // parameters and constants
	body      []*node // the block being described
	constants map[[2]uint32]*value
	values    int
	each      *eachLoop // the Each being described, or nil
}

// F is a float32 in each lane.
type F struct{ v *value }

// I is an int32 in each lane. Some operations treat it as two 16-bit halves or four bytes.
type I struct{ v *value }

// M is a truth value in each lane.
type M struct{ v *value }

// U is an int that all lanes share: a count, an offset or a stride.
type U struct{ v *value }

// Value is any of the types that an operation takes or gives.
type Value interface{ F | I | M | U }

type boxed = struct{ v *value }

func unbox[T Value](x T) *value { return boxed(x).v }

// Operand is an F, I, M or U.
type Operand interface{ operand() *value }

func (a F) operand() *value { return a.v }
func (a I) operand() *value { return a.v }
func (a M) operand() *value { return a.v }
func (a U) operand() *value { return a.v }

func kindOf[T Value]() kind {
	var zero T
	switch any(zero).(type) {
	case F:
		return floatKind
	case I:
		return intKind
	case M:
		return maskKind
	}
	return uniformKind
}

func (k *Kernel) newValue(kind kind) *value {
	k.values++
	return &value{k: k, id: k.values, kind: kind, perLane: k.each != nil}
}

func (k *Kernel) fail(format string, args ...any) {
	panic("lanes: kernel " + k.name + ": " + fmt.Sprintf(format, args...))
}

func (k *Kernel) add(n *node) {
	for _, in := range n.ins {
		if in == nil || in.k != k {
			k.fail("an operand is unset or belongs to another kernel")
		}
	}
	k.body = append(k.body, n)
}

// compute adds a node without effects. Its Go form is an expression.
func (k *Kernel) compute(kind kind, ins []*value, expr func(*goWriter) string, lower func(*lowering) *register) *value {
	out := k.newValue(kind)
	k.add(&node{
		ins: ins, outs: []*value{out},
		golang: func(g *goWriter) { g.line("%v := %s", out, expr(g)) },
		lower:  func(l *lowering) { l.regs[out] = lower(l) },
	})
	return out
}

func text(format string, args ...any) func(*goWriter) string {
	return func(*goWriter) string { return fmt.Sprintf(format, args...) }
}

// atEntry is compute for a value that every block can see.
func (k *Kernel) atEntry(kind kind, expr string, lower func(*lowering) *register) *value {
	body := k.body
	k.body = k.entry
	out := k.compute(kind, nil, text("%s", expr), lower)
	k.entry, k.body = k.body, body
	return out
}

func (k *Kernel) param(p param, kind kind, lower func(*lowering, argument) *register) *value {
	k.params = append(k.params, p)
	expr := p.name
	switch {
	case kind == pointerKind:
		expr = "unsafe.Pointer(" + p.name + ")"
	case p.goType == "uint32":
		expr = "int32(" + p.name + ")"
	}
	return k.atEntry(kind, expr, func(l *lowering) *register { return lower(l, fixed(paramName(p.name))) })
}

func broadcastFrom(l *lowering, at argument) *register { return l.isa.broadcastFrom(at) }
func generalParam(l *lowering, at argument) *register  { return l.resident(general, at) }

// Float declares a float32 parameter, and gives it to every lane.
func (k *Kernel) Float(name string) F {
	return F{k.param(param{name, "float32", "float32"}, floatKind, broadcastFrom)}
}

// Int declares an int32 parameter, and gives it to every lane.
func (k *Kernel) Int(name string) I {
	return I{k.param(param{name, "int32", "int32"}, intKind, broadcastFrom)}
}

// Uint declares a uint32 parameter, such as a colour, and gives its bits to every lane.
func (k *Kernel) Uint(name string) I {
	return I{k.param(param{name, "uint32", "uint32"}, intKind, broadcastFrom)}
}

// Count declares an int parameter.
func (k *Kernel) Count(name string) U {
	return U{k.param(param{name, "int", "int"}, uniformKind, generalParam)}
}

// Mem declares a parameter of a slice or pointer type of the target package, such as "[]float32" or "*body".
func (k *Kernel) Mem(name, goType string) Mem {
	return Mem{base: k.param(param{name, goType, "*byte"}, pointerKind, generalParam)}
}

func (k *Kernel) constant(kind kind, bits uint32, expr string) *value {
	key := [2]uint32{uint32(kind), bits}
	if k.constants[key] == nil {
		k.constants[key] = k.atEntry(kind, expr, func(l *lowering) *register { return l.splat(bits) })
	}
	return k.constants[key]
}

// F is a float32 constant.
func (k *Kernel) F(x float32) F {
	bits := math.Float32bits(x)
	expr := fmt.Sprintf("float32(%v)", x)
	if x-x != 0 || bits == 1<<31 { // Go has no literal for NaN, an infinity or negative zero
		expr = fmt.Sprintf("math.Float32frombits(%#x)", bits)
	}
	return F{k.constant(floatKind, bits, expr)}
}

// I is a 32-bit constant, signed or not.
func (k *Kernel) I(x int64) I {
	if x < math.MinInt32 || x > math.MaxUint32 {
		k.fail("constant %d does not fit in 32 bits", x)
	}
	return I{k.constant(intKind, uint32(x), fmt.Sprintf("int32(%d)", int32(x)))}
}

// U is a shared constant.
func (k *Kernel) U(x int) U {
	return U{k.atEntry(uniformKind, fmt.Sprint(x), func(l *lowering) *register { return l.isa.integer(x) })}
}

// prune drops the nodes whose results nothing uses, and adds what the others use to live.
func prune(nodes []*node, live map[*value]bool) []*node {
	var kept []*node
	for _, n := range slices.Backward(nodes) {
		if !n.keep && !slices.ContainsFunc(n.outs, func(v *value) bool { return live[v] }) {
			continue
		}
		n.body = prune(n.body, live)
		for _, in := range n.ins {
			live[in] = true
		}
		kept = append(kept, n)
	}
	slices.Reverse(kept)
	return kept
}
