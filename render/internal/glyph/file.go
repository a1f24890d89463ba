package glyph

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/font/opentype/tables"
)

// file is what the faces that differ only in their axes share.
type file struct {
	HasColor bool // some of its glyphs are in colour

	tables *font.Font
	count  int // of glyphs
	axes   []tables.VariationAxisRecord
}

// maxUnpacked is the most bytes that the tables of a WOFF file may unpack to.
const maxUnpacked = 256 << 20

var errCutShort = errors.New("it is empty or cut short")

// Parse reads a font, counting from 0 if the file is a collection. It does not keep data.
func Parse(data []byte, index int) (face *Face, err error) {
	if damage := Guard(func() { face, err = parse(data, index) }); damage != nil {
		return nil, damage
	}
	return face, err
}

func parse(data []byte, index int) (*Face, error) {
	if err := checkTables(data); err != nil {
		return nil, err
	}
	loaders, err := opentype.NewLoaders(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if index < 0 || index >= len(loaders) {
		var names []string
		for i, loader := range loaders {
			description, _ := font.Describe(loader, nil)
			names = append(names, fmt.Sprintf("%d (%s)", i, description.Family))
		}
		return nil, fmt.Errorf("it has no face %d, only %s", index, strings.Join(names, ", "))
	}
	f, err := load(loaders[index])
	if err != nil {
		return nil, err
	}
	var suffix []byte // journals name a first face by its file alone
	if index > 0 {
		suffix = strconv.AppendInt(nil, int64(index), 10)
	}
	return newFace(f, nil, data, suffix), nil
}

func load(loader *opentype.Loader) (*file, error) {
	parsed, err := font.NewFont(loader)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	repair(parsed)
	table := func(name string) []byte {
		data, _ := loader.RawTable(opentype.MustNewTag(name)) // a missing one is empty
		return data
	}
	maxp, _, _ := tables.ParseMaxp(table("maxp")) // NewFont has checked it
	fvar, _, _ := tables.ParseFvar(table("fvar"))
	f := &file{tables: parsed, count: int(maxp.NumGlyphs), axes: fvar.Axis}
	f.HasColor = parsed.COLR != nil || loader.HasTable(opentype.MustNewTag("CBDT")) || loader.HasTable(opentype.MustNewTag("sbix"))
	if _, outlined := font.NewFace(parsed).GlyphDataOutline(0); f.count == 0 || !outlined && !f.HasColor {
		return nil, errors.New("it has no outlines or colour pictures that can be read")
	}
	return f, nil
}

// checkTables makes sure that every table lies within the file. The library
// takes one that does not for a missing one, after it has allocated its length.
func checkTables(data []byte) error {
	if len(data) < 12 {
		return errCutShort
	}
	switch string(data[:4]) {
	case "\x00\x01\x00\x00", "OTTO", "true", "wOFF":
		return checkDirectory(data, 0)
	case "wOF2":
		return errors.New("it is a WOFF2 file; use the .ttf or .otf that it was made from")
	case "ttcf":
		count := uint64(binary.BigEndian.Uint32(data[8:]))
		if 12+4*count > uint64(len(data)) {
			return errCutShort
		}
		for i := range min(count, 1<<12) { // the library refuses more
			if err := checkDirectory(data, uint64(binary.BigEndian.Uint32(data[12+4*i:]))); err != nil {
				return err
			}
		}
		return nil
	}
	return errors.New("it is not a .ttf, .otf, .ttc or .woff file")
}

// checkDirectory checks the font whose header is at start.
func checkDirectory(data []byte, start uint64) error {
	size := uint64(len(data))
	if start+14 > size {
		return errCutShort
	}
	countAt, first, step, offsetAt := start+4, start+12, uint64(16), 8
	packed := string(data[start:start+4]) == "wOFF"
	if packed {
		countAt, first, step, offsetAt = start+12, start+44, 20, 4
	}
	end := first + step*uint64(binary.BigEndian.Uint16(data[countAt:]))
	if end > size {
		return errCutShort
	}
	var unpacked uint64
	for at := first; at < end; at += step {
		field := func(offset int) uint64 { return uint64(binary.BigEndian.Uint32(data[at:][offset:])) }
		if field(offsetAt)+field(offsetAt+4) > size && string(data[at:at+4]) != "DSIG" { // nothing reads the signature
			return errCutShort
		}
		if unpacked += field(12); packed && unpacked > maxUnpacked {
			return fmt.Errorf("it unpacks to over %d MB", maxUnpacked>>20)
		}
	}
	return nil
}
