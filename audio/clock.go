package audio

// A clock is the mixer's place on the commands' timeline, in frames of output.
//
// A sound that is playing keeps its own position and never looks at this clock. So the clock can be held, nudged or
// moved on without a trace in what is playing: that changes only when the next commands apply.
type clock struct {
	now int64

	watched  int64 // frames mixed in this period of watching
	tightest int64 // the least slack seen in it
}

// Each is a part of a second.
const (
	marginPart = 200 // the slack to keep in hand against jitter: 5 ms
	periodPart = 4   // how long slack is watched before it is corrected: 250 ms
	nudgePart  = 500 // the most that one correction moves the clock: 2 ms, which absorbs a drift of 0.8%
	skipPart   = 50  // an excess of slack that is skipped, not nudged away: 20 ms
)

// follow adjusts the clock before a live mix of the given length, and reports whether it had to jump. Slack is how
// far the commands are known beyond the end of the mix. With any slack at all, each command is on its sample.
func (c *clock) follow(horizon, frames, rate int64) (jumped bool) {
	slack := horizon - (c.now + frames)
	if slack < 0 { // the frame loop is late, so wait for it
		c.now += slack
		// One stall holds the clock many times over, and counts once.
		jumped = c.tightest != 0 || c.watched != 0
		c.watched, c.tightest = 0, 0
		return jumped
	}
	if c.watched == 0 || slack < c.tightest {
		c.tightest = slack
	}
	// Over a second of slack is no jitter: the frame loop runs free, and must not be left to fill the queue.
	if c.watched += frames; c.watched < rate/periodPart && slack <= rate+c.tightest {
		return false
	}
	excess := c.tightest - rate/marginPart
	if slack > rate+c.tightest {
		excess = slack - rate/marginPart
	}
	if jumped = excess > rate/skipPart; !jumped {
		excess = min(max(excess, -rate/nudgePart), rate/nudgePart)
	}
	c.now += excess
	c.watched = 0
	return jumped
}
