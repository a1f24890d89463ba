package transport

import (
	"testing"
	"time"
)

func TestWhatAnOutageHeldBackIsWithinTheRate(t *testing.T) {
	const rate = 100
	a := Allowance{Saves: 5 * time.Second}
	passed := func(at time.Duration) (n int) {
		for a.Spend(1, rate, at) {
			n++
		}
		return n
	}
	if first, later, long := passed(0), passed(3*time.Second), passed(time.Hour); first != rate || later != 3*rate || long != 6*rate {
		t.Errorf("%d passed at first, %d after 3 s, and %d after an hour", first, later, long)
	}
}
