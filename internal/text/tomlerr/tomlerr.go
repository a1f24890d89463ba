// Package tomlerr words the TOML parser's errors for the person who typed the file.
package tomlerr

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// Explain returns the line and the cause of an error from decoding source, and false if err has
// no position. The cause never quotes the line, which may hold a secret.
func Explain(source []byte, err error) (line int, cause string, ok bool) {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 0, "", false
	}
	line, column := syntax.Position()
	if r := runeAt(source, line, column); r > unicode.MaxASCII && r != utf8.RuneError { // the parser would name only its first byte
		return line, fmt.Sprintf("%#U is not allowed here; TOML takes plain spaces and straight quotes", r), true
	}
	return line, strings.TrimPrefix(syntax.Error(), "toml: "), true
}

// runeAt counts lines, and bytes in a line, from 1.
func runeAt(source []byte, line, column int) (r rune) {
	if lines := bytes.Split(source, []byte("\n")); line >= 1 && line <= len(lines) && column >= 1 && column <= len(lines[line-1]) {
		r, _ = utf8.DecodeRune(lines[line-1][column-1:])
	}
	return r
}
