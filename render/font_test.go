package render_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-text/typesetting/font/opentype"
	"golang.org/x/image/font/gofont/goregular"

	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

func debianFile(t testing.TB, name string) []byte {
	data, err := os.ReadFile("/usr/share/fonts/truetype/" + name)
	if err != nil {
		t.Skip("needs the fonts that docs/text.md lists: ", err)
	}
	return data
}

func debianFont(t testing.TB, name string) *render.Font {
	return must(render.ParseFont(debianFile(t, name)))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error that says %q", err, part)
	}
}

func TestBadFontsAreRefusedWithTheCause(t *testing.T) {
	vast := bytes.Clone(goregular.TTF)
	binary.BigEndian.PutUint32(vast[12+12:], math.MaxUint32)
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "empty"},
		{[]byte("<!DOCTYPE html><html>"), "not a .ttf"},
		{[]byte("wOF2 and so on and on"), "WOFF2"},
		{goregular.TTF[:1000], "cut short"},
		{goregular.TTF[:len(goregular.TTF)-100], "cut short"},
		{vast, "cut short"},
		{withTables(map[string][]byte{"loca": nil}), "no outlines"},
		{withTables(map[string][]byte{"cmap": {1}}), "damaged"},
	} {
		_, err := render.ParseFont(c.data)
		wantError(t, err, c.want)
	}
}

// withTables returns Go Regular with some tables added or replaced.
func withTables(changes map[string][]byte) []byte {
	loader := must(opentype.NewLoader(bytes.NewReader(goregular.TTF)))
	var tables []opentype.Table
	for _, tag := range loader.Tables() {
		if _, changed := changes[tag.String()]; !changed {
			tables = append(tables, opentype.Table{Tag: tag, Content: must(loader.RawTable(tag))})
		}
	}
	for name, content := range changes {
		tables = append(tables, opentype.Table{Tag: opentype.MustNewTag(name), Content: content})
	}
	slices.SortFunc(tables, func(a, b opentype.Table) int { return strings.Compare(a.Tag.String(), b.Tag.String()) })
	return opentype.WriteTTF(tables)
}

func pack(fields ...any) (data []byte) {
	for _, field := range fields {
		data = must(binary.Append(data, binary.BigEndian, field))
	}
	return data
}

// layeredFont has a red H for a, and for b an H that runs from red to blue, moved right by half an em.
func layeredFont() []byte {
	const h, a, b = 43, 68, 69
	type (
		u16 = []uint16
		u32 = []uint32
	)
	const one, node = 1 << 14, 1 << 24 // a node starts with its kind, and the offset of its child
	return withTables(map[string][]byte{
		"CPAL": pack(u16{0, 2, 1, 2}, u32{14}, u16{0}, u32{0x0000ffff, 0xff0000ff}),
		"COLR": pack(u16{1, 1}, u32{34, 40}, u16{1}, u32{44, 0, 0, 0, 0},
			u16{a, 0, 1}, u16{h, 0},
			u32{1}, u16{b}, u32{10},
			u32{14*node + 8}, u16{1024, 0}, u32{10*node + 6}, u16{h}, u32{4*node + 16}, u16{400, 0, 1100, 0, 400, 100},
			uint8(0), u16{2, 0, 0, one, one, 1, one}),
	})
}

func TestLayeredGlyphsKeepTheirColours(t *testing.T) {
	plain := render.TextStyle{Size: 64}
	style := render.TextStyle{Size: 64, Font: must(render.ParseFont(layeredFont()))}
	wantClose(t, "layer", text("a", style), picture(240, 120, func(l *render.List) { l.Text(v(120, 10), "H", plain, red) }), 8)
	img := text("b", style)
	keep(t, "gradient", img)
	wantPixel(t, img, 128, 50, black)
	wantPixel(t, img, 160, 50, red)
	wantPixel(t, img, 190, 50, blue)
	if between := img.RGBAAt(175, 46); between.R < 100 || between.B < 100 {
		t.Errorf("the middle of the gradient is %v", between)
	}
}

func TestEmojiAreInColourAtAnySizeAndTurn(t *testing.T) {
	font := new(render.Font).WithFallback(debianFont(t, "noto/NotoColorEmoji.ttf"))
	for _, style := range []render.TextStyle{{Size: 12}, {Size: 80}, {Size: 30, Rot: geom.Angle(0.5)}} {
		style.Font = font
		img := picture(240, 120, func(l *render.List) { l.Text(v(120, 10), "🟩", style, render.Fade(red, 0.5)) })
		middle := geom.At(v(120, 10), style.Rot.Radians()).Apply(style.Measure("🟩").Scale(0.5))
		if c := img.RGBAAt(int(middle.X), int(middle.Y)); c.G < 70 || c.G > 128 || c.G <= c.R {
			t.Errorf("at size %v, a half-clear green square is %v", style.Size, c)
		}
	}
}

func TestFacesOfACollection(t *testing.T) {
	data := debianFile(t, "wqy/wqy-microhei.ttc")
	for index, monospaced := range []bool{false, true} {
		style := render.TextStyle{Font: must(render.ParseFace(data, index))}
		if (style.Measure("ii") == style.Measure("mm")) != monospaced || ink(text("漢", style)) == 0 {
			t.Errorf("face %d is the wrong one, or draws nothing", index)
		}
	}
	_, err := render.ParseFace(data, 2)
	wantError(t, err, "1 (WenQuanYi Micro Hei Mono)")
}

func TestAxesOfAVariableFont(t *testing.T) {
	_, err := new(render.Font).WithAxis("wght", 700)
	wantError(t, err, "not a variable font")
	inter := debianFont(t, "inter-vf/Inter-roman.var.ttf")
	_, err = inter.WithAxis("weight", 700)
	wantError(t, err, "use one of wght")
	_, err = inter.WithAxis("wght", float32(math.NaN()))
	wantError(t, err, "NaN")

	weight := func(w float32) render.TextStyle {
		return render.TextStyle{Font: must(inter.WithAxis("wght", w)), Size: 30}
	}
	if thin, usual, bold := ink(text("Rail", weight(100))), ink(text("Rail", weight(400))), ink(text("Rail", weight(800))); thin > 0.5*usual || bold < 1.5*usual {
		t.Errorf("three weights cover %.0f, %.0f and %.0f pixels", thin, usual, bold)
	}
	wantClose(t, "past the end", text("Rail", weight(5000)), text("Rail", weight(900)), 0)

	lists := make([]render.List, 1)
	lists[0].Text(v(120, 10), "Rail", weight(800), render.White)
	journal := must(codec.Of[render.List]())
	decoded := must(journal.Decode(nil, 1, must(journal.Append(nil, lists))))
	wantClose(t, "decoded", draw(scene(240, 120, &decoded[0])), draw(scene(240, 120, &lists[0])), 0)
}

func FuzzFont(f *testing.F) {
	font := layeredFont()
	for i := range 24 {
		f.Add(uint32(12+13*i), []byte{0xff, byte(i)}, "ab é\t\u05d0")
	}
	f.Fuzz(func(_ *testing.T, at uint32, damage []byte, s string) {
		data := bytes.Clone(font)
		copy(data[int(at)%len(data):], damage)
		if parsed, err := render.ParseFont(data); err == nil {
			text(s, render.TextStyle{Font: parsed.WithFallback(nil), Wrap: 40})
		}
	})
}

// The picture is there to be looked at. The test is that no script shows the sign for a missing character.
func TestOneFontListShowsManyScripts(t *testing.T) {
	font := debianFont(t, "noto/NotoSans-Regular.ttf")
	for _, name := range []string{"SansArabic-Regular", "SansHebrew-Regular", "SansDevanagari-Regular", "SansThai-Regular", "ColorEmoji"} {
		font = font.WithFallback(debianFont(t, "noto/Noto"+name+".ttf"))
	}
	font = font.WithFallback(debianFont(t, "wqy/wqy-microhei.ttc"))
	const sample = "Office AVATAR Tiếng Việt 👩🏽‍🚀🇯🇵❤️1️⃣\nمرحبا بالعالم (Framerail) ١٢٣ السَّلَامُ!\nLevel שָׁלוֹם 12 done\nनमस्ते दुनिया, क्षत्रिय हिन्दी\nสวัสดีที่นี่น้ำป่า\n" +
		"你好，世界。这是一个很长的句子，需要换行。 And a long English sentence that wraps."
	img := picture(1000, 480, func(l *render.List) {
		l.Text(v(10, 5), sample, render.TextStyle{Font: font, Size: 28, Wrap: 560}, render.White)
		l.Text(v(600, 5), sample, render.TextStyle{Font: font, Size: 13, Wrap: 300}, render.White)
		l.Text(v(660, 200), "يد 😀 Æg", render.TextStyle{Font: font, Size: 80, Rot: geom.Angle(0.4)}, render.Hex(0xffb703))
	})
	keep(t, "scripts", img)
	style := render.TextStyle{Font: font}
	missing := text("\U0010fffd", style)
	for _, r := range "Oệ👩مשनส你" {
		if worst, _ := difference(text(string(r), style), missing); worst == 0 || ink(text(string(r), style)) == 0 {
			t.Errorf("%c is missing", r)
		}
	}
}
