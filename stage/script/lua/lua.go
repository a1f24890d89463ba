// Package lua runs scripts in Lua 5.1, on gopher-lua.
//
// They have the base, string, table and math libraries, less what loads code or
// shows an address. math.random is the simulation's. There are no coroutines,
// whose steps could not be counted.
package lua

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/framerail/framerail/stage/script"
)

// Language is Lua, for files that end in .lua.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".lua" }

func (language) Compile(file, source string) (script.Program, error) {
	if strings.HasPrefix(source, "#!") {
		source = "--" + source
	}
	chunk, err := parse.Parse(strings.NewReader(source), file)
	if bad, isSyntax := errors.AsType[*parse.Error](err); isSyntax {
		if bad.Pos.Line == parse.EOF {
			return nil, &script.Error{File: file, Line: strings.Count(strings.TrimSpace(source), "\n") + 1, Message: bad.Message + " at the end of the file"}
		}
		return nil, &script.Error{File: file, Line: bad.Pos.Line, Message: fmt.Sprintf("%s near %q", bad.Message, bad.Token)}
	}
	var proto *lua.FunctionProto
	if err == nil {
		splitAssignments(chunk)
		proto, err = lua.Compile(chunk, file)
	}
	if bad, isCompile := errors.AsType[*lua.CompileError](err); isCompile {
		return nil, &script.Error{File: file, Line: bad.Line, Message: bad.Message}
	}
	if err != nil {
		return nil, &script.Error{File: file, Message: err.Error()}
	}
	return func(env *script.Env) error {
		e := newEngine(env, file)
		if _, raised := e.protect(e.state.NewFunctionFromProto(proto)); raised != nil {
			return e.locate(raised)
		}
		return nil
	}, nil
}

type engine struct {
	state *lua.LState
	file  string

	stacks []*lua.LState // by depth; the first is state
	depth  int           // of protected calls
}

func newEngine(env *script.Env, file string) *engine {
	state := lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: script.MaxCallDepth, MinimizeStackMemory: true,
		RegistrySize: 256, RegistryMaxSize: 1 << 17, RegistryGrowStep: 1024,
	})
	e := &engine{state: state, file: file, stacks: []*lua.LState{state}}
	openLibraries(state, env)
	state.SetGlobal("pcall", state.NewFunction(e.pcall))
	state.SetGlobal("xpcall", state.NewFunction(e.xpcall))
	state.SetGlobal("self", lua.LString(env.Self()))
	for _, f := range script.Functions() {
		state.SetGlobal(f.Name, state.NewFunction(func(state *lua.LState) int {
			result, err := e.callHost(state, env, f)
			if err != nil {
				state.RaiseError("%s", err)
			}
			state.Push(e.value(result))
			return 1
		}))
	}
	state.SetContext(meter{context.Background(), env})
	return e
}

// meter counts instructions: the engine asks its context's Done before each.
type meter struct {
	context.Context
	env *script.Env
}

var spent = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

func (m meter) Done() <-chan struct{} {
	if m.env.Spend(1) {
		return nil
	}
	return spent
}

func (meter) Err() error { return script.ErrTooLong }

func (e *engine) callHost(state *lua.LState, env *script.Env, f script.Function) (result any, err error) {
	args := make([]any, state.GetTop())
	for i := range args {
		if args[i], err = e.export(state.Get(i+1), new(script.Tally), 0); err != nil {
			return nil, err
		}
	}
	return f.Call(env, args)
}

func (e *engine) call(f *lua.LFunction, args []any) (result any, err error) {
	values := make([]lua.LValue, 0, 4) // few enough for the stack
	for _, arg := range args {
		values = append(values, e.value(arg))
	}
	results, raised := e.protect(f, values...)
	if raised != nil {
		return nil, e.locate(raised)
	}
	if len(results) == 0 {
		return nil, nil
	}
	if result, err = e.export(results[0], new(script.Tally), 0); err != nil {
		return nil, &script.Error{File: e.file, Message: err.Error()}
	}
	return result, nil
}

// locate finds the line in the message or, failing that, in the traceback.
func (e *engine) locate(raised *lua.ApiError) error {
	message := plainText(raised.Object).String()
	_, rest, _ := strings.Cut(message+raised.StackTrace, e.file+":")
	digits, _, _ := strings.Cut(rest, ":")
	line, _ := strconv.Atoi(digits)
	message = strings.TrimSpace(strings.TrimPrefix(message, e.file+":"+digits+":"))
	if strings.HasSuffix(message, "stack overflow") {
		message = script.ErrTooDeep.Error()
	}
	return &script.Error{File: e.file, Line: line, Message: message}
}

// value copies a host's value into the engine.
func (e *engine) value(v any) lua.LValue {
	switch v := v.(type) {
	case bool:
		return lua.LBool(v)
	case int64:
		return lua.LNumber(v)
	case float64:
		return lua.LNumber(v)
	case string:
		return lua.LString(v)
	case []byte:
		return lua.LString(v)
	case []any:
		table := e.state.CreateTable(len(v), 0)
		for i, item := range v {
			table.RawSetInt(i+1, e.value(item))
		}
		return table
	case map[string]any:
		table := e.state.CreateTable(0, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			table.RawSetString(key, e.value(v[key]))
		}
		return table
	}
	return lua.LNil
}

// export copies a script's value out of the engine.
func (e *engine) export(v lua.LValue, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case lua.LBool:
		return bool(v), nil
	case lua.LNumber:
		return script.Number(float64(v)), nil
	case lua.LString:
		return string(v), nil
	case *lua.LFunction:
		return script.Callback(func(args ...any) (any, error) { return e.call(v, args) }), nil
	case *lua.LTable:
		return e.exportTable(v, tally, depth)
	}
	return nil, nil
}

// exportTable makes a list of the keys 1 to n, and a map of keys that are text.
func (e *engine) exportTable(table *lua.LTable, tally *script.Tally, depth int) (any, error) {
	list, fields := []any{}, map[string]any{}
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		item, err := e.export(value, tally, depth+1)
		if err != nil {
			return nil, err
		}
		switch name, isText := key.(lua.LString); {
		case isText && len(list) == 0:
			fields[string(name)] = item
		case key == lua.LNumber(len(list)+1) && len(fields) == 0:
			list = append(list, item)
		default:
			return nil, errors.New("a table that leaves a script must have only the keys 1 to n, or only text keys")
		}
	}
	if len(fields) > 0 {
		return fields, nil
	}
	return list, nil
}
