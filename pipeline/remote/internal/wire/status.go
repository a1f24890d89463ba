package wire

import (
	"fmt"
	"strings"
	"unicode"
)

// The changes that package remote documents.
const (
	Joined   = "joined"
	Left     = "left"
	Lost     = "lost"
	Refused  = "refused"
	Gap      = "gap"
	Late     = "late"
	CaughtUp = "caught up"
	Dropped  = "dropped"
)

// Status is how either side of the protocol tells its pipeline of a change.
type Status struct {
	Peer, Change string
	Count        uint64
	Detail       string
}

// Abridge makes one short, printable line of a text that may quote another process.
func Abridge(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.2000s", text))
}
