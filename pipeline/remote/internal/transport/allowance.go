package transport

import "time"

// Allowance is a token bucket that holds a second's worth, and may go into debt
// by one batch, so that no batch is too large for every moment.
type Allowance struct {
	At    time.Duration // when it was last used
	Saves time.Duration // how much unused time it keeps, besides that second
	spent float64       // negative while there are savings
}

// Spend reports whether n more fit a rate, which is no limit if 0.
func (a *Allowance) Spend(n, rate int, now time.Duration) bool {
	if rate == 0 {
		return true
	}
	a.spent = max(a.spent-(now-a.At).Seconds()*float64(rate), -a.Saves.Seconds()*float64(rate))
	a.At = now
	if a.spent+float64(min(n, rate)) > float64(rate) {
		return false
	}
	a.spent += float64(n)
	return true
}
