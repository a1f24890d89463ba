package state

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
)

// The bytes of a Document are specified in docs/checkpoint-format.md.
const (
	documentMagic = "FRS1"
	maxLayoutSize = 16 << 20
)

// The kinds that a Document's layout has besides those of package codec.
const (
	kindRef     codec.Kind = "ref"
	kindList    codec.Kind = "list"
	kindDynamic codec.Kind = "interface"
	kindAbsent  codec.Kind = "absent"
)

// A Document is values in written form, with the layout of their types.
type Document struct {
	layout  codec.Layout
	records []record
	roots   int
	size    int
	scope   Scope // what a crossing keeps by reference
}

type record struct {
	typ    int
	anchor uint64
	label  string
	data   []byte // empty if the value is found by its label or its anchor
}

type describer struct {
	codec.Layout
	indexes map[*Type]int
}

func (d *describer) index(n *Type, mode mode) int {
	if index, ok := d.indexes[n]; ok {
		return index
	}
	if d.indexes == nil {
		d.indexes = map[*Type]int{}
	}
	index := d.add(codec.Type{})
	d.indexes[n] = index
	var t codec.Type
	switch n.class {
	case leaf:
		t.Kind = n.flat.Layout().Types[0].Kind
	case array:
		t = codec.Type{Kind: codec.Array, Len: n.typ.Len(), Elem: d.index(n.elem, mode)}
	case structure:
		t.Kind = codec.Struct
		for _, f := range n.fields {
			t.Fields = append(t.Fields, codec.Field{Name: f.name, Type: d.fieldIndex(f, mode)})
		}
	case slice:
		t = codec.Type{Kind: kindList, Elem: d.index(n.elem, mode)}
	case selfSaving:
		t.Kind = codec.Binary
	case opaque:
		t.Kind = kindAbsent
	case dynamic:
		t.Kind = kindDynamic
	default:
		t.Kind = kindRef
	}
	if mode == showing && (n.class == function || n.class == dynamic && n.byReference()) {
		t.Kind = codec.Bool
	}
	if n.typ.PkgPath() != "" {
		t.Name = n.typ.String()
	}
	d.Types[index] = t
	return index
}

func (d *describer) fieldIndex(f field, mode mode) int {
	if f.unseen && mode == showing {
		return d.index(TypeOf(reflect.TypeFor[bool]()), mode)
	}
	return d.index(f.typ, mode)
}

func (d *describer) add(t codec.Type) int {
	d.Types = append(d.Types, t)
	return len(d.Types) - 1
}

// document returns what the encoder has written.
func (e *encoder) document(roots int) *Document {
	d, out, maps := &Document{roots: roots, size: len(e.out)}, bytes.Clone(e.out), map[*Type]int{}
	for _, o := range e.objects {
		r := record{anchor: o.anchor, label: o.label, data: out[o.data[0]:o.data[1]]}
		switch {
		case o.external:
		case o.count >= 0:
			r.typ = e.layout.index(o.typ, e.mode)
		default:
			if _, ok := maps[o.typ]; !ok {
				maps[o.typ] = e.layout.add(codec.Type{Kind: codec.Map, Key: e.layout.index(o.typ.key, e.mode), Elem: e.layout.index(o.typ.elem, e.mode)})
			}
			r.typ = maps[o.typ]
		}
		d.records = append(d.records, r)
	}
	d.layout = e.layout.Layout
	return d
}

// Source is what a Document is written from: the roots of some images, as they
// were saved, and more roots, which are read where they are and must not change.
type Source struct {
	Images []*Image
	Roots  []Root
	Scope  Scope
	// Local makes a Document for this process only, which keeps functions by reference.
	Local bool
	// InPlace, with Local, has what is not anchored load at the address that it was saved from.
	InPlace bool
}

// Write returns the source's written form, or an error that names a field.
func (s Source) Write() (*Document, error) {
	e := newEncoder(writing)
	defer e.release()
	if e.scope, e.shadows = s.Scope.joined(), map[place]*block{}; s.Local {
		e.mode, e.inPlace = crossing, s.InPlace
	}
	var roots []Root
	for _, m := range s.Images {
		roots = append(roots, m.roots...)
		for i := range m.blocks {
			e.shadows[m.blocks[i].place] = &m.blocks[i]
		}
	}
	roots = append(roots, s.Roots...)
	if err := e.write(roots, func() { e.found = newAnchors() }); err != nil {
		return nil, err
	}
	d := e.document(len(roots))
	if s.Local {
		d.scope = Scope{e.found}
	}
	return d, nil
}

// Show returns values as a Document to look at or to compare, but not to load.
func Show(roots ...Root) (*Document, error) {
	e := newEncoder(showing)
	defer e.release()
	if e.run(roots); e.err != nil {
		return nil, e.err
	}
	return e.document(len(roots)), nil
}

// Append appends the document's bytes.
func (d *Document) Append(out []byte) []byte {
	layout, _ := json.Marshal(d.layout) // Strings and numbers always marshal.
	out = appendText(append(slices.Grow(out, len(layout)+d.size+16*len(d.records)), documentMagic...), layout)
	out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(d.roots)), uint64(len(d.records)))
	for _, r := range d.records {
		out = appendText(appendText(binary.AppendUvarint(binary.AppendUvarint(out, uint64(r.typ)), r.anchor), r.label), r.data)
	}
	return out
}

// Parse reads untrusted bytes. The Document keeps them, so they must not change.
func Parse(data []byte) (*Document, error) {
	rest, ok := bytes.CutPrefix(data, []byte(documentMagic))
	if !ok {
		return nil, fmt.Errorf("%w: it is not saved state", codec.ErrMalformed)
	}
	c, d := codec.Cursor{Src: rest}, &Document{size: len(data)}
	if layout := c.Text(); len(layout) > maxLayoutSize || json.Unmarshal(layout, &d.layout) != nil {
		c.Fail("its layout cannot be read")
	}
	missing := func(index int) bool { return index < 0 || index >= len(d.layout.Types) }
	for _, t := range d.layout.Types {
		if t.Len < 0 || missing(t.Key) || missing(t.Elem) || slices.ContainsFunc(t.Fields, func(f codec.Field) bool { return missing(f.Type) }) {
			c.Fail("its layout has a length or an index out of range")
		}
	}
	roots, count := c.Uvarint(), c.Uvarint()
	if roots > count || count > uint64(len(c.Src))/4 {
		c.Fail("it cannot hold %d values", count)
	}
	for d.roots = int(roots); c.Err == nil && uint64(len(d.records)) < count; {
		r := record{int(min(c.Uvarint(), maxLayoutSize)), c.Uvarint(), string(c.Text()), c.Text()}
		if d.records = append(d.records, r); missing(r.typ) {
			c.Fail("a value has no type")
		}
	}
	if len(c.Src) > 0 {
		c.Fail("bytes follow its end")
	}
	if c.Err != nil {
		return nil, c.Err
	}
	return d, nil
}

// Names returns the names of the roots.
func (d *Document) Names() (names []string) {
	for _, r := range d.records[:d.roots] {
		names = append(names, r.label)
	}
	return names
}

// Marshal returns the written form of a value. T's own methods are not called, so they can call it.
func Marshal[T any](value *T) ([]byte, error) {
	root := ownRoot(value)
	e := newEncoder(writing)
	defer e.release()
	knowRoot := func() { e.ids[place{root.Addr, TypeOf(root.Type.typ), 1}] = 0 } // so that parts can point back to it
	if err := e.write([]Root{root}, knowRoot); err != nil {
		return nil, err
	}
	return e.document(1).Append(nil), nil
}

// Unmarshal loads what Marshal wrote, which may be untrusted. Fields match by
// name, and one that was not written keeps its value. After an error the value is unchanged.
func Unmarshal[T any](data []byte, value *T) error {
	d, err := Parse(bytes.Clone(data))
	if err != nil {
		return err
	}
	loaded, err := d.Load([]Root{ownRoot(value)}, nil)
	if err == nil && len(loaded.Missing) > 0 {
		err = fmt.Errorf("%w: it does not hold a %T", codec.ErrMalformed, *value)
	}
	if err == nil {
		loaded.Restore()
	}
	return err
}

// Hash returns the hash of a value's fields. It panics if a part that saves itself cannot.
func Hash[T any](value *T) uint64 {
	root := ownRoot(value)
	hash, err := root.Type.Hash(root.Addr, 1)
	if err != nil {
		panic(err)
	}
	return hash
}

func ownRoot[T any](value *T) Root {
	return Root{"value", TypeOf(reflect.TypeFor[T]()).byFields(), unsafe.Pointer(value)}
}

// A cursor reads a Document's values.
type cursor struct {
	codec.Cursor
	depth int
}

// length reads the head of a slice or a map. Each item takes a byte at least.
func (c *cursor) length() (n int, isNil bool) {
	head := c.Uvarint()
	if head > uint64(len(c.Src))+1 {
		c.Fail("%d values cannot fit in what is left", head-1)
		return 0, true
	}
	return int(head) - 1, head == 0
}

// descend enters a value. If it succeeds, the caller decrements depth.
func (c *cursor) descend() bool {
	if c.Err == nil && c.depth >= 4*codec.MaxDepth {
		c.Fail("a value is nested too deep")
	}
	if c.Err == nil {
		c.depth++
	}
	return c.Err == nil
}
