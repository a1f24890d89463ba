package peer

import (
	"fmt"
	"time"

	"github.com/framerail/framerail/pipeline/remote/internal/transport"
	"github.com/framerail/framerail/pipeline/remote/internal/wire"
)

// lag is how far a client is behind its server. Pongs queue with the ticks, so the
// time that a ping takes to come back is the time that ticks spend on the way.
type lag struct {
	link time.Duration // of the last pong
	told time.Duration // in the last Late, or 0 after a CaughtUp

	since  time.Duration // the last look
	looked time.Duration // link, then
	rises  int           // looks in a row at which it had grown
}

// judge returns a status when the lag passes a fifth of the time-out, each time that it doubles, and when it is over.
func (l *lag) judge(queued, timeout time.Duration) (_ wire.Status, news bool) {
	switch behind, threshold := l.link+queued, timeout/5; {
	case behind > max(threshold, 2*l.told):
		l.told = behind
		const detail = "this process is %v behind: %v on its link, and %v waiting for its frames"
		ms := time.Millisecond
		return wire.Status{Change: wire.Late, Detail: fmt.Sprintf(detail, behind.Round(ms), l.link.Round(ms), queued.Round(ms))}, true
	case behind < threshold/2 && l.told > 0:
		l.told = 0
		return wire.Status{Change: wire.CaughtUp}, true
	}
	return wire.Status{}, false
}

// hopeless reports whether more ticks wait at the broker than a server keeps, and ever more.
// One large message is no such case, since the lag falls once it is in.
func (l *lag) hopeless(elapsed, timeout time.Duration, rate float64) bool {
	if l.since += elapsed; l.since < timeout {
		return false
	}
	if l.rises++; l.link <= l.looked {
		l.rises = 0
	}
	l.since, l.looked = 0, l.link
	if l.rises < 2 || l.link.Seconds()*rate < transport.DefaultHistory {
		return false
	}
	l.rises = 0
	return true
}
