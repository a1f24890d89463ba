package codec

import (
	"reflect"
	"time"
	"unsafe"
)

// HasTime reports whether a value can hold a time.Time, and so whether Normalize does anything.
func (c *Codec) HasTime() bool { return c.root.hasTime }

// Normalize makes each time.Time in the n values at p what its decoded copy will
// be, with no monotonic reading and no zone rules. It writes only to those
// values: what they point to may be shared, and is copied if it can hold a time.
func (c *Codec) Normalize(p unsafe.Pointer, n int) {
	var z normalizer
	z.values(c.root, p, n)
}

// markTimes sets hasTime, in as many passes as recursive types need.
func markTimes(nodes map[reflect.Type]*node) {
	for changed := true; changed; {
		changed = false
		for _, n := range nodes {
			for i := range n.ops {
				if !n.hasTime && n.ops[i].hasTime() {
					n.hasTime, changed = true, true
				}
			}
		}
	}
}

func (o *op) hasTime() bool {
	return o.code == opTime || o.key != nil && o.key.hasTime || o.elem != nil && o.elem.hasTime
}

// A normalizer gives up on a cycle, which Append reports.
type normalizer struct {
	depth   int
	tooDeep bool
}

func (z *normalizer) values(n *node, p unsafe.Pointer, count int) {
	for i := 0; n.hasTime && i < count && !z.tooDeep; i++ {
		for j := range n.ops {
			o := &n.ops[j]
			switch field := unsafe.Add(p, i*n.size+o.offset); {
			case !o.hasTime():
			case o.code == opTime:
				t := (*time.Time)(field)
				zone, offset := t.Zone()
				*t = inZone(time.Unix(t.Unix(), int64(t.Nanosecond())), zone, offset)
			case o.code == opArray:
				z.values(o.elem, field, o.size)
			default:
				z.replace(o, reflect.NewAt(o.typ, field).Elem())
			}
		}
	}
}

// replace gives a pointer, slice or map a normalized copy of what it refers to.
func (z *normalizer) replace(o *op, old reflect.Value) {
	if z.tooDeep = z.tooDeep || z.depth == MaxDepth; z.tooDeep || old.IsNil() {
		return
	}
	z.depth++
	switch o.code {
	case opPointer:
		old.Set(z.copyOf(o.elem, old.Elem()).Addr())
	case opSlice:
		fresh := reflect.MakeSlice(o.typ, old.Len(), old.Len())
		reflect.Copy(fresh, old)
		z.values(o.elem, fresh.UnsafePointer(), fresh.Len())
		old.Set(fresh)
	case opMap:
		fresh := reflect.MakeMapWithSize(o.typ, old.Len())
		for key, elem := range old.Seq2() {
			fresh.SetMapIndex(z.copyOf(o.key, key), z.copyOf(o.elem, elem))
		}
		old.Set(fresh)
	}
	z.depth--
}

func (z *normalizer) copyOf(n *node, value reflect.Value) reflect.Value {
	fresh := reflect.New(n.typ)
	fresh.Elem().Set(value)
	z.values(n, fresh.UnsafePointer(), 1)
	return fresh.Elem()
}
