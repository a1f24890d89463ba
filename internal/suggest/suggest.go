// Package suggest finds the name that was probably meant.
package suggest

import (
	"fmt"
	"iter"
	"strings"
)

// Longer names are not typed by hand, and comparing them is quadratic.
const maxLength = 200

// Hint returns ` (did you mean "name"?)` for the known name nearest to a wrong
// one, or "" if none is near.
func Hint(wrong string, known iter.Seq[string]) string {
	best, bestDistance := "", len(wrong)/3+2
	for name := range known {
		if len(name) > maxLength || len(wrong) > maxLength {
			continue
		}
		d := distance([]rune(strings.ToLower(wrong)), []rune(strings.ToLower(name)))
		if d < len(name) && (d < bestDistance || d == bestDistance && name < best) {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// distance is the Levenshtein distance.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
