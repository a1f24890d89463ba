package entity

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Action{
		"Hide":                            Do("Hide"),
		"\ufeff Hide ( ) ;\r\n":           Do("Hide"),
		"Move(up)":                        Do("Move", "up"),
		"StartGame(level2.lvl,\u00a04 )":  Do("StartGame", "level2.lvl", "4"),
		`Say("a, b)\n", 'C:\new', “x,y”)`: Do("Say", "a, b)\n", `C:\new`, "x,y"),
		"Say(it's fine,,)":                Do("Say", "it's fine", "", ""),
		`On(shut, Say(a, ")"), Öffne())`:  Do("On", "shut", `Say(a, ")")`, "Öffne()"),
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestParseExplainsMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "no name",
		"Move up":                            "parameters in brackets",
		"Move(up":                            "closing bracket is missing",
		"Move(up) Jump":                      `"Jump" follows the closing bracket`,
		`Say(a, "b)`:                         "parameter 2 has no closing quote",
		`Say("a" "b")`:                       "put a comma",
		strings.Repeat("(", MaxActionText+1): "the limit",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.30q) = %v; want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Hide", `A(b, "c,", 'd', E(f, ")"))`, "A(,)", "A(“x”)", "A(\xff)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 4096 {
			return
		}
		actions := []Action{Do("Say", text, text)}
		if parsed, err := Parse(text); err == nil {
			actions = append(actions, parsed)
		}
		for _, want := range actions {
			if got, err := Parse(want.String()); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%#v came back from %q as %#v, %v", want, want.String(), got, err)
			}
		}
	})
}

func TestFoldingAgreesWithEqualFold(t *testing.T) {
	names := []string{"kiss", "KISS", "\u212Aiſs", "öffne", "ÖFFNE", "offne", "σς", "ΣΣ"}
	for _, a := range names {
		for _, b := range names {
			if bytes.Equal(appendFolded(nil, a), appendFolded(nil, b)) != strings.EqualFold(a, b) {
				t.Errorf("%q and %q", a, b)
			}
		}
	}
}

func TestWhereRoundTrips(t *testing.T) {
	for where := Local; where <= Local|Server|Peers; where++ {
		if got, err := ParseWhere(strings.ToUpper(where.String())); got != where || err != nil {
			t.Errorf("%v came back as %v, %v", where, got, err)
		}
	}
	if _, err := ParseWhere("sever"); err == nil {
		t.Error("a misspelt place was read")
	}
}
