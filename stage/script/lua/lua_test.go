package lua

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/script"
)

var rounds = flag.Int("rounds", 150, "how many times the library is compared with the reference's")

// run returns what a script prints, and its errors.
func run(t testing.TB, source string, steps int) (lines []string) {
	scene := component.NewScene(component.Config{})
	host, err := script.NewHost(scene, script.Config{
		Files: fstest.MapFS{"a.lua": {Data: []byte(source)}}, Languages: []script.Language{Language}, Poll: -1, Steps: steps,
		OnLog:   func(_, message string) { lines = append(lines, message) },
		OnError: func(err error) { lines = append(lines, err.Error()) },
	})
	if err == nil {
		_, err = scene.Spawn("a", component.Script{File: "a.lua"})
	}
	if err != nil {
		t.Fatal(err)
	}
	host.Update(0, nil)
	return lines
}

func read(t testing.TB, names ...string) (text string) {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

func compare(t *testing.T, source, reference string) {
	t.Helper()
	got, want, wrong := run(t, source, 1<<30), strings.Split(strings.TrimSuffix(reference, "\n"), "\n"), 0
	for i := 0; i < min(len(got), len(want)) && wrong < 20; i++ {
		if got[i] != want[i] {
			t.Errorf("line %d:\n got %s\nwant %s", i+1, got[i], want[i])
			wrong++
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d lines, want %d", len(got), len(want))
	}
	t.Logf("compared %d lines", len(want))
}

// language.out is what lua5.1 prints for show.lua and language.lua together, in a file named a.lua.
func TestLanguage(t *testing.T) {
	compare(t, read(t, "show.lua", "language.lua"), read(t, "language.out"))
}

func TestLibraryAgreesWithTheReference(t *testing.T) {
	if _, err := exec.LookPath("lua5.1"); err != nil {
		t.Skip("lua5.1 is not installed")
	}
	source := fmt.Sprintf("local rounds = %d ", *rounds) + read(t, "show.lua", "library.lua")
	reference := exec.CommandContext(t.Context(), "lua5.1", "a.lua")
	reference.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(reference.Dir, "a.lua"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := reference.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output[max(len(output)-500, 0):])
	}
	compare(t, source, string(output))
}

func TestSyntaxErrors(t *testing.T) {
	for source, want := range map[string]string{
		"x = = 1":                              "a.lua:1: unexpected symbol near '='",
		"if x then\n\ny()\n":                   "a.lua:3: 'end' expected (to close 'if' at line 1) near '<eof>'",
		"x = 'a\nb'":                           "a.lua:1: unfinished string",
		"\r\n\r\nx = 1..2":                     "a.lua:3: malformed number near '1..2'",
		"x = '\\256'":                          "escape sequence too large",
		"--[[ for ever":                        "unfinished long comment",
		"break":                                "no loop to break",
		"f() = 1":                              "unexpected symbol",
		"function f() return ... end":          "outside a vararg function",
		"x = " + strings.Repeat("(", 500_000):  "too many syntax levels",
		"x = " + strings.Repeat("1+", 500_000): "statement is too long",
	} {
		if got := run(t, source, 0); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%.40q gave %q", source, got)
		}
	}
}

func FuzzScript(f *testing.F) {
	for line := range strings.Lines(read(f, "language.lua")) {
		f.Add("local try = pcall " + line)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, line := range run(t, source, 5000) {
			if strings.Contains(line, "runtime error") && !strings.Contains(source, "runtime") || strings.Contains(line, "the compiler failed") {
				t.Fatal(line)
			}
		}
	})
}
