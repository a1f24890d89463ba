// Package lanes turns one lane-wise description of a kernel into AVX2, AVX-512 and NEON assembly, portable Go and
// the function that chooses among them. All forms give the same bits, except for the sign and payload of a NaN.
//
// A description says what happens to element i. It cannot see how many elements run side by side:
//
//	file := lanes.NewFile("audio")
//	k := file.Kernel("scale", "multiplies n samples by gain.")
//	x, n, gain := k.Mem("x", "[]float32"), k.Count("n"), k.Float("gain")
//	k.Each(n, func() { x.Store(x.Load().Mul(gain)) })
//	file.MustWrite("../../../audio")
//
// This writes kernels_gen*.go and kernels_gen*.s, which define scale(x []float32, n int, gain float32).
//
// [F], [I] and [M] hold a float32, an int32 and a truth value for each lane. [U] and [Mem] are an int and an address
// that all lanes share. Code runs in the order described, less whatever is unused: compute invariants before a loop,
// and load a value just before its use. Registers spill when they run out. An [Op] adds an operation.
//
// The caller of a kernel owes it two things. No form checks bounds. And an element must not read what another
// element of the same Each writes.
//
// Inside, a description is a tree of nodes. Each node writes its own Go, and lowers itself through an instructionSet
// (form.go) to instructions on virtual registers. One allocator serves every form, and hands its work to the
// architecture's assembler. Only the files named x86* and neon* know a processor, apart from each Op's templates.
package lanes
