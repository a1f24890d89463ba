// Package js runs scripts in JavaScript, in strict mode, on goja.
//
// Date and Math.random are the simulation's, and local time is UTC. There is no eval, and no
// Function constructor, since the code that they make could not be stopped.
package js

import (
	"errors"
	"regexp"
	"slices"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/tree"
)

// Language is JavaScript, for files that end in .js.
var Language script.Language = language{}

type language struct{}

func (language) Extension() string { return ".js" }

var bigIntLiteral = regexp.MustCompile(`\b\d\w*n\b|Big(Int|Uint)`)

func (language) Compile(file, source string) (script.Program, error) {
	parsed, err := goja.Parse(file, source, parser.WithDisableSourceMaps) // a source map is read from any path
	if err == nil {
		err = tree.CheckDepth(parsed, astPackage)
	}
	if err != nil {
		return script.Program{}, locateSyntax(file, err)
	}
	unsaveable, m := judge(file, parsed), meter{bigInts: bigIntLiteral.MatchString(source)}
	var program *goja.Program
	if err = m.rewrite(parsed); err == nil {
		program, err = goja.CompileAST(parsed, true)
	}
	if err != nil {
		return script.Program{}, locateSyntax(file, err)
	}
	globals := globalsFor(source, &m)
	return script.Program{Unsaveable: unsaveable, Start: func(env *script.Env) error {
		e := &engine{env: env, vm: goja.New(), file: file}
		if err := e.install(globals); err != nil {
			return err
		}
		_, err := e.run(func() (goja.Value, error) { return e.vm.RunProgram(program) })
		return err
	}}, nil
}

type engine struct {
	env      *script.Env
	vm       *goja.Runtime
	file     string
	depth    int
	rejected []*goja.Promise // with no handler so far

	stringify   native    // the engine's own
	nesting     int       // of guarded calls
	joins       []*joined // under way
	matching    matching
	growth      growth
	sparse      map[*goja.Object]sparseShape // as they were at their last store in this call
	delegations int                          // by yield*, begun and not ended in this call
	held        []any                        // values that only the library's Go code has
}

// run makes one call into the engine.
func (e *engine) run(call func() (goja.Value, error)) (goja.Value, error) {
	e.depth++
	defer func() {
		if e.depth--; e.depth == 0 {
			e.vm.ClearInterrupt()
			e.rejected, e.held, e.delegations, e.sparse = nil, nil, 0, nil
			e.matching = matching{literals: e.matching.literals}
		}
	}()
	result, err := call()
	if !e.payForGrowth() && err == nil {
		err = e.env.Halted()
	}
	if err == nil && e.depth == 1 && len(e.rejected) > 0 { // an error in an async function would otherwise vanish
		err = e.vm.Try(func() { panic(e.rejected[0].Result()) })
	}
	if err != nil {
		return nil, e.locate(err)
	}
	return result, nil
}

func (e *engine) trackRejection(p *goja.Promise, op goja.PromiseRejectionOperation) {
	if op == goja.PromiseRejectionReject {
		e.rejected = append(e.rejected, p)
	} else if i := slices.Index(e.rejected, p); i >= 0 {
		e.rejected = slices.Delete(e.rejected, i, i+1)
	}
	e.env.Spend(stepsOfAPromise) // the script's next step halts it, if need be
}

type callback struct {
	engine   *engine
	function *goja.Object
	call     goja.Callable
}

func (c callback) Function() any { return c.function }

func (c callback) Call(args ...any) (exported any, err error) {
	e, values := c.engine, make([]goja.Value, len(args))
	for i, arg := range args {
		values[i] = e.value(arg)
	}
	_, err = e.run(func() (goja.Value, error) {
		result, err := c.call(goja.Undefined(), values...)
		if err != nil || result == nil || goja.IsUndefined(result) {
			return nil, err
		}
		exported, err = e.exportResult(result)
		return nil, err
	})
	return exported, err
}

func (e *engine) exportResult(result goja.Value) (any, error) {
	if _, isObject := result.(*goja.Object); !isObject {
		return e.exportOne(result)
	}
	var exported any
	err := e.protect(func() (err error) {
		exported, err = e.exportOne(result)
		return err
	})
	return exported, err
}

// protect catches what a script throws when f reads one of its values, which may have getters or a toString.
func (e *engine) protect(f func() error) (err error) {
	call, _ := goja.AssertFunction(e.vm.ToValue(func(goja.FunctionCall) goja.Value {
		err = f()
		return goja.Undefined()
	}))
	if _, thrown := call(goja.Undefined()); thrown != nil {
		return thrown
	}
	return err
}

// locateSyntax gives a compiler's error its line.
func locateSyntax(file string, err error) error {
	bad, isSyntax := errors.AsType[*goja.CompilerSyntaxError](err)
	if !isSyntax {
		return &script.Error{File: file, Message: err.Error()}
	}
	located := &script.Error{File: file, Message: bad.Message}
	if bad.File != nil {
		located.Line = bad.File.Position(bad.Offset).Line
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
		thrown, located.Message = &interrupt.Exception, e.env.Halted().Error()
	case errors.As(err, &overflow):
		thrown, located.Message = &overflow.Exception, script.ErrTooDeep.Error()
	case !errors.As(err, &thrown):
		located.Message = err.Error()
		return located
	case thrown.Unwrap() != nil:
		located.Message = thrown.Unwrap().Error()
	case e.protect(func() error { located.Message = thrown.Value().String(); return nil }) != nil:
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
