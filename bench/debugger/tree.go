package debugger

import "slices"

// pageSize is how many parts of one value the page shows at a time.
const pageSize = 100

// A treeRequest says which parts of two states the page has open.
type treeRequest struct {
	Open        map[string]int // by path: the first part to show
	ChangedOnly bool
	Reveal      string // a path to open the way to
	Search      string // if set, the rows are what matches
}

// A row is one line of the page's tree. Its values are text, since JavaScript's numbers cannot hold them all.
type row struct {
	Path    string `json:"path"`
	Name    string `json:"name"`
	Depth   int    `json:"depth"`
	First   string `json:"first"`
	Second  string `json:"second"`
	Changed bool   `json:"changed"`
	Number  bool   `json:"number"`
	Parts   int    `json:"parts"`
	// Listed is how many of its parts there are to page through, if it is open.
	Listed int `json:"listed"`
}

type tree struct {
	Rows []row          `json:"rows"`
	Open map[string]int `json:"open"`
	More bool           `json:"more"` // of a search

	changedOnly bool
	reveal      path
}

func rowOf(path string, depth int, p pair) row {
	_, number := p.b.Float()
	return row{Path: path, Name: p.name, Depth: depth, First: p.a.String(), Second: p.b.String(), Changed: !same(p.a, p.b), Number: number, Parts: max(p.a.Len(), p.b.Len())}
}

func (q treeRequest) tree(a, b *Value) *tree {
	t := &tree{Rows: []row{}, Open: q.Open, changedOnly: q.ChangedOnly}
	if t.Open == nil {
		t.Open = map[string]int{}
	}
	states := slices.Concat(a.names(), b.names())
	slices.Sort(states)
	states = slices.Compact(states)
	if q.Search == "" {
		t.reveal, _ = parseWholePath(q.Reveal, states) // or else there is nothing to reveal
		t.addParts("", 0, a, b, true)
		return t
	}
	var found []string
	found, t.More = (&Moment{After: b}).Search(q.Search, pageSize)
	if p, err := parseWholePath(q.Search, states); err == nil && len(p) > 1 && p.in(b) != nil {
		found = []string{p.String()}
	}
	for _, text := range found {
		p, _ := parseWholePath(text, states) // it has just been made
		r := rowOf(text, 0, pair{text, p.in(a), p.in(b)})
		r.Parts = 0
		t.Rows = append(t.Rows, r)
	}
	return t
}

// addParts adds a page of the parts of a value, and returns how many there are to list.
func (t *tree) addParts(path string, depth int, a, b *Value, onTheWay bool) int {
	onTheWay = onTheWay && depth < len(t.reveal)
	var listed []pair
	for p := range pairs(a, b) {
		wanted := onTheWay && p.name == t.reveal[depth]
		if wanted {
			t.Open[path] = len(listed) / pageSize * pageSize
		}
		if wanted || !t.changedOnly || !same(p.a, p.b) {
			listed = append(listed, p)
		}
	}
	shown := listed
	if depth > 0 {
		first := min(max(t.Open[path], 0), max(len(listed)-1, 0)/pageSize*pageSize)
		t.Open[path], shown = first, listed[first:min(first+pageSize, len(listed))]
	}
	for _, p := range shown {
		inner, at := extend(path, p.name), len(t.Rows)
		t.Rows = append(t.Rows, rowOf(inner, depth, p))
		leads := onTheWay && p.name == t.reveal[depth]
		if _, open := t.Open[inner]; t.Rows[at].Parts > 0 && (open || leads && depth+1 < len(t.reveal)) {
			parts := t.addParts(inner, depth+1, p.a, p.b, leads)
			t.Rows[at].Listed = parts
		}
	}
	return len(listed)
}
