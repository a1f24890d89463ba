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
	globals := globalsFor(source)
	return func(env *script.Env) error {
		e := newEngine(env, file, globals)
		if _, raised := e.protect(e.state.NewFunctionFromProto(proto)); raised != nil {
			return e.locate(raised)
		}
		return nil
	}, nil
}

// engine is also its state's context.
type engine struct {
	context.Context
	env   *script.Env
	state *lua.LState
	file  string

	stacks []*lua.LState // by depth; the first is state
	depth  int           // of protected calls
}

func newEngine(env *script.Env, file string, globals globals) *engine {
	state := lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: script.MaxCallDepth, MinimizeStackMemory: true,
		RegistrySize: 128, RegistryMaxSize: 1 << 17, RegistryGrowStep: 1024,
	})
	e := &engine{Context: context.Background(), env: env, state: state, file: file, stacks: []*lua.LState{state}}
	globals.install(state)
	state.SetGlobal("self", lua.LString(env.Self()))
	state.SetContext(e)
	return e
}

// engineOf serves the functions that all engines share.
func engineOf(state *lua.LState) *engine { return state.Context().(*engine) }

var spent = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

// Done counts instructions: the state asks its context before each.
func (e *engine) Done() <-chan struct{} {
	if e.env.Spend(1) {
		return nil
	}
	return spent
}

func (*engine) Err() error { return script.ErrTooLong }

func hostFunction(f script.Function) lua.LGFunction {
	return func(state *lua.LState) int {
		e, args := engineOf(state), make([]any, state.GetTop())
		var err error
		for i := 0; i < len(args) && err == nil; i++ {
			args[i], err = e.export(state.Get(i+1), new(script.Tally), 0)
		}
		var result any
		if err == nil {
			result, err = f.Call(e.env, args)
		}
		if err != nil {
			state.RaiseError("%s", err)
		}
		state.Push(e.value(result))
		return 1
	}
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
