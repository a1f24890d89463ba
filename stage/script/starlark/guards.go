package starlark

import (
	"math/bits"
	"strings"

	"go.starlark.net/starlark"
)

// cost pays before a call of the library. The receiver of a function is nil.
type cost func(e *engine, receiver starlark.Value, args starlark.Tuple) error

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

var functionCosts = costs(map[string]cost{
	"list tuple reversed bytes": filling(slotSize),
	"enumerate":                 filling(5 * slotSize),
	"dict set":                  filling(entrySize),
	"min max any all":           func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.spend(itemsIn(args) / 4) },
	"str fail":                  func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.show(args, 1) },
	"repr":                      func(e *engine, _ starlark.Value, args starlark.Tuple) error { return e.show(args, 4) }, // for escapes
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
	"update": filling(entrySize),
	"union intersection difference symmetric_difference issubset issuperset": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		return e.fill(length(receiver)+itemsIn(args), entrySize)
	},
	"items keys values": func(e *engine, receiver starlark.Value, _ starlark.Tuple) error {
		return e.fill(length(receiver), 3*slotSize)
	},
	"index remove count find rfind rindex": func(e *engine, receiver starlark.Value, _ starlark.Tuple) error { return e.read(receiver) },
	"insert pop": func(e *engine, receiver starlark.Value, args starlark.Tuple) error {
		if list, isList := receiver.(*starlark.List); isList && len(args) > 0 {
			return e.spend(list.Len() / 256)
		}
		return nil
	},
	"upper lower title capitalize": scanning(32),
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
		if err := pay(e, b.Receiver(), args); err != nil {
			return nil, err
		}
		result, err := b.CallInternal(thread, args, named)
		if text, isText := result.(starlark.String); isText && err == nil {
			err = e.made(text, 1)
		}
		return result, err
	})
	if b.Receiver() != nil {
		return wrapped.BindReceiver(b.Receiver())
	}
	return wrapped
}

func (e *engine) method(v starlark.Value) (starlark.Value, error) {
	if b, isBuiltin := v.(*starlark.Builtin); isBuiltin && b.Receiver() != nil && methodCosts[b.Name()] != nil {
		return guarded(b, methodCosts[b.Name()]), nil
	}
	return v, nil
}
