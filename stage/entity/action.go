package entity

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxActionText is the longest text that [Parse] reads, in bytes.
const MaxActionText = 64 << 10

// Action is something to do. It is plain data. Build one once, and running it
// allocates nothing. Params must not change once it has been sent in an event.
type Action struct {
	Name   string // in any case
	Params []string
}

// Do returns the action with that name and those parameters.
func Do(name string, params ...string) Action { return Action{name, params} }

// Is reports whether the action has the given name, in any case.
func (a Action) Is(name string) bool { return strings.EqualFold(a.Name, name) }

// String returns the action as [Parse] reads it.
func (a Action) String() string {
	if len(a.Params) == 0 {
		return a.Name
	}
	params := make([]string, len(a.Params))
	for i, param := range a.Params {
		params[i] = param
		if param == "" || strings.ContainsFunc(param, needsQuotes) {
			params[i] = strconv.Quote(param)
		}
	}
	return a.Name + "(" + strings.Join(params, ", ") + ")"
}

func needsQuotes(r rune) bool {
	return isBlank(r) || !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`,()"'“‘`, r)
}

// Parse reads an action such as Hide, Move(up) or StartGame(level2.lvl, 4).
//
// Space around a parameter is dropped. A parameter may hold balanced brackets,
// and so another action. Any other text goes in double quotes, with Go's
// escapes, or in single quotes, with none.
func Parse(text string) (Action, error) {
	if len(text) > MaxActionText {
		return Action{}, fmt.Errorf("entity: the action is %d bytes long, and the limit is %d", len(text), MaxActionText)
	}
	action, err := parse(trim(strings.TrimSuffix(trim(text), ";")))
	if err != nil {
		return Action{}, fmt.Errorf("entity: action %.80q: %w", text, err)
	}
	return action, nil
}

// MustParse is [Parse] for text in the program. It panics on a mistake.
func MustParse(text string) Action {
	action, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return action
}

func parse(text string) (Action, error) {
	name, rest, hasParams := strings.Cut(text, "(")
	action := Action{Name: trim(name)}
	if err := checkActionName(action.Name); err != nil {
		return action, err
	}
	if !hasParams || trim(rest) == ")" {
		return action, nil
	}
	for {
		param, after, err := cutParam(strings.TrimLeftFunc(rest, isBlank))
		if err != nil {
			return action, fmt.Errorf("parameter %d %w", len(action.Params)+1, err)
		}
		action.Params = append(action.Params, param)
		switch after = trim(after); {
		case after == ")":
			return action, nil
		case after == "":
			return action, errors.New("the closing bracket is missing")
		case after[0] == ')':
			return action, fmt.Errorf("%.20q follows the closing bracket (write one action at a time)", trim(after[1:]))
		case after[0] != ',':
			return action, fmt.Errorf("%.20q follows a quoted parameter (put a comma between them)", after)
		}
		rest = after[1:]
	}
}

// cutParam splits text after its first parameter.
func cutParam(text string) (param, rest string, err error) {
	if startsQuoted(text) {
		return cutQuoted(text)
	}
	depth, atStart := 0, false // atStart: a parameter of an inner action begins here
	for i := 0; i < len(text); {
		if atStart && startsQuoted(text[i:]) {
			_, after, err := cutQuoted(text[i:])
			if err != nil {
				return "", "", err
			}
			i, atStart = len(text)-len(after), false
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case depth == 0 && (r == ',' || r == ')'):
			return trim(text[:i]), text[i:], nil
		case r == '(':
			depth++
		case r == ')':
			depth--
		}
		atStart = r == '(' || r == ',' || atStart && isBlank(r)
		i += size
	}
	return trim(text), "", nil
}

// closingQuote includes the curly pairs that editors and chat programs put in.
var closingQuote = map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’"}

func startsQuoted(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return closingQuote[first] != ""
}

func cutQuoted(text string) (param, rest string, err error) {
	first, size := utf8.DecodeRuneInString(text)
	if first == '"' {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return "", "", errors.New("has no closing quote, or a bad escape (in single quotes a backslash is plain)")
		}
		param, err = strconv.Unquote(quoted)
		return param, text[len(quoted):], err
	}
	param, rest, closed := strings.Cut(text[size:], closingQuote[first])
	if !closed {
		return "", "", errors.New("has no closing quote")
	}
	return param, rest, nil
}

func checkActionName(name string) error {
	if name == "" {
		return errors.New("it has no name (write Name or Name(a, b))")
	}
	for _, r := range name {
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("_-.:", r) {
			return fmt.Errorf("its name holds %q (use letters, digits and _-.: and put parameters in brackets)", r)
		}
	}
	return nil
}

// isBlank counts the byte order mark and the zero-width space, which come with pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

func trim(text string) string { return strings.TrimFunc(text, isBlank) }

// appendFolded appends a key that two names share exactly if strings.EqualFold holds.
func appendFolded(key []byte, name string) []byte {
	for _, r := range name {
		least := r
		switch {
		case 'a' <= r && r <= 'z':
			least -= 'a' - 'A'
		case r >= utf8.RuneSelf:
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
		}
		key = utf8.AppendRune(key, least)
	}
	return key
}
