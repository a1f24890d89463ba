package typeset

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/proptest"
	"github.com/framerail/framerail/render/internal/glyph"
)

func debianFont(t testing.TB, files ...string) *Font {
	f := &Font{}
	for _, file := range files {
		f.Faces = append(f.Faces, readFace(t, filepath.Join(fontFolder, "truetype", file), 0))
	}
	return f
}

// seen reads the glyphs of text back, from left to right and line by line, as the given characters.
func seen(f *Font, text string, o Options) string {
	names, reader := map[*glyph.Glyph]rune{}, f.Faces[0].NewReader()
	for _, r := range text + "()" {
		if id, ok := reader.NominalGlyph(r); ok {
			names[f.Faces[0].Glyph(id)] = r
		}
	}
	glyphs, _ := f.Layout(nil, text, o, 0)
	var read []rune
	for i, g := range glyphs {
		if i > 0 && g.At.X < glyphs[i-1].At.X {
			read = append(read, '|')
		}
		read = append(read, names[g.Glyph])
	}
	return string(read)
}

func TestDirectionsAreMixedByUnicodesRules(t *testing.T) {
	f := debianFont(t, "dejavu/DejaVuSans.ttf")
	hebrew := strings.NewReplacer("A", "\u05d0", "B", "\u05d1", "C", "\u05d2", "D", "\u05d3") // so that this file reads in one direction
	for _, c := range []struct {
		typed, want string
		wrap        float32
	}{
		{typed: "AB CD", want: "DCBA"},
		{typed: "ab AB CD cd", want: "abDCBAcd"},
		{typed: "AB ab cd CD!", want: "!DCabcdBA"},
		{typed: "ab AB 12 cd", want: "ab12BAcd"},
		{typed: "AB 12.5 CD", want: "DC12.5BA"},
		{typed: "AB (CD)", want: "(DC)BA"},
		{typed: "ab \u2067AB cd\u2069 12", want: "abcdBA12"},
		{typed: "AB!\nab!", want: "!BA|ab!"},
		{typed: "AB CD AC bd", want: "DCBA|bdCA", wrap: 3},
	} {
		if got := seen(f, hebrew.Replace(c.typed), Options{Wrap: c.wrap}); got != hebrew.Replace(c.want) {
			t.Errorf("%q shows as %+q, want %s", c.typed, got, c.want)
		}
	}
}

func TestEachGraphemeTakesOneFace(t *testing.T) {
	f := debianFont(t, "dejavu/DejaVuSans.ttf", "noto/NotoSansThai-Regular.ttf", "noto/NotoColorEmoji.ttf")
	for text, want := range map[string][]int{
		"aที่b":          {0, 1, 1, 1, 0},
		"😀 ❤❤\ufe0f":     {2, 0, 2}, // the first face has both, but not in colour
		"😀\ufe0e":        {0},
		"11\ufe0f\u20e3": {0, 2},
		"🏃\u200d♀\ufe0f": {2},
		"🇯🇵":             {2},
		"漢":              {0},
	} {
		glyphs, _ := f.Layout(nil, text, Options{}, 0)
		var got []int
		for _, g := range glyphs {
			got = append(got, slices.Index(f.Faces, g.Face))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+q takes faces %v, want %v", text, got, want)
		}
	}
	accents := &Font{Faces: []*glyph.Face{glyph.Default(), f.Faces[0]}}
	if glyphs, _ := accents.Layout(nil, "e\u0301", Options{}, 0); len(glyphs) != 1 || glyphs[0].Face != glyph.Default() {
		t.Error("a loose accent leaves a face that has the accented letter")
	}
}

func TestWrappingLosesNothingAndFits(t *testing.T) {
	f := debianFont(t, "dejavu/DejaVuSans.ttf")
	pieces := rapid.SampledFrom([]string{"AV", "a", "To", " ", "  ", "-", "\t", "\n", "\u05d0\u05d1", "12", "\u00a0", "\u200b", "(", ".", "\u2028"})
	proptest.Check(t, func(t *rapid.T) {
		text, wrap := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), ""), rapid.Float32Range(1.3, 12).Draw(t, "wrap")
		whole, _ := f.Layout(nil, text, Options{}, 0)
		wrapped, size := f.Layout(nil, text, Options{Wrap: wrap}, 0)
		if len(wrapped) != len(whole) || !fits(size.X, wrap) {
			t.Fatalf("%d of %d glyphs are left, in a width of %v", len(wrapped), len(whole), size.X)
		}
	})
}

func TestTextInUseOutlastsTextThatChanges(t *testing.T) {
	f := &Font{Faces: []*glyph.Face{glyph.Default()}}
	const label = "Score"
	want, _ := f.Layout(nil, label, Options{}, 0)
	for frame := range 3 * shardCount * generationBudget / 64 {
		f.Measure(strings.Repeat("x", 64)+strconv.Itoa(frame), Options{})
		shaper := f.spare[0]
		if got, _ := f.Layout(nil, label, Options{}, 0); string(shaper.runes) == label || !slices.Equal(got, want) {
			t.Fatalf("in frame %d the label was shaped again, or changed", frame)
		}
	}
	for i := range f.shards {
		if s := &f.shards[i]; s.old.cost() == 0 || s.young.cost()+s.old.cost() > 2*generationBudget+200 {
			t.Errorf("shard %d holds %d and %d", i, s.young.cost(), s.old.cost())
		}
	}
}

func TestThreadsShareAFont(t *testing.T) {
	shared, own := &Font{Faces: []*glyph.Face{glyph.Default()}}, Default()
	var threads sync.WaitGroup
	for thread := range 4 {
		threads.Go(func() {
			for i := range 200 {
				text := "é" + strconv.Itoa(i*thread)
				got, _ := shared.Layout(nil, text, Options{Wrap: 1}, 0)
				if want, _ := own.Layout(nil, text, Options{Wrap: 1}, 0); !slices.Equal(got, want) {
					t.Errorf("%q differs", text)
				}
			}
		})
	}
	threads.Wait()
}

func BenchmarkLayout(b *testing.B) {
	const sentence = "The quick brown fox jumps over the lazy dog, and scores "
	for name, f := range map[string]*Font{"default": Default(), "noto": debianFont(b, "noto/NotoSans-Regular.ttf", "noto/NotoColorEmoji.ttf")} {
		var glyphs []glyph.Placed
		b.Run(name+"/unchanged", func(b *testing.B) {
			for b.Loop() {
				glyphs, _ = f.Layout(glyphs[:0], sentence+"1234", Options{}, 0)
			}
		})
		b.Run(name+"/new", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				glyphs, _ = f.Layout(glyphs[:0], sentence+strconv.Itoa(i), Options{}, 0)
			}
		})
	}
}
