package vet

import (
	"bytes"
	"go/ast"
	"go/printer"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// Fixes need not be formatted, nor remove an import that they leave unused: drivers do both.

func fix(message string, edits ...analysis.TextEdit) analysis.SuggestedFix {
	return analysis.SuggestedFix{Message: message, TextEdits: edits}
}

func insert(at token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: at, End: at, NewText: []byte(text)}
}

func replace(n ast.Node, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: n.Pos(), End: n.End(), NewText: []byte(text)}
}

// text returns the source of n, which unlike types.ExprString leaves nothing out.
func (c *checker) text(n ast.Node) string {
	var b bytes.Buffer
	_ = printer.Fprint(&b, c.Fset, n) // a Buffer does not fail
	return b.String()
}

// lookup returns what name means at n, or nil.
func (c *checker) lookup(n ast.Node, name string) types.Object {
	_, obj := c.Pkg.Scope().Innermost(n.Pos()).LookupParent(name, n.Pos())
	return obj
}

// importing returns the prefix for a package's names at n, and the edit that imports it if one is needed.
func (c *checker) importing(n ast.Node, path string) (prefix string, edits []analysis.TextEdit) {
	file := c.Files[slices.IndexFunc(c.Files, func(f *ast.File) bool { return f.FileStart <= n.Pos() && n.Pos() < f.FileEnd })]
	for _, spec := range file.Imports {
		if name := c.info.PkgNameOf(spec); name != nil && name.Imported().Path() == path && c.lookup(n, name.Name()) == name {
			return name.Name() + ".", nil
		}
	}
	name, spec := path[strings.LastIndex(path, "/")+1:], strconv.Quote(path)
	if c.lookup(n, name) != nil {
		for c.lookup(n, name) != nil {
			name += "pkg"
		}
		spec = name + " " + spec
	}
	edit := insert(file.Name.End(), "\n\nimport "+spec)
	if decl, ok := file.Decls[0].(*ast.GenDecl); ok && decl.Tok == token.IMPORT && decl.Rparen.IsValid() {
		if edit = insert(decl.Rparen, spec+"\n"); !strings.Contains(path, ".") {
			edit = insert(decl.Lparen+1, "\n"+spec)
		}
	}
	return name + ".", []analysis.TextEdit{edit}
}

// setupName returns the name of a function's *stage.Setup, or "".
func (c *checker) setupName(function ast.Node) string {
	if s := c.parameter(function, "Setup"); s != nil && s.Name() != "_" {
		return s.Name()
	}
	return ""
}

func funcType(function ast.Node) *ast.FuncType {
	if decl, ok := function.(*ast.FuncDecl); ok {
		return decl.Type
	}
	return function.(*ast.FuncLit).Type
}
