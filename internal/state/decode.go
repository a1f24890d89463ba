package state

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/framerail/framerail/internal/codec"
)

// Loading may allocate this much, and this many times the size of its input.
const baseAllowance, allowancePerByte = 64 << 20, 512

// Loaded is a Document that has been read and checked. Nothing of the program's
// has changed until Restore is called, which must be done once at most.
type Loaded struct {
	Image
	Missing []string // roots that the document lacks
	Notes   []string // fields that only one side has
}

// Load reads the roots' values. What the scope has an anchor for is loaded in place.
func (d *Document) Load(roots []Root, scope Scope) (_ *Loaded, err error) {
	r := newDecoder(&d.layout, d.size)
	r.doc, r.scope, r.objects = d, slices.Concat(scope, d.scope).joined(), make([]place, len(d.records))
	defer r.recover(&err)
	ids := map[string]int{}
	for id, name := range d.Names() {
		ids[name] = id
	}
	var missing []Root
	for _, root := range roots {
		if id, ok := ids[root.Name]; ok && r.objects[id].typ == nil {
			r.objects[id] = place{root.Addr, root.Type, 1}
			r.queue = append(r.queue, pending{id, true, root.Name})
		} else {
			r.Missing, missing = append(r.Missing, root.Name), append(missing, root)
		}
	}
	if missing != nil {
		r.untouched = Scope{Anchor(missing)}
	}
	for i := 0; i < len(r.queue) && r.Err == nil; i++ {
		r.object(r.queue[i])
	}
	return &r.Loaded, r.Err
}

// Convert decodes count values that package codec wrote with another layout of the
// type, matching fields by name. It returns the rest of src, and what differed.
func (n *Type) Convert(first unsafe.Pointer, count int, layout *codec.Layout, src []byte) (rest []byte, notes []string, err error) {
	r := newDecoder(layout, len(src))
	r.Src, r.field = src, n.typ.String()
	defer r.recover(&err)
	r.values(n, first, count, 0)
	return r.Src, r.Notes, r.Err
}

// pending is an object that has an address, and has yet to be read.
type pending struct {
	id      int
	inPlace bool
	from    string
}

type typePair struct {
	ours   *Type
	theirs int
}

type decoder struct {
	cursor
	Loaded
	layout    *codec.Layout
	doc       *Document
	scope     Scope
	untouched Scope   // the parts of missing roots, which must stay whole
	objects   []place // by record
	queue     []pending
	current   int // the block that is being filled, or -1
	size      int
	allowance uintptr
	arrays    map[uint64]place // that views share
	same      map[typePair]bool
	matches   map[typePair][]*field
	owner     *Type
	field     string
}

func newDecoder(layout *codec.Layout, size int) *decoder {
	return &decoder{
		layout: layout, doc: &Document{layout: *layout}, current: -1, size: size, allowance: baseAllowance + allowancePerByte*uintptr(size),
		same: map[typePair]bool{}, matches: map[typePair][]*field{}, arrays: map[uint64]place{},
	}
}

// recover turns a panic, as from a map key that cannot be hashed or a type's own method, into an error.
func (r *decoder) recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %s: %v", codec.ErrMalformed, r.where(), cause)
	}
}

func (r *decoder) where() string {
	if r.owner == nil {
		return r.field
	}
	return r.owner.typ.String() + "." + r.field
}

func (r *decoder) note(format string, args ...any) {
	const most = 100
	if note := fmt.Sprintf(format, args...); len(r.Notes) < most && !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *decoder) misfit(n *Type, stored *codec.Type) {
	r.Refuse(fmt.Errorf("%s is %v in this program, but was saved as %.40s", r.where(), n.typ, stored.Kind))
}

func (r *decoder) make(n *Type, count int) unsafe.Pointer {
	if n.size > 0 && uintptr(count) > r.allowance/n.size {
		panic("it needs far more memory than its size can account for")
	}
	r.allowance -= uintptr(count) * n.size
	return n.make(count)
}

func (r *decoder) object(o pending) {
	at, rec := r.objects[o.id], &r.doc.records[o.id]
	r.Src, r.owner, r.field, r.current = rec.data, nil, o.from, -1
	switch {
	case at.count < 0 && r.layout.Types[rec.typ].Kind != codec.Map:
		r.misfit(at.typ, &r.layout.Types[rec.typ])
	case at.count < 0:
		count, _ := r.length()
		filled := at.addr
		if o.inPlace {
			filled = reflect.MakeMap(at.typ.typ).UnsafePointer()
		}
		if r.entries(at.typ, filled, count, &r.layout.Types[rec.typ]); o.inPlace {
			r.blocks = append(r.blocks, block{place: at, parent: -1})
			r.saveMap(&r.blocks[len(r.blocks)-1], filled)
		}
	case o.inPlace:
		r.values(at.typ, r.shadow(block{place: at, root: o.id < r.doc.roots, parent: -1}, true), 1, rec.typ)
	default:
		r.values(at.typ, at.addr, 1, rec.typ)
	}
	if len(r.Src) > 0 {
		r.Fail("bytes follow a value")
	}
}

// shadow adds a block to restore, and returns the memory to read its values into.
func (r *decoder) shadow(b block, inherit bool) unsafe.Pointer {
	if b.shadow = r.make(b.typ, b.count); inherit {
		b.typ.move(b.shadow, b.addr, b.count)
	}
	r.current, r.blocks = len(r.blocks), append(r.blocks, b)
	return b.shadow
}

// identical reports whether a flat type was written as it would be now.
func (r *decoder) identical(n *Type, index int) bool {
	same, known := r.same[typePair{n, index}]
	if known {
		return same
	}
	switch t := &r.layout.Types[index]; n.class {
	case leaf:
		same = t.Kind == n.flat.Layout().Types[0].Kind
	case array:
		same = t.Kind == codec.Array && t.Len == n.typ.Len() && r.identical(n.elem, t.Elem)
	default:
		same = t.Kind == codec.Struct && slices.EqualFunc(n.fields, t.Fields, func(ours field, theirs codec.Field) bool {
			return ours.name == theirs.Name && r.identical(ours.typ, theirs.Type)
		})
	}
	r.same[typePair{n, index}] = same
	return same
}

func (r *decoder) values(n *Type, first unsafe.Pointer, count, index int) {
	if n.flat != nil && r.identical(n, index) {
		rest, err := n.flat.DecodeLocated(first, count, r.Src)
		if r.Src = rest; err != nil {
			r.Refuse(err)
		}
		return
	}
	for i := 0; i < count && r.descend(); i++ {
		r.value(n, n.at(first, i), index)
		r.depth--
	}
}

func (r *decoder) value(n *Type, p unsafe.Pointer, index int) {
	t := &r.layout.Types[index]
	if t.Kind == codec.Text || t.Kind == codec.Binary {
		r.unmarshal(n, p, t)
		return
	}
	switch n = n.byFields(); {
	case t.Kind == codec.Struct && n.class == structure:
		r.fields(n, p, index)
	case t.Kind == codec.Array && n.class == array:
		r.array(n, p, t)
	case (t.Kind == kindList || t.Kind == codec.Slice) && n.class == slice:
		r.list(n, p, t)
	case t.Kind == kindRef && (n.class == pointer || n.class == table || n.class == function):
		*(*unsafe.Pointer)(p) = r.reference(n)
	case t.Kind == kindDynamic && n.class == dynamic:
		r.dynamic(n, p)
	case t.Kind == kindAbsent:
		r.Uvarint()
	case t.Kind == codec.Pointer && n.class == pointer:
		if *(*unsafe.Pointer)(p) = nil; r.Uvarint() != 0 {
			*(*unsafe.Pointer)(p) = r.make(n.elem, 1)
			r.values(n.elem, *(*unsafe.Pointer)(p), 1, t.Elem)
		}
	case t.Kind == codec.Map && n.class == table:
		*(*unsafe.Pointer)(p) = nil
		if count, isNil := r.length(); !isNil {
			*(*unsafe.Pointer)(p) = reflect.MakeMap(n.typ).UnsafePointer()
			r.entries(n, *(*unsafe.Pointer)(p), count, t)
		}
	default:
		r.number(n, p, index)
	}
}

func (r *decoder) unmarshal(n *Type, p unsafe.Pointer, t *codec.Type) {
	var err error
	value := n.value(p).Addr().Interface()
	if m, ok := value.(encoding.BinaryUnmarshaler); ok && t.Kind == codec.Binary {
		err = m.UnmarshalBinary(r.Text())
	} else if m, ok := value.(encoding.TextUnmarshaler); ok && t.Kind == codec.Text {
		err = m.UnmarshalText(r.Text())
	} else {
		r.misfit(n, t)
	}
	if err != nil {
		r.Refuse(fmt.Errorf("%s: %w", r.where(), err))
	}
}

func (r *decoder) fields(n *Type, p unsafe.Pointer, index int) {
	stored, owner, name := r.layout.Types[index].Fields, r.owner, r.field
	for i, f := range r.match(n, index) {
		if r.Err != nil {
			return
		} else if f == nil {
			r.skip(stored[i].Type)
			continue
		}
		r.owner, r.field = n, f.name
		r.values(f.typ, unsafe.Add(p, f.offset), 1, stored[i].Type)
	}
	if r.owner, r.field = owner, name; len(stored) == 0 {
		r.Uvarint()
	}
}

// match returns our field for each stored one, or nil.
func (r *decoder) match(n *Type, index int) []*field {
	matched, known := r.matches[typePair{n, index}]
	if known {
		return matched
	}
	for _, stored := range r.layout.Types[index].Fields {
		if i := slices.IndexFunc(n.fields, func(f field) bool { return f.name == stored.Name }); i >= 0 {
			matched = append(matched, &n.fields[i])
		} else {
			matched = append(matched, nil)
			r.note("field %v.%.200s was saved, but is not in this program", n.typ, stored.Name)
		}
	}
	for i := range n.fields {
		if !slices.Contains(matched, &n.fields[i]) {
			r.note("field %v.%s is in this program, but was not saved", n.typ, n.fields[i].name)
		}
	}
	r.matches[typePair{n, index}] = matched
	return matched
}

func (r *decoder) skip(index int) {
	w := jsonWriter{cursor: r.cursor, doc: r.doc, skipping: true}
	w.value(index)
	r.cursor = w.cursor
}

func (r *decoder) array(n *Type, p unsafe.Pointer, t *codec.Type) {
	if t.Len != n.typ.Len() {
		r.note("%s has %d items in this program, but was saved with %d", r.where(), n.typ.Len(), t.Len)
	}
	r.values(n.elem, p, min(t.Len, n.typ.Len()), t.Elem)
	for i := n.typ.Len(); i < t.Len && r.Err == nil; i++ {
		r.skip(t.Elem)
	}
	if t.Len == 0 {
		r.Uvarint()
	}
}

func (r *decoder) list(n *Type, p unsafe.Pointer, t *codec.Type) {
	s := (*sliceHeader)(p)
	count, isNil := r.length()
	if *s = (sliceHeader{}); isNil {
		return
	}
	inPlace, parent := false, r.current
	defer func() { r.current = parent }()
	if t.Kind == kindList {
		*s, inPlace = r.listMemory(n.elem, count)
	} else {
		*s = sliceHeader{r.make(n.elem, count), count, count}
	}
	if r.current = -1; inPlace {
		r.values(n.elem, r.shadow(r.sliceBlock(n, p, parent), n.elem.hasSelf), s.len, t.Elem)
	} else {
		r.values(n.elem, s.data, s.len, t.Elem)
	}
}

// apart reads a value into new memory, which is no part of the current block.
func (r *decoder) apart(n *Type, index int) reflect.Value {
	p, current := r.make(n, 1), r.current
	r.current = -1
	r.values(n, p, 1, index)
	r.current = current
	return n.value(p)
}

func (r *decoder) entries(n *Type, table unsafe.Pointer, count int, t *codec.Type) {
	into := n.value(unsafe.Pointer(&table))
	for i := 0; i < count && r.Err == nil; i++ {
		into.SetMapIndex(r.apart(n.key, t.Key), r.apart(n.elem, t.Elem))
	}
	if r.Err == nil && into.Len() < count && n.key.flat != nil && !r.identical(n.key, t.Key) {
		r.Refuse(fmt.Errorf("%s was saved with %d keys, of which only %d differ as this program's %v", r.where(), count, into.Len(), n.key.typ))
	}
}

func (r *decoder) dynamic(n *Type, p unsafe.Pointer) {
	name := string(r.Text())
	if n.value(p).SetZero(); name == "" {
		return
	}
	held, index := r.scope.typeNamed(name), r.Uvarint()
	switch {
	case index >= uint64(len(r.layout.Types)):
		r.Fail("a value has no type")
	case held == nil:
		r.Refuse(fmt.Errorf("%s holds a %.200s, which has not been registered; call stage.Register with one", r.where(), name))
	case !held.typ.Implements(n.typ):
		r.Refuse(fmt.Errorf("%s holds a %v, which is no longer a %v", r.where(), held.typ, n.typ))
	default:
		n.value(p).Set(r.apart(held, int(index)))
	}
}

// reference returns the address of the object that a pointer, a map or a function refers to.
func (r *decoder) reference(n *Type) unsafe.Pointer {
	id := r.Uvarint()
	if id > uint64(len(r.objects)) {
		r.Fail("a reference leads nowhere")
	}
	if id == 0 || r.Err != nil {
		return nil
	}
	at, want := &r.objects[id-1], n.target(nil)
	if at.typ == nil {
		*at = r.place(int(id-1), n, want)
	}
	if r.Err == nil && (at.typ.typ != want.typ.typ || at.count != want.count) {
		r.Refuse(fmt.Errorf("%s is %v in this program, but refers to a %v", r.where(), n.typ, at.typ.typ))
	}
	if r.Err != nil {
		return nil
	}
	return at.addr
}

// place finds or makes the memory of an object.
func (r *decoder) place(id int, n *Type, want place) place {
	rec := &r.doc.records[id]
	found, ok := r.scope.place(rec.anchor)
	if len(rec.data) == 0 || n.class == function {
		if rec.label != "" {
			found, ok = registeredPlace(rec.label)
		}
		if !ok && rec.label != "" {
			r.Refuse(fmt.Errorf("%s refers to %.200q, which has not been registered; call stage.Register with that name", r.where(), rec.label))
		} else if !ok {
			r.Refuse(fmt.Errorf("%s refers to a shared %v that this program did not set up in the same place", r.where(), n.typ))
		}
		return found
	}
	_, untouched := r.untouched.place(rec.anchor)
	inPlace := ok && !untouched && found.typ == want.typ && found.count == want.count
	switch {
	case inPlace:
		want.addr = found.addr
	case n.class == table:
		want.addr = reflect.MakeMap(n.typ).UnsafePointer()
	default:
		want.addr = r.make(want.typ, 1)
	}
	r.queue = append(r.queue, pending{id, inPlace, r.where()})
	return want
}

// number reads a number that was written as another kind, if it fits.
func (r *decoder) number(n *Type, p unsafe.Pointer, index int) {
	t, v := &r.layout.Types[index], n.value(p)
	whole := strings.Contains(string(t.Kind), "int") && t.Kind != codec.Pointer && t.Kind != kindDynamic
	if !whole && (!strings.HasPrefix(string(t.Kind), "float") || !v.CanFloat()) || !v.CanInt() && !v.CanUint() && !v.CanFloat() {
		r.misfit(n, t)
		return
	}
	w := jsonWriter{cursor: r.cursor, doc: r.doc, limit: 1 << 10}
	w.value(index)
	r.cursor = w.cursor
	text := strings.Trim(string(w.out), `"`)
	var err error
	switch bits := n.typ.Bits(); {
	case v.CanInt():
		var x int64
		x, err = strconv.ParseInt(text, 10, bits)
		v.SetInt(x)
	case v.CanUint():
		var x uint64
		x, err = strconv.ParseUint(text, 10, bits)
		v.SetUint(x)
	default:
		var x float64
		if t.Kind == "float32" {
			bits = 32
		}
		x, err = strconv.ParseFloat(text, bits)
		v.SetFloat(x)
	}
	if r.note("%s is %v in this program, but was saved as %s", r.where(), n.typ, t.Kind); err != nil {
		r.Refuse(fmt.Errorf("%s was saved as %s, which does not fit this program's %v", r.where(), text, n.typ))
	}
}
