package lanes

import (
	"cmp"
	"strconv"
	"strings"
)

// An Op is one lane-wise operation in every form. Any package can define one and use it through [Apply].
//
// In the templates {a} to {d} are the operands and {n} is the immediate. Assembly is in Go's operand order, with
// semicolons between instructions. The last operand of an instruction is written and the others are read; {r} is
// the result, and any other letter is a temporary. [a] is an operand that may come straight from memory; if an
// instruction has two of those, they may be swapped. K1 is free for use within a template. A mask is all ones or
// all zeros in assembly, and a bool in Go.
type Op struct {
	// Go is an expression of type float32, int32 or bool. Wrap float arithmetic in float32(), which forbids fusing.
	Go string
	// Helper declares any function that Go calls. It may use math and math/bits.
	Helper string
	AVX2   string
	// AVX512 may be empty if the AVX2 instructions also have 512-bit encodings.
	AVX512 string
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

// apply expands op's template for this form. An empty template passes the first operand through.
func (l *lowering) apply(op *Op, n int, operands ...*register) *register {
	template := op.AVX2
	if l.width == 16 {
		template = cmp.Or(op.AVX512, op.AVX2)
	}
	if template == "" {
		return operands[0]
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
				value, err := strconv.ParseInt(word[1:], 0, 32)
				if err != nil {
					panic("lanes: " + template + ": " + err.Error())
				}
				args = append(args, imm(int(value)))
			case i == len(words)-2:
				named[word[1]] = l.newRegister(vector)
				args = append(args, write(named[word[1]]))
			case len(word) != 3 || named[word[1]] == nil:
				panic("lanes: " + template + ": " + word + " is neither an operand nor written before")
			case word[0] == '[':
				args = append(args, readOrFold(named[word[1]]))
			default:
				args = append(args, read(named[word[1]]))
			}
		}
		l.emit(words[0], args...)
	}
	return named['r']
}

// commutative and ordered make the usual two-operand operations from an instruction's name.
func commutative(expr, opcode string) *Op { return &Op{Go: expr, AVX2: opcode + " [b], [a], {r}"} }
func ordered(expr, opcode string) *Op     { return &Op{Go: expr, AVX2: opcode + " [b], {a}, {r}"} }

// bitwise makes an operation whose 512-bit instruction has a D after its name.
func bitwise(expr, opcode string) *Op {
	return &Op{Go: expr, AVX2: opcode + " [b], [a], {r}", AVX512: opcode + "D [b], [a], {r}"}
}

// comparison makes an operation whose 512-bit instruction answers in an opmask register.
func comparison(expr, start string) *Op {
	return &Op{Go: expr, AVX2: start + " [b], {a}, {r}", AVX512: start + " [b], {a}, K1; VPMOVM2D K1, {r}"}
}

func (op *Op) with(helper string) *Op {
	op.Helper = helper
	return op
}
