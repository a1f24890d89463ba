package pool

import "time"

const (
	// Run-queue wait, in CPUs, that is worth a closer look and that settles the
	// matter. Ordinary wake-ups count as waiting too, so a little proves nothing.
	suspectWait = 0.02
	certainWait = 0.25

	// The kernel counts idle time in steps of 10 ms.
	loadWindow    = 40 * time.Millisecond
	loadTolerance = 0.35

	minBackoff = 100 * time.Millisecond
	maxBackoff = 4 * time.Second
)

type verdict uint8

const (
	undecided verdict = iota
	quiet
	crowded
)

// usage is the workers' totals at one moment.
type usage struct {
	at, ran, waited time.Duration
	hosted          bool // a thread 0 is a host's own, and is not in the totals
}

// crowd works out how many threads the machine has room for. Waiting for a CPU
// raises the suspicion, and idle time, which costs more to read, decides.
type crowd struct {
	room, most int

	last     usage
	watching bool
	base     usage // the start of the window, while watching
	spare    time.Duration

	backoff, holdUntil time.Duration
	retryAt            time.Duration
}

func newCrowd(most int) crowd { return crowd{room: most, most: most, backoff: minBackoff / 2} }

// forget starts afresh, when the set of threads has changed.
func (c *crowd) forget() { c.last, c.watching = usage{}, false }

func (c *crowd) judge(now usage, readSpare func() time.Duration) verdict {
	last := c.last
	c.last = now
	if last.at == 0 {
		return undecided
	}
	waiting := float64(now.waited-last.waited) / float64(now.at-last.at)
	switch {
	case !c.watching && waiting < suspectWait && c.room == c.most:
		return c.calm(now.at)
	case !c.watching:
		c.watching, c.base, c.spare = true, now, readSpare()
	case now.at-c.base.at >= loadWindow:
		return c.weigh(now, readSpare())
	}
	if waiting > certainWait {
		return c.hold(now.at)
	}
	return undecided
}

// weigh sets the room from the window that ends now.
func (c *crowd) weigh(now usage, spare time.Duration) verdict {
	elapsed := float64(now.at - c.base.at)
	waiting := float64(now.waited-c.base.waited) / elapsed
	available := float64(spare-c.spare+now.ran-c.base.ran) / elapsed
	if now.hosted {
		available++
	}
	c.base, c.spare = now, spare
	room := int(available + loadTolerance)
	if waiting > certainWait && now.at < c.holdUntil {
		room = min(room, c.room-1) // letting go of the CPUs has not helped
	}
	if room < c.room || now.at >= c.holdUntil {
		c.room = min(max(room, 1), c.most)
	}
	switch {
	case waiting > certainWait:
		return c.hold(now.at)
	case room < c.most:
		return crowded
	}
	c.watching = c.room < c.most
	return c.calm(now.at)
}

// hold keeps the verdict crowded for a while, and longer each time that a try at
// more room fails soon.
func (c *crowd) hold(now time.Duration) verdict {
	if now >= c.holdUntil {
		c.backoff = min(2*c.backoff, maxBackoff)
		if now-c.holdUntil > c.backoff {
			c.backoff = minBackoff
		}
	}
	c.holdUntil = now + c.backoff
	return crowded
}

func (c *crowd) calm(now time.Duration) verdict {
	if now < c.holdUntil {
		return undecided
	}
	return quiet
}

// mayRetry spaces out the searches for free CPUs, which allocate.
func (c *crowd) mayRetry(now time.Duration) bool {
	if c.retryAt == 0 || now >= c.retryAt {
		first := c.retryAt == 0
		c.retryAt = now + maxBackoff
		return !first
	}
	return false
}
