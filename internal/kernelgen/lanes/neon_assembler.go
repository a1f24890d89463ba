package lanes

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// neonGenerals leaves out R18, which macOS and Windows keep; neonPool; and R27 to R30, which are Go's.
var neonGenerals = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25}

const (
	// neonPool points at the constants.
	neonPool = "R26"
	// neonFrame is the first 16-byte boundary above the saved link register.
	neonFrame = 16
	// addressOpcode puts an address, and not what is there, in a register.
	addressOpcode = "address"
)

// A neonAssembler writes Go's arm64 assembly, which avo does not know.
type neonAssembler struct {
	text, body bytes.Buffer

	name, params string // of the function in body
	offsets      map[paramName]int
	paramSize    int
	usesPool     bool
}

func newNEONAssembler() assembler {
	a := &neonAssembler{}
	a.text.WriteString(generatedNote + "#include \"textflag.h\"\n")
	return a
}

func (a *neonAssembler) begin(k *Kernel, f form) {
	a.body.Reset()
	a.name, a.offsets, a.paramSize, a.usesPool = k.name+f.name, map[paramName]int{}, 0, false
	_, a.params, _ = k.signatures()
	for _, p := range k.params {
		size := 8
		if strings.HasSuffix(p.asmType, "32") {
			size = 4
		}
		offset := (a.paramSize + size - 1) &^ (size - 1)
		a.offsets[paramName(p.name)], a.paramSize = offset, offset+size
	}
}

func (a *neonAssembler) put(opcode string, args ...argument) {
	if encoding, ok := neonEncodings[opcode]; ok {
		a.putWord(encoding, args)
		return
	}
	operands := make([]string, len(args))
	for i, arg := range args {
		operands[i] = a.operand(arg)
	}
	switch {
	case opcode == labelOpcode:
		fmt.Fprintf(&a.body, "\n%s:\n", operands[0])
		return
	case opcode == addressOpcode:
		opcode, operands[0] = "MOVD", "$"+operands[0]
	case opcode == moveOpcode && movedClass(args) == general:
		opcode = "MOVD"
	case opcode == moveOpcode && args[0].reg != nil && args[1].reg != nil:
		a.put("orr", args[0], args[0], args[1])
		return
	case opcode == moveOpcode:
		opcode = "FMOVQ"
	case opcode != strings.ToUpper(opcode):
		panic("lanes: " + opcode + " is not in neonEncodings")
	}
	fmt.Fprintf(&a.body, "\t%-5s %s\n", opcode, strings.Join(operands, ", "))
}

func (a *neonAssembler) putWord(encoding neonEncoding, args []argument) {
	var operands []int
	for _, arg := range slices.Backward(args) {
		switch {
		case arg.reg == nil:
			operands = append(operands, int(arg.fixed.(immediate)))
		case arg.reg.class == general:
			operands = append(operands, neonGenerals[arg.reg.number])
		default:
			operands = append(operands, arg.reg.number)
		}
	}
	word, text := encoding.encode(operands)
	fmt.Fprintf(&a.body, "\tWORD  $0x%08x // %s\n", word, text)
}

func (a *neonAssembler) operand(arg argument) string {
	switch fixed := arg.fixed.(type) {
	case immediate:
		return fmt.Sprint("$", fixed)
	case label, keyword:
		return fmt.Sprint(fixed)
	case frameSlot:
		return fmt.Sprintf("%d(RSP)", neonFrame+fixed)
	case poolSlot:
		a.usesPool = true
		return fmt.Sprintf("%d(%s)", fixed, neonPool)
	case paramName:
		return fmt.Sprintf("%s+%d(FP)", fixed, a.offsets[fixed])
	}
	switch {
	case arg.index != nil:
		return fmt.Sprintf("(%s)(%s)", neonRegister(arg.base, 1), neonRegister(arg.index, arg.scale))
	case arg.base != nil:
		return fmt.Sprintf("%d(%s)", arg.offset, neonRegister(arg.base, 1))
	}
	return neonRegister(arg.reg, arg.scale)
}

func neonRegister(r *register, scale int) string {
	switch {
	case r.class == vector:
		return fmt.Sprint("F", r.number)
	case scale > 1:
		return fmt.Sprintf("R%d<<%d", neonGenerals[r.number], bits.TrailingZeros(uint(scale)))
	}
	return fmt.Sprint("R", neonGenerals[r.number])
}

func (a *neonAssembler) end(frameSize int) {
	if frameSize > 0 {
		frameSize += neonFrame
	}
	fmt.Fprintf(&a.text, "\n// func %s(%s)\nTEXT ·%[1]s(SB), $%[3]d-%d\n", a.name, a.params, frameSize, a.paramSize)
	if a.usesPool {
		fmt.Fprintf(&a.text, "\tMOVD  $%s<>(SB), %s\n", poolSymbol, neonPool)
	}
	fmt.Fprintf(&a.text, "%s\tRET\n", &a.body)
}

func (a *neonAssembler) file(pool *constantPool) ([]byte, error) {
	if data := pool.data(); len(data) > 0 {
		fmt.Fprintf(&a.text, "\nGLOBL %s<>(SB), RODATA|NOPTR, $%d\n", poolSymbol, 8*len(data))
		for i, datum := range data {
			fmt.Fprintf(&a.text, "DATA %s<>+%d(SB)/8, $0x%016x\n", poolSymbol, 8*i, datum)
		}
	}
	return a.text.Bytes(), nil
}
