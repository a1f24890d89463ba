package lua

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"

	"github.com/framerail/framerail/stage/script/internal/tree"
)

// splitAssignments rewrites each assignment to several targets. The engine stores into a local
// before it has evaluated the rest, so that "a, b = b, a" would leave both with b's value.
func splitAssignments(chunk []ast.Stmt) {
	split := func(block []ast.Stmt) {
		for i, statement := range block {
			if assign, isAssign := statement.(*ast.AssignStmt); isAssign && len(assign.Lhs) > 1 {
				block[i] = throughTemporaries(assign)
			}
		}
	}
	tree.Walk(chunk, reflect.TypeFor[ast.AssignStmt]().PkgPath(), func(node any) {
		for _, field := range reflect.ValueOf(node).Elem().Fields() {
			if field.Type() == reflect.TypeOf(chunk) {
				split(field.Interface().([]ast.Stmt))
			}
		}
	})
	split(chunk)
}

// throughTemporaries turns "t[k], b = x, y" into "do local T, K, X, Y = t, k, x, y; b = Y; T[K] = X end".
func throughTemporaries(assign *ast.AssignStmt) ast.Stmt {
	locals := at(assign, &ast.LocalAssignStmt{})
	temporary := func() ast.Expr {
		name := "temporary " + strconv.Itoa(len(locals.Names)) // no name in a script has a space in it
		locals.Names = append(locals.Names, name)
		return at(assign, &ast.IdentExpr{Value: name})
	}
	for _, target := range assign.Lhs {
		if field, isField := target.(*ast.AttrGetExpr); isField {
			locals.Exprs = append(locals.Exprs, field.Object, field.Key)
			field.Object, field.Key = temporary(), temporary()
		}
	}
	locals.Exprs = append(locals.Exprs, assign.Rhs...)
	block := []ast.Stmt{locals}
	for _, target := range assign.Lhs {
		block = append(block, at(assign, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{temporary()}}))
	}
	slices.Reverse(block[1:]) // Lua stores from right to left
	return at(assign, &ast.DoBlockStmt{Stmts: block})
}

func at[T ast.PositionHolder](place ast.PositionHolder, node T) T {
	node.SetLine(place.Line())
	node.SetLastLine(place.LastLine())
	return node
}
