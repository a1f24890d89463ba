package entity

import (
	"fmt"
	"slices"
	"strings"
)

// Where is a set of places in which to run an action. The zero Where means Local.
type Where uint8

// The places. In a program of one process, the server is the local one and there are no peers.
const (
	Local  Where = 1 << iota // this process
	Server                   // the process that owns the game
	Peers                    // every client but this one
)

var placeNames = []string{"local", "server", "peers"}

// String returns the places joined by "|", as [ParseWhere] reads them.
func (w Where) String() string {
	var names []string
	for i, name := range placeNames {
		if max(w, Local)&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// ParseWhere reads places such as "server" or "local|peers", in any case.
func ParseWhere(text string) (Where, error) {
	var where Where
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '|' || r == '+' || r == ',' || isBlank(r) }) {
		i := slices.Index(placeNames, strings.ToLower(name))
		if i < 0 {
			return 0, fmt.Errorf("entity: %.40q is not a place to run an action (use local, server or peers, joined by |)", name)
		}
		where |= 1 << i
	}
	return max(where, Local), nil
}

// Origin names a process: "" for this one, and otherwise a peer's authenticated identity.
type Origin string

// The origins with a fixed meaning. A carrier gives no client one of these.
const (
	Here      Origin = ""       // this process
	TheServer Origin = "server" // on a client, the process that owns the game
	Anyone    Origin = "*"      // for [World.Grant]: every peer
)

// IsLocal reports whether the origin is this process.
func (o Origin) IsLocal() bool { return o == Here }

func (o Origin) String() string {
	if o == Here {
		return "local"
	}
	return fmt.Sprintf("peer %q", string(o))
}

// Role is a world's part in a game of several processes.
type Role uint8

// The roles.
const (
	Alone    Role = iota // the default: its own server, with no peers
	AsServer             // Server is here, and Peers are sent for
	AsClient             // Server and Peers are both sent for
)

// ExecSender is the Sender of a forwarded action that had none, such as one from [World.Exec].
const ExecSender = "(exec)"

// outbox holds the actions that wait to leave this process.
type outbox struct {
	lastTag  uint64
	forwards []Forward
}

// SetRole says what Server and Peers mean from now on. Whatever carries actions between processes calls it.
func (w *World) SetRole(role Role) { w.role = role }

// TakeForwards returns the actions that wait to be sent, valid until the next Exec. The [Stage] calls it.
func (w *World) TakeForwards() []Forward {
	taken := w.forwards
	w.forwards = w.forwards[:0]
	return taken
}

// split returns whether an action runs here, and where else it must be sent.
func (r Role) split(where Where) (here bool, away Where) {
	here = where == 0 || where&Local != 0 || where&Server != 0 && r != AsClient
	switch r {
	case AsServer:
		away = where & Peers
	case AsClient:
		away = where & (Server | Peers)
	}
	return here, away
}

// route sends a local request wherever it must go, and runs it here if it should.
func (w *World) route(r Request) (result Result, err error) {
	if r.Where > Local|Server|Peers {
		return result, fmt.Errorf("entity: %d is not a set of places (combine Local, Server and Peers with |)", r.Where)
	}
	here, away := w.role.split(r.Where)
	if away != 0 {
		if !r.wantsAnswer() {
			w.lastTag++
			r.Sender, r.Tag = ExecSender, w.lastTag
		}
		sent := r
		sent.Where, sent.Action.Params = away, slices.Clone(r.Action.Params)
		if sent.Name == "" {
			sent.Name = w.names[r.Entity]
		}
		w.forwards = append(w.forwards, Forward{sent})
	}
	if here && r.Kind == Run {
		result, err = w.run(Here, r)
	}
	if away != 0 {
		result.Tag = r.Tag
	}
	return result, err
}
