package render_test

import (
	"fmt"
	"image"
	"math"
	"strconv"
	"testing"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

func text(s string, style render.TextStyle) *image.RGBA {
	return picture(240, 120, func(l *render.List) { l.Text(v(120, 10), s, style, render.White) })
}

func TestGlyphsAgreeWithImageFont(t *testing.T) {
	for _, size := range []float64{13, 40, 90} { // the last is drawn from outlines
		face := must(opentype.NewFace(must(opentype.Parse(goregular.TTF)), &opentype.FaceOptions{Size: size, DPI: 72}))
		for _, letter := range []string{"g", "Ж", "é"} {
			want, baseline := blank(240, 120), fixed.I(10)+face.Metrics().Ascent
			if size <= 64 {
				baseline = fixed.I(baseline.Round())
			}
			(&font.Drawer{Dst: want, Src: image.White, Face: face, Dot: fixed.Point26_6{X: fixed.I(120), Y: baseline}}).DrawString(letter)
			wantClose(t, fmt.Sprint(letter, size), text(letter, render.TextStyle{Size: float32(size)}), want, 48) // the reference flattens curves coarsely
		}
	}
}

func TestTextLayout(t *testing.T) {
	mono := render.TextStyle{Font: must(render.ParseFont(gomono.TTF)), Size: 20}
	one, block := mono.Measure("m"), mono.Measure("ab\nabcde\n")
	if math.Abs(float64(block.X-5*one.X)) > 0.01 || math.Abs(float64(block.Y-3*one.Y)) > 0.01 {
		t.Errorf("one letter measures %v, and three lines of up to five %v", one, block)
	}
	wantClose(t, "tab", text("a\tb", mono), text("a   b", mono), 0)
	wantClose(t, "file", text("\uFEFFa\r\nb", mono), text("a\nb", mono), 0)
	wantClose(t, "loose accents", text("Gro\u0308ße e\u0301", mono), text("Größe é", mono), 0)
	wantClose(t, "marks", text("\u200Ea\u00ADb\u200Bc\uFE0F\x7f\u2028d", mono), text("abc\nd", mono), 0)
	wantClose(t, "missing space", text("1\u2008000", mono), text("1 000", mono), 0)
	wantClose(t, "zero font", text("a", render.TextStyle{Font: new(render.Font)}), text("a", render.TextStyle{}), 0)
	wantClose(t, "invalid", text("a\xffb", mono), text("a\uFFFDb", mono), 0)
	if ink(text("漢", mono)) == 0 {
		t.Error("a missing character leaves no sign")
	}
	for align, shift := range []float32{0, 2, 4} {
		aligned := mono
		aligned.Align = render.Align(align)
		want := picture(240, 120, func(l *render.List) { l.Text(v(120-shift*one.X, 10), "abcd", mono, render.White) })
		wantClose(t, fmt.Sprint("align", align), text("abcd", aligned), want, 0)
	}
}

func TestTurnedTextHasTheSameInk(t *testing.T) {
	for _, size := range []float32{16, 30} { // coarse and fine outlines
		level, turned := ink(text("Rail", render.TextStyle{Size: size})), ink(text("Rail", render.TextStyle{Size: size, Rot: geom.Angle(1)}))
		if level == 0 || math.Abs(turned/level-1) > 0.01 {
			t.Errorf("at size %v, level text covers %.1f pixels, and turned text %.1f", size, level, turned)
		}
	}
}

func TestWrappedTextBreaksAsIfTypedSo(t *testing.T) {
	mono := render.TextStyle{Font: must(render.ParseFont(gomono.TTF)), Size: 16, Align: render.Right}
	wrapped := mono
	wrapped.Wrap = mono.Measure("12345678").X
	for given, want := range map[string]string{
		"one two three four":          "one two\nthree\nfour",
		"exactly8 fits":               "exactly8\nfits",
		"spaces          hang":        "spaces\nhang",
		"well-known fact":             "well-\nknown\nfact",
		"incomprehensibilities":       "incompre\nhensibil\nities",
		"ab in\u00adcom\u00adplete":   "ab in-\ncomplete", // "ab incom" fits, but its hyphen would not
		"abc in\u00adcomplete":        "abc in-\ncomplete",
		"abcde 10\u00a0km":            "abcde\n10 km",
		"a\tb\tc\r\n\r\nd":            "a   b\nc\n\nd",
		"e\u0301e\u0301e\u0301eeeeee": "éééeeeee\ne",
	} {
		wantClose(t, given, text(given, wrapped), text(want, mono), 0)
		if got, want := wrapped.Measure(given), mono.Measure(want); got.Sub(want).Len() > 0.01 {
			t.Errorf("%q measures %v, want %v", given, got, want)
		}
	}
	wrapped.Wrap = 1
	wantClose(t, "narrower than a letter", text("ab c", wrapped), text("a\nb\nc", mono), 0)
}

func TestTextAllocatesNothingOnceWarm(t *testing.T) {
	style := render.TextStyle{Font: must(render.ParseFont(gomono.TTF)).WithFallback(nil), Wrap: 90, Language: "de"}
	var l render.List
	if allocations := alloctest.PerRun(20, func() {
		l.Reset()
		l.Text(style.Measure("Größe\n42"), "שלום (42) and a line that wraps", style, red)
	}); allocations != 0 {
		t.Errorf("unchanged text makes %v allocations", allocations)
	}
	frame := int64(0)
	if allocations := alloctest.PerRun(2000, func() {
		var digits [20]byte
		frame++
		l.Reset()
		l.TextBytes(v(0, 0), strconv.AppendInt(digits[:0], frame, 10), render.TextStyle{}, red)
	}); allocations != 0 {
		t.Errorf("a counter makes %v allocations", allocations)
	}
}
