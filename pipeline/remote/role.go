package remote

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// Role is a kind of client, such as players or spectators, and all that such a
// client may read and write. Give the same value to [Server.Admit] and [Join];
// a client may leave out topics that it has no use for.
type Role struct {
	Name string
	Down []Topic // Events, Snapshots and Private
	Up   []Topic // Events and Signed; a role with none is read-only

	// The rest matters on the server only.
	Seats int  // the most clients at once; 0 is 1,024
	Every int  // frames to a tick, for clients that need fewer; 0 is 1
	JSON  bool // batches travel as JSON, for browsers and other languages
	// Limits hold for each client. By default they are 64 KiB a batch, and 10,000 events and 1 MiB a second.
	Limits Limits
}

// Limits bound what one unit or client sends. A batch past one is refused whole,
// and both sides are told. A second's worth may come at once.
type Limits struct {
	BatchBytes      int
	EventsPerSecond int // an empty batch counts as one
	BytesPerSecond  int
}

func (l Limits) or(defaults Limits) (Limits, error) {
	if min(l.BatchBytes, l.EventsPerSecond, l.BytesPerSecond) < 0 {
		return l, errors.New("it has a negative limit; leave it 0 for the default")
	}
	return Limits{
		cmp.Or(l.BatchBytes, defaults.BatchBytes),
		cmp.Or(l.EventsPerSecond, defaults.EventsPerSecond),
		cmp.Or(l.BytesPerSecond, defaults.BytesPerSecond),
	}, nil
}

func (r *Role) ports() (down, up ports, err error) {
	if err := wire.CheckName("name", r.Name); err != nil {
		return nil, nil, err
	}
	if r.Name == wire.Units {
		return nil, nil, errors.New("that name is kept for units; choose another")
	}
	if down, err = newPorts(r.Down); err != nil {
		return nil, nil, err
	}
	if up, err = newPorts(r.Up); err != nil {
		return nil, nil, err
	}
	for _, p := range down {
		if p.envelope == signed {
			return nil, nil, fmt.Errorf("it has Signed %v in Down, but only clients sign; use Events", p.client.Key())
		}
	}
	for _, p := range up {
		key := p.client.Key()
		if p.envelope == private || p.client.IsSnapshot() {
			return nil, nil, fmt.Errorf("it has %v in Up, where only Events and Signed may be", key)
		}
		if wire.Index(down.describe(), key.String(), false) >= 0 {
			return nil, nil, fmt.Errorf("it has %v in both Up and Down, so each event would go round for ever; give one of them a name", key)
		}
	}
	return down, up, nil
}

// allowance is a token bucket that holds a second's worth, and may go into debt
// by one batch, so that no batch is too large for every moment.
type allowance struct {
	spent float64
	at    time.Duration
}

// spend reports whether n more fit a rate, which is no limit if 0.
func (a *allowance) spend(n, rate int, now time.Duration) bool {
	if rate == 0 {
		return true
	}
	a.spent, a.at = max(a.spent-(now-a.at).Seconds()*float64(rate), 0), now
	if a.spent+float64(min(n, rate)) > float64(rate) {
		return false
	}
	a.spent += float64(n)
	return true
}
