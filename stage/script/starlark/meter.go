package starlark

// The engine counts instructions, but one instruction can take any time and memory. So the
// operands and results of those that may are passed through hooks, as in "made[x[1:]]".
// Indexing is the engine's cheapest way to run Go code.

import (
	"reflect"

	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script/internal/tree"
)

// The hooks. No identifier can shadow a name with a space in it.
const (
	madeHook      = "new value"
	sliceHook     = "new slice"
	keyHook       = "new key"
	indexedHook   = "indexed value"
	searchedHook  = "right of in"
	pairsHook     = "pairs of a dict"
	shownHook     = "shown value"
	addendHook    = "right of plus"
	factorHook    = "right of times"
	extensionHook = "right of plus equals"
	methodHook    = "costly method"
	keptHook      = "comprehension item"
	doneHook      = "comprehension result"
)

// comparedHook names the hook for the right of a comparison.
func comparedHook(op syntax.Token) string { return "right of " + op.String() }

// predeclared begins the names under which the hooks arrive. A file copies them to globals, which are quicker to read.
const predeclared = "predeclared "

var syntaxPackage = reflect.TypeFor[syntax.File]().PkgPath()

func through(hook string, at syntax.Position, e syntax.Expr) syntax.Expr {
	return &syntax.IndexExpr{X: &syntax.Ident{NamePos: at, Name: hook}, Lbrack: at, Y: e, Rbrack: at}
}

func isLiteral(e syntax.Expr) bool { _, is := e.(*syntax.Literal); return is }

func isNumber(e syntax.Expr) bool {
	literal, isLiteral := e.(*syntax.Literal)
	return isLiteral && (literal.Token == syntax.INT || literal.Token == syntax.FLOAT)
}

// meter rewrites a file. If it has no sets, fewer operators are costly.
func meter(file *syntax.File, hasSets bool) error {
	targets := map[any]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		if assignment, isAssignment := node.(*syntax.AssignStmt); isAssignment {
			syntax.Walk(assignment.LHS, func(target syntax.Node) bool {
				targets[target] = true
				_, isCall := target.(*syntax.CallExpr)
				return !isCall
			})
		}
		return true
	})
	defer declareHooks(file)
	return tree.Rewrite(file, syntaxPackage, func(node any) any {
		switch n := node.(type) {
		case *syntax.AssignStmt:
			n.RHS = rightOperand(n.Op, n.OpPos, n.RHS, hasSets)
			if name, isName := n.LHS.(*syntax.Ident); isName && n.Op == syntax.LTLT_EQ {
				shift := &syntax.BinaryExpr{X: new(*name), OpPos: n.OpPos, Op: syntax.LTLT, Y: n.RHS}
				n.Op, n.RHS = syntax.EQ, through(madeHook, n.OpPos, shift)
			}
		case *syntax.BinaryExpr:
			if isComparison(n.Op) {
				if !isLiteral(n.X) && !isLiteral(n.Y) { // the engine hands a hook both operands of &, but not of a comparison
					n.Op, n.Y = syntax.AMP, through(comparedHook(n.Op), n.OpPos, n.Y)
				}
				return n
			}
			if n.Y = rightOperand(n.Op, n.OpPos, n.Y, hasSets); n.Op == syntax.PIPE || n.Op == syntax.LTLT || n.Op == syntax.PERCENT && !isNumber(n.Y) {
				return through(madeHook, n.OpPos, n)
			}
		case *syntax.CallExpr:
			for _, arg := range n.Args {
				if spread, isUnary := arg.(*syntax.UnaryExpr); isUnary && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
					spread.X = through(madeHook, spread.OpPos, spread.X)
				}
			}
		case *syntax.SliceExpr:
			return through(sliceHook, n.Lbrack, n)
		case *syntax.IndexExpr:
			if !isLiteral(n.Y) {
				n.X = through(indexedHook, n.Lbrack, n.X)
			}
		case *syntax.DictExpr:
			for _, item := range n.List {
				if entry := item.(*syntax.DictEntry); !isLiteral(entry.Key) {
					entry.Key = through(keyHook, entry.Colon, entry.Key)
				}
			}
			return through(madeHook, n.Lbrace, n)
		case *syntax.DotExpr:
			if methodCosts[n.Name.Name] != nil && !targets[n] {
				return through(methodHook, n.Dot, n)
			}
		case *syntax.Comprehension:
			entry, isDict := n.Body.(*syntax.DictEntry)
			if isDict {
				n.Curly, n.Body = false, &syntax.TupleExpr{List: []syntax.Expr{entry.Key, entry.Value}}
			}
			n.Body = through(keptHook, n.Lbrack, n.Body)
			if isDict {
				return through(pairsHook, n.Lbrack, through(doneHook, n.Lbrack, n))
			}
			return through(doneHook, n.Lbrack, n)
		}
		return node
	})
}

func declareHooks(file *syntax.File) {
	var declarations []syntax.Stmt
	declared := map[string]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		if name, isName := node.(*syntax.Ident); isName && hooks[name.Name] != nil && !declared[name.Name] {
			declared[name.Name] = true
			declarations = append(declarations, &syntax.AssignStmt{
				Op: syntax.EQ, LHS: new(*name), RHS: &syntax.Ident{NamePos: name.NamePos, Name: predeclared + name.Name},
			})
		}
		return true
	})
	file.Stmts = append(declarations, file.Stmts...)
}

func isComparison(op syntax.Token) bool { return syntax.LT <= op && op <= syntax.NEQ }

func rightOperand(op syntax.Token, at syntax.Position, y syntax.Expr, hasSets bool) syntax.Expr {
	hook := ""
	switch op {
	case syntax.STAR, syntax.STAR_EQ:
		return through(factorHook, at, y)
	case syntax.PLUS:
		hook = addendHook
	case syntax.PLUS_EQ:
		hook = extensionHook
	case syntax.PERCENT, syntax.PERCENT_EQ:
		hook = shownHook
	case syntax.IN, syntax.NOT_IN:
		hook = searchedHook
	case syntax.PIPE_EQ:
		hook = madeHook
	case syntax.MINUS, syntax.AMP, syntax.CIRCUMFLEX, syntax.MINUS_EQ, syntax.AMP_EQ, syntax.CIRCUMFLEX_EQ:
		if hasSets {
			hook = madeHook
		}
	default:
	}
	if hook == "" || isNumber(y) {
		return y
	}
	return through(hook, at, y)
}
