package cluster

import (
	"fmt"
	"strings"
	"testing"
)

const (
	top    = "command = ['game']\n"
	server = "[[process]]\ntype = 'server'\n"
)

func TestAFileExpandsCountsAndMergesSettings(t *testing.T) {
	clean := top + "stop_timeout = '2 s'\n[settings]\na = 1\nb = 2\n" + server +
		"[[process]]\ntype = 'Client'\nrole = 'bots'\nname = 'bot'\ncount = 2\nsettings = { b = 3 }\n"
	for _, source := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		f, err := Read("f", "", strings.NewReader(source))
		if err != nil {
			t.Fatal(err)
		}
		got := f.StopTimeout.String()
		for _, p := range f.Processes {
			got += fmt.Sprintf(" %s%s", p.login, p.settings)
		}
		if want := `2s game{"a":1,"b":2} game.bots.bot-1{"a":1,"b":3} game.bots.bot-2{"a":1,"b":3}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

var mistakes = map[string]string{
	"":                        "it starts nothing",
	"rat = 60":                `f:1: there is no key "rat"`,
	"\nname = game":           "f:2:",
	"rate = '60'":             "f:1: the value is a TOML string, but must be a float64",
	"command = 'game --fast'": "a command is a list",
	"name =\u00a0'a'":         "f:1: U+00A0",
	"name = “a”":              "U+201C",
	top + "[broker]\nlisten = '0.0.0.0:4222'\n" + server:                    "need a url",
	top + "[[process]]\ntype = 'client'\nrole = 'units'":                    "kept for units",
	top + "[[process]]\ntype = 'unit'\nname = 'u'\ncount = 1024\n" + server: "more than 1024 processes",
	"[broker]\nlisten = ':0'\nwithdrawn = ['alice']":                        "takes whole names",
	"rate = 0":                               "rate is 0",
	"rate = nan":                             "rate is NaN",
	"name = 'a.b'":                           `name is "a.b"`,
	"stop_timeout = 5":                       `a timeout is "5"`,
	server:                                   "needs a command or a go_package",
	top + server + server:                    "one server at most",
	top + server + "count = 99999":           "count must be",
	top + "[[process]]\ntype = 'unti'":       `type is "unti"`,
	top + "[[process]]\ntype = 'unit'":       "needs a name",
	top + "[[process]]\ntype = 'client'":     "needs a role",
	top + server + "name = 'two words'":      "two words",
	top + "go_package = '.'\n" + server:      "choose one",
	top + server + "[process.settings]\na=]": "f:5:",
	strings.Repeat("#", maxFileSize+1):       "over 1 MiB",
}

func TestMistakesAreNamed(t *testing.T) {
	for source, want := range mistakes {
		if _, err := Read("f", "", strings.NewReader(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", source, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for source := range mistakes {
		f.Add(source[:min(len(source), 200)])
	}
	f.Fuzz(func(t *testing.T, source string) {
		file, err := Read("f", "", strings.NewReader(source))
		if err != nil {
			return
		}
		for _, p := range file.Processes {
			if p.login == "" || len(p.Command) == 0 && p.GoPackage == "" {
				t.Errorf("%+v cannot be started", p)
			}
		}
	})
}
