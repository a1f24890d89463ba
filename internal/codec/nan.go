package codec

import (
	"encoding/binary"
	"unsafe"
)

// Processors disagree on the sign and the payload of a NaN, so a hash sees only these.
const (
	quietNaN32, infinity32 = 0x7fc00000, 0x7f800000
	quietNaN64, infinity64 = 0x7ff8000000000000, 0x7ff0000000000000
)

// floatRun is consecutive floats of one width, in an encoding.
type floatRun struct{ offset, count, width int }

// floatMap says where the floats are in a type whose encoding has a fixed size.
type floatMap struct {
	size int // 0 if it varies
	runs []floatRun
}

// maxFloatRuns keeps a large array of structs from being listed item by item.
const maxFloatRuns = 64

// mapFloats returns a floatMap for each of the layout's types, or nil if it has no floats.
func mapFloats(l *Layout) []floatMap {
	maps, found := make([]floatMap, len(l.Types)), false
	var build func(index int) floatMap
	build = func(index int) (m floatMap) {
		add := func(part floatMap) bool {
			for _, run := range part.runs {
				run.offset += m.size
				if last := len(m.runs) - 1; last >= 0 && m.runs[last].width == run.width && m.runs[last].offset+m.runs[last].count*run.width == run.offset {
					m.runs[last].count += run.count
				} else {
					m.runs = append(m.runs, run)
				}
			}
			m.size += part.size
			return part.size > 0 && len(m.runs) <= maxFloatRuns
		}
		switch t, fixed := &l.Types[index], true; {
		case t.Kind == Array || t.Kind == Struct:
			if t.Len > 0 {
				for i, elem := 0, build(t.Elem); fixed && i < t.Len; i++ {
					fixed = add(elem)
				}
			}
			for _, field := range t.Fields {
				fixed = fixed && add(build(field.Type))
			}
			if !fixed {
				return floatMap{}
			}
			m.size = max(m.size, 1)
		case t.Kind.isFloat():
			m, found = floatMap{t.Kind.width(), []floatRun{{0, 1, t.Kind.width()}}}, true
		case t.Kind == "complex64" || t.Kind == "complex128":
			m, found = floatMap{t.Kind.width(), []floatRun{{0, 2, t.Kind.width() / 2}}}, true
		default:
			m.size = t.Kind.width()
		}
		return m
	}
	for i := range maps {
		maps[i] = build(i)
	}
	if !found {
		return nil
	}
	return maps
}

// scan reports whether count values hold a NaN, and with replace makes each the usual one.
func (m *floatMap) scan(data []byte, count int, replace bool) (found bool) {
	if len(m.runs) == 1 && m.runs[0].count*m.runs[0].width == m.size {
		return scanFloats(data[:count*m.size], m.runs[0].width, m.runs[0].width, replace)
	}
	for _, run := range m.runs {
		for i := 0; i < run.count && count > 0; i++ {
			found = scanFloats(data[run.offset+i*run.width:count*m.size], m.size, run.width, replace) || found
		}
	}
	return found
}

func scanFloats(data []byte, stride, width int, replace bool) bool {
	var over uint64 // the top bit is set by any magnitude above infinity's
	first := unsafe.Pointer(unsafe.SliceData(data))
	if width == 4 {
		for at := 0; at < len(data); at += stride {
			over |= infinity32 - uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(first, at))[:])&^(1<<31))
		}
	} else {
		for at := 0; at < len(data); at += stride {
			over |= infinity64 - binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(first, at))[:])&^(1<<63)
		}
	}
	found := over>>63 != 0
	for at := 0; found && replace && at < len(data); at += stride {
		if width == 4 && binary.LittleEndian.Uint32(data[at:])&^(1<<31) > infinity32 {
			binary.LittleEndian.PutUint32(data[at:], quietNaN32)
		} else if width == 8 && binary.LittleEndian.Uint64(data[at:])&^(1<<63) > infinity64 {
			binary.LittleEndian.PutUint64(data[at:], quietNaN64)
		}
	}
	return found
}

// AppendCanonical is Append, but writes every NaN alike.
func (c *Codec) AppendCanonical(dst []byte, p unsafe.Pointer, n int) ([]byte, error) {
	out, err := c.Append(dst, p, n)
	if err == nil {
		c.Canonicalize(out[len(dst):], n)
	}
	return out, err
}

// Canonicalize makes every NaN alike in the encoding of n values.
func (c *Codec) Canonicalize(data []byte, n int) {
	if c.floats != nil {
		c.canonicalize(&cursor{Cursor: Cursor{Src: data}}, 0, uint64(n))
	}
}

func (c *Codec) canonicalize(in *cursor, index int, count uint64) {
	if m := &c.floats[index]; m.size > 0 && count <= uint64(len(in.Src)) {
		if data := in.take(count * uint64(m.size)); data != nil {
			m.scan(data, int(count), true)
		}
		return
	}
	for t := &c.layout.Types[index]; count > 0 && in.Err == nil; count-- {
		switch t.Kind {
		case Struct:
			for _, field := range t.Fields {
				c.canonicalize(in, field.Type, 1)
			}
		case Array:
			c.canonicalize(in, t.Elem, uint64(t.Len))
		case Time:
			in.time()
		case Pointer, Slice, Map:
			c.canonicalizeItems(in, t)
		default:
			in.Text()
		}
	}
}

func (c *Codec) canonicalizeItems(in *cursor, t *Type) {
	head := in.Uvarint()
	if head == 0 || !in.descend() {
		return
	}
	switch t.Kind {
	case Pointer:
		c.canonicalize(in, t.Elem, 1)
	case Slice:
		c.canonicalize(in, t.Elem, head-1)
	default:
		for ; head > 1 && in.Err == nil; head-- {
			c.canonicalize(in, t.Key, 1)
			c.canonicalize(in, t.Elem, 1)
		}
	}
	in.depth--
}
