package netplay

// A guest does not need the host's clock. It needs to know in which of the host's frames an
// input that it sends now will be read, and each stamp that comes back is a sample of just that.

import (
	"math"
	"slices"
	"time"
)

const (
	paceSamples = 64
	// Further off than this many frames, a guest skips or waits. Nearer, it bends its pace.
	paceSlack = 4
	maxNudge  = 0.08
	// The part of a period that a rollback may take, before the input is delayed to shorten it.
	rollbackShare = 0.6
	delayInterval = 500 * time.Millisecond
)

// timing is what one datagram from the host tells of time.
type timing struct {
	sent, held, arrived time.Duration // of the guest's stamp, of its stay there, and of this datagram
	readBefore          uint64        // the first frame after the stamp was read
	end                 uint64        // the frame after the datagram's last
}

// pace decides how far a guest's tick goes. It is told the time.
type pace struct {
	read, known samples // the host's frame less the guest's time: on the way there, and on the way back
	lastSent    time.Duration
	roundTrip   time.Duration
	settled     bool // it has made its first jump

	cost      time.Duration // of a frame that is run again
	lead      float64       // frames from the host's newest to the player's
	delay     int
	delayedAt time.Duration
}

func (p *pace) note(t timing, period time.Duration) {
	p.known.add(float64(t.end) - float64(t.arrived)/float64(period))
	if t.sent <= p.lastSent+time.Microsecond && p.read.n > 0 {
		return
	}
	p.lastSent = t.sent
	p.read.add(float64(t.readBefore) - float64(t.sent)/float64(period))
	if trip := max(t.arrived-t.sent-t.held, 0); p.roundTrip == 0 {
		p.roundTrip = trip
	} else {
		p.roundTrip += (trip - p.roundTrip) / 16
	}
}

// restart follows a new state. With jumped, the host's frames have other numbers now.
func (p *pace) restart(jumped bool) {
	if p.settled = false; jumped {
		p.read, p.known = samples{}, samples{}
	}
}

// step returns how many new frames a tick runs, and the part of a period by which the next should come sooner.
func (p *pace) step(now, period time.Duration, shown uint64, spectating bool) (frames int, nudge float64) {
	if p.read.n == 0 {
		return 1, 0
	}
	// One frame more than nine inputs in ten need, so that the next datagram can stand in for a lost one.
	ahead := p.read.quantile(0.9) + 1 - float64(p.delay)
	if spectating {
		ahead = p.known.quantile(0.1) - 1 - float64(quietFor)/float64(period)
	}
	behind := float64(now)/float64(period) + ahead - float64(shown)
	settled := p.settled
	p.settled = behind < maxCatchUp
	switch {
	case behind > paceSlack || !settled && behind > 0:
		return int(min(1+math.Round(behind), maxCatchUp)), 0
	case behind < -paceSlack:
		return 0, 0
	}
	return 1, min(max(behind/16, -maxNudge), maxNudge)
}

func (p *pace) noteCost(frame time.Duration) {
	p.cost += (min(frame, 2*p.cost+50*time.Microsecond) - p.cost) / 32 // one stall is not the cost
}

// adaptDelay delays the player's input by as many frames as keep a rollback inside the window, and affordable.
func (p *pace) adaptDelay(guessed float64, window, most int, period, now time.Duration) {
	if guessed < float64(window) { // an outage says nothing of the link
		p.lead += (guessed + float64(p.delay) - p.lead) / 32
	}
	depth := 0.75 * float64(window)
	if p.cost > 0 {
		depth = min(depth, rollbackShare*float64(period)/float64(p.cost)-confirmBatch/2)
	}
	if now-p.delayedAt < delayInterval {
		return
	}
	switch needed := p.lead - depth; {
	case needed > float64(p.delay) && p.delay < most:
		p.delay, p.delayedAt = p.delay+1, now
	case needed < float64(p.delay)-2 && p.delay > 0:
		p.delay, p.delayedAt = p.delay-1, now
	}
}

// samples is the last values of something that is noisy, and now and then jumps.
type samples struct {
	values [paceSamples]float64
	n      int
	strays int // in a row
	middle float64
}

func (s *samples) add(value float64) {
	const far, enough = 2 * paceSlack, 6
	if s.n > 0 && math.Abs(value-s.middle) > far {
		if s.strays++; s.strays < enough {
			return
		}
		s.n = 0
	}
	if s.n == 0 {
		s.middle = value
	}
	s.values[s.n%paceSamples], s.n, s.strays = value, s.n+1, 0
	s.middle += (value - s.middle) / 8
}

func (s *samples) quantile(q float64) float64 {
	values := s.values
	sorted := values[:min(s.n, paceSamples)]
	slices.Sort(sorted)
	return sorted[int(q*float64(len(sorted)))]
}
