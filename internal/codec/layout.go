package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A Kind says how a type is encoded. Numbers go by their Go names, with a
// width: "int8" to "int64", "uint8" to "uint64", "float32", "float64",
// "complex64" and "complex128".
type Kind string

// The kinds other than numbers.
const (
	Bool    Kind = "bool"
	String  Kind = "string"
	Array   Kind = "array"
	Slice   Kind = "slice"
	Map     Kind = "map"
	Pointer Kind = "pointer"
	Struct  Kind = "struct"
	Time    Kind = "time"
	Text    Kind = "text"
	Binary  Kind = "binary"
)

// width is the size of a bool or a number, and 0 for other kinds.
func (k Kind) width() int {
	switch k {
	case Bool, "int8", "uint8":
		return 1
	case "int16", "uint16":
		return 2
	case "int32", "uint32", "float32":
		return 4
	case "int64", "uint64", "float64", "complex64":
		return 8
	case "complex128":
		return 16
	}
	return 0
}

func (k Kind) isSigned() bool  { return k.width() > 0 && k[0] == 'i' }
func (k Kind) isInteger() bool { return k.width() > 0 && (k[0] == 'i' || k[0] == 'u') }
func (k Kind) isFloat() bool   { return k == "float32" || k == "float64" }

// A Layout describes an encoding without the Go type, and is stored as JSON.
// One that comes from outside must pass Validate before any other use.
type Layout struct {
	// Types starts with the described type. Types refer to each other by index.
	Types []Type `json:"types"`
}

// A Type is one entry of a Layout.
type Type struct {
	Kind   Kind    `json:"kind"`
	Name   string  `json:"name,omitempty"` // for people; not compared
	Len    int     `json:"len,omitempty"`  // Array
	Key    int     `json:"key,omitempty"`  // Map
	Elem   int     `json:"elem,omitempty"` // Array, Slice, Map, Pointer
	Fields []Field `json:"fields,omitempty"`
}

// A Field is one field of a struct.
type Field struct {
	Name string `json:"name"`
	Type int    `json:"type"`
}

func describe(root reflect.Type) *Layout {
	layout := &Layout{}
	indexes := map[reflect.Type]int{}
	var add func(reflect.Type) int
	add = func(t reflect.Type) int {
		if index, ok := indexes[t]; ok {
			return index
		}
		indexes[t] = len(layout.Types)
		layout.Types = append(layout.Types, Type{})
		entry := Type{Kind: kindOf(t)}
		if t.PkgPath() != "" {
			entry.Name = t.String()
		}
		switch entry.Kind {
		case Array:
			entry.Len, entry.Elem = t.Len(), add(t.Elem())
		case Slice, Pointer:
			entry.Elem = add(t.Elem())
		case Map:
			entry.Key, entry.Elem = add(t.Key()), add(t.Elem())
		case Struct:
			for field := range t.Fields() {
				if !isOmitted(field) {
					entry.Fields = append(entry.Fields, Field{field.Name, add(field.Type)})
				}
			}
		}
		layout.Types[indexes[t]] = entry
		return indexes[t]
	}
	add(root)
	return layout
}

// maxNesting limits structs and arrays directly inside one another. With
// MaxDepth it bounds the stack of everything that walks a layout.
const maxNesting = 32

// Validate reports whether l describes a type that could exist, within limits.
func (l *Layout) Validate() error {
	if l == nil || len(l.Types) == 0 {
		return errors.New("the layout is empty")
	}
	missing := func(index int) bool { return index < 0 || index >= len(l.Types) }
	for i, t := range l.Types {
		switch t.Kind {
		case String, Array, Slice, Map, Pointer, Struct, Time, Text, Binary:
		default:
			if t.Kind.width() == 0 {
				return fmt.Errorf("layout type %d has the unknown kind %.40q", i, t.Kind)
			}
		}
		if t.Len < 0 || missing(t.Key) || missing(t.Elem) || slices.ContainsFunc(t.Fields, func(f Field) bool { return missing(f.Type) }) {
			return fmt.Errorf("layout type %d has a length or an index out of range", i)
		}
	}
	heights := make([]int, len(l.Types))
	for i := range l.Types {
		if l.height(i, 0, heights) > maxNesting {
			return fmt.Errorf("structs and arrays are nested more than %d deep", maxNesting)
		}
	}
	return nil
}

// height returns the nesting of type i, or more than maxNesting if it holds itself.
func (l *Layout) height(i, above int, known []int) int {
	if known[i] > 0 {
		return known[i]
	}
	known[i] = maxNesting + 1
	if above > maxNesting {
		return known[i]
	}
	below := 0
	switch t := l.Types[i]; {
	case t.Kind == Array && t.Len > 0:
		below = l.height(t.Elem, above+1, known)
	case t.Kind == Struct:
		for _, field := range t.Fields {
			below = max(below, l.height(field.Type, above+1, known))
		}
	}
	known[i] = below + 1
	return known[i]
}

// Diff returns nil if l, this program's layout, encodes as other does, with
// the same field names. Otherwise it names the first field that differs; where
// says whose other is, as in "in the journal".
func (l *Layout) Diff(other *Layout, where string) error {
	// A queue, since the walk of two recursive layouts can be very long.
	type pair struct {
		ours, theirs int
		path         string
	}
	queue := []pair{{path: l.Types[0].Name}}
	if queue[0].path == "" {
		queue[0].path = "value"
	}
	seen := map[[2]int]bool{{}: true}
	push := func(ours, theirs int, path string) {
		if !seen[[2]int{ours, theirs}] {
			seen[[2]int{ours, theirs}] = true
			queue = append(queue, pair{ours, theirs, path[max(0, len(path)-maxPathLength):]})
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		ours, theirs, path := l.Types[queue[0].ours], other.Types[queue[0].theirs], queue[0].path
		if ours.Kind != theirs.Kind || ours.Len != theirs.Len {
			return fmt.Errorf("%s is %s in this program but %s %s", path, ours.shape(), theirs.shape(), where)
		}
		switch ours.Kind {
		case Pointer:
			push(ours.Elem, theirs.Elem, path)
		case Array, Slice:
			push(ours.Elem, theirs.Elem, path+"[]")
		case Map:
			push(ours.Key, theirs.Key, path+"[key]")
			push(ours.Elem, theirs.Elem, path+"[]")
		case Struct:
			if err := diffFields(ours.Fields, theirs.Fields, path, where); err != nil {
				return err
			}
			for i, field := range ours.Fields {
				push(field.Type, theirs.Fields[i].Type, path+"."+field.Name)
			}
		}
	}
	return nil
}

const maxPathLength = 200

func (t Type) shape() string {
	if t.Kind == Array {
		return fmt.Sprintf("an array of %d", t.Len)
	}
	return string(t.Kind)
}

func diffFields(ours, theirs []Field, path, where string) error {
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i < len(ours) && i < len(theirs) && ours[i].Name == theirs[i].Name:
		case i < len(ours) && !hasField(theirs[i:], ours[i].Name):
			return fmt.Errorf("field %s.%s is in this program but not %s", path, ours[i].Name, where)
		case !hasField(ours[i:], theirs[i].Name):
			return fmt.Errorf("field %s.%.200s is %s but not in this program", path, theirs[i].Name, where)
		default:
			return fmt.Errorf("field %s.%s comes earlier in this program than %s", path, ours[i].Name, where)
		}
	}
	return nil
}

func hasField(fields []Field, name string) bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name })
}

// keysAreNames reports whether a map is a JSON object, and not a list of pairs.
func (l *Layout) keysAreNames(t *Type) bool {
	key := l.Types[t.Key].Kind
	return key == String || key == Text || key.isInteger()
}

func (l *Layout) isBytes(t *Type) bool { return t.Kind == Slice && l.Types[t.Elem].Kind == "uint8" }
