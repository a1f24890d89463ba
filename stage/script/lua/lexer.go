package lua

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/framerail/framerail/stage/script"
)

// The kinds of token that are not their own text.
const (
	nameToken   = "<name>"
	numberToken = "<number>"
	stringToken = "<string>"
	endToken    = "<eof>"
)

type token struct {
	kind   string
	text   string // as written, except that a string's is its value
	number float64
	line   int
}

var keywords = setOf("and break do else elseif end false for function if in local nil not or repeat return then true until while")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// lexer panics with a *script.Error, as the parser does.
type lexer struct {
	file string
	rest string
	line int
}

var newlines = strings.NewReplacer("\r\n", "\n", "\n\r", "\n", "\r", "\n")

func newLexer(file, source string) lexer {
	if source = newlines.Replace(source); strings.HasPrefix(source, "#") {
		source = "-- " + source
	}
	return lexer{file: file, rest: source, line: 1}
}

func (l *lexer) fail(line int, message, near string) {
	panic(&script.Error{File: l.file, Line: line, Message: fmt.Sprintf("%s near '%.40s'", message, near)})
}

func (l *lexer) take(n int) (text string) {
	text, l.rest = l.rest[:n], l.rest[n:]
	l.line += strings.Count(text, "\n")
	return text
}

// span returns where the run of bytes that pass the test ends.
func span(s string, from int, test func(byte) bool) int {
	for from < len(s) && test(s[from]) {
		from++
	}
	return from
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }
func isWord(c byte) bool   { return isLetter(c) || isDigit(c) || c == '_' }

func (l *lexer) next() token {
	line := l.line
	for l.take(span(l.rest, 0, isSpace)); strings.HasPrefix(l.rest, "--"); l.take(span(l.rest, 0, isSpace)) {
		l.take(2)
		if _, isLong := l.long("comment"); !isLong {
			l.take(span(l.rest, 0, func(c byte) bool { return c != '\n' }))
		}
	}
	if l.rest == "" {
		return token{kind: endToken, text: endToken, line: line} // the last line with code on it
	}
	t := l.scan()
	t.line = l.line
	return t
}

func (l *lexer) scan() token {
	switch c := l.rest[0]; {
	case isDigit(c) || c == '.' && span(l.rest, 1, isDigit) > 1:
		return l.numeral()
	case isWord(c):
		word := l.take(span(l.rest, 0, isWord))
		if keywords[word] {
			return token{kind: word, text: word}
		}
		return token{kind: nameToken, text: word}
	case c == '"' || c == '\'':
		return token{kind: stringToken, text: l.quoted()}
	}
	if text, isLong := l.long("string"); isLong {
		return token{kind: stringToken, text: text}
	}
	length := 1
	for _, symbol := range [...]string{"..", "...", "==", "~=", "<=", ">="} {
		if strings.HasPrefix(l.rest, symbol) {
			length = len(symbol)
		}
	}
	symbol := l.take(length)
	return token{kind: symbol, text: symbol}
}

func (l *lexer) numeral() token {
	end := span(l.rest, 0, func(c byte) bool { return isDigit(c) || c == '.' })
	if rest := l.rest[end:]; len(rest) > 1 && rest[0]|0x20 == 'e' && (rest[1] == '+' || rest[1] == '-') {
		end += 2
	}
	text := l.take(span(l.rest, end, isWord))
	x, ok := parseNumber(text)
	if !ok {
		l.fail(l.line, "malformed number", text)
	}
	return token{kind: numberToken, text: text, number: x}
}

// parseNumber reads what C's strtod does, with space around it.
func parseNumber(text string) (float64, bool) {
	text = strings.Trim(text, " \t\n\v\f\r")
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(text, "_")
}

// long reads text between brackets such as [==[ and ]==], if they come next.
func (l *lexer) long(what string) (text string, isLong bool) {
	if !strings.HasPrefix(l.rest, "[") {
		return "", false
	}
	end := span(l.rest, 1, func(c byte) bool { return c == '=' })
	if !strings.HasPrefix(l.rest[end:], "[") {
		return "", false
	}
	closing := "]" + l.take(end + 1)[1:end] + "]"
	length := strings.Index(l.rest, closing)
	if length < 0 {
		l.fail(l.line, "unfinished long "+what, endToken)
	}
	return strings.TrimPrefix(l.take(length + len(closing))[:length], "\n"), true
}

func (l *lexer) quoted() string {
	var text []byte
	for at, s := 1, l.rest; ; at++ {
		if at == len(s) || s[at] == '\n' {
			near := l.take(at)
			l.fail(l.line, "unfinished string", near)
		}
		c := s[at]
		if c == s[0] {
			l.take(at + 1)
			return string(text)
		}
		if c == '\\' && at+1 < len(s) {
			at++
			c = s[at]
			if i := strings.IndexByte("abfnrtv", c); i >= 0 {
				c = "\a\b\f\n\r\t\v"[i]
			} else if end := min(span(s, at, isDigit), at+3); end > at {
				code, err := strconv.ParseUint(s[at:end], 10, 8)
				if err != nil {
					l.fail(l.line, "escape sequence too large", s[:end])
				}
				c, at = byte(code), end-1
			}
		}
		text = append(text, c)
	}
}
