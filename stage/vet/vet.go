// Package vet is a static checker for simulation stages. It reports what would make a
// run differ from one time or one machine to the next, and state that a checkpoint would miss.
//
// Run it as 'framerail vet ./...', or give [Analyzer] to any go/analysis driver.
// docs/vet.md says what it reports, and how to silence a line.
package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer checks the code that a package's simulation stages reach.
var Analyzer = &analysis.Analyzer{
	Name:      "framerail",
	Doc:       "report code that keeps a simulation stage from giving the same result every time",
	URL:       "https://" + module + "/blob/main/docs/vet.md",
	Requires:  []*analysis.Analyzer{inspect.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
	Run:       run,
}

const (
	module    = "github.com/framerail/framerail"
	stagePath = module + "/stage"
	geomPath  = module + "/stage/geom"
	directive = "//framerail:ignore"
)

// The kinds of finding, which are the diagnostics' categories.
const (
	mapOrder   = "map"
	wallClock  = "clock"
	randomness = "random"
	fusing     = "fused"
	unportable = "math"
	undeclared = "state"
)

// summary is what a caller in another package needs to know of a function.
type summary struct {
	Hazards []cause // at most one of each kind
	Adds    []int   // the parameters that it adds to something, if it may be inlined
	Writes  []int   // the parameters that it writes through; the receiver is -1
}

// cause is a finding in a function, or in one that it calls.
type cause struct{ Kind, Text string }

func (*summary) AFact() {}

// checker is the analysis of one package.
type checker struct {
	*analysis.Pass
	*index

	// library is set for a package of another module. That reads the clock and walks maps for its own
	// logs and caches, and all of a large one leads to all the rest, so only what is plain is reported.
	library bool

	silenced map[line]bool
	hazards  map[ast.Node][]analysis.Diagnostic // these are reported if a stage reaches the node
	regions  map[ast.Node]*region
	adds     map[*types.Var]bool
	written  map[*types.Var][]path
}

type line struct {
	file   *token.File
	number int
}

func run(pass *analysis.Pass) (any, error) {
	// The standard library's hazards are listed by name. Its import paths have no dot, but nor may a module's.
	if first, _, _ := strings.Cut(pass.Pkg.Path(), "/"); !strings.Contains(first, ".") && isStandard(pass) {
		return nil, nil
	}
	c := &checker{
		Pass: pass, index: newIndex(pass.TypesInfo, pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()),
		hazards: map[ast.Node][]analysis.Diagnostic{}, regions: map[ast.Node]*region{},
		library: pass.Module != nil && pass.Module.Version != "",
	}
	c.readDirectives()
	c.findCalls()
	c.findMapLoops()
	c.findFusing()
	c.summariseWrites()

	simulation, eachFrame := c.findStages()
	var found []analysis.Diagnostic
	for node := range simulation {
		found = append(found, c.region(node).hazards...)
	}
	found = append(found, c.findUndeclared(eachFrame)...)
	slices.SortFunc(found, func(a, b analysis.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos, b.Pos), cmp.Compare(a.End, b.End), cmp.Compare(a.Message, b.Message))
	})
	for _, d := range slices.CompactFunc(found, func(a, b analysis.Diagnostic) bool {
		return a.Pos == b.Pos && a.End == b.End && a.Message == b.Message
	}) {
		if !strings.HasSuffix(c.Fset.File(d.Pos).Name(), "_test.go") {
			c.Report(d)
		}
	}
	// The ready-made packages are held to the same bits by their own tests.
	if !isOurs(pass.Pkg) && pass.Pkg.Name() != "main" {
		c.exportSummaries()
	}
	return nil, nil
}

func isStandard(pass *analysis.Pass) bool {
	return pass.Pkg.Path() != "command-line-arguments" && (pass.Module == nil || slices.Contains([]string{"", "std", "cmd"}, pass.Module.Path))
}

// isOurs reports whether pkg is one of Framerail's, or with within, is under one of those folders.
func isOurs(pkg *types.Package, within ...string) bool {
	if pkg == nil {
		return false
	}
	rest, ours := strings.CutPrefix(pkg.Path()+"/", module+"/")
	return ours && (within == nil || slices.ContainsFunc(within, func(folder string) bool { return strings.HasPrefix(rest, folder+"/") }))
}

// readDirectives finds the lines that comments silence: the comment's own, or if it
// stands alone the next, or if it is a function's doc comment all of the function.
func (c *checker) readDirectives() {
	c.silenced = map[line]bool{}
	for _, file := range c.Files {
		for _, group := range file.Comments {
			i := slices.IndexFunc(group.List, func(comment *ast.Comment) bool { return strings.HasPrefix(comment.Text, directive) })
			if i < 0 {
				continue
			}
			own, last := c.lineOf(group.List[i].Pos()), c.lineOf(group.End()).number+1
			ast.Inspect(file, func(n ast.Node) bool {
				switch decl, _ := n.(*ast.FuncDecl); {
				case n == nil || n == ast.Node(group):
					return false
				case decl != nil && decl.Doc == group:
					last = c.lineOf(decl.End()).number
				case n.Pos() < group.Pos() && c.lineOf(n.Pos()) == own:
					last = own.number
				}
				return true
			})
			for ; own.number <= last; own.number++ {
				c.silenced[own] = true
			}
		}
	}
}

func (c *checker) lineOf(pos token.Pos) line {
	file := c.Fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

func (c *checker) isSilenced(n ast.Node) bool {
	return len(c.silenced) > 0 && c.silenced[c.lineOf(n.Pos())]
}

// hazard notes a finding at n. A message is a cause, a semicolon and the way out.
func (c *checker) hazard(n ast.Node, kind, message string, fixes ...analysis.SuggestedFix) {
	if !c.isSilenced(n) {
		c.hazards[n] = append(c.hazards[n], analysis.Diagnostic{Pos: n.Pos(), End: n.End(), Category: kind, Message: message, SuggestedFixes: fixes})
	}
}

func (c *checker) summaryOf(fn *types.Func) (s summary) {
	if fn != nil && fn.Pkg() != nil && fn.Pkg() != c.Pkg {
		c.ImportObjectFact(fn.Origin(), &s)
	}
	return s
}

func (c *checker) exportSummaries() {
	first := c.firstHazards()
	for fn, decl := range c.funcs {
		if !fn.Exported() {
			continue
		}
		var s summary
		for _, d := range first[decl] {
			if !c.library || d.Category != wallClock && d.Category != mapOrder {
				at := c.Fset.Position(d.Pos)
				s.Hazards = append(s.Hazards, cause{d.Category, fmt.Sprintf("%s:%d: %s", filepath.Base(at.Filename), at.Line, d.Message)})
			}
		}
		for i, param := range parameters(fn.Signature()) {
			if c.adds[param] {
				s.Adds = append(s.Adds, i)
			}
			if !c.library && c.written[param] != nil {
				s.Writes = append(s.Writes, i)
			}
		}
		if len(s.Hazards)+len(s.Adds)+len(s.Writes) > 0 {
			c.ExportObjectFact(fn, &s)
		}
	}
}
