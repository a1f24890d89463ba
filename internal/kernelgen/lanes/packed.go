package lanes

import "fmt"

var (
	add16     = commutative("({a}+{b})&0xffff | ({a}>>16+{b}>>16)<<16", "VPADDW", "add.8h")
	sub16     = ordered("({a}-{b})&0xffff | ({a}>>16-{b}>>16)<<16", "VPSUBW", "sub.8h")
	mul16     = commutative("({a}*{b})&0xffff | ({a}>>16)*({b}>>16)<<16", "VPMULLW", "mul.8h")
	mulHigh16 = commutative("int32(uint32({a}&0xffff)*uint32({b}&0xffff)>>16 | (uint32({a})>>16)*(uint32({b})>>16)&^0xffff)",
		"VPMULHUW", "umull.4h {b}, {a}, {t}; umull2.8h {b}, {a}, {u}; uzp2.8h {u}, {t}, {r}")
	mulAdd16 = commutative("int32(int16({a}))*int32(int16({b})) + ({a}>>16)*({b}>>16)",
		"VPMADDWD", "smull.4h {b}, {a}, {t}; smull2.8h {b}, {a}, {u}; addp.4s {u}, {t}, {r}")
	shl16 = shift("int32(uint32({a}) << {n} & (0xffff << {n} & 0xffff * 0x10001))", "VPSLLW", "shl.8h")
	shr16 = shift("int32(uint32({a}) >> {n} & (0xffff >> {n} * 0x10001))", "VPSRLW", "ushr.8h")

	addSat8 = commutative("lanesAddSat8({a}, {b})", "VPADDUSB", "uqadd.16b").with(addSat8Helper)
	subSat8 = ordered("^lanesAddSat8(^{a}, {b})", "VPSUBUSB", "uqsub.16b").with(addSat8Helper)

	pickBytes = ordered("", "VPSHUFB", "tbl")
)

// Add16 adds each 16-bit half, wrapping.
func (a I) Add16(b I) I { return Apply[I](add16, 0, a, b) }

// Sub16 subtracts each 16-bit half, wrapping.
func (a I) Sub16(b I) I { return Apply[I](sub16, 0, a, b) }

// Mul16 is the low 16 bits of each half's product.
func (a I) Mul16(b I) I { return Apply[I](mul16, 0, a, b) }

// MulHigh16 is the high 16 bits of each half's unsigned product.
func (a I) MulHigh16(b I) I { return Apply[I](mulHigh16, 0, a, b) }

// MulAdd16 is the sum of the two halves' signed products.
func (a I) MulAdd16(b I) I { return Apply[I](mulAdd16, 0, a, b) }

// Shl16 shifts each half left.
func (a I) Shl16(n int) I { return Apply[I](shl16, n, a) }

// Shr16 shifts each half right, bringing in zeros.
func (a I) Shr16(n int) I { return Apply[I](shr16, n, a) }

// AddSat8 adds each byte, stopping at 255.
func (a I) AddSat8(b I) I { return Apply[I](addSat8, 0, a, b) }

// SubSat8 subtracts each byte, stopping at 0.
func (a I) SubSat8(b I) I { return Apply[I](subSat8, 0, a, b) }

// Bytes rearranges the lane's bytes: byte j of the result is byte from[j] of a, or zero if from[j] is negative.
// Byte 0 is the least significant.
func (a I) Bytes(from [4]int) I {
	expr := "0"
	for to, source := range from {
		if source > 3 {
			a.v.k.fail("Bytes: a lane has no byte %d", source)
		}
		if source >= 0 {
			expr += fmt.Sprintf(" | %v>>%d&0xff<<%d", a.v, 8*source, 8*to)
		}
	}
	return I{a.v.k.compute(intKind, []*value{a.v}, text("%s", expr), func(l *lowering) *register {
		control := l.table(func(lane int) (word uint32) {
			for to, source := range from {
				pick := uint32(0x80)
				if source >= 0 {
					pick = uint32(lane%4*4 + source)
				}
				word |= pick << (8 * to)
			}
			return word
		})
		return l.apply(pickBytes, 0, l.regs[a.v], control)
	})}
}

const addSat8Helper = `func lanesAddSat8(x, y int32) int32 {
	a, b := uint32(x), uint32(y)
	low := a&0x7f7f7f7f + b&0x7f7f7f7f
	carry := (a&b | (a|b)&low) & 0x80808080
	return int32(low ^ (a^b)&0x80808080 | carry>>7*0xff)
}`
