package backtrack_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script/internal/backtrack"
)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) pattern(depth int) (source string) {
	for range 1 + d.IntN(3) {
		repeats := d.pick("", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?")
		switch kind := d.IntN(10); {
		case kind == 0:
			source += d.pick("^", "$", `\b`, `\B`, "|", "|")
		case kind < 7 || depth == 0:
			source += d.pick("a", "b", "ab", "B", ".", "[^a]", `\w`, `\s`, "[a-c]", "😀", `\ud83d\ude00`, "ſ", `\1`, `\2`) + repeats
		case kind < 9:
			source += d.pick("(", "(?:") + d.pattern(depth-1) + d.pick("", "|"+d.pattern(depth-1)) + ")" + repeats
		default:
			source += d.pick("(?=", "(?!", "(?<=", "(?<!") + d.pattern(depth-1) + ")"
		}
	}
	return source
}

func TestASearchFindsWhatTheEngineDoes(t *testing.T) {
	vm, d, compared := goja.New(), dice{rand.New(rand.NewPCG(1, 2))}, 0
	exec, err := vm.RunString(`(source, flags) => {
		const r = new RegExp(source, flags)
		return (text, start) => { r.lastIndex = start; const m = r.exec(text); return m ? m.index + " " + r.lastIndex : "" }
	}`)
	var compile func(source, flags string) (func(text string, start int) string, error)
	if err != nil || vm.ExportTo(exec, &compile) != nil {
		t.Fatal(err)
	}
	for range 600 {
		source, flags := d.pattern(2), d.pick("g", "y")+d.pick("", "", "i", "m", "s", "u", "iu")
		if !strings.Contains(flags, "u") { // the engine then misses some matches of surrogate pairs
			source = strings.NewReplacer("😀", "é", `\ud83d\ude00`, `\u00e9`).Replace(source)
		}
		engine, err := compile(source, flags)
		if err != nil {
			continue
		}
		p, err := backtrack.Compile(source, flags)
		if err != nil {
			t.Fatalf("/%s/%s: %v", source, flags, err)
		}
		for range 10 {
			text := ""
			for range d.IntN(9) {
				text += d.pick("a", "a", "b", "b", "B", "s", " ", "\n", "😀")
			}
			s := backtrack.Search{Text: utf16.Encode([]rune(text)), Spend: func(int) {}}
			start, got := d.IntN(len(s.Text)+1), ""
			if from, to, found := s.Find(p, start, flags[0] == 'y'); found {
				got = fmt.Sprint(from, to)
			}
			if compared++; got != engine(text, start) {
				t.Errorf("/%s/%s in %q from %d: found %q, and the engine %q", source, flags, text, start, got, engine(text, start))
			}
		}
	}
	if compared < 4000 {
		t.Errorf("only %d searches were compared", compared)
	}
}
