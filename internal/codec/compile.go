package codec

import (
	"fmt"
	"reflect"
	"sync"
)

type opcode uint8

const (
	opBytes opcode = iota // size bytes, as they lie in memory
	opEmpty
	opString
	opArray
	opSlice
	opDenseSlice // of numbers, which need no recursion and no checks
	opMap
	opPointer
	opTime
	opText
	opBinary
)

// An op handles one part of a value. Nested structs are flattened into their
// owner's ops, and neighbouring numbers merge into one opBytes.
type op struct {
	code      opcode
	offset    int
	size      int   // opBytes: bytes; opArray: elements; opDenseSlice: bytes an element
	bools     []int // opBytes: offsets that must hold 0 or 1
	typ       reflect.Type
	key, elem *node
	scratch   *sync.Pool // opMap: *mapScratch
}

// A node is the compiled form of one type.
type node struct {
	typ       reflect.Type
	sliceType reflect.Type
	size      int // in memory
	minSize   int // encoded
	ops       []op
	omits     bool     // some field is left out, so decoding must clear first
	hasTime   bool     // it holds a time.Time, directly or not
	dense     bool     // memory and encoding are the same bytes
	packing   *packing // set when every op is opBytes
	brief     *briefPlan
}

type compiler struct {
	nodes   map[reflect.Type]*node
	pending []*node
}

// compile builds the codec of a type that has passed checkType.
func compile(t reflect.Type) *Codec {
	c := compiler{nodes: map[reflect.Type]*node{}}
	root := c.later(t)
	for ; len(c.pending) > 0; c.pending = c.pending[1:] {
		c.finish(c.pending[0])
	}
	markTimes(c.nodes)
	return &Codec{root: root, layout: describe(t)}
}

// later returns t's node, which may not be finished yet: t can refer to itself.
func (c *compiler) later(t reflect.Type) *node {
	n := c.nodes[t]
	if n == nil {
		n = &node{typ: t, sliceType: reflect.SliceOf(t), size: int(t.Size())}
		c.nodes[t] = n
		c.pending = append(c.pending, n)
	}
	return n
}

func (c *compiler) finish(n *node) {
	if n.ops != nil {
		return
	}
	c.add(n, n.typ, 0)
	n.packing = planPacking(n)
	n.brief = planBrief(n)
	n.dense = n.packing != nil && n.minSize == n.size
}

// add appends to n the ops for a t that lies at offset.
func (c *compiler) add(n *node, t reflect.Type, offset int) {
	emit := func(o op, minSize int) {
		o.offset, o.typ = offset, t
		n.ops = append(n.ops, o)
		n.minSize += minSize
	}
	switch kindOf(t) {
	case Time:
		emit(op{code: opTime}, minTimeSize)
	case Text:
		emit(op{code: opText}, 1)
	case Binary:
		emit(op{code: opBinary}, 1)
	case String:
		emit(op{code: opString}, 1)
	case Pointer:
		emit(op{code: opPointer, elem: c.later(t.Elem())}, 1)
	case Slice:
		if elem := kindOf(t.Elem()); elem.width() > 0 && elem != Bool {
			emit(op{code: opDenseSlice, size: elem.width()}, 1)
		} else {
			emit(op{code: opSlice, elem: c.later(t.Elem())}, 1)
		}
	case Map:
		emit(op{code: opMap, key: c.later(t.Key()), elem: c.later(t.Elem()), scratch: newMapScratchPool(t)}, 1)
	case Array:
		elem := c.later(t.Elem())
		if t.Len() == 0 {
			emit(op{code: opEmpty}, 1)
			return
		}
		c.finish(elem)
		n.omits = n.omits || elem.omits
		if elem.dense && len(elem.packing.bools) == 0 {
			n.addBytes(offset, int(t.Size()))
		} else {
			emit(op{code: opArray, size: t.Len(), elem: elem}, t.Len()*elem.minSize)
		}
	case Struct:
		before := n.minSize
		for field := range t.Fields() {
			if isOmitted(field) {
				n.omits = n.omits || field.Type.Size() > 0
			} else {
				c.add(n, field.Type, offset+int(field.Offset))
			}
		}
		if n.minSize == before {
			emit(op{code: opEmpty}, 1)
		}
	case Bool:
		run := n.addBytes(offset, 1)
		run.bools = append(run.bools, run.size-1)
	default:
		n.addBytes(offset, int(t.Size()))
	}
}

// addBytes extends the last run of plain bytes, or starts one, and returns it.
func (n *node) addBytes(offset, size int) *op {
	last := len(n.ops) - 1
	if last < 0 || n.ops[last].code != opBytes || n.ops[last].offset+n.ops[last].size != offset {
		n.ops = append(n.ops, op{code: opBytes, offset: offset})
		last++
	}
	n.ops[last].size += size
	n.minSize += size
	return &n.ops[last]
}

func kindOf(t reflect.Type) Kind {
	if t == timeType {
		return Time
	}
	if kind := marshalKind(t); kind != "" {
		return kind
	}
	if kind := scalarKind(t); kind != "" {
		return kind
	}
	if t.Kind() == reflect.Pointer {
		return Pointer
	}
	return Kind(t.Kind().String())
}

// scalarKind returns the kind of a bool or a number, and "" for anything else.
func scalarKind(t reflect.Type) Kind {
	kind := Kind(t.Kind().String())
	if t.Kind() == reflect.Int || t.Kind() == reflect.Uint {
		kind = Kind(fmt.Sprint(kind, t.Bits()))
	}
	if kind.width() == 0 {
		return ""
	}
	return kind
}
