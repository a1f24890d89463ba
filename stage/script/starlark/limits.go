package starlark

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/census"
)

const (
	stepsPerCheck = 32
	stepsOfAHook  = 2  // which a script is not charged for
	litterPerStep = 24 // bytes

	slotSize  = 16  // of a list
	entrySize = 128 // of a dict or a set
	dictSize  = 512

	mostBits = 1 << 16 // of an int, whose arithmetic is slower than linear
)

var memory = census.Engine{
	Packages: []string{reflect.TypeFor[starlark.List]().PkgPath(), reflect.TypeFor[object]().PkgPath()},
	Shared:   []string{"Program", "Int", "engine"}, // an Int's layout depends on the machine
}

func (e *engine) measure(waiting []any) int { return memory.Bytes(&e.thread, e.held, waiting) }

// settle pays for the instructions so far, and sets the next check. It is called on each
// way in and out, so that where a script is stopped does not depend on earlier calls.
func (e *engine) settle() bool {
	now := e.thread.ExecutionSteps()
	steps := int(now-e.paid) - e.unpaid
	e.paid, e.unpaid = now, 0
	e.thread.SetMaxExecutionSteps(now + stepsPerCheck)
	return e.env.Spend(max(steps, 0)) && e.env.Litter(max(steps, 0)*litterPerStep)
}

func (e *engine) check(thread *starlark.Thread) {
	switch {
	case !e.settle():
		thread.Cancel(e.env.Halted().Error())
	case thread.CallStackDepth() > script.MaxCallDepth:
		thread.Cancel(script.ErrTooDeep.Error())
	}
}

func (e *engine) spend(steps int) error {
	if !e.env.Spend(steps) {
		return e.env.Halted()
	}
	return nil
}

func (e *engine) allocate(count, each int) error {
	if !e.env.Allocate(int(min(float64(count)*float64(each), math.MaxInt32))) {
		return e.env.Halted()
	}
	return nil
}

// fill pays for items that the engine stores one at a time.
func (e *engine) fill(items, each int) error {
	if err := e.allocate(items, each); err != nil {
		return err
	}
	return e.spend(items / 8)
}

// length counts what has no length of its own, such as a string's elems.
func length(v starlark.Value) (n int) {
	if n := starlark.Len(v); n >= 0 {
		return n
	}
	if items, isIterable := v.(starlark.Iterable); isIterable {
		for range starlark.Elements(items) {
			n++
		}
	}
	return n
}

func bitsOf(v starlark.Value) int {
	if n, isInt := v.(starlark.Int); isInt {
		if _, small := n.Int64(); !small {
			return n.BigInt().BitLen()
		}
	}
	return 0
}

// made pays for so many copies of a value.
func (e *engine) made(v starlark.Value, copies int) error {
	switch v.(type) {
	case starlark.Float: // the commonest, spared the search for an interface below
	case starlark.Int:
		bits := bitsOf(v)
		if bits > mostBits {
			return errors.New("an int has more than 65536 bits")
		}
		return e.spend(bits / 128)
	case starlark.String, starlark.Bytes:
		return e.allocate(starlark.Len(v), copies)
	case *starlark.Dict, *starlark.Set, object:
		return e.fill(starlark.Len(v)+dictSize/entrySize, entrySize)
	case starlark.Iterable:
		return e.allocate(length(v), slotSize*copies)
	}
	return nil
}

// read pays for a search or a comparison.
func (e *engine) read(v starlark.Value) error {
	switch v.(type) {
	case starlark.String, starlark.Bytes:
		return e.spend(starlark.Len(v) / 256)
	case *starlark.List, starlark.Tuple:
		return e.spend(starlark.Len(v) / 16)
	}
	return nil
}

// textSize pays for going through a value, and returns about how long it is as text.
func (e *engine) textSize(v starlark.Value, path []starlark.Value) (bytes int, err error) {
	switch v.(type) {
	case starlark.String, starlark.Bytes:
		return starlark.Len(v) + 4, nil
	case *starlark.List, *starlark.Dict:
		if slices.ContainsFunc(path, func(outer starlark.Value) bool { _, isTuple := outer.(starlark.Tuple); return !isTuple && outer == v }) {
			return 8, nil // it shows as [...]
		}
	case starlark.Tuple, *starlark.Set:
	default:
		return 8 + bitsOf(v)/3, nil
	}
	if len(path) == script.MaxCallDepth {
		return 0, errors.New("a value is nested too deeply to be shown as text")
	}
	var items []starlark.Value
	if dict, isDict := v.(*starlark.Dict); isDict {
		items = slices.Concat(dict.Items()...)
	} else {
		items = slices.Collect(starlark.Elements(v.(starlark.Iterable)))
	}
	err, path = e.spend(1+len(items)), append(path, v)
	for i := 0; i < len(items) && err == nil; i++ {
		var size int
		size, err = e.textSize(items[i], path)
		bytes = min(bytes+size, math.MaxInt32)
	}
	return bytes, err
}

// show pays for so many copies of a value as text.
func (e *engine) show(v starlark.Value, copies int) error {
	bytes, err := e.textSize(v, nil)
	if err != nil {
		return err
	}
	return e.allocate(bytes, copies)
}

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

var hooks = map[string]func(*engine, starlark.Value) (starlark.Value, error){
	madeHook:   func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.made(v, 1) },
	readHook:   func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.read(v) },
	shownHook:  func(e *engine, v starlark.Value) (starlark.Value, error) { return v, e.show(v, 1) },
	factorHook: func(e *engine, v starlark.Value) (starlark.Value, error) { return e.right(v), nil },
	methodHook: (*engine).method,
	comparedHook: func(e *engine, v starlark.Value) (starlark.Value, error) {
		switch v.(type) {
		case *starlark.Dict, *starlark.Set, object:
			return v, e.spend(starlark.Len(v) / 4)
		}
		return v, e.read(v)
	},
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
