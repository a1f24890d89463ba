package lanes

import (
	"cmp"
	"slices"
)

// An architecture is a GOARCH that has vector forms, narrowest first.
type architecture struct {
	name         string
	forms        []form
	newAssembler func() assembler
}

// A form is one way to run a kernel in assembly. It is named as in package simd.
type form struct {
	name         string
	width        int    // lanes
	registers    [2]int // real ones, of each class
	movesInPlace bool   // worth having where instructions overwrite an operand that must first be copied
	template     func(*Op) string
	newISA       func(*lowering) instructionSet
}

var architectures = []architecture{
	{"amd64", []form{
		{
			name: "AVX2", width: 8, registers: [2]int{16, len(x86Generals)}, newISA: newX86,
			template: func(op *Op) string { return op.AVX2 },
		},
		{
			name: "AVX512", width: 16, registers: [2]int{32, len(x86Generals)}, newISA: newX86,
			template: func(op *Op) string { return cmp.Or(op.AVX512, op.AVX2) },
		},
	}, newX86Assembler},
	{"arm64", []form{
		{
			name: "NEON", width: 4, registers: [2]int{32, len(neonGenerals)}, newISA: newNEON, movesInPlace: true,
			template: func(op *Op) string { return op.NEON },
		},
	}, newNEONAssembler},
}

// An instructionSet emits the steps that an [Op]'s template cannot express.
type instructionSet interface {
	sharedInstructions
	laneInstructions
	recordInstructions
}

// sharedInstructions work on general registers, and branch. An operand b is a register or an immediate.
type sharedInstructions interface {
	integer(n int) *register
	combine(op sharedOp, a *register, b argument) *register
	modify(op sharedOp, a *register, b argument)
	loadInt32(at argument) *register
	loadPointer(at argument) *register
	prefetch(at argument, bytes int)
	// blockAddress locates the first lane's element in the first field of blocks of the given size.
	blockAddress(base *register, size int) *register

	jumpIf(a *register, is relation, b *register, to label)
	jumpIfZero(a *register, to label)
	jumpIfNone(mask *register, to label)
}

// laneInstructions move values into, across and out of the lanes.
type laneInstructions interface {
	// lastElements runs body on the fewer than width elements from the present one up to count.
	lastElements(count *register, body func())
	// elements is the number of each lane's element.
	elements() *register
	// broadcast gives every lane the low half of a general register, and broadcastFrom 32 bits of memory.
	broadcast(from *register) *register
	broadcastFrom(at argument) *register
	// prefixSums adds to each element those before it in the vector, and lastLane gives every lane the last.
	prefixSums(x *register) *register
	lastLane(x *register) *register
	// across gives every lane the result of op over all lanes, and firstLane puts one in a general register.
	across(op *Op, x *register) *register
	firstLane(x *register) *register
	// pick loads the 32-bit elements that index names, which lie in the two vectors at base plus offset.
	pick(base *register, offset int, index *register) *register
	// load and store move consecutive elements of 1, 2 or 4 bytes.
	load(at argument, size int) *register
	store(from *register, at argument, size int)
	// storeBits sets the elements' bits, given the byte of the first.
	storeBits(mask *register, at argument)
}

// recordInstructions reach a different record in each lane.
type recordInstructions interface {
	gatherSources(base, index *register, stride int) sources
	// scatterTargets returns a function that emits the address of a lane's record. A negative index gets the sink,
	// which spares a branch.
	scatterTargets(base *register, offset int, index *register, stride int) func(lane int) *register
	// gatherGroup loads 4, 2 or 1 fields, a vector for each. scatterGroup stores as many, in lane order.
	gatherGroup(from func(lane int) argument, fields int) []*register
	scatterGroup(columns []*register, to func(lane int) argument)
}

// A relation is a signed comparison, spelled as both architectures end the name of its jump.
type relation string

const (
	less    relation = "LT"
	notLess relation = "GE"
)

// An assembler writes one architecture's file from instructions on real registers.
type assembler interface {
	begin(k *Kernel, f form)
	put(opcode string, args ...argument)
	end(frameSize int)
	file(*constantPool) ([]byte, error)
}

const poolSymbol = "constants"

// A constantPool is the constant vectors of a file, each wide enough for every form in it.
type constantPool struct {
	width   int
	vectors [][Block]uint32
}

func (p *constantPool) address(words [Block]uint32) argument {
	if !slices.Contains(p.vectors, words) {
		p.vectors = append(p.vectors, words)
	}
	return fixed(poolSlot(4 * p.width * slices.Index(p.vectors, words)))
}

// data is the pool's memory.
func (p *constantPool) data() (data []uint64) {
	for _, words := range p.vectors {
		for pair := range slices.Chunk(words[:p.width], 2) {
			data = append(data, uint64(pair[1])<<32|uint64(pair[0]))
		}
	}
	return data
}
