package remote

import (
	"errors"
	"fmt"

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
	described := down.describe()
	for _, p := range down {
		if key := p.client.Key; r.JSON && p.client.IsSnapshot() && wire.Index(described, key.String(), false) >= 0 {
			return nil, nil, fmt.Errorf("it has both events and snapshots of %v, which JSON cannot tell apart; give one of them a name", key)
		}
		if p.envelope == signed {
			return nil, nil, fmt.Errorf("it has Signed %v in Down, but only clients sign; use Events", p.client.Key)
		}
	}
	for _, p := range up {
		key := p.client.Key
		if p.envelope == private || p.client.IsSnapshot() {
			return nil, nil, fmt.Errorf("it has %v in Up, where only Events and Signed may be", key)
		}
		if wire.Index(described, key.String(), false) >= 0 {
			return nil, nil, fmt.Errorf("it has %v in both Up and Down, so each event would go round for ever; give one of them a name", key)
		}
	}
	return down, up, nil
}
