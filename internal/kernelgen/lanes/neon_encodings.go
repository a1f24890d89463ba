package lanes

import (
	"fmt"
	"slices"
	"strings"
)

// A neonEncoding is one vector instruction. Go's assembler lacks most of them, so all are written as words.
type neonEncoding struct {
	bits uint32 // with every operand zero
	// syntax is Arm's, with a verb for each register and then for any immediate. That is the reverse of Go's order.
	syntax string
	// An immediate lies from least to most, and each unit of it adds step to the bits.
	least, most, step int
}

// neonEncodings are named for the mnemonic and the arrangement of the source. A test checks each against binutils.
var neonEncodings = func() map[string]neonEncoding {
	all := map[string]neonEncoding{
		"tbl":       {bits: 0x4e000000, syntax: "tbl v%d.16b, {v%d.16b}, v%d.16b"},
		"umull.4h":  {bits: 0x2e60c000, syntax: "umull v%d.4s, v%d.4h, v%d.4h"},
		"umull2.8h": {bits: 0x6e60c000, syntax: "umull2 v%d.4s, v%d.8h, v%d.8h"},
		"smull.4h":  {bits: 0x0e60c000, syntax: "smull v%d.4s, v%d.4h, v%d.4h"},
		"smull2.8h": {bits: 0x4e60c000, syntax: "smull2 v%d.4s, v%d.8h, v%d.8h"},
		"uxtl.8b":   {bits: 0x2f08a400, syntax: "uxtl v%d.8h, v%d.8b"},
		"uxtl.4h":   {bits: 0x2f10a400, syntax: "uxtl v%d.4s, v%d.4h"},
		"xtn.8h":    {bits: 0x0e212800, syntax: "xtn v%d.8b, v%d.8h"},
		"xtn.4s":    {bits: 0x0e612800, syntax: "xtn v%d.4h, v%d.4s"},
		"addv.4s":   {bits: 0x4eb1b800, syntax: "addv s%d, v%d.4s"},
		"dup.w":     {bits: 0x4e040c00, syntax: "dup v%d.4s, w%d"},
		"ld1r.4s":   {bits: 0x4d40c800, syntax: "ld1r {v%d.4s}, [x%d]"},
		"ldr.q":     {bits: 0x3ce06800, syntax: "ldr q%d, [x%d, x%d]"},
		"str.q":     {bits: 0x3ca06800, syntax: "str q%d, [x%d, x%d]"},

		"dup.s":   {0x4e040400, "dup v%d.4s, v%d.s[%d]", 0, 3, 1 << 19},
		"smov.s":  {0x4e042c00, "smov x%d, v%d.s[%d]", 0, 3, 1 << 19},
		"umov.d":  {0x4e083c00, "umov x%d, v%d.d[%d]", 0, 1, 1 << 20},
		"ext":     {0x6e000000, "ext v%d.16b, v%d.16b, v%d.16b, #%d", 0, 15, 1 << 11},
		"shl.4s":  {0x4f205400, "shl v%d.4s, v%d.4s, #%d", 0, 31, 1 << 16},
		"shl.8h":  {0x4f105400, "shl v%d.8h, v%d.8h, #%d", 0, 15, 1 << 16},
		"ushr.4s": {0x6f400400, "ushr v%d.4s, v%d.4s, #%d", 1, 32, -1 << 16},
		"sshr.4s": {0x4f400400, "sshr v%d.4s, v%d.4s, #%d", 1, 32, -1 << 16},
		"ushr.8h": {0x6f200400, "ushr v%d.8h, v%d.8h, #%d", 1, 16, -1 << 16},
	}
	// The others have one arrangement for all their registers, and those on bits leave it out of their name.
	alike := func(registers int, instructions map[string]uint32) {
		for name, bits := range instructions {
			mnemonic, arrangement, named := strings.Cut(name, ".")
			if !named {
				arrangement = "16b"
			}
			operands := slices.Repeat([]string{"v%d." + arrangement}, registers)
			all[name] = neonEncoding{bits: bits, syntax: mnemonic + " " + strings.Join(operands, ", ")}
		}
	}
	alike(2, map[string]uint32{
		"fsqrt.4s": 0x6ea1f800, "frintm.4s": 0x4e219800, "fcvtzs.4s": 0x4ea1b800, "fcvtns.4s": 0x4e21a800,
		"scvtf.4s": 0x4e21d800, "abs.4s": 0x4ea0b800, "neg.4s": 0x6ea0b800,
	})
	alike(3, map[string]uint32{
		"fadd.4s": 0x4e20d400, "fsub.4s": 0x4ea0d400, "fmul.4s": 0x6e20dc00, "fdiv.4s": 0x6e20fc00,
		"fcmeq.4s": 0x4e20e400, "fcmge.4s": 0x6e20e400, "fcmgt.4s": 0x6ea0e400,
		"add.4s": 0x4ea08400, "sub.4s": 0x6ea08400, "mul.4s": 0x4ea09c00, "addp.4s": 0x4ea0bc00, "ushl.4s": 0x6ea04400,
		"smin.4s": 0x4ea06c00, "smax.4s": 0x4ea06400, "umin.4s": 0x6ea06c00, "cmeq.4s": 0x6ea08c00, "cmgt.4s": 0x4ea03400,
		"add.8h": 0x4e608400, "sub.8h": 0x6e608400, "mul.8h": 0x4e609c00, "sqrdmulh.8h": 0x6e60b400,
		"umin.16b": 0x6e206c00, "uqadd.16b": 0x6e200c00, "uqsub.16b": 0x6e202c00,
		"and": 0x4e201c00, "orr": 0x4ea01c00, "eor": 0x6e201c00, "bic": 0x4e601c00, "bsl": 0x6e601c00,
		"zip1.4s": 0x4e803800, "zip2.4s": 0x4e807800, "zip1.2d": 0x4ec03800, "zip2.2d": 0x4ec07800,
		"uzp2.8h": 0x4e405800, "trn1.8h": 0x4e402800,
	})
	return all
}()

// encode takes the registers' numbers, then any immediate, and gives the instruction as a word and as text.
func (e neonEncoding) encode(operands []int) (uint32, string) {
	if len(operands) != strings.Count(e.syntax, "%d") {
		panic(fmt.Sprintf("lanes: %q does not take %d operands", e.syntax, len(operands)))
	}
	word, values := e.bits, make([]any, len(operands))
	for i, operand := range operands {
		values[i] = operand
		switch {
		case e.step == 0 || i < len(operands)-1:
			word += uint32(operand) << [...]int{0, 5, 16}[i]
		case operand < e.least || operand > e.most:
			panic(fmt.Sprintf("lanes: %q takes %d to %d, not %d", e.syntax, e.least, e.most, operand))
		default:
			word += uint32(operand * e.step)
		}
	}
	return word, fmt.Sprintf(e.syntax, values...)
}
