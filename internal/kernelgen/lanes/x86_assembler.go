package lanes

import (
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86Generals leaves out SP, BP, the frame base, and R15, which dynamic linking overwrites.
var x86Generals = []reg.Register{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13,
}

// x86Frame points at the stack frame, rounded up to a cache line: Go aligns its stacks to 8 bytes only.
var x86Frame = reg.R14

// An x86Assembler writes through avo. It leaves out avo's allocator, which cannot spill.
type x86Assembler struct {
	*build.Context
	width int
}

func newX86Assembler() assembler { return &x86Assembler{Context: build.NewContext()} }

func (a *x86Assembler) begin(k *Kernel, f form) {
	_, params, _ := k.signatures()
	a.width = f.width
	a.Function(k.name + f.name)
	a.SignatureExpr("func(" + params + ")")
}

func (a *x86Assembler) put(opcode string, args ...argument) {
	switch opcode {
	case labelOpcode:
		a.Label(string(args[0].fixed.(label)))
		return
	case moveOpcode:
		opcode = [...]string{vector: "VMOVUPS", general: "MOVQ"}[movedClass(args)]
	}
	parts := strings.Split(opcode, ".")
	in := &ir.Instruction{Opcode: parts[0], Suffixes: parts[1:]}
	for _, arg := range args {
		in.Operands = append(in.Operands, a.operand(arg))
	}
	a.Instruction(in)
}

func (a *x86Assembler) operand(arg argument) operand.Op {
	switch fixed := arg.fixed.(type) {
	case immediate:
		return operand.I32(fixed)
	case label:
		return operand.LabelRef(fixed)
	case keyword:
		return operand.LabelRef(fixed)
	case frameSlot:
		return operand.Mem{Base: x86Frame, Disp: int(fixed)}
	case poolSlot:
		return operand.NewDataAddr(operand.NewStaticSymbol(poolSymbol), int(fixed))
	case paramName:
		resolved, err := a.Param(string(fixed)).Resolve()
		if err != nil {
			panic(err)
		}
		return resolved.Addr
	}
	switch {
	case arg.index != nil:
		return operand.Mem{Base: x86Generals[arg.base.number], Disp: arg.offset}.Idx(x86Generals[arg.index.number], uint8(arg.scale))
	case arg.base != nil:
		return operand.Mem{Base: x86Generals[arg.base.number], Disp: arg.offset}
	case arg.reg.class == general:
		return x86Generals[arg.reg.number]
	case arg.quad:
		return reg.Vector.Lookup(reg.Index(arg.reg.number), reg.S128)
	case a.width == 8:
		return reg.Vector.Lookup(reg.Index(arg.reg.number), reg.S256)
	}
	return reg.Vector.Lookup(reg.Index(arg.reg.number), reg.S512)
}

func (a *x86Assembler) end(frameSize int) {
	a.put("VZEROUPPER")
	a.put("RET")
	if frameSize > 0 {
		a.AllocLocal(frameSize + cacheLine)
	}
}

func (a *x86Assembler) file(pool *constantPool) ([]byte, error) {
	for i, datum := range pool.data() {
		if i == 0 {
			a.StaticGlobal(poolSymbol)
			a.DataAttributes(attr.RODATA | attr.NOPTR)
		}
		a.AppendDatum(operand.U64(datum))
	}
	program, err := a.Result()
	if err != nil {
		return nil, err
	}
	program.Includes = []string{"textflag.h"}
	for _, f := range program.Functions() {
		if f.LocalSize > 0 {
			f.Nodes = append([]ir.Node{
				&ir.Instruction{Opcode: "LEAQ", Operands: []operand.Op{operand.NewStackAddr(cacheLine - 1), x86Frame}},
				&ir.Instruction{Opcode: "ANDQ", Operands: []operand.Op{operand.I32(-cacheLine), x86Frame}},
			}, f.Nodes...)
		}
	}
	return printer.NewGoAsm(printer.Config{Name: "kernelgen"}).Print(program)
}
