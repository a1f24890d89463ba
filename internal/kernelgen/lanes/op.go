package lanes

import (
	"strconv"
	"strings"
)

// An Op is one lane-wise operation in every form. Any package can define one and use it through [Apply].
//
// In the templates {a} to {d} are the operands and {n} is the immediate. Assembly is in Go's operand order, with
// semicolons between instructions. The last operand of an instruction is written and the others are read; {r} is
// the result, and any other letter is a temporary. A last operand such as <r> is both read and written. #0x20 is
// those bits in every lane. A mask is all ones or all zeros in assembly, and a bool in Go.
type Op struct {
	// Go is an expression of type float32, int32 or bool. Wrap float arithmetic in float32(), which forbids fusing.
	Go string
	// Helper declares any function that Go calls. It may use math and math/bits.
	Helper string
	// AVX2 may have [a] for an operand that can come straight from memory; two of those may be swapped.
	AVX2 string
	// AVX512 may be empty if the AVX2 instructions also have 512-bit encodings. K1 is free for its use.
	AVX512 string
	// NEON is made of the instructions in neonEncodings, and "move".
	NEON string
}

// Apply performs op on the operands, with n as its immediate.
func Apply[T F | I | M](op *Op, n int, operands ...Operand) T {
	ins := make([]*value, len(operands))
	names := []string{"{n}", strconv.Itoa(n)}
	for i, x := range operands {
		if ins[i] = x.operand(); ins[i] == nil {
			panic("lanes: an operand of " + op.Go + " is unset")
		}
		names = append(names, "{"+string(rune('a'+i))+"}", ins[i].String())
	}
	expr := func(g *goWriter) string {
		g.helpers[op.Helper] = true
		return strings.NewReplacer(names...).Replace(op.Go)
	}
	return T(boxed{ins[0].k.compute(kindOf[T](), ins, expr, func(l *lowering) *register {
		regs := make([]*register, len(ins))
		for i, in := range ins {
			regs[i] = l.regs[in]
		}
		return l.apply(op, n, regs...)
	})})
}

// apply expands op's template for this form. An operation without assembly passes its first operand through.
func (l *lowering) apply(op *Op, n int, operands ...*register) *register {
	if op.AVX2 == "" {
		return operands[0]
	}
	template := l.template(op)
	if template == "" {
		panic("lanes: " + op.Go + " has no " + l.name + " form")
	}
	named := map[byte]*register{}
	for i, r := range operands {
		named[byte('a'+i)] = r
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(template, "{n}", strconv.Itoa(n)), ";") {
		words := strings.Fields(strings.ReplaceAll(line, ",", " "))
		var args []argument
		for i, word := range words[1:] {
			switch {
			case word == "K1":
				args = append(args, k1)
			case word[0] == '$':
				args = append(args, imm(number(word)))
			case word[0] == '#':
				args = append(args, read(l.splat(uint32(number(word)))))
			case word[0] == '{' && i == len(words)-2:
				named[word[1]] = l.newRegister(vector)
				args = append(args, write(named[word[1]]))
			case len(word) != 3 || named[word[1]] == nil:
				panic("lanes: " + template + ": " + word + " is neither an operand nor written before")
			case word[0] == '[':
				args = append(args, readOrFold(named[word[1]]))
			case word[0] == '<':
				args = append(args, update(named[word[1]]))
			default:
				args = append(args, read(named[word[1]]))
			}
		}
		l.emit(words[0], args...)
	}
	return named['r']
}

// number reads what follows the $ or # of a template's word.
func number(word string) int {
	n, err := strconv.ParseInt(word[1:], 0, 64)
	if err != nil {
		panic("lanes: " + err.Error())
	}
	return int(n)
}

// The following make the usual operations from the names of their instructions.

func unary(expr, x86, neon string) *Op {
	return &Op{Go: expr, AVX2: x86 + " [a], {r}", NEON: neon + " {a}, {r}"}
}

func shift(expr, x86, neon string) *Op {
	return &Op{Go: expr, AVX2: x86 + " ${n}, {a}, {r}", NEON: neon + " ${n}, {a}, {r}"}
}

func commutative(expr, x86, neon string) *Op {
	return &Op{Go: expr, AVX2: x86 + " [b], [a], {r}", NEON: neonBinary(neon)}
}

func ordered(expr, x86, neon string) *Op {
	return &Op{Go: expr, AVX2: x86 + " [b], {a}, {r}", NEON: neonBinary(neon)}
}

// bitwise makes an operation whose 512-bit instruction has a D after its name.
func bitwise(expr, x86, neon string) *Op {
	op := commutative(expr, x86, neon)
	op.AVX512 = x86 + "D [b], [a], {r}"
	return op
}

// comparison makes an operation whose 512-bit instruction answers in an opmask register.
func comparison(expr, x86, neon string) *Op {
	op := ordered(expr, x86, neon)
	op.AVX512 = x86 + " [b], {a}, K1; VPMOVM2D K1, {r}"
	return op
}

// neonBinary gives its operands to an instruction's name, and leaves a whole template as it is.
func neonBinary(name string) string {
	if strings.Contains(name, " ") {
		return name
	}
	return name + " {b}, {a}, {r}"
}

func (op *Op) with(helper string) *Op {
	op.Helper = helper
	return op
}
