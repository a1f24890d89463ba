package starlark

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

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

var errTooManyBits = errors.New("an int has more than 65536 bits")

var memory = census.Engine{
	Packages: []string{reflect.TypeFor[starlark.List]().PkgPath(), reflect.TypeFor[object]().PkgPath()},
	Shared:   []string{"Program", "Int", "engine"}, // an Int's layout depends on the machine
	Sizes: map[string]func(reflect.Value) int{"Int": func(held reflect.Value) int {
		if !held.CanAddr() || held.Type() != reflect.TypeFor[starlark.Value]() {
			return 0
		}
		return bitsOf(*(*starlark.Value)(held.Addr().UnsafePointer())) / 8 * 3 / 2
	}},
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
			return errTooManyBits
		}
		e.env.Litter(bits / 4)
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

// detached copies a piece of a string or a tuple, which would otherwise keep the whole alive unseen by the census.
func detached(v starlark.Value) starlark.Value {
	switch piece := v.(type) {
	case starlark.String:
		return starlark.String(strings.Clone(string(piece)))
	case starlark.Tuple:
		return slices.Clone(piece)
	}
	return v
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
		return 8 + bitsOf(v)/3, e.spend(bitsOf(v) / 32)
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
