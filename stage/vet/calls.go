package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

var (
	clocks = []string{
		"time.Now", "time.Since", "time.Until", "time.After", "time.AfterFunc", "time.Tick", "time.NewTimer", "time.NewTicker",
		module + "/pipeline.Clock", stagePath + "/input.Now",
	}
	// inGeom are the functions of package math that geom has a portable twin of.
	inGeom = strings.Fields(`Sin Cos Sincos Tan Asin Acos Atan Atan2 Exp Exp2 Expm1 Log Log2 Log10 Log1p
		Pow Hypot Cbrt Sinh Cosh Tanh Asinh Acosh Atanh Gamma`)
	otherMath    = strings.Fields("Erf Erfc Erfinv Erfcinv Lgamma J0 J1 Jn Y0 Y1 Yn")
	exactComplex = strings.Fields("Conj Inf IsInf IsNaN NaN")
)

// findCalls finds the uses of the wall clock, of global randomness and of unportable maths.
func (c *checker) findCalls() {
	for at := range c.root.Preorder((*ast.SelectorExpr)(nil)) {
		use := at.Node().(*ast.SelectorExpr)
		obj := c.info.Uses[use.Sel]
		if obj == nil || obj.Pkg() == nil {
			continue
		}
		fn, _ := obj.(*types.Func)
		pkg, name := obj.Pkg().Path(), obj.Name()
		short, isRand := obj.Pkg().Name()+"."+name, pkg == "math/rand" || pkg == "math/rand/v2"
		switch {
		case pkg == "crypto/rand", fn != nil && !c.library && fn.FullName() == "hash/maphash.MakeSeed":
			c.hazard(use, randomness, short+" differs in each run; take a source from Setup.Rand")
		case fn == nil:
		case slices.Contains(clocks, fn.FullName()):
			if !c.startsStopwatch(at) {
				c.hazard(use, wallClock, short+" reads the wall clock; use Frame.Time or stage.Timers, or post the time to an inbox")
			}
		case isRand && fn.Signature().Recv() == nil && !strings.HasPrefix(name, "New"):
			c.hazard(use, randomness, short+" differs in each run; take a source from Setup.Rand", c.useOwnSource(at, fn)...)
		case isRand && (name == "NormFloat64" || name == "ExpFloat64"):
			c.hazard(use, unportable, name+" calls math.Log and math.Exp, which differ between machines; derive it from Float64 with geom.Log")
		case pkg == "math" && slices.Contains(inGeom, name):
			geom, edits := c.importing(use, geomPath)
			c.hazard(use, unportable, short+" differs between machines; use geom."+name, fix("Use geom."+name, append(edits, replace(use, geom+name))...))
		case pkg == "math" && slices.Contains(otherMath, name), pkg == "math/cmplx" && !slices.Contains(exactComplex, name):
			c.hazard(use, unportable, short+" differs between machines; build it from package geom's functions, or use a table")
		}
	}
}

// startsStopwatch reports whether use is the time.Now of a local variable that goes only
// to time.Since. What matters then is where that result goes, which may be just a log.
func (c *checker) startsStopwatch(use inspector.Cursor) bool {
	assign, ok := use.Parent().Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || c.called(use.Parent().Node()) != "time.Now" {
		return false
	}
	v := c.variable(assign.Lhs[0])
	return v != nil && v.Kind() == types.LocalVar &&
		!slices.ContainsFunc(c.uses[v], func(at inspector.Cursor) bool { return c.called(at.Parent().Node()) != "time.Since" })
}

// useOwnSource offers Setup.Rand in place of the global source, where a Setup is in scope.
func (c *checker) useOwnSource(use inspector.Cursor, fn *types.Func) []analysis.SuggestedFix {
	const name = "random"
	if fn.Pkg().Path() != "math/rand/v2" || fn.Name() == "N" || c.lookup(use.Node(), name) != nil {
		return nil
	}
	for function := range functionsAround(use) {
		if c.parameter(function.Node(), "Chunk") != nil {
			break // chunks must not share a source
		}
		if s := c.setupName(function.Node()); s != "" && c.info.Scopes[funcType(function.Node())].Lookup(name) == nil {
			return []analysis.SuggestedFix{fix("Use Setup.Rand",
				insert(body(function.Node()).Lbrace+1, "\n"+name+" := "+s+".Rand();"), replace(use.Node(), name+"."+fn.Name()))}
		}
	}
	return nil
}
