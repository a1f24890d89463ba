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

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/tree"
)

// Language is Starlark, for files that end in .star.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".star" }

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

func (language) Compile(file, source string) (script.Program, error) {
	parsed, err := dialect.Parse(file, source, 0)
	if err == nil {
		err = tree.CheckDepth(parsed, syntaxPackage)
	}
	if err != nil {
		return script.Program{}, locate(file, err)
	}
	unsaveable := judge(parsed)
	if err := meter(parsed, tree.Mentions(source)("set")); err != nil {
		return script.Program{}, locate(file, err)
	}
	used := starlark.StringDict{} // an engine gets only the globals that the file uses
	program, err := starlark.FileProgram(parsed, func(name string) bool {
		if globals.Has(name) || hookOf(name) != nil {
			used[name] = globals[name]
			return true
		}
		return false
	})
	if err != nil {
		return script.Program{}, locate(file, err)
	}
	return script.Program{Unsaveable: unsaveable, Start: func(env *script.Env) error {
		e := newEngine(env, file)
		own := maps.Clone(used)
		for name := range used {
			if pass := hookOf(name); pass != nil {
				own[name] = &hook{engine: e, pass: pass}
			}
		}
		own["self"] = starlark.String(env.Self())
		return e.run(func() error {
			_, err := program.Init(&e.thread, own) // unlike ExecFile, Init freezes nothing
			return err
		})
	}}, nil
}

type engine struct {
	env    *script.Env
	file   string
	thread starlark.Thread

	paid       uint64 // the thread's count of steps, when they were last paid for
	unpaid     int    // steps since then that are not the script's own
	operand    operand
	comparand  comparand
	searchable searchable
	held       []starlark.Value // by comprehensions under way
}

const engineKey = "engine"

func newEngine(env *script.Env, file string) *engine {
	e := &engine{env: env, file: file}
	e.operand.engine, e.comparand.engine, e.searchable.engine, e.thread.OnMaxSteps = e, e, e, e.check
	e.thread.SetLocal(engineKey, e)
	env.SetCensus(e.measure)
	return e
}

func engineOf(thread *starlark.Thread) *engine { return thread.Local(engineKey).(*engine) }

// run makes one call into the engine.
func (e *engine) run(call func() error) error {
	e.settle()
	err := call()
	if !e.settle() && err == nil {
		err = e.env.Halted()
	}
	e.thread.Uncancel() // a caller that is halted too is stopped at its next check
	if e.thread.CallStackDepth() == 0 {
		e.held = nil
	}
	if err != nil {
		return locate(e.file, err)
	}
	return nil
}

// globals is shared by every engine, each of which has a self of its own.
var globals = func() starlark.StringDict {
	globals := starlark.StringDict{"self": starlark.None, "math": portableMath()}
	for name, pay := range functionCosts {
		globals[name] = guarded(starlark.Universe[name].(*starlark.Builtin), pay)
	}
	for _, f := range script.Functions() {
		globals[f.Name] = starlark.NewBuiltin(f.Name, func(thread *starlark.Thread, _ *starlark.Builtin, values starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			if len(named) > 0 {
				return nil, fmt.Errorf("%s takes no named arguments (give them in order)", f.Name)
			}
			e := engineOf(thread)
			e.settle()
			tally := e.env.Tally()
			args, err := e.exportList(values, &tally, -1)
			if err != nil {
				return nil, err
			}
			result, err := f.Call(e.env, args)
			return e.value(result), err
		})
	}
	return globals
}()

type callback struct {
	engine   *engine
	function starlark.Callable
}

func (c callback) Function() any { return c.function }

func (c callback) Call(args ...any) (result any, err error) {
	e, values := c.engine, make(starlark.Tuple, len(args))
	for i, arg := range args {
		values[i] = e.value(arg)
	}
	err = e.run(func() error {
		returned, err := starlark.Call(&e.thread, c.function, fit(c.function, values), nil)
		if err == nil {
			tally := e.env.Tally()
			result, err = e.export(returned, &tally, 0)
		}
		return err
	})
	return result, err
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
