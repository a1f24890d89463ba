package codec

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

// maxJSONSize bounds the text of one value, which long field names could inflate.
const maxJSONSize = 256 << 20

// AppendJSON appends the first value in src as JSON, and returns the rest of src.
//
// Structs, and maps with string or integer keys, are objects; other maps are
// lists of [key, value]. Byte slices are base64, times are RFC 3339, complex
// numbers are [real, imaginary], and floats that are not finite are the strings
// "NaN", "+Inf" and "-Inf".
func (l *Layout) AppendJSON(dst, src []byte) (out, rest []byte, err error) {
	w := jsonWriter{cursor: cursor{Cursor: Cursor{Src: src}}, layout: l, out: dst}
	w.limit = len(dst) + int(min(1<<20+512*int64(len(src)), maxJSONSize))
	w.value(0)
	if w.Err != nil {
		return dst, nil, w.Err
	}
	return w.out, w.Src, nil
}

type jsonWriter struct {
	cursor
	layout *Layout
	out    []byte
	limit  int
}

func (w *jsonWriter) put(text string) { w.out = append(w.out, text...) }

func (w *jsonWriter) quote(text string) {
	if isPlain(text) { // as field names are, which are most of the output
		w.out = append(append(append(w.out, '"'), text...), '"')
		return
	}
	quoted, _ := json.Marshal(strings.Clone(text)) // A string always marshals; a copy keeps plain ones off the heap.
	w.out = append(w.out, quoted...)
}

// isPlain reports whether encoding/json would escape nothing in text.
func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}

func (w *jsonWriter) base64(data []byte) {
	w.out = append(base64.StdEncoding.AppendEncode(append(w.out, '"'), data), '"')
}

func (w *jsonWriter) value(index int) {
	if len(w.out) > w.limit {
		w.Fail("a value is too large to show as JSON")
		return
	}
	switch t := &w.layout.Types[index]; t.Kind {
	case Bool:
		w.out = strconv.AppendBool(w.out, w.flag())
	case String, Text:
		w.quote(string(w.Text()))
	case Binary:
		w.base64(w.Text())
	case Time:
		w.quote(w.time().Format(time.RFC3339Nano))
	case Array:
		if t.Len == 0 {
			w.empty()
		}
		w.list("[", "]", uint64(t.Len), func(uint64) { w.value(t.Elem) })
	case Struct:
		if len(t.Fields) == 0 {
			w.empty()
		}
		w.list("{", "}", uint64(len(t.Fields)), func(i uint64) {
			w.quote(t.Fields[i].Name)
			w.put(":")
			w.value(t.Fields[i].Type)
		})
	case Pointer, Slice, Map:
		w.reference(t)
	default:
		w.number(t.Kind)
	}
}

// list ends with the input, since every item reads at least one byte.
func (w *jsonWriter) list(opening, closing string, count uint64, item func(uint64)) {
	w.put(opening)
	for i := uint64(0); i < count && w.Err == nil; i++ {
		if i > 0 {
			w.put(",")
		}
		item(i)
	}
	w.put(closing)
}

func (w *jsonWriter) reference(t *Type) {
	header := w.Uvarint()
	if header == 0 || !w.descend() {
		w.put("null")
		return
	}
	switch length := header - 1; {
	case t.Kind == Pointer && length > 0:
		w.Fail("a flag is neither 0 nor 1")
	case t.Kind == Pointer:
		w.value(t.Elem)
	case w.layout.isBytes(t):
		w.base64(w.take(length))
	case t.Kind == Slice:
		w.list("[", "]", length, func(uint64) { w.value(t.Elem) })
	case w.layout.keysAreNames(t):
		quote := ""
		if w.layout.Types[t.Key].Kind.isInteger() {
			quote = `"`
		}
		w.list("{", "}", length, func(uint64) { w.entry(t, quote, quote+":", "") })
	default:
		w.list("[", "]", length, func(uint64) { w.entry(t, "[", ",", "]") })
	}
	w.depth--
}

func (w *jsonWriter) entry(t *Type, before, between, after string) {
	w.put(before)
	w.value(t.Key)
	w.put(between)
	w.value(t.Elem)
	w.put(after)
}

func (w *jsonWriter) number(kind Kind) {
	switch width := kind.width(); {
	case kind.isSigned():
		shift := 64 - 8*width
		w.out = strconv.AppendInt(w.out, int64(w.unsigned(width)<<shift)>>shift, 10)
	case kind.isInteger():
		w.out = strconv.AppendUint(w.out, w.unsigned(width), 10)
	case kind.isFloat():
		w.float(width)
	default:
		w.list("[", "]", 2, func(uint64) { w.float(width / 2) })
	}
}

func (w *jsonWriter) float(width int) {
	bits := w.unsigned(width)
	value := math.Float64frombits(bits)
	if width == 4 {
		value = float64(math.Float32frombits(uint32(bits)))
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		w.quote(strconv.FormatFloat(value, 'g', -1, 64))
		return
	}
	w.out = strconv.AppendFloat(w.out, value, 'g', -1, 8*width)
}
