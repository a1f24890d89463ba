package tomlerr

import (
	"io"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestExplainNamesTheCharacterThatWasTyped(t *testing.T) {
	for source, want := range map[string]string{
		"a = 1\nb =\u00a02": "U+00A0 is not allowed",
		"a = 1\nb = “two”":  "U+201C '“' is not allowed",
		"a = 1\n`":          "invalid character at start of key",
	} {
		err := toml.Unmarshal([]byte(source), new(map[string]any))
		if line, cause, ok := Explain([]byte(source), err); !ok || line != 2 || !strings.HasPrefix(cause, want) {
			t.Errorf("%q: line %d, %q, %v; want line 2, %q", source, line, cause, ok, want)
		}
	}
	if _, _, ok := Explain(nil, io.EOF); ok {
		t.Error("an error with no position was explained")
	}
}
