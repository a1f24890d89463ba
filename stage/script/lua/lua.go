// Package lua runs scripts in Lua 5.1.
//
// They have the base, string, table and math libraries, less what loads code or
// shows an address, and no coroutines. math.random is the simulation's, and the
// rest of math gives the same bits on every machine.
//
// The interpreter is this package's own, so that it can count every step and byte.
package lua

import (
	"errors"
	"strconv"
	"strings"

	"github.com/framerail/framerail/stage/script"
)

// Language is Lua, for files that end in .lua.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".lua" }

func (language) Compile(file, source string) (script.Program, error) {
	chunk, err := parse(file, source)
	if err != nil {
		return script.Program{}, err
	}
	chunk.run = compileBlock(chunk.body)
	globals := globalsFor(source)
	return script.Program{Unsaveable: judge(file, chunk), Start: func(env *script.Env) error {
		m := &machine{env: env, file: file}
		return m.run(func() {
			m.install(globals)
			env.SetCensus(m.measure)
			m.apply((&function{definition: chunk}).value())
		})
	}}, nil
}

// keptStack is how many values of stack a script keeps between calls.
const keptStack = 256

// run is the way in from the host.
func (m *machine) run(body func()) error {
	failure := m.protect(len(m.stack), body)
	if m.depth == 0 && cap(m.stack) > keptStack {
		m.stack = nil
	}
	if failure == nil {
		return nil
	}
	located := &script.Error{File: m.file, Line: failure.line, Message: plainText(failure.value)}
	if !failure.fatal && failure.value.is(tableKind) {
		m.protect(len(m.stack), func() { located.Message = plainText(m.toString(failure.value)) })
	}
	if rest, isHere := strings.CutPrefix(located.Message, m.file+":"); isHere {
		digits, message, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(digits); err == nil {
			located.Line, located.Message = line, message
		}
	}
	return located
}

type callback struct {
	m        *machine
	function *function
}

func (c callback) Function() any { return c.function }

func (c callback) Call(args ...any) (result any, err error) {
	m := c.m
	err = m.run(func() {
		base := len(m.stack)
		for _, arg := range args {
			m.push(m.value(arg))
		}
		m.call(c.function, base)
		result = m.mustExport(m.pop(base))
	})
	return result, err
}

func (m *machine) measure(waiting []any) int {
	roots := make([]value, len(waiting))
	for i, f := range waiting {
		roots[i] = f.(*function).value()
	}
	return m.census(roots)
}

func hostFunction(f script.Function) func(*machine, arguments) {
	return func(m *machine, a arguments) {
		args := make([]any, len(a.values))
		for i, v := range a.values {
			args[i] = m.mustExport(v)
		}
		result, err := f.Call(m.env, args)
		if m.spend(0); err != nil {
			m.fail("%s", err)
		}
		m.push(m.value(result))
	}
}

// value copies a host's value into the script.
func (m *machine) value(v any) value {
	switch v := v.(type) {
	case bool:
		return boolean(v)
	case int64:
		return number(float64(v))
	case float64:
		return number(v)
	case string:
		m.allocate(len(v))
		return text(v)
	case []byte:
		return m.value(string(v))
	case []any:
		t := m.newTable(len(v), 0)
		for i, item := range v {
			t.array[i] = m.value(item)
		}
		return t.value()
	case map[string]any:
		return m.value(script.ObjectOf(v))
	case script.Object:
		t := m.newTable(0, len(v))
		for _, f := range v {
			m.rawSet(t, key(f.Name), m.value(f.Value))
		}
		return t.value()
	}
	return value{}
}

func (m *machine) mustExport(v value) any {
	tally := m.env.Tally()
	exported, err := m.export(v, &tally, 0)
	if m.spend(0); err != nil {
		m.fail("%s", err)
	}
	return exported
}

// export copies a script's value out.
func (m *machine) export(v value, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil {
		return nil, err
	}
	switch v.kind() {
	case booleanKind:
		return v.isTrue(), nil
	case numberKind:
		return script.Number(v.number()), nil
	case stringKind:
		return v.text(), tally.Text(len(v.text()))
	case functionKind:
		return callback{m, v.function()}, nil
	case tableKind:
		return m.exportTable(v.table(), tally, depth)
	}
	return nil, nil
}

// exportTable makes a list of the keys 1 to n, and a map of keys that are text.
func (m *machine) exportTable(t *table, tally *script.Tally, depth int) (any, error) {
	length, items := t.length(), 0
	list, fields := []any{}, map[string]any(nil)
	for k, v, next := m.from(t, 0); next != 0; k, v, next = m.from(t, next) {
		var err error
		switch {
		case k.is(stringKind) && length == 0:
			if fields == nil {
				fields = map[string]any{}
			}
			if err = tally.Text(len(k.text())); err == nil {
				fields[k.text()], err = m.export(v, tally, depth+1)
			}
		case position(k) > 0 && position(k) <= length && !t.item(items+1).isNil():
			items++
			list = append(list, nil)
			list[items-1], err = m.export(t.item(items), tally, depth+1)
		default:
			err = errors.New("a table that leaves a script must have only the keys 1 to n, or only text keys")
		}
		if err != nil {
			return nil, err
		}
	}
	if fields != nil {
		return fields, nil
	}
	return list, nil
}
