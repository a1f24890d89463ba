// Working round a fault in the shaper of go-text/typesetting v0.3.5, by restating a
// font's tables in a form that means the same. The tests against hb-shape fail without it.

package glyph

import (
	"reflect"
	"unsafe"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype/tables"
)

// maxListed bounds the memory that listing a font's ranges takes. Real fonts need under a hundredth of it.
const maxListed = 1 << 24

func repair(f *font.Font) {
	room := maxListed
	for _, lookup := range f.GSUB.Lookups {
		for i, subtable := range lookup.Subtables {
			listRanges(reflect.ValueOf(&lookup.Subtables[i]).Elem(), subtable.Cov(), &room)
		}
	}
	for _, lookup := range f.GPOS.Lookups {
		for i, subtable := range lookup.Subtables {
			listRanges(reflect.ValueOf(&lookup.Subtables[i]).Elem(), subtable.Cov(), &room)
		}
	}
}

// listRanges replaces a subtable's coverage, if that is given as ranges, with a list of its glyphs.
// The shaper's filter ignores ranges after it is partly full, which loses kerning and marks in large fonts.
func listRanges(subtable reflect.Value, coverage tables.Coverage, room *int) {
	ranged, _ := coverage.(tables.Coverage2)
	if len(ranged.Ranges) == 0 {
		return
	}
	var list tables.Coverage1
	for _, r := range ranged.Ranges {
		if *room -= max(int(r.EndGlyphID)-int(r.StartGlyphID)+1, 0); *room < 0 || int(r.StartCoverageIndex) != len(list.Glyphs) {
			return
		}
		for id := int(r.StartGlyphID); id <= int(r.EndGlyphID); id++ {
			list.Glyphs = append(list.Glyphs, tables.GlyphID(id))
		}
	}
	replace(subtable, &ranged.Ranges[0], list)
}

// replace looks through an addressable value for the coverage with the given first range. Most are in unexported fields.
func replace(v reflect.Value, first *tables.RangeRecord, with tables.Coverage) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	switch coverage := v.Addr().Interface().(type) {
	case *tables.Coverage:
		if ranged, _ := (*coverage).(tables.Coverage2); unsafe.SliceData(ranged.Ranges) == first {
			*coverage = with
		}
	case *[]tables.Coverage:
		for i := range *coverage {
			replace(v.Index(i), first, with)
		}
	default:
		if v.Kind() == reflect.Interface && !v.IsNil() {
			inner := reflect.New(v.Elem().Type()).Elem()
			inner.Set(v.Elem())
			replace(inner, first, with)
			v.Set(inner)
		}
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
			replace(v.Field(i), first, with)
		}
	}
}
