// Package starlark runs scripts in Starlark, a dialect of Python.
//
// They may use while, recursion, sets and the math module, but not load. A
// function cannot assign to a global: change a global dict or list, or use put.
package starlark

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
	_, program, err := starlark.SourceProgramOptions(dialect, file, source, new(engine).globals("").Has)
	if err != nil {
		return nil, locate(file, err)
	}
	return func(env *script.Env) error {
		e := &engine{env: env, file: file}
		e.thread.OnMaxSteps = e.meter
		e.thread.SetMaxExecutionSteps(stepsPerCheck)
		if _, err := program.Init(&e.thread, e.globals(env.Self())); err != nil { // unlike ExecFile, Init freezes nothing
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

func (e *engine) globals(self string) starlark.StringDict {
	globals := starlark.StringDict{"self": starlark.String(self), "math": math.Module}
	for _, f := range script.Functions() {
		globals[f.Name] = starlark.NewBuiltin(f.Name, func(_ *starlark.Thread, _ *starlark.Builtin, values starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			if len(named) > 0 {
				return nil, fmt.Errorf("%s takes no named arguments (give them in order)", f.Name)
			}
			args, err := e.exportList(values, new(script.Tally), -1)
			if err != nil {
				return nil, err
			}
			result, err := f.Call(e.env, args)
			return value(result), err
		})
	}
	return globals
}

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

// object is a dict whose keys can also be read as attributes: hit.speed.
type object struct{ *starlark.Dict }

func (object) Type() string { return "object" }

func (o object) Attr(name string) (starlark.Value, error) {
	if field, found, _ := o.Get(starlark.String(name)); found {
		return field, nil
	}
	return o.Dict.Attr(name)
}

func (o object) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return o.Dict.CompareSameType(op, other.(object).Dict, depth)
}

// String does not show the contents. The engine's guard against a value that contains itself knows only its own types.
func (o object) String() string {
	return fmt.Sprint("<object with the keys ", starlark.NewList(o.Keys()), ">")
}

// value copies a host's value into the engine.
func value(v any) starlark.Value {
	switch v := v.(type) {
	case bool:
		return starlark.Bool(v)
	case int64:
		return starlark.MakeInt64(v)
	case float64:
		return starlark.Float(v)
	case string:
		return starlark.String(v)
	case []byte:
		return starlark.String(v)
	case []any:
		items := make([]starlark.Value, len(v))
		for i, item := range v {
			items[i] = value(item)
		}
		return starlark.NewList(items)
	case map[string]any:
		dict := starlark.NewDict(len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			_ = dict.SetKey(starlark.String(key), value(v[key])) // a new dict takes any text
		}
		return object{dict}
	}
	return starlark.None
}

// export copies a script's value out of the engine.
func (e *engine) export(v starlark.Value, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		if small, fits := v.Int64(); fits {
			return small, nil
		}
		return float64(v.Float()), nil
	case starlark.Float:
		return script.Number(float64(v)), nil
	case starlark.String:
		return string(v), nil
	case starlark.Callable:
		return e.callback(v), nil
	case starlark.IterableMapping:
		return e.exportDict(v, tally, depth)
	case starlark.Iterable:
		return e.exportList(v, tally, depth)
	}
	return nil, fmt.Errorf("a %s cannot leave a script (use numbers, text, lists and dicts)", v.Type())
}

func (e *engine) exportList(items starlark.Iterable, tally *script.Tally, depth int) ([]any, error) {
	list := []any{}
	for item := range starlark.Elements(items) {
		exported, err := e.export(item, tally, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, exported)
	}
	return list, nil
}

func (e *engine) exportDict(dict starlark.IterableMapping, tally *script.Tally, depth int) (fields map[string]any, err error) {
	fields = map[string]any{}
	for key, item := range starlark.Entries(dict) {
		name, isText := key.(starlark.String)
		if !isText {
			return nil, fmt.Errorf("a dict that leaves a script must have only text keys, and this has the key %.40s", key)
		}
		if fields[string(name)], err = e.export(item, tally, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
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
