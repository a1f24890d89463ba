package glyph

import (
	"math"
	"testing"

	"github.com/go-text/typesetting/font/opentype/tables"
)

// The colours are premultiplied ARGB, and the results are Cairo 1.16's.
func TestBlendModesAgreeWithCairo(t *testing.T) {
	unpack := func(c uint32) rgba {
		return rgba{float32(c >> 16 & 255), float32(c >> 8 & 255), float32(c & 255), float32(c >> 24)}.times(1.0 / 255)
	}
	pairs := [...][2]uint32{{0xffe04010, 0xff2090d0}, {0xc0209a60, 0x80701008}, {0xff00ff80, 0xffff0030}, {0xff1010f0, 0xffe0e0c0}}
	for mode, results := range map[tables.CompositeMode][len(pairs)]uint32{
		tables.CompositeMultiply:      {0xff1c240d, 0xe03a5b35, 0xff000018, 0xff0e0eb5},
		tables.CompositeScreen:        {0xffe4acd3, 0xe082a065, 0xffffff98, 0xffe2e2fb},
		tables.CompositeOverlay:       {0xff3859a7, 0xe0786438, 0xffff0030, 0xffc5c5f8},
		tables.CompositeDarken:        {0xff204010, 0xe03c5d38, 0xff000030, 0xff1010c0},
		tables.CompositeLighten:       {0xffe090d0, 0xe0809e62, 0xffffff80, 0xffe0e0f0},
		tables.CompositeColorDodge:    {0xffffc1de, 0xe08c8e3e, 0xffff0060, 0xffefefff},
		tables.CompositeColorBurn:     {0xff010000, 0xe0435031, 0xffff0000, 0xff0000bc},
		tables.CompositeHardLight:     {0xffc9481a, 0xe0489038, 0xff00ff31, 0xff1c1cf8},
		tables.CompositeSoftLight:     {0xff4a71af, 0xe0796938, 0xffff0030, 0xffc8c8da},
		tables.CompositeDifference:    {0xffc050c0, 0xe070925c, 0xffffff50, 0xffd0d030},
		tables.CompositeExclusion:     {0xffc888c6, 0xe0749762, 0xffffff80, 0xffd4d447},
		tables.CompositeHslHue:        {0xffd95128, 0xe02b844c, 0xff007f3f, 0xffd9d9f9},
		tables.CompositeHslSaturation: {0xff1095e1, 0xe075613d, 0xffff0030, 0xfff6f615},
		tables.CompositeHslColor:      {0xffeb4b1a, 0xe02b844c, 0xff007f3f, 0xffd9d9ff},
		tables.CompositeHslLuminosity: {0xff1585c6, 0xe08c7854, 0xffff7a93, 0xff2c2c0c},
	} {
		for i, pair := range pairs {
			got, want := blend(unpack(pair[0]), unpack(pair[1]), mode), unpack(results[i])
			for channel := range got {
				if !(math.Abs(float64(got[channel]-want[channel])) < 1.6/255) {
					t.Errorf("mode %d puts %#x on %#x as %v, want %v", mode, pair[0], pair[1], got, want)
				}
			}
		}
	}
}
