package remote

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// MaxBatch is the most bytes in a tick, or in a reply to one, whatever the broker's max_payload.
const MaxBatch = 32 << 20

// Limits bound what one unit or client sends. A batch past one is refused whole,
// and both sides are told. A second's worth may come at once, and what went unused
// in the last Config.Timeout, so that an outage can be made up for.
type Limits struct {
	BatchBytes      int // MaxBatch at most
	EventsPerSecond int // an empty batch counts as one
	BytesPerSecond  int
}

func (l Limits) or(defaults Limits) (Limits, error) {
	if min(l.BatchBytes, l.EventsPerSecond, l.BytesPerSecond) < 0 {
		return l, errors.New("it has a negative limit; leave it 0 for the default")
	}
	if l.BatchBytes > MaxBatch {
		return l, fmt.Errorf("its BatchBytes is %d, but the limit is %d", l.BatchBytes, MaxBatch)
	}
	return Limits{
		cmp.Or(l.BatchBytes, defaults.BatchBytes),
		cmp.Or(l.EventsPerSecond, defaults.EventsPerSecond),
		cmp.Or(l.BytesPerSecond, defaults.BytesPerSecond),
	}, nil
}

// allowance is a token bucket that holds a second's worth, and may go into debt
// by one batch, so that no batch is too large for every moment.
type allowance struct {
	spent float64 // negative while there are savings
	at    time.Duration
	saves time.Duration // how much unused time it keeps, besides that second
}

// spend reports whether n more fit a rate, which is no limit if 0.
func (a *allowance) spend(n, rate int, now time.Duration) bool {
	if rate == 0 {
		return true
	}
	a.spent = max(a.spent-(now-a.at).Seconds()*float64(rate), -a.saves.Seconds()*float64(rate))
	a.at = now
	if a.spent+float64(min(n, rate)) > float64(rate) {
		return false
	}
	a.spent += float64(n)
	return true
}

// repairFund bounds what is sent again to one peer, by what was sent in the first
// place. Otherwise a peer that only asks for repairs could crowd out the others' ticks.
type repairFund struct {
	bytes    float64 // it may go into debt by one repair
	streamed int64
	at       time.Duration
}

// open brings the fund up to date with the bytes ever sent to the peer's streams, and reports whether it has any left.
func (f *repairFund) open(streamed int64, now time.Duration) bool {
	const perByte, perSecond = 8, 256 << 10
	earned := perByte*float64(streamed-f.streamed) + perSecond*(now-f.at).Seconds()
	f.bytes, f.streamed, f.at = min(f.bytes+earned, 2*maxHistoryBytes), streamed, now
	return f.bytes >= 0
}
