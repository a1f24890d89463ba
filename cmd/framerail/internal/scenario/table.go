package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/internal/text/tomlerr"
)

// document is a TOML file that knows each key's line, and gathers all its mistakes.
type document struct {
	name     string
	lines    map[string]int // by path, such as "/stage/2/cost"
	mistakes []mistake
}

type mistake struct {
	line int
	text string
}

// table is one table of a document. Each getter refuses a bad value and then
// returns the default, so that reading can go on.
type table struct {
	doc    *document
	path   string
	values map[string]any
	known  []string
}

func parse(name string, source []byte) (*table, error) {
	root := &table{doc: &document{name: name, lines: map[string]int{}}}
	if err := toml.Unmarshal(source, &root.values); err != nil {
		line, cause, ok := tomlerr.Explain(source, err)
		if !ok {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return nil, fmt.Errorf("%s:%d: %s%s", name, line, cause, quoteHint(source, line))
	}
	root.doc.findLines(source)
	return root, nil
}

// quoteHint explains the commonest slip, which is a word or a duration without quotes.
func quoteHint(source []byte, line int) string {
	lines := strings.Split(string(source), "\n")
	code, _, _ := strings.Cut(lines[min(max(line, 1), len(lines))-1], "#")
	key, value, _ := strings.Cut(code, "=")
	value = strings.TrimSpace(value)
	if len(code) > 100 || strings.ContainsAny(value, `"'[{,`) || !strings.ContainsFunc(value, unicode.IsLetter) || value == "true" || value == "false" {
		return ""
	}
	return fmt.Sprintf("; text needs plain quotes, as in %s = %q", text.Plain(strings.TrimSpace(key)), strings.Trim(value, "“”‘’"))
}

func (d *document) findLines(source []byte) {
	var breaks []int
	for at, c := range source {
		if c == '\n' {
			breaks = append(breaks, at)
		}
	}
	note := func(path string, node *unstable.Node) string {
		for keys := node.Key(); keys.Next(); {
			path += "/" + string(keys.Node().Data)
			if before, _ := slices.BinarySearch(breaks, int(keys.Node().Raw.Offset)); d.lines[path] == 0 || node.Kind == unstable.ArrayTable {
				d.lines[path] = before + 1
			}
		}
		return path
	}
	var walk func(path string, node *unstable.Node)
	walk = func(path string, node *unstable.Node) {
		if node.Kind == unstable.KeyValue {
			walk(note(path, node), node.Value())
			return
		}
		for i, children := 0, node.Children(); children.Next(); i++ {
			if node.Kind == unstable.Array {
				walk(fmt.Sprint(path, "/", i), children.Node())
			} else {
				walk(path, children.Node())
			}
		}
	}
	var parser unstable.Parser
	parser.Reset(source)
	section, counts := "", map[string]int{}
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			section = note("", node)
		case unstable.ArrayTable:
			array := note("", node)
			section = fmt.Sprint(array, "/", counts[array])
			d.lines[section] = d.lines[array]
			counts[array]++
		default:
			walk(section, node)
		}
	}
}

// err returns the first mistakes, in the order of the file.
func (d *document) err() error {
	const most = 20
	slices.SortStableFunc(d.mistakes, func(a, b mistake) int { return a.line - b.line })
	var errs []error
	for _, m := range d.mistakes[:min(len(d.mistakes), most)] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", d.name, m.line, m.text))
	}
	return errors.Join(errs...)
}

// refuse notes a mistake at a key, or at the table if it lacks that key.
func (t *table) refuse(key, format string, args ...any) {
	path := t.path + "/" + key
	for t.doc.lines[path] == 0 && path != "" {
		path = path[:strings.LastIndex(path, "/")]
	}
	t.doc.mistakes = append(t.doc.mistakes, mistake{max(t.doc.lines[path], 1), fmt.Sprintf(format, args...)})
}

func (t *table) has(key string) bool { return t.values[key] != nil }

// get reads a key through convert, which says whether it takes the value.
func get[T any](t *table, key, want string, convert func(any) (T, bool)) (zero T) {
	t.known = append(t.known, key)
	if !t.has(key) {
		return zero
	}
	value, ok := convert(t.values[key])
	if !ok {
		t.refuse(key, "%s is %s, but must be %s", key, describe(t.values[key]), want)
		return zero
	}
	return value
}

func describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("%.60q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(value)
}

func is[T any](value any) (T, bool) {
	typed, ok := value.(T)
	return typed, ok
}

// toNumber also takes a number in quotes, as people write it who have just quoted a time.
func toNumber(value any) (float64, bool) {
	switch value := value.(type) {
	case int64:
		return float64(value), true
	case string:
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		return n, err == nil
	}
	return is[float64](value)
}

func (t *table) text(key string) string { return get(t, key, "text in quotes", is[string]) }
func (t *table) flag(key string) bool   { return get(t, key, "true or false", is[bool]) }

func (t *table) number(key string, least, most float64) float64 {
	want := fmt.Sprintf("a number from %v to %s", least, strconv.FormatFloat(most, 'f', -1, 64))
	return get(t, key, want, func(value any) (float64, bool) {
		n, ok := toNumber(value)
		return n, ok && n >= least && n <= most
	})
}

func (t *table) count(key string, least, most int) int {
	return get(t, key, fmt.Sprintf("a whole number from %d to %d", least, most), func(value any) (int, bool) {
		n, ok := toNumber(value)
		return int(n), ok && n == math.Trunc(n) && n >= float64(least) && n <= float64(most)
	})
}

func (t *table) duration(key string, most time.Duration) time.Duration {
	want := fmt.Sprintf(`a time with its unit, such as "50us" or "2ms", up to %v`, most)
	return get(t, key, want, func(value any) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(fmt.Sprint(value)), "")))
		return d, err == nil && d >= 0 && d <= most
	})
}

// choice returns the index of the chosen word.
func (t *table) choice(key string, words ...string) int {
	return get(t, key, `one of "`+strings.Join(words, `", "`)+`"`, func(value any) (int, bool) {
		word, _ := value.(string)
		i := slices.Index(words, strings.ToLower(strings.TrimSpace(word)))
		return i, i >= 0
	})
}

// listOf reads a list, and takes one item for a list of one.
func listOf[T any](value any) (items []T, ok bool) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		typed, ok := item.(T)
		if !ok {
			return nil, false
		}
		items = append(items, typed)
	}
	return items, true
}

func (t *table) names(key string) []string {
	return get(t, key, "a list of names in quotes", listOf[string])
}

func (t *table) tables(key string) (tables []*table) {
	_, single := t.values[key].(map[string]any)
	for i, values := range get(t, key, "tables, each under [["+key+"]]", listOf[map[string]any]) {
		path := fmt.Sprint(t.path, "/", key, "/", i)
		if single {
			path = t.path + "/" + key
		}
		tables = append(tables, &table{doc: t.doc, path: path, values: values})
	}
	return tables
}

// finish refuses the keys that no getter asked for. outer is the top of the file.
func (t *table) finish(what string, outer *table) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		switch {
		case slices.Contains(t.known, key):
		case slices.Contains(outer.known, key):
			t.refuse(key, "%s has no key %q; it belongs at the top, before the first [[...]]", what, key)
		default:
			hint := cmp.Or(suggest.Hint(key, slices.Values(t.known)), "; there are "+strings.Join(t.known, ", "))
			t.refuse(key, "%s has no key %.60q%s", what, key, hint)
		}
	}
}
