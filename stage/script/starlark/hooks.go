package starlark

import (
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// opaque completes a value that scripts never hold.
type opaque struct{}

func (opaque) String() string        { return "hook" }
func (opaque) Type() string          { return "hook" }
func (opaque) Freeze()               {}
func (opaque) Truth() starlark.Bool  { return true }
func (opaque) Hash() (uint32, error) { return 0, nil }

type hook struct {
	opaque
	engine *engine
	pass   func(*engine, starlark.Value) (starlark.Value, error)
}

func (h *hook) Get(v starlark.Value) (starlark.Value, bool, error) {
	h.engine.unpaid += stepsOfAHook
	v, err := h.pass(h.engine, v)
	return v, true, err
}

// hookOf returns the hook that has a predeclared name, or nil.
func hookOf(name string) func(*engine, starlark.Value) (starlark.Value, error) {
	if name, isHook := strings.CutPrefix(name, predeclared); isHook {
		return hooks[name]
	}
	return nil
}

func init() {
	for op := syntax.LT; op <= syntax.NEQ; op++ {
		hooks[comparedHook(op)] = func(e *engine, v starlark.Value) (starlark.Value, error) {
			e.comparand.op, e.comparand.value = op, v
			return &e.comparand, nil
		}
	}
}

var hooks = map[string]func(*engine, starlark.Value) (starlark.Value, error){
	madeHook:     func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.made(v, 1) },
	shownHook:    func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.show(v, 1) },
	factorHook:   func(e *engine, v starlark.Value) (starlark.Value, error) { return e.right(v), nil },
	methodHook:   (*engine).method,
	sliceHook:    func(e *engine, v starlark.Value) (starlark.Value, error) { return detached(v), e.made(v, 2) },
	keyHook:      func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.weigh(v, 1, 0) },
	indexedHook:  (*engine).indexed,
	searchedHook: (*engine).searched,
	pairsHook:    (*engine).dictOf,
	addendHook: func(e *engine, v starlark.Value) (starlark.Value, error) {
		switch v.(type) {
		case starlark.Int, starlark.Float:
			return v, e.made(v, 1)
		}
		return e.right(v), nil
	},
	extensionHook: func(e *engine, v starlark.Value) (starlark.Value, error) {
		switch v.(type) {
		case starlark.String, starlark.Bytes:
			return e.right(v), nil
		case starlark.Tuple:
			return tupleOperand{e.right(v)}, e.made(v, 1)
		}
		return v, e.made(v, 1)
	},
	// The census cannot see a list that is being built.
	keptHook: func(e *engine, v starlark.Value) (starlark.Value, error) {
		e.held = append(e.held, v)
		return v, nil
	},
	doneHook: func(e *engine, v starlark.Value) (starlark.Value, error) {
		e.held = slices.Delete(e.held, max(len(e.held)-starlark.Len(v), 0), len(e.held))
		return v, nil
	},
}

// operand stands for the right one, so that the engine hands it the left one too.
// The operator follows at once, so an engine needs only one.
type operand struct {
	opaque
	engine *engine
	value  starlark.Value
}

func (e *engine) right(v starlark.Value) *operand {
	e.operand.value = v
	return &e.operand
}

func (o *operand) Binary(op syntax.Token, x starlark.Value, _ starlark.Side) (z starlark.Value, err error) {
	e, y := o.engine, o.value
	o.value = nil
	xTimes, xIsInt := x.(starlark.Int)
	yTimes, yIsInt := y.(starlark.Int)
	switch {
	case xIsInt && yIsInt:
		if z, err = starlark.Binary(op, x, y); err == nil {
			err = e.made(z, 1)
		}
		return z, err
	case op == syntax.PLUS:
		err = e.allocate(starlark.Len(x)+starlark.Len(y)+2, itemSize(x))
	case xIsInt:
		err = e.made(y, copies(xTimes))
	case yIsInt:
		err = e.made(x, copies(yTimes))
	}
	if err != nil {
		return nil, err
	}
	return starlark.Binary(op, x, y)
}

func itemSize(sequence starlark.Value) int {
	if _, isIterable := sequence.(starlark.Iterable); isIterable {
		return slotSize
	}
	return 1
}

func copies(n starlark.Int) int { return int(min(max(float64(n.Float()), 0), math.MaxInt32/slotSize)) }

// tupleOperand can also extend a list.
type tupleOperand struct{ *operand }

func (t tupleOperand) Iterate() starlark.Iterator { return t.value.(starlark.Tuple).Iterate() }
