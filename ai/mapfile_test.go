package ai_test

import (
	"errors"
	"image"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/framerail/framerail/ai"
)

const (
	header = "type octile\nheight 2\nwidth 4\nmap\n"
	sample = header + ".G@T\nSWO.\n"
)

func TestMapsReadTheSameHoweverSaved(t *testing.T) {
	want := ai.NewGrid(4, 2)
	for _, p := range []image.Point{{2, 0}, {3, 0}, {1, 1}, {2, 1}} {
		want.Set(p, ai.Blocked)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": sample, "utf-16": wide, "bom": "\ufeff" + sample, "unterminated": strings.TrimSpace(sample),
		"crlf": strings.ReplaceAll(sample, "\n", "\r\n"), "padded": strings.ReplaceAll(sample, "\n", " \t\n\n "),
		"cr": strings.ReplaceAll(sample, "\n", "\r"), "reordered": "WIDTH\t4\nHeight  2\nMap\n.G@T\nSWO.",
	} {
		if !maps.Equal(maps.Collect(readGrid(t, text).Cells()), maps.Collect(want.Cells())) {
			t.Errorf("%s: the cells differ", name)
		}
	}
}

func TestBadMapsAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "ends before its rows",
		"type hex\n":                         `line 1: "type hex" is out of place`,
		"height 2\nmap\n":                    `line 2: "map" is out of place`,
		"height -2\n":                        `the height is "-2"`,
		"width 2\nwidth 3\n":                 "the width is given twice",
		"width 16385\n":                      "from 1 to 16384",
		"height 16000\nwidth 16000\nmap\n":   "cannot be 16000×16000",
		header + "....\n":                    "after 1 of its 2 rows",
		header + "...\n":                     "line 5: the row has 3 cells, but the width is 4",
		header + "..é.\n":                    `line 5: cell 3 is 'é'`,
		sample + "....\n":                    "line 7: there are more than 2 rows",
		header + strings.Repeat(".", 70_000): "line 5 is too long",
	} {
		if _, err := ai.ReadGrid(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
	broken := errors.New("disk fault")
	if _, err := ai.ReadGrid(io.MultiReader(strings.NewReader(header+".."), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("a failed read gave %v", err)
	}
}

func FuzzReadGrid(f *testing.F) {
	f.Add(sample)
	f.Add("height 3\nwidth 3\nmap\n...\n.@.\n...")
	f.Fuzz(func(t *testing.T, text string) {
		g, err := ai.ReadGrid(strings.NewReader(text))
		if err != nil {
			return
		}
		finder, cost := ai.NewPathfinder(g), dijkstra(g, image.Point{})
		for p := range g.Cells() {
			checkPath(t, g, finder, image.Point{}, p, cost(p))
		}
	})
}
