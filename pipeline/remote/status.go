package remote

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Change is something that happens to a unit, a client or a link.
type Change string

// The changes.
const (
	Joined   Change = wire.Joined
	Left     Change = wire.Left     // it said goodbye; on a link, the server did
	Lost     Change = wire.Lost     // it fell silent, its login ended, or a new process took its name
	Refused  Change = wire.Refused  // a join or a batch was turned down
	Gap      Change = wire.Gap      // some batches could not be repaired
	Late     Change = wire.Late     // a unit missed its deadline, or a client has fallen behind the ticks
	CaughtUp Change = wire.CaughtUp // one that was late is so no longer
	Dropped  Change = wire.Dropped  // a unit under stage.Drop skipped ticks
	Ended    Change = "ended"       // the last status of a link in a loaded group; Detail says why
)

// Status is the event that tells a server's stages of a change. A client's
// Joined comes no later than its first event, and its Left or Lost no sooner than its last.
type Status struct {
	Peer   string // such as "players.alice" or "units.physics"
	Change Change
	Count  uint64 // for Gap, batches; for a unit, the ticks that it dropped, missed or left unanswered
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
	case Joined, Left, Ended:
		level = slog.LevelInfo
	case CaughtUp, Dropped:
		level = slog.LevelDebug
	}
	logger.Log(context.Background(), level, wire.Abridge(s.String()))
}

func statusOf(s wire.Status) Status { return Status{s.Peer, Change(s.Change), s.Count, s.Detail} }

func orDefault(logger *slog.Logger) *slog.Logger {
	if logger == nil {
		return slog.Default()
	}
	return logger
}
