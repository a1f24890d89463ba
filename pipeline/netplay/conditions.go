package netplay

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Conditions make a link worse, to try a game on a bad one. They are a flag.Value, which
// reads "lag=100ms,jitter=20ms,loss=5%".
type Conditions struct {
	Lag    time.Duration // added to the round trip, half each way
	Jitter time.Duration // the most by which that varies, up or down
	Loss   float64       // the part of the datagrams that is lost each way, from 0 to 1
}

func (c Conditions) String() string {
	if c == (Conditions{}) {
		return ""
	}
	return fmt.Sprintf("lag=%v,jitter=%v,loss=%.6g%%", c.Lag, c.Jitter, c.Loss*100)
}

// IsNetworkFlag tells package bench that a replay need not repeat the flag.
func (*Conditions) IsNetworkFlag() {}

// Set implements flag.Value.
func (c *Conditions) Set(text string) error {
	var read Conditions
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(strings.ToLower(strings.Join(strings.Fields(part), "")), "=")
		switch span := map[string]*time.Duration{"lag": &read.Lag, "jitter": &read.Jitter}[name]; {
		case span != nil:
			var err error
			if *span, err = time.ParseDuration(value); err != nil || *span < 0 || *span > time.Minute {
				return fmt.Errorf("%s is %q, but must be a time such as 100ms, of a minute at most", name, value)
			}
		case name == "loss":
			number, percent := strings.CutSuffix(value, "%")
			loss, err := strconv.ParseFloat(number, 64)
			if inRange := loss >= 0 && loss <= 100; err != nil || !inRange || !percent && loss != 0 {
				return fmt.Errorf("loss is %q, but must be from 0%% to 100%%", value)
			}
			read.Loss = loss / 100
		default:
			return fmt.Errorf("%q is not a condition; write lag=100ms,jitter=20ms,loss=5%%", part)
		}
	}
	*c = read
	return nil
}

// A conditioner applies conditions to one direction of a link.
type conditioner struct {
	Conditions
	random  *rand.Rand
	ordered time.Duration // when the last reliable message gets through
	cut     time.Duration // nothing does before this
}

func newConditioner(c Conditions, seed, direction uint64) conditioner {
	return conditioner{Conditions: c, random: rand.New(rand.NewPCG(seed, direction))}
}

// pass returns when a message gets through. A reliable one that is lost takes another round trip.
func (c *conditioner) pass(now time.Duration, reliable bool) (at time.Duration, lost bool) {
	lost = c.Loss > 0 && c.random.Float64() < c.Loss
	at = now + c.Lag/2
	if c.Jitter > 0 {
		at = max(at+time.Duration(c.random.Int64N(int64(c.Jitter)))-c.Jitter/2, now)
	}
	if !reliable {
		return at, lost || now < c.cut
	} else if lost {
		at += c.Lag
	}
	c.ordered = max(c.ordered, at, c.cut)
	return c.ordered, false
}
