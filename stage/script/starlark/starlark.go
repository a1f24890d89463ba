// Package starlark runs scripts in Starlark, a dialect of Python.
//
// They may use while, recursion, sets and the math module, but not load. A
// function cannot assign to a global: change a global dict or list, or use put.
package starlark

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.starlark.net/lib/math"
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
)

// Language is Starlark, for files that end in .star.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".star" }

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

func (language) Compile(file, source string) (script.Program, error) {
	used := starlark.StringDict{} // an engine gets only the globals that the file uses
	_, program, err := starlark.SourceProgramOptions(dialect, file, source, func(name string) bool {
		if globals.Has(name) {
			used[name] = globals[name]
		}
		return globals.Has(name)
	})
	if err != nil {
		return nil, locate(file, err)
	}
	return func(env *script.Env) error {
		e := &engine{env: env, file: file}
		e.thread.OnMaxSteps = e.meter
		e.thread.SetMaxExecutionSteps(stepsPerCheck)
		e.thread.SetLocal(engineKey, e)
		own := maps.Clone(used)
		own["self"] = starlark.String(env.Self())
		if _, err := program.Init(&e.thread, own); err != nil { // unlike ExecFile, Init freezes nothing
			return locate(file, err)
		}
		return nil
	}, nil
}

type engine struct {
	env    *script.Env
	file   string
	thread starlark.Thread
}

const stepsPerCheck = 32

func (e *engine) meter(thread *starlark.Thread) {
	switch {
	case !e.env.Spend(stepsPerCheck):
		thread.Cancel(script.ErrTooLong.Error())
	case thread.CallStackDepth() > script.MaxCallDepth:
		thread.Cancel(script.ErrTooDeep.Error())
	}
	thread.SetMaxExecutionSteps(thread.ExecutionSteps() + stepsPerCheck)
}

const engineKey = "engine"

// globals is shared by every engine, each of which has a self of its own.
var globals = func() starlark.StringDict {
	globals := starlark.StringDict{"self": starlark.None, "math": math.Module}
	for _, f := range script.Functions() {
		globals[f.Name] = starlark.NewBuiltin(f.Name, func(thread *starlark.Thread, _ *starlark.Builtin, values starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			if len(named) > 0 {
				return nil, fmt.Errorf("%s takes no named arguments (give them in order)", f.Name)
			}
			e := thread.Local(engineKey).(*engine)
			args, err := e.exportList(values, new(script.Tally), -1)
			if err != nil {
				return nil, err
			}
			result, err := f.Call(e.env, args)
			return value(result), err
		})
	}
	return globals
}()

func (e *engine) callback(f starlark.Callable) script.Callback {
	return func(args ...any) (any, error) {
		values := make(starlark.Tuple, len(args))
		for i, arg := range args {
			values[i] = value(arg)
		}
		defer e.thread.Uncancel() // a caller that is out of steps too is stopped at its next check
		returned, err := starlark.Call(&e.thread, f, fit(f, values), nil)
		var result any
		if err == nil {
			result, err = e.export(returned, new(script.Tally), 0)
		}
		if err != nil {
			return nil, locate(e.file, err)
		}
		return result, nil
	}
}

// fit drops spare arguments and gives None for missing ones, as the other languages do.
func fit(f starlark.Callable, args starlark.Tuple) starlark.Tuple {
	function, written := f.(*starlark.Function)
	if !written {
		return args
	}
	positional := function.NumParams() - function.NumKwonlyParams()
	if function.HasKwargs() {
		positional--
	}
	if function.HasVarargs() {
		positional--
	} else {
		args = args[:min(len(args), positional)]
	}
	for len(args) < positional && function.ParamDefault(len(args)) == nil {
		args = append(args, starlark.None)
	}
	return args
}

// locate gives one of the engine's errors its line.
func locate(file string, err error) error {
	if failed, ran := errors.AsType[*starlark.EvalError](err); ran {
		located := &script.Error{File: file, Message: strings.TrimPrefix(failed.Msg, "Starlark computation cancelled: ")}
		for _, frame := range failed.CallStack { // the innermost comes last
			if frame.Pos.Filename() == file && frame.Pos.Line > 0 {
				located.Line = int(frame.Pos.Line)
			}
		}
		return located
	}
	if bad, isSyntax := errors.AsType[syntax.Error](err); isSyntax {
		return &script.Error{File: file, Line: int(bad.Pos.Line), Message: bad.Msg}
	}
	if bad, unresolved := errors.AsType[resolve.ErrorList](err); unresolved {
		return &script.Error{File: file, Line: int(bad[0].Pos.Line), Message: bad[0].Msg}
	}
	return &script.Error{File: file, Message: err.Error()}
}
