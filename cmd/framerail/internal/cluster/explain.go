package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// explain gives the line, but never quotes it: a setting may be a secret.
func explain(name string, source []byte, err error) error {
	if unknown := new(toml.StrictMissingError); errors.As(err, &unknown) {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: there is no key %.80q (see framerail up --help); a program's own go under [settings]", name, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax := new(toml.DecodeError); errors.As(err, &syntax) {
		line, column := syntax.Position()
		cause := wrongType.ReplaceAllString(strings.TrimPrefix(syntax.Error(), "toml: "), "the value is a TOML $1, but must be a $2; text takes quotes, numbers none, and a command is a list")
		if r := runeAt(source, line, column); r > unicode.MaxASCII && r != utf8.RuneError { // the parser would name only its first byte
			cause = fmt.Sprintf("%#U cannot stand here; TOML takes plain spaces and straight quotes", r)
		}
		return fmt.Errorf("%s:%d: %s", name, line, cause)
	}
	return fmt.Errorf("%s: %w", name, err)
}

var wrongType = regexp.MustCompile(`^cannot decode TOML (.+) into struct field \S+ of type \*?(\S+)$`)

// runeAt counts lines, and bytes in a line, from 1.
func runeAt(source []byte, line, column int) (r rune) {
	if lines := bytes.Split(source, []byte("\n")); line >= 1 && line <= len(lines) && column >= 1 && column <= len(lines[line-1]) {
		r, _ = utf8.DecodeRune(lines[line-1][column-1:])
	}
	return r
}
