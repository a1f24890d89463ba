package starlark

import (
	"math/bits"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// cost pays before a call of the library. The receiver of a function is nil.
type cost func(e *engine, receiver starlark.Value, args starlark.Tuple) error

func all(costs ...cost) cost {
	return func(e *engine, receiver starlark.Value, args starlark.Tuple) (err error) {
		for i := 0; i < len(costs) && err == nil; i++ {
			err = costs[i](e, receiver, args)
		}
		return err
	}
}

func costs(lists map[string]cost) map[string]cost {
	table := map[string]cost{}
	for names, c := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = c
		}
	}
	return table
}

// itemsIn counts the items of the arguments that are collections.
func itemsIn(args starlark.Tuple) (n int) {
	for _, arg := range args {
		if _, isIterable := arg.(starlark.Iterable); isIterable {
			n += length(arg)
		}
	}
	return n
}

func filling(each int) cost {
	return func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.fill(itemsIn(args), each) }
}

func scanning(perStep int) cost {
	return func(e *engine, receiver starlark.Value, _ starlark.Tuple) error {
		return e.spend(length(receiver) / perStep)
	}
}

func reading(perStep int) cost {
	return func(e *engine, _ starlark.Value, args starlark.Tuple) error {
		if len(args) == 0 {
			return nil
		}
		return e.spend(max(starlark.Len(args[0]), 0) / perStep)
	}
}

// ordering pays for comparing the items of the arguments with each other.
func ordering(e *engine, args starlark.Tuple, rounds int) (err error) {
	if len(args) == 1 {
		if items, isIterable := args[0].(starlark.Iterable); isIterable && args[0].Type() != "range" {
			args = slices.Collect(starlark.Elements(items))
		}
	}
	for i := 0; i < len(args) && err == nil; i++ {
		err = e.weigh(args[i], rounds, 0)
	}
	return err
}

// paysForNamed is for the functions whose cost depends on their named arguments.
func paysForNamed(e *engine, function string, args starlark.Tuple, named []starlark.Tuple) error {
	isKeyed := slices.ContainsFunc(named, func(pair starlark.Tuple) bool { return pair[0] == starlark.String("key") })
	switch {
	case function == "format" && len(named) > 0:
		return e.show(slices.Concat(named...), 4)
	case function == "sorted" && !isKeyed:
		return ordering(e, args, bits.Len(uint(itemsIn(args))))
	case (function == "min" || function == "max") && !isKeyed:
		return ordering(e, args, 1)
	}
	return nil
}

var functionCosts = costs(map[string]cost{
	"list tuple reversed bytes": filling(slotSize),
	"enumerate":                 filling(5 * slotSize),
	"dict":                      all(filling(entrySize), inserting(true)),
	"set":                       all(filling(entrySize), inserting(false)),
	"hash":                      reading(64),
	"float":                     reading(32),
	"getattr":                   all(),
	"int": func(e *engine, _ starlark.Value, args starlark.Tuple) error {
		if len(args) > 0 && starlark.Len(args[0]) > mostBits { // a digit is a bit at least
			return errTooManyBits
		}
		return reading(8)(e, nil, args)
	},
	"min max any all": func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.spend(itemsIn(args) / 4) },
	"str fail":        func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.show(args, 1) },
	"repr":            func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.show(args, 4) }, // for escapes
	"zip": func(e *engine, _ starlark.Value, args starlark.Tuple) error {
		rows := 0
		for i, arg := range args {
			if i == 0 || length(arg) < rows {
				rows = length(arg)
			}
		}
		return e.fill(rows, (len(args)+3)*slotSize)
	},
	"sorted": func(e *engine, _ starlark.Value, args starlark.Tuple) error {
		n := itemsIn(args)
		if err := e.fill(n, 2*slotSize); err != nil {
			return err
		}
		return e.spend(n * bits.Len(uint(n)) / 4)
	},
})

var methodCosts = costs(map[string]cost{
	"extend": filling(slotSize),
	"update": all(filling(entrySize), func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		return inserting(receiver.Type() != "set")(e, receiver, args)
	}),
	"union intersection difference symmetric_difference issubset issuperset": all(func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		return e.fill(length(receiver)+itemsIn(args), entrySize)
	}, inserting(false)),
	"items keys values": func(e *engine, receiver starlark.Value, _ starlark.Tuple) error {
		return e.fill(length(receiver), 3*slotSize)
	},
	"remove count rfind rindex get setdefault add discard": (*engine).seeking,
	"find index": (*engine).finding,
	"insert pop": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		if list, isList := receiver.(*starlark.List); isList {
			return e.spend(min(len(args), 1) * list.Len() / 256)
		}
		return e.seeking(receiver, args)
	},
	"clear": func(e *engine, receiver starlark.Value, _ starlark.Tuple) error {
		if table, isHashed := bucketsOf(receiver); isHashed { // it keeps them all
			return e.spend(table.Len() / 16)
		}
		return nil
	},
	"upper lower title capitalize isalnum isalpha isdigit islower isspace istitle isupper strip lstrip rstrip": scanning(32),
	"partition rpartition removeprefix removesuffix":                                                           scanning(256),
	"startswith endswith": reading(256),
	"split rsplit splitlines": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		pieces := occurrences(receiver, starlark.String(" ")) + occurrences(receiver, starlark.String("\n"))
		if len(args) > 0 && args[0].Type() == "string" {
			pieces = occurrences(receiver, args[0])
		}
		return e.fill(pieces+length(receiver)/32, 3*slotSize)
	},
	"replace": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		if len(args) < 2 {
			return nil
		}
		if err := e.spend(length(receiver) / 64); err != nil {
			return err
		}
		return e.fill(occurrences(receiver, args[0]), length(args[1]))
	},
	"format": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		return e.show(args, occurrences(receiver, starlark.String("{"))/max(len(args), 1))
	},
	"join": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		if err := e.fill(itemsIn(args), length(receiver)); err != nil || itemsIn(args) == 0 {
			return err
		}
		return e.show(args, 1)
	},
})

func occurrences(text, part starlark.Value) int {
	whole, _ := starlark.AsString(text)
	sought, _ := starlark.AsString(part)
	return strings.Count(whole, sought)
}

// guarded wraps a function or a method of the library. New text that it returns is paid for afterwards.
func guarded(b *starlark.Builtin, pay cost) *starlark.Builtin {
	wrapped := starlark.NewBuiltin(b.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		e := engineOf(thread)
		err := pay(e, b.Receiver(), args)
		if err == nil {
			err = paysForNamed(e, b.Name(), args, named)
		}
		if err != nil {
			return nil, err
		}
		result, err := b.CallInternal(thread, args, named)
		if err != nil {
			return nil, err
		}
		return e.returned(b, result)
	})
	if b.Receiver() != nil {
		return wrapped.BindReceiver(b.Receiver())
	}
	return wrapped
}

func (e *engine) returned(b *starlark.Builtin, result starlark.Value) (starlark.Value, error) {
	const shortText = 256
	whole, onText := b.Receiver().(starlark.String)
	cut := len(whole) >= shortText
	switch pieces := result.(type) {
	case starlark.String:
		if cut && len(pieces) < len(whole)/2 {
			result = detached(result)
		}
		if onText || b.Receiver() == nil {
			return result, e.made(result, 1)
		}
	case starlark.Tuple:
		for i := 0; cut && i < len(pieces); i++ {
			pieces[i] = detached(pieces[i])
		}
	case *starlark.List:
		for i := 0; cut && i < pieces.Len(); i++ {
			_ = pieces.SetIndex(i, detached(pieces.Index(i))) // it is new
		}
	case *starlark.Builtin:
		if b.Name() == "getattr" {
			return e.method(result)
		}
	}
	return result, nil
}

func (e *engine) method(v starlark.Value) (starlark.Value, error) {
	if b, isBuiltin := v.(*starlark.Builtin); isBuiltin && b.Receiver() != nil && methodCosts[b.Name()] != nil {
		return guarded(b, methodCosts[b.Name()]), nil
	}
	return v, nil
}
