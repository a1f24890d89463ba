package typeset

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/language"

	"github.com/framerail/framerail/render/internal/glyph"
	"github.com/framerail/framerail/stage/geom"
)

var everyFont = flag.String("fonts", fontFolder+"/*/*/*Serif*-Regular.ttf", "a `pattern` of the files to compare with HarfBuzz on made-up words")

const fontFolder = "/usr/share/fonts"

func readFace(t testing.TB, file string, index int) *glyph.Face {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Skip("needs the fonts that docs/text.md lists: ", err)
	}
	face, err := glyph.Parse(data, index)
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return face
}

// differences shapes each text, which must be one run, here and with hb-shape.
func differences(t *testing.T, face *glyph.Face, file string, o Options, texts []string, flags ...string) (found []string) {
	t.Helper()
	if _, err := exec.LookPath("hb-shape"); err != nil {
		t.Skip("needs hb-shape, from Debian's libharfbuzz-bin")
	}
	cmd := exec.Command("hb-shape", append(flags, "--output-format=json", "--no-glyph-names", "--language="+o.Language, file, "--text-file=-")...)
	cmd.Stdin, cmd.Env = strings.NewReader(strings.Join(texts, "\n")+"\n"), []string{"LC_ALL=C.UTF-8"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: hb-shape: %v", file, err)
	}
	f := &Font{Faces: []*glyph.Face{face}}
	for i, line := range strings.Split(string(out), "\n")[:len(texts)] {
		var shaped []struct{ G, Dx, Dy, Ax float32 }
		if err := json.Unmarshal([]byte(line), &shaped); err != nil {
			t.Fatalf("%s: hb-shape printed %q", file, line)
		}
		var want []glyph.Placed
		var pen float32
		for _, s := range shaped {
			if g := face.Glyph(font.GID(s.G)); g.Visible() {
				want = append(want, glyph.Placed{Glyph: g, At: geom.V(face.Ems(pen+s.Dx), face.Ascent-face.Ems(s.Dy))})
			}
			pen += s.Ax
		}
		const tolerance = 1e-4 // of an em, so less than one of the font's units
		got, size := f.Layout(nil, texts[i], o, 0)
		same := func(a, b glyph.Placed) bool { return a.Glyph == b.Glyph && a.At.Sub(b.At).Len() < tolerance }
		if !slices.EqualFunc(got, want, same) || math.Abs(float64(size.X-face.Ems(pen))) > tolerance {
			found = append(found, fmt.Sprintf("%s, %+q:\n got %s\nwant %s", file, texts[i], describe(got), describe(want)))
		}
	}
	return found
}

func describe(glyphs []glyph.Placed) (s string) {
	for _, g := range glyphs {
		s += fmt.Sprintf("%d@%.4f,%.4f ", g.ID, g.At.X, g.At.Y)
	}
	return s
}

func TestPositionsAgreeWithHarfBuzz(t *testing.T) {
	const latin = "AVATAR office, Tiếng Việt: x\u0323\u0302 -> 1/2 Wałęsa"
	for _, c := range []struct {
		file, text, language string
		index                int
		weight               float32
	}{
		{file: "truetype/noto/NotoSans-Regular.ttf", text: latin},
		{file: "truetype/noto/NotoSerif-Italic.ttf", text: "бгдпт", language: "sr"},
		{file: "truetype/lato/Lato-Regular.ttf", text: latin + " \u020d\u1eb8"}, // the last pair is past many ranges of its table
		{file: "truetype/dejavu/DejaVuSerif.ttf", text: latin},
		{file: "opentype/inter/Inter-Bold.otf", text: latin},
		{file: "truetype/inter-vf/Inter-roman.var.ttf", text: latin, weight: 730},
		{file: "truetype/noto/NotoSansArabic-Regular.ttf", text: "السَّلَامُ عَلَيْكُمْ لا إله"},
		{file: "truetype/noto/NotoNastaliqUrdu-Regular.ttf", text: "نستعلیق خوبصورت ہے"},
		{file: "truetype/noto/NotoSansHebrew-Regular.ttf", text: "שָׁלוֹם עוֹלָם"},
		{file: "truetype/noto/NotoSansDevanagari-Regular.ttf", text: "हिन्दी क्षत्रिय कर्मी"},
		{file: "truetype/noto/NotoSansBengali-Regular.ttf", text: "বাংলা ক্ষুদ্র কৌতুক"},
		{file: "truetype/noto/NotoSansTamil-Regular.ttf", text: "தமிழ் கொடு ஸ்ரீ"},
		{file: "truetype/noto/NotoSansThai-Regular.ttf", text: "ที่นี่น้ำป่าญู"},
		{file: "truetype/noto/NotoSansKhmer-Regular.ttf", text: "ភាសាខ្មែរ ស្ត្រី"},
		{file: "truetype/noto/NotoSansMyanmar-Regular.ttf", text: "မြန်မာစာ ကြွေ"},
		{file: "truetype/noto/NotoColorEmoji.ttf", text: "👩🏽\u200d🚀🇯🇵1\ufe0f\u20e3❤\ufe0f"},
		{file: "truetype/wqy/wqy-microhei.ttc", text: "文泉驿微米黑 123", index: 1},
	} {
		t.Run(filepath.Base(c.file), func(t *testing.T) {
			c.file = filepath.Join(fontFolder, c.file)
			face, flags := readFace(t, c.file, c.index), []string{fmt.Sprint("--face-index=", c.index)}
			if c.weight != 0 {
				face, flags = face.WithAxis("wght", c.weight), append(flags, fmt.Sprint("--variations=wght=", c.weight))
			}
			for _, d := range differences(t, face, c.file, Options{Language: c.language}, []string{c.text}, flags...) {
				t.Error(d)
			}
		})
	}
}

// words makes up words from the letters and marks that a face has, each in one script.
func words(face *glyph.Face, count int) (made []string) {
	letters, marks := map[language.Script][]rune{}, map[language.Script][]rune{}
	var scripts []language.Script
	reader := face.NewReader()
	for r := range rune(0x20000) {
		script := language.LookupScript(r)
		if _, ok := reader.Font.NominalGlyph(r); !ok || !script.Strong() || script == language.Unknown {
			continue
		}
		if script == language.Old_Hungarian { // it runs from right to left, but hb-shape does not guess that
			continue
		}
		if unicode.IsMark(r) {
			marks[script] = append(marks[script], r)
		} else if unicode.IsLetter(r) {
			letters[script], scripts = append(letters[script], r), append(scripts, script)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for len(scripts) > 0 && len(made) < count {
		script := scripts[random.IntN(len(scripts))]
		var word []rune
		for range 5 {
			word = append(word, letters[script][random.IntN(len(letters[script]))])
			if m := marks[script]; len(m) > 0 && random.IntN(2) == 0 {
				word = append(word, m[random.IntN(len(m))])
			}
		}
		made = append(made, string(word))
	}
	return made
}

func TestEveryFontAgreesWithHarfBuzz(t *testing.T) {
	paths, _ := filepath.Glob(*everyFont)
	if len(paths) == 0 || testing.Short() {
		t.Skip("takes a few seconds, and needs the fonts that docs/text.md lists")
	}
	var total, wrong int
	for _, file := range paths {
		face := readFace(t, file, 0)
		texts := words(face, 100)
		if len(texts) == 0 {
			continue
		}
		found := differences(t, face, file, Options{}, texts)
		if total, wrong = total+len(texts), wrong+len(found); len(found) > 0 {
			t.Logf("%d of %d differ, such as %s", len(found), len(texts), found[0])
		}
	}
	t.Logf("%d fonts load, and %d of %d made-up words differ", len(paths), wrong, total)
	if total == 0 || wrong > total/1000 { // versions of HarfBuzz also disagree on some nonsense
		t.Error("too many differ")
	}
}
