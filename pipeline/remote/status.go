package remote

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"unicode"
)

// Change is something that happens to a unit, a client or a link.
type Change string

// The changes.
const (
	Joined   Change = "joined"
	Left     Change = "left"      // it said goodbye; on a link, the server did
	Lost     Change = "lost"      // it fell silent, or a new process took its name
	Refused  Change = "refused"   // a join or a batch was turned down
	Gap      Change = "gap"       // some batches could not be repaired
	Late     Change = "late"      // a unit missed its deadline, and its results will land in a later frame
	CaughtUp Change = "caught up" // a unit that was late has met its deadline again
	Dropped  Change = "dropped"   // a unit under stage.Drop skipped ticks
)

// Status is the event that tells a server's stages of a change. A client's
// Joined comes no later than its first event, and its Left or Lost no sooner than its last.
type Status struct {
	Peer   string // such as "players.alice" or "units.physics"
	Change Change
	Count  uint64 // for Gap, batches; for Dropped, ticks; for a unit's Joined, the ticks that it missed
	Detail string
}

// LinkStatus is the event that tells a client's stages of a change. Peer is the server's name.
type LinkStatus Status

// Tick is the event that tells a client's stages of each tick from the server,
// in the frame that gets the tick's events.
type Tick struct {
	Frame uint64 // the server's
	Seq   uint64 // one more than the last, unless a Gap or a Joined came between
}

func (s Status) String() string {
	line := s.Peer + ": " + string(s.Change)
	if s.Count > 0 {
		line += fmt.Sprintf(" (%d)", s.Count)
	}
	if s.Detail != "" {
		line += ": " + s.Detail
	}
	return line
}

func (s Status) log(logger *slog.Logger) {
	level := slog.LevelWarn
	switch s.Change {
	case Joined, Left:
		level = slog.LevelInfo
	case CaughtUp, Dropped:
		level = slog.LevelDebug
	}
	logger.Log(context.Background(), level, abridge(s.String()))
}

// abridge makes one short, printable line of a text that may quote another process.
func abridge(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.2000s", text))
}
