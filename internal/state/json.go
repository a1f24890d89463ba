package state

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/framerail/framerail/internal/codec"
)

// maxJSONSize bounds the text of one root, which long field names could inflate.
const maxJSONSize = 1 << 30

// AppendJSON appends the value of a root, by its index in Names, much as
// codec.Layout.AppendJSON does. A value that has been shown already is
// {"$same": n}, and one that is kept by name is {"$shared": name}.
func (d *Document) AppendJSON(out []byte, root int) ([]byte, error) {
	w := jsonWriter{doc: d, out: out, limit: len(out) + int(min(1<<20+512*int64(d.size), maxJSONSize))}
	if w.object(root); w.Err != nil {
		return out, w.Err
	}
	return w.out, nil
}

type jsonWriter struct {
	cursor
	doc      *Document
	out      []byte
	limit    int
	shown    map[int]int // the order in which objects were shown
	skipping bool        // only the cursor matters
}

func (w *jsonWriter) put(text string) { w.out = append(w.out, text...) }

func (w *jsonWriter) quote(text string) {
	quoted, _ := json.Marshal(text) // A string always marshals.
	w.out = append(w.out, quoted...)
}

func (w *jsonWriter) object(id int) {
	rec := &w.doc.records[id]
	order, shown := w.shown[id]
	switch {
	case len(rec.data) == 0:
		w.put(`{"$shared":`)
		w.quote(rec.label)
		w.put("}")
	case shown:
		w.put(`{"$same":` + strconv.Itoa(order) + "}")
	case w.depth > codec.MaxDepth: // far along a linked list
		w.put(`"…"`)
	default:
		if w.shown == nil {
			w.shown = map[int]int{}
		}
		rest := w.Src
		w.shown[id], w.Src = len(w.shown), rec.data
		if w.value(rec.typ); w.Err == nil {
			w.Src = rest
		}
	}
}

func (w *jsonWriter) value(index int) {
	if w.skipping {
		w.out = w.out[:0]
	} else if len(w.out) > w.limit {
		w.Fail("a value is too large to show as JSON")
	}
	if !w.descend() {
		return
	}
	switch t := &w.doc.layout.Types[index]; t.Kind {
	case codec.Struct:
		w.items("{", "}", len(t.Fields), func(i int) {
			w.quote(t.Fields[i].Name)
			w.put(":")
			w.value(t.Fields[i].Type)
		})
		w.filler(len(t.Fields))
	case codec.Array:
		w.items("[", "]", t.Len, func(int) { w.value(t.Elem) })
		w.filler(t.Len)
	case codec.Binary:
		w.binary(w.Text())
	case kindDynamic:
		w.dynamic()
	case kindRef, kindAbsent, codec.Pointer:
		w.reference(t)
	case kindList, codec.Slice, codec.Map:
		w.collection(t)
	default:
		w.scalar(t)
	}
	w.depth--
}

// filler reads the byte that stands for an empty struct or array.
func (w *jsonWriter) filler(items int) {
	if items == 0 {
		w.Uvarint()
	}
}

// items ends with the input, since every item reads at least one byte.
func (w *jsonWriter) items(opening, closing string, count int, item func(int)) {
	w.put(opening)
	for i := 0; i < count && w.Err == nil; i++ {
		if i > 0 {
			w.put(",")
		}
		item(i)
	}
	w.put(closing)
}

func (w *jsonWriter) scalar(t *codec.Type) {
	layout := codec.Layout{Types: []codec.Type{{Kind: t.Kind}}}
	err := layout.Validate()
	if err != nil {
		w.Fail("%v", err)
	} else if w.out, w.Src, err = layout.AppendJSON(w.out, w.Src); err != nil {
		w.Refuse(err)
	}
}

// binary shows what a type wrote of itself, which is often a Document too.
func (w *jsonWriter) binary(data []byte) {
	const longestPrefix = 16 // a type may put its own mark and version first
	if at := bytes.Index(data[:min(len(data), longestPrefix+len(documentMagic))], []byte(documentMagic)); at >= 0 && !w.skipping {
		if doc, err := Parse(data[at:]); err == nil && doc.roots == 1 {
			inner := jsonWriter{cursor: cursor{depth: w.depth}, doc: doc, out: w.out, limit: w.limit}
			if inner.object(0); inner.Err == nil {
				w.out = inner.out
				return
			}
		}
	}
	w.out = append(base64.StdEncoding.AppendEncode(append(w.out, '"'), data), '"')
}

func (w *jsonWriter) dynamic() {
	if len(w.Text()) == 0 {
		w.put("null")
	} else if index := w.Uvarint(); index < uint64(len(w.doc.layout.Types)) {
		w.value(int(index))
	} else {
		w.Fail("a value has no type")
	}
}

func (w *jsonWriter) reference(t *codec.Type) {
	switch id := w.Uvarint(); {
	case id == 0 || t.Kind == kindAbsent:
		w.put("null")
	case t.Kind == codec.Pointer:
		w.value(t.Elem)
	case id > uint64(len(w.doc.records)):
		w.Fail("a reference leads nowhere")
	case !w.skipping:
		w.object(int(id - 1))
	}
}

func (w *jsonWriter) collection(t *codec.Type) {
	count, isNil := w.length()
	if !isNil && t.Kind == kindList {
		w.listPlace()
	}
	switch key := string(w.doc.layout.Types[t.Key].Kind); {
	case isNil:
		w.put("null")
	case t.Kind != codec.Map:
		w.items("[", "]", count, func(int) { w.value(t.Elem) })
	case key == "string" || key == "text" || strings.HasPrefix(key, "uint") || strings.HasPrefix(key, "int") && key != string(kindDynamic):
		quote := map[bool]string{true: `"`}[strings.Contains(key, "int")]
		w.items("{", "}", count, func(int) {
			w.put(quote)
			w.value(t.Key)
			w.put(quote + ":")
			w.value(t.Elem)
		})
	default:
		w.items("[", "]", count, func(int) {
			w.items("[", "]", 2, func(i int) { w.value([]int{t.Key, t.Elem}[i]) })
		})
	}
}

// A Difference is the first place in which two values differ.
type Difference struct {
	Path          string // such as ".players[3].Score"; empty for the whole value
	First, Second string // as JSON; empty where there is nothing
}

// Diff compares two JSON texts, in the order in which they are written.
func Diff(first, second []byte) (d Difference, differ bool) {
	for differ = !bytes.Equal(first, second); differ; {
		a, b := members(first), members(second)
		if len(first) == 0 || len(second) == 0 || first[0] != second[0] || a == nil && b == nil {
			break
		}
		i := 0
		for i < min(len(a), len(b)) && a[i].step == b[i].step && bytes.Equal(a[i].value, b[i].value) {
			i++
		}
		if i == len(a) && i == len(b) {
			break
		}
		step := append(a[i:len(a):len(a)], b[i:]...)[0].step
		if i < len(b) && find(a, b[i].step) == nil {
			step = b[i].step
		}
		d.Path, first, second = d.Path+step, find(a, step), find(b, step)
	}
	d.First, d.Second = string(first), string(second)
	return d, differ
}

type member struct {
	step  string
	value json.RawMessage
}

func find(list []member, step string) []byte {
	for _, m := range list {
		if m.step == step {
			return m.value
		}
	}
	return nil
}

// members splits an object or an array, and returns nil for anything else.
func members(text []byte) (list []member) {
	in := json.NewDecoder(bytes.NewReader(text))
	opening, _ := in.Token()
	for opening == json.Delim('{') || opening == json.Delim('[') {
		m := member{step: fmt.Sprintf("[%d]", len(list))}
		if !in.More() {
			break
		}
		if opening == json.Delim('{') {
			key, _ := in.Token()
			m.step = stepOf(fmt.Sprint(key))
		}
		if in.Decode(&m.value) != nil {
			break
		}
		list = append(list, m)
	}
	return list
}

func stepOf(key string) string {
	if _, err := strconv.ParseInt(key, 10, 64); err == nil {
		return "[" + key + "]"
	}
	if key == "" || strings.ContainsAny(key, " .[]\"\\/-") {
		return "[" + strconv.Quote(key) + "]"
	}
	return "." + key
}
