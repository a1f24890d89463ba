// Package js runs scripts in JavaScript, in strict mode, on goja.
//
// Date and Math.random are the simulation's, and local time is UTC. There is no eval, and no
// Function constructor, since the code that they make could not be stopped.
package js

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/framerail/framerail/stage/script"
)

// Language is JavaScript, for files that end in .js.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".js" }

func (language) Compile(file, source string) (script.Program, error) {
	tree, err := goja.Parse(file, source, parser.WithDisableSourceMaps) // a source map is read from any path
	if err != nil {
		return nil, locateSyntax(file, err)
	}
	meter(tree)
	program, err := goja.CompileAST(tree, true)
	if err != nil {
		return nil, locateSyntax(file, err)
	}
	return func(env *script.Env) error {
		e := &engine{vm: goja.New(), file: file}
		if err := e.install(env); err != nil {
			return err
		}
		_, err := e.run(func() (goja.Value, error) { return e.vm.RunProgram(program) })
		return err
	}, nil
}

//go:embed prelude.js
var preludeSource string

var prelude = goja.MustCompile("", preludeSource, true)

type engine struct {
	vm       *goja.Runtime
	file     string
	depth    int
	rejected []*goja.Promise // with no handler so far
}

func (e *engine) install(env *script.Env) error {
	vm := e.vm
	vm.SetMaxCallStackSize(script.MaxCallDepth)
	vm.SetRandSource(env.Random)
	vm.SetTimeSource(func() time.Time { return time.Unix(0, int64(env.Time())) })
	vm.SetPromiseRejectionTracker(func(p *goja.Promise, op goja.PromiseRejectionOperation) {
		if e.rejected = slices.DeleteFunc(e.rejected, func(q *goja.Promise) bool { return q == p }); op == goja.PromiseRejectionReject {
			e.rejected = append(e.rejected, p)
		}
	})
	step := vm.ToValue(func(goja.FunctionCall) goja.Value {
		if !env.Spend(stepsPerCheck) {
			vm.Interrupt(script.ErrTooLong)
		}
		return goja.Undefined()
	})
	err := errors.Join(vm.GlobalObject().DefineDataProperty(stepFunction, step, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE), vm.Set("self", env.Self()))
	for _, f := range script.Functions() {
		err = errors.Join(err, vm.Set(f.Name, func(call goja.FunctionCall) goja.Value {
			args, err := e.exportAll(call.Arguments)
			var result any
			if err == nil {
				result, err = f.Call(env, args)
			}
			if err != nil {
				panic(vm.NewGoError(err))
			}
			return e.value(result)
		}))
	}
	if err == nil {
		_, err = vm.RunProgram(prelude)
	}
	return err
}

// run makes one call into the engine.
func (e *engine) run(call func() (goja.Value, error)) (goja.Value, error) {
	e.depth++
	defer func() {
		if e.depth--; e.depth == 0 {
			e.vm.ClearInterrupt()
			e.rejected = nil
		}
	}()
	result, err := call()
	if err == nil && e.depth == 1 && len(e.rejected) > 0 { // an error in an async function would otherwise vanish
		err = e.vm.Try(func() { panic(e.rejected[0].Result()) })
	}
	if err != nil {
		return nil, e.locate(err)
	}
	return result, nil
}

func (e *engine) callback(f goja.Callable) script.Callback {
	return func(args ...any) (exported any, err error) {
		values := make([]goja.Value, len(args))
		for i, arg := range args {
			values[i] = e.value(arg)
		}
		_, err = e.run(func() (goja.Value, error) {
			result, err := f(goja.Undefined(), values...)
			if err != nil || result == nil || goja.IsUndefined(result) {
				return nil, err
			}
			return nil, e.guard(func() (err error) {
				exported, err = e.export(result, new(script.Tally), 0)
				return err
			})
		})
		return exported, err
	}
}

// guard catches what a script throws when f reads one of its values, which may have getters or a toString.
func (e *engine) guard(f func() error) (err error) {
	call, _ := goja.AssertFunction(e.vm.ToValue(func(goja.FunctionCall) goja.Value {
		err = f()
		return goja.Undefined()
	}))
	if _, thrown := call(goja.Undefined()); thrown != nil {
		return thrown
	}
	return err
}

// value copies a host's value into the engine.
func (e *engine) value(v any) goja.Value {
	switch v := v.(type) {
	case []byte:
		return e.vm.ToValue(string(v))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = e.value(item)
		}
		return e.vm.NewArray(items...)
	case map[string]any:
		object := e.vm.NewObject()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			// Defined, not assigned, so that "__proto__" is a key like any other. A new object cannot refuse.
			_ = object.DefineDataProperty(key, e.value(v[key]), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		}
		return object
	}
	return e.vm.ToValue(v)
}

// export copies a script's value out of the engine.
func (e *engine) export(v goja.Value, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil || v == nil {
		return nil, err
	}
	object, isObject := v.(*goja.Object)
	if !isObject {
		switch x := v.Export().(type) {
		case nil, bool, int64, string:
			return x, nil
		case float64:
			return script.Number(x), nil
		}
		return v.String(), nil
	}
	if f, isFunction := goja.AssertFunction(object); isFunction {
		return e.callback(f), nil
	}
	switch object.ClassName() {
	case "Array":
		list := []any{}
		for i := range object.Get("length").ToInteger() {
			item, err := e.export(object.Get(fmt.Sprint(i)), tally, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case "Error", "Date", "RegExp":
		return object.String(), nil
	}
	if tag := object.GetSymbol(goja.SymToStringTag); tag != nil {
		if tag.String() == "Promise" { // what an async callback returns
			return nil, nil
		}
		return nil, fmt.Errorf("a %s cannot leave a script (use an array or a plain object)", tag)
	}
	fields := map[string]any{}
	for _, key := range object.Keys() {
		var err error
		if fields[key], err = e.export(object.Get(key), tally, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (e *engine) exportAll(values []goja.Value) (list []any, err error) {
	list = make([]any, len(values))
	for i, v := range values {
		if list[i], err = e.export(v, new(script.Tally), 0); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// locateSyntax gives a compiler's error its line.
func locateSyntax(file string, err error) error {
	syntax, isSyntax := errors.AsType[*goja.CompilerSyntaxError](err)
	if !isSyntax {
		return &script.Error{File: file, Message: err.Error()}
	}
	located := &script.Error{File: file, Message: syntax.Message}
	if syntax.File != nil {
		located.Line = syntax.File.Position(syntax.Offset).Line
	}
	return located
}

// locate gives an error in a running script its line.
func (e *engine) locate(err error) error {
	located := &script.Error{File: e.file}
	var (
		interrupt *goja.InterruptedError
		overflow  *goja.StackOverflowError
		thrown    *goja.Exception
	)
	switch {
	case errors.As(err, &interrupt):
		thrown, located.Message = &interrupt.Exception, script.ErrTooLong.Error()
	case errors.As(err, &overflow):
		thrown, located.Message = &overflow.Exception, script.ErrTooDeep.Error()
	case !errors.As(err, &thrown):
		located.Message = err.Error()
		return located
	case thrown.Unwrap() != nil:
		located.Message = thrown.Unwrap().Error()
	case e.guard(func() error { located.Message = thrown.Value().String(); return nil }) != nil:
		located.Message = "it threw a value that cannot be shown as text"
	}
	for _, frame := range thrown.Stack() {
		if frame.SrcName() == e.file {
			located.Line = frame.Position().Line
			break
		}
	}
	return located
}
