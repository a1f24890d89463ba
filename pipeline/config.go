package pipeline

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/internal/pool"
)

// Limits of a Config.
const (
	MinRate    = 0.001
	MaxRate    = 1e9
	MaxThreads = 1024
)

// Config holds a pipeline's settings. The zero value runs at 60 Hz on every usable CPU.
type Config struct {
	Rate    float64 // frames per simulated second; 0 is 60
	Pace    Pace
	Threads int // the most that one frame may use, thread 0 included; 0 is one per usable CPU
	Pin     Pin
	Frames  uint64 // stop after this many; 0 is never
	Seed    uint64 // of the stages' random sources

	// CatchUp is how far behind the clock frames may fall and still be made up.
	// Time beyond it is dropped, and reported as slip. 0 is 4 frames or 20 ms,
	// whichever is longer.
	CatchUp time.Duration

	// Watchdog is how long a frame may take before its running stages are logged
	// with their stacks, and how long a cancel or Close waits for one. 0 is 5 s.
	Watchdog time.Duration

	// Logger gets failures, overruns and hangs. nil is slog.Default().
	Logger *slog.Logger

	// KeepGOMAXPROCS leaves GOMAXPROCS alone, if every open pipeline sets it. Otherwise
	// it is kept, until the last Close, above the number of workers, so that the rest
	// of the program always has somewhere to run.
	KeepGOMAXPROCS bool
}

// Pace says when Run starts a frame. Delta is 1/Rate under every Pace.
type Pace uint8

// The paces.
const (
	Timed   Pace = iota // on the clock; late frames catch up, to a limit
	Free                // back to back
	OnEvent             // when something waits to be delivered; as Timed while a timer is pending
	Spaced              // when the last frame is done, at least 1/Rate after its start
)

// Pin says when each worker is confined to one CPU. Only Linux can do it.
// Pipelines with the same mode share their workers.
type Pin uint8

// The pinning modes.
const (
	PinAuto   = Pin(pool.PinAuto) // while the machine is quiet and has a CPU for each thread
	PinAlways = Pin(pool.PinAlways)
	PinNever  = Pin(pool.PinNever)
)

var (
	paceNames = []string{"timed", "free", "onevent", "spaced"}
	pinNames  = []string{"auto", "always", "never"}
)

func (p Pace) String() string { return nameOf(paceNames, "Pace", p) }
func (p Pin) String() string  { return nameOf(pinNames, "Pin", p) }

// MarshalText returns "timed", "free", "onevent" or "spaced".
func (p Pace) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// MarshalText returns "auto", "always" or "never".
func (p Pin) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText writes, in any case.
func (p *Pace) UnmarshalText(text []byte) error { return parseName(paceNames, "pace", text, p) }

// UnmarshalText reads what MarshalText writes, in any case.
func (p *Pin) UnmarshalText(text []byte) error { return parseName(pinNames, "pinning mode", text, p) }

func nameOf[T ~uint8](names []string, kind string, value T) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("%s(%d)", kind, uint8(value))
}

func parseName[T ~uint8](names []string, kind string, text []byte, into *T) error {
	i := slices.Index(names, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("%q is not a %s; use one of %s", text, kind, strings.Join(names, ", "))
	}
	*into = T(i)
	return nil
}

// settle fills in the defaults. It also replaces each bad setting with its
// default, so that the stages can be initialised and their mistakes found too.
func (c *Config) settle() (mistakes []error) {
	refuse := func(bad bool, field string, value any, want string) bool {
		if bad {
			mistakes = append(mistakes, fmt.Errorf("pipeline: Config.%s is %v, but must be %s", field, value, want))
		}
		return bad
	}
	inRange := c.Rate >= MinRate && c.Rate <= MaxRate // false for NaN
	if c.Rate == 0 || refuse(!inRange, "Rate", c.Rate, fmt.Sprintf("from %v to %.0f, or 0 for 60", MinRate, MaxRate)) {
		c.Rate = 60
	}
	refuse(c.Threads < 0 || c.Threads > MaxThreads, "Threads", c.Threads, fmt.Sprintf("from 1 to %d, or 0 for one per CPU", MaxThreads))
	refuse(c.Pace > Spaced, "Pace", c.Pace, "Timed, Free, OnEvent or Spaced")
	refuse(c.Pin > PinNever, "Pin", c.Pin, "PinAuto, PinAlways or PinNever")
	refuse(c.CatchUp < 0, "CatchUp", c.CatchUp, "positive, or 0 for the default")
	if c.Watchdog == 0 || refuse(c.Watchdog < 0, "Watchdog", c.Watchdog, "positive, or 0 for the default") {
		c.Watchdog = 5 * time.Second
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return mistakes
}
