package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/framerail/framerail/internal/text"
)

// graph is the plan as it is drawn: stages in plan order, and then inboxes.
type graph struct {
	Nodes []node `json:"nodes"`
	Edges []edge `json:"edges"`
}

type node struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"` // a stage's, or "inbox"
	Note  string `json:"note"`
	Group string `json:"group,omitempty"`
}

// An edge is a dependency, or the topics that go from one node to another, or both.
type edge struct {
	From    int      `json:"from"`
	To      int      `json:"to"`
	Ordered bool     `json:"ordered"`
	Topics  []string `json:"topics"`
}

// Beyond this, more edges for topics would only hide the dependencies.
const maxTopicEdges = 2000

func (r *Run) graph() (g graph) {
	known := map[[2]int]int{}
	join := func(from, to int) *edge {
		i, ok := known[[2]int{from, to}]
		if !ok {
			i, known[[2]int{from, to}] = len(g.Edges), len(g.Edges)
			g.Edges = append(g.Edges, edge{From: from, To: to})
		}
		return &g.Edges[i]
	}
	writers := map[string][]int{}
	for i, s := range r.Stages {
		g.Nodes = append(g.Nodes, node{s.Name, s.Kind, s.note(), s.Group})
		for _, before := range s.After {
			join(before, i).Ordered = true
		}
		for _, topic := range s.Writes {
			writers[topic] = append(writers[topic], i)
		}
	}
	for _, in := range r.Inboxes {
		writers[in.Topic] = append(writers[in.Topic], len(g.Nodes))
		note := "input inbox"
		if in.Network {
			note = "network inbox"
		}
		g.Nodes = append(g.Nodes, node{in.Name, "inbox", note, ""})
	}
	limit := len(g.Edges) + maxTopicEdges
	for i, s := range r.Stages {
		for _, topic := range s.Reads {
			for _, writer := range writers[topic] {
				if writer != i && len(g.Edges) < limit {
					e := join(writer, i)
					e.Topics = append(e.Topics, topic)
				}
			}
		}
	}
	slices.SortFunc(g.Edges, func(a, b edge) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return g
}

// inGroups visits the nodes, those of each group together, between a call of enter and one of leave.
func (g graph) inGroups(visit func(int, node), enter func(id int, name string), leave func()) {
	paths, order := make([][]string, len(g.Nodes)), make([]int, len(g.Nodes))
	for i, n := range g.Nodes {
		paths[i], order[i] = strings.FieldsFunc(n.Group, func(c rune) bool { return c == '/' }), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(paths[a], paths[b]) })
	var open []string
	groups := 0
	moveTo := func(path []string) {
		for ; len(open) > len(path) || !slices.Equal(open, path[:len(open)]); open = open[:len(open)-1] {
			leave()
		}
		for ; len(open) < len(path); open, groups = path[:len(open)+1], groups+1 {
			enter(groups, path[len(open)])
		}
	}
	for _, i := range order {
		moveTo(paths[i])
		visit(i, g.Nodes[i])
	}
	moveTo(nil)
}

func (s *Stage) note() string {
	var notes []string
	if s.Wall.Count > 0 {
		notes = append(notes, text.Duration(s.Wall.P50))
	}
	if s.Kind != "sync" {
		notes = append(notes, s.Kind)
	}
	if s.Every > 1 {
		notes = append(notes, fmt.Sprint("every ", s.Every))
	}
	return strings.Join(notes, ", ")
}

// label joins lines in a format's own way, with every character that it gives a meaning escaped.
func label(lines []string, lineBreak string, escape func(rune) string) string {
	var out strings.Builder
	for i, line := range slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" }) {
		if i > 0 {
			out.WriteString(lineBreak)
		}
		for _, c := range text.Plain(line) {
			out.WriteString(escape(c))
		}
	}
	return `"` + cmp.Or(out.String(), " ") + `"`
}

func dotLabel(lines ...string) string {
	return label(lines, `\n`, func(c rune) string {
		return cmp.Or(map[rune]string{'"': `\"`, '\\': `\\`, '&': "&amp;"}[c], string(c))
	})
}

func mermaidLabel(lines ...string) string {
	return label(lines, "<br>", func(c rune) string {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(" .,/", c) {
			return string(c)
		}
		return fmt.Sprintf("#%d;", c)
	})
}

// WriteDOT writes the plan for Graphviz. A solid arrow is a dependency, and a
// dashed one carries events or snapshots without one.
func (r *Run) WriteDOT(w io.Writer) error {
	g, out := r.graph(), new(strings.Builder)
	out.WriteString("digraph plan {\n\trankdir=LR\n\tnode [shape=box, style=rounded, fontname=Helvetica]\n\tedge [fontname=Helvetica, fontsize=10]\n")
	shapes := map[string]string{"inbox": ", shape=ellipse", "async": `, style="rounded,dashed"`, "inline": `, style="rounded,bold"`}
	g.inGroups(func(i int, n node) {
		fmt.Fprintf(out, "\tn%d [label=%s%s]\n", i, dotLabel(n.Name, n.Note), shapes[n.Kind])
	}, func(id int, name string) {
		fmt.Fprintf(out, "\tsubgraph cluster%d {\n\tlabel=%s\n", id, dotLabel(name))
	}, func() { out.WriteString("\t}\n") })
	for _, e := range g.Edges {
		style := "dashed"
		if e.Ordered {
			style = "solid"
		}
		fmt.Fprintf(out, "\tn%d -> n%d [label=%s, style=%s]\n", e.From, e.To, dotLabel(e.Topics...), style)
	}
	_, err := io.WriteString(w, out.String()+"}\n")
	return err
}

// WriteMermaid writes what WriteDOT does, as a Mermaid flowchart.
func (r *Run) WriteMermaid(w io.Writer) error {
	g, out := r.graph(), new(strings.Builder)
	out.WriteString("flowchart LR\n")
	g.inGroups(func(i int, n node) {
		shape := "\tn%d(%s)\n"
		if n.Kind == "inbox" {
			shape = "\tn%d([%s])\n"
		}
		fmt.Fprintf(out, shape, i, mermaidLabel(n.Name, n.Note))
	}, func(id int, name string) { fmt.Fprintf(out, "\tsubgraph g%d [%s]\n", id, mermaidLabel(name)) }, func() { out.WriteString("\tend\n") })
	for _, e := range g.Edges {
		arrow := "-.->"
		if e.Ordered {
			arrow = "-->"
		}
		if len(e.Topics) > 0 {
			arrow += "|" + mermaidLabel(e.Topics...) + "|"
		}
		fmt.Fprintf(out, "\tn%d %s n%d\n", e.From, arrow, e.To)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
