package tree

import (
	"regexp"
	"slices"
	"strings"
)

var word = regexp.MustCompile(`[A-Za-z_]\w*`)

// Mentions returns a test for the globals that a source may use, so that an engine need not make
// the others for each entity. It may use any if it has one of the wildcards, which lead to all the
// globals, or an escape, which can spell a name.
func Mentions(source string, wildcards ...string) func(name string) bool {
	words := map[string]bool{}
	for _, w := range word.FindAllString(source, -1) {
		words[w] = true
	}
	all := strings.Contains(source, `\u`) || slices.ContainsFunc(wildcards, func(w string) bool { return words[w] })
	return func(name string) bool { return all || words[name] }
}
