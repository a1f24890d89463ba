package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

const mapAdvice = " visits a map in an order that differs in each run; sort the keys, or keep a slice"

// findMapLoops finds the walks over a map whose result may depend on their order.
func (c *checker) findMapLoops() {
	for at := range c.root.Preorder((*ast.RangeStmt)(nil), (*ast.CallExpr)(nil)) {
		if loop, ok := at.Node().(*ast.RangeStmt); ok {
			if m := asMap(c.info.TypeOf(loop.X)); m != nil && !c.anyOrderWillDo(at) {
				c.hazard(loop.X, mapOrder, "range "+types.ExprString(loop.X)+mapAdvice, c.sortKeys(loop, m)...)
			}
			continue
		}
		switch name := c.called(at.Node()); name {
		case "maps.Keys", "maps.Values", "maps.All":
			parent := at.Parent()
			_, ranged := parent.Node().(*ast.RangeStmt)
			user := c.called(parent.Node())
			assign, _ := parent.Parent().Node().(*ast.AssignStmt)
			_, position := parent.ParentEdge()
			if strings.HasPrefix(user, "slices.Sorted") {
				c.findTies(parent.Node().(*ast.CallExpr))
			} else if user != "maps.Collect" && user != "maps.Insert" &&
				(!ranged || !c.anyOrderWillDo(parent)) && (assign == nil || !c.isSortedAfter(parent, assign.Lhs[position])) {
				c.hazard(at.Node(), mapOrder, name+mapAdvice)
			}
		case "(*sync.Map).Range":
			c.hazard(at.Node(), mapOrder, "Range"+mapAdvice)
		}
	}
}

// asMap returns the map that a type is, or that a type parameter is constrained to, or nil.
func asMap(t types.Type) *types.Map {
	switch t := t.Underlying().(type) {
	case *types.Map:
		return t
	case *types.Union:
		return asMap(t.Term(0).Type())
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if m := asMap(embedded); m != nil {
				return m
			}
		}
	}
	return nil
}

// anyOrderWillDo reports whether a loop only does things that commute: it changes
// each entry by itself, counts, takes a maximum, or collects what is sorted afterwards.
func (c *checker) anyOrderWillDo(at inspector.Cursor) bool {
	loop := at.Node().(*ast.RangeStmt)
	if loop.Key == nil {
		return true
	}
	key := c.variable(loop.Key)
	isKey := func(e ast.Expr) bool { name, ok := e.(*ast.Ident); return ok && key != nil && c.variable(name) == key }
	// ownsTarget reports whether only this turn of the loop can write to e.
	ownsTarget := func(e ast.Expr) bool {
		for {
			switch part := ast.Unparen(e).(type) {
			case *ast.Ident:
				return part.Name == "_" || contains(loop, c.info.ObjectOf(part).Pos())
			case *ast.IndexExpr:
				if e = part.X; isKey(part.Index) {
					return true
				}
			case *ast.SelectorExpr:
				e = part.X
			case *ast.StarExpr:
				e = part.X
			default:
				return false
			}
		}
	}

	commutes := true
	updates := map[*types.Var]int{} // how often a variable outside the loop is named by its own updates
	update := func(target ast.Expr, mentions int, ok bool) {
		updates[c.variable(target)] += mentions
		commutes = commutes && ok
	}
	ast.Inspect(loop.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			if !ownsTarget(n.X) {
				update(n.X, 1, true)
			}
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				source := n.Rhs[min(i, len(n.Rhs)-1)]
				call, _ := source.(*ast.CallExpr)
				onItself := call != nil && slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(target) })
				switch name := c.called(source); {
				case ownsTarget(target):
				case n.Tok != token.ASSIGN:
					update(target, 1, isBasic(c.info.TypeOf(target), types.IsInteger) &&
						slices.Contains([]token.Token{token.ADD_ASSIGN, token.SUB_ASSIGN, token.OR_ASSIGN, token.AND_ASSIGN, token.XOR_ASSIGN}, n.Tok))
				case onItself:
					update(target, 2, name == "min" || name == "max" || name == "append" && c.isSortedAfter(at, target))
				default: // a flag, which is set in one place only
					update(target, 1, c.info.Types[source].Value != nil && updates[c.variable(target)] == 0)
				}
			}
		case *ast.CallExpr:
			commutes = commutes && (c.isPure(n) || c.called(n) == "delete" && isKey(n.Args[1]) || isOutput(c.called(n)))
		case *ast.BranchStmt:
			commutes = commutes && n.Tok == token.CONTINUE && n.Label == nil
		case *ast.ReturnStmt, *ast.SendStmt, *ast.GoStmt, *ast.DeferStmt:
			commutes = false
		case *ast.UnaryExpr:
			commutes = commutes && n.Op != token.ARROW
		}
		return commutes
	})
	// Anything else that reads a running total sees the order.
	for v, mentions := range updates {
		for _, use := range c.uses[v] {
			if contains(loop.Body, use.Node().Pos()) {
				mentions--
			}
		}
		commutes = commutes && mentions >= 0
	}
	return commutes
}

func (c *checker) isPure(call *ast.CallExpr) bool {
	if fn := c.callee(call); fn != nil {
		return fn.Pkg() != nil && slices.Contains([]string{"math", "math/bits", "cmp", geomPath}, fn.Pkg().Path())
	}
	return c.info.Types[call.Fun].IsType() || slices.Contains([]string{"len", "cap", "min", "max", "append", "make", "new"}, c.called(call))
}

// isSortedAfter reports whether the function around at goes on to sort list.
func (c *checker) isSortedAfter(at inspector.Cursor, list ast.Expr) bool {
	for function := range functionsAround(at) {
		for later := range function.Preorder((*ast.CallExpr)(nil)) {
			call, name := later.Node().(*ast.CallExpr), c.called(later.Node())
			if call.Pos() >= at.Node().End() && (strings.HasPrefix(name, "slices.Sort") || strings.HasPrefix(name, "sort.")) &&
				len(call.Args) > 0 && types.ExprString(call.Args[0]) == types.ExprString(list) {
				c.findTies(call)
				return true
			}
		}
		break
	}
	return false
}

// identifying matches the names of what is taken to differ between any two items.
var identifying = regexp.MustCompile(`(?i)(id|key|name|path|index|seq|sequence|serial|number|entity|seat|string)(\(\))?$`)

// findTies reports a sort of a map's entries that compares just one thing about them, such as a score.
func (c *checker) findTies(sort *ast.CallExpr) {
	compare, ok := sort.Args[len(sort.Args)-1].(*ast.FuncLit)
	if !ok || len(compare.Body.List) != 1 {
		return
	}
	result, ok := compare.Body.List[0].(*ast.ReturnStmt)
	if !ok || len(result.Results) != 1 {
		return
	}
	var by ast.Expr
	switch e := result.Results[0].(type) {
	case *ast.BinaryExpr:
		if e.Op == token.LSS || e.Op == token.GTR || e.Op == token.SUB {
			by = e.X
		}
	case *ast.CallExpr:
		if c.called(e) == "cmp.Compare" && len(e.Args) == 2 {
			by = e.Args[0]
		}
	}
	switch e := by.(type) {
	case nil, *ast.Ident:
		return
	case *ast.IndexExpr:
		if types.ExprString(e.X) == types.ExprString(sort.Args[0]) {
			return
		}
	}
	if text := types.ExprString(by); !identifying.MatchString(text) && c.hazards[by] == nil {
		c.hazard(by, mapOrder, "items with the same "+text+" stay in a map's order, which differs in each run; break ties by the key")
	}
}

// sortKeys offers to visit the keys in order, where that cannot change what the loop sees.
func (c *checker) sortKeys(loop *ast.RangeStmt, m *types.Map) []analysis.SuggestedFix {
	safe := loop.Tok == token.DEFINE && isBasic(m.Key(), types.IsInteger|types.IsString) && c.variable(loop.X) != nil
	ast.Inspect(loop, func(n ast.Node) bool {
		name, _ := n.(*ast.Ident)
		safe = safe && c.called(n) != "delete" && c.called(n) != "clear" && (name == nil || name.Name != "key" || c.text(loop.Key) != "_")
		return safe
	})
	if !safe {
		return nil
	}
	slicesPkg, edits := c.importing(loop, "slices")
	mapsPkg, more := c.importing(loop, "maps")
	key, of := c.text(loop.Key), c.text(loop.X)
	if key == "_" {
		key = "key"
	}
	head := "_, " + key + " := range " + slicesPkg + "Sorted(" + mapsPkg + "Keys(" + of + ")) {"
	if loop.Value != nil && c.text(loop.Value) != "_" {
		head += "\n" + c.text(loop.Value) + " := " + of + "[" + key + "];"
	}
	edits = append(append(more, edits...), analysis.TextEdit{Pos: loop.Key.Pos(), End: loop.Body.Lbrace + 1, NewText: []byte(head)})
	return []analysis.SuggestedFix{fix("Visit the keys in order", edits...)}
}
