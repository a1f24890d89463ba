package glyph

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// joined caches what a letter and a mark compose to, or 0. Normalizing whole texts would allocate in every frame.
var joined = newTable[rune](0)

// joinMarks composes a letter with the loose marks that follow it, since fonts
// more often have the accented letter. It returns the text after them.
func joinMarks(letter rune, rest string) (rune, string) {
	const firstJamo, lastJamo = 0x1161, 0x11c2 // the vowels and finals of a Korean syllable
	for {
		mark, size := utf8.DecodeRuneInString(rest)
		if !unicode.Is(unicode.Mn, mark) && (mark < firstJamo || mark > lastJamo) {
			return letter, rest
		}
		key := uint64(letter)<<32 | uint64(mark)
		both := joined.load(key)
		if both == nil {
			both = new(rune)
			if composed := []rune(norm.NFC.String(string([]rune{letter, mark}))); len(composed) == 1 {
				*both = composed[0]
			}
			joined.store(key, both)
		}
		if *both == 0 {
			return letter, rest
		}
		letter, rest = *both, rest[size:]
	}
}

// leastMarkByte starts U+0300, before which no character is a mark.
const leastMarkByte = 0xcc
