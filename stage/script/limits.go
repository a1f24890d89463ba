package script

// Time is counted in steps, and memory by a census of what a script can reach. Adapters say
// what a script allocates, and a census follows whenever enough of that has added up. Nothing
// here depends on the clock or the collector, so a script is stopped at the same place in every run.

import (
	"errors"
	"fmt"

	"github.com/framerail/framerail/eventbus"
)

// MaxCallDepth is how deeply an adapter lets a script's functions call each other.
const MaxCallDepth = 200

// The causes with which an adapter stops a script.
var (
	ErrTooLong = errors.New("it ran too long, and was stopped (end the loop, spread the work over frames, or raise Config.Steps)")
	ErrTooDeep = fmt.Errorf("its functions called each other more than %d deep (end the recursion)", MaxCallDepth)
	ErrTooBig  = errors.New("it took too much memory, and was stopped (let go of what is no longer needed, or raise Config.Memory)")
)

const (
	bytesPerStep = 512      // copied
	stepsPerItem = 2        // of a value that leaves a script
	freeMemory   = 64 << 10 // for each script, so that their number has no limit
	itemSize     = 112      // of an eventbus.Value
)

// budget is that of an outermost call.
type budget struct {
	stepsLeft int
	censuses  int
	hoarder   *run // has taken too much memory
}

type memory struct {
	census     func([]any) int
	size       int // at the last census
	unmeasured int // bytes allocated since
	allowance  int // how many of those call for the next
}

// Spend counts steps, each about one instruction. Once it has returned false,
// the adapter must end the call with [Env.Halted], whatever the script catches.
func (e *Env) Spend(steps int) bool {
	e.spent += steps
	e.host.stepsLeft -= steps
	return e.host.stepsLeft >= 0
}

// Halted says why Spend, Allocate or Litter has returned false.
func (e *Env) Halted() error {
	if e.host.hoarder != nil {
		return ErrTooBig
	}
	return ErrTooLong
}

// SetCensus gives the function that returns about how many bytes the engine
// holds, counting what the functions of waiting callbacks reach. It may be called during a call.
func (e *Env) SetCensus(census func(waiting []any) (bytes int)) { e.census = census }

// Allocate pays for memory that the script is about to take, and otherwise is as Spend.
func (e *Env) Allocate(bytes int) bool {
	bytes = min(bytes, 2*e.host.config.Memory)
	if e.unmeasured += bytes; e.unmeasured > e.allowance {
		e.audit(bytes)
	}
	return e.Spend(bytes / bytesPerStep)
}

// Litter notes memory that the script may have taken, and otherwise is as Spend.
func (e *Env) Litter(bytes int) bool {
	if e.unmeasured += bytes; e.unmeasured > e.allowance {
		e.audit(0)
	}
	return e.host.stepsLeft >= 0
}

// leastAllowance is small where there are many scripts, since all may be growing.
func (h *Host) leastAllowance() int {
	return max(h.config.Memory/8/max(h.scripts.Len(), 1), 2*freeMemory)
}

// beginMetering starts afresh for a script that can be saved. It cannot grow from one
// call to the next, and must not behave otherwise for having been restored.
func (e *Env) beginMetering() {
	if e.saveable {
		e.size, e.unmeasured, e.allowance = 0, 0, e.host.config.Memory/8
	}
}

// audit takes a census, and halts the call unless so many more bytes would fit.
func (e *Env) audit(more int) {
	h, before := e.host, e.size
	if e.unmeasured = more; h.stepsLeft < 0 {
		return
	}
	if e.census != nil && more <= h.config.Memory {
		e.size = e.census(e.waiting())
	}
	if h.censuses++; h.censuses > 1 { // the first may be for what earlier calls took
		e.Spend(e.size / 256)
	}
	if hoarder := e.hoarder(more); hoarder == e.run {
		h.stepsLeft, h.hoarder = -1, hoarder
	} else if hoarder != nil {
		h.report(hoarder, &Error{File: hoarder.version.file, Message: ErrTooBig.Error()})
		h.stop(hoarder)
	}
	// A census costs in proportion to the size, so one that keeps its size gets them ever more rarely.
	if e.allowance = min(2*e.allowance, 64*e.size); e.size > before+before/16 {
		e.allowance = e.size
	}
	room := max(h.config.Memory-e.size, h.config.Memory/4)
	e.allowance = more + min(max(e.allowance, h.leastAllowance()), room)
}

// hoarder returns the largest script, if they take too much together. One that can be saved counts alone.
func (e *Env) hoarder(more int) *run {
	largest, most := e.run, e.size+more
	total := most - freeMemory
	if !e.saveable && total > 0 {
		for _, r := range e.host.runs {
			if other := r.env; other != nil && other != e && !other.saveable {
				total += max(other.size-freeMemory, 0)
				if other.size > most || other.size == most && largest != e.run && r.self < largest.self {
					largest, most = r, other.size
				}
			}
		}
	}
	if total <= e.host.config.Memory {
		return nil
	}
	return largest
}

// waiting returns the functions that may keep memory alive.
func (e *Env) waiting() (functions []any) {
	for _, callback := range e.call.passed {
		functions = append(functions, callback.Function())
	}
	for _, s := range e.run.subscriptions {
		if s.callback != nil {
			functions = append(functions, s.callback.Function())
		}
	}
	return functions
}

// Tally bounds, and pays for, the copying of one value out of a script, which may contain itself.
type Tally struct {
	env         *Env
	items, text int
}

// Tally returns a new one.
func (e *Env) Tally() Tally { return Tally{env: e} }

// Count notes an item that is nested to the given depth.
func (t *Tally) Count(depth int) error {
	const mostItems = 100_000
	if t.items++; t.items > mostItems || depth > eventbus.MaxDepth/2 {
		return fmt.Errorf("a value has more than %d items, or is nested more than %d deep (does it contain itself?)", mostItems, eventbus.MaxDepth/2)
	}
	if depth > 0 && !t.env.Spend(stepsPerItem) {
		return t.env.Halted()
	}
	return nil
}

// Text notes the bytes of a string or a key.
func (t *Tally) Text(bytes int) error {
	if t.text += bytes; t.text > t.env.host.config.Memory/4 {
		return fmt.Errorf("a value has more than %d KB of text", t.env.host.config.Memory/4>>10)
	}
	if !t.env.Spend(bytes / 64) {
		return t.env.Halted()
	}
	return nil
}

func sizeOf(v eventbus.Value) int {
	size := itemSize + len(v.Text) + len(v.Bytes)
	for _, item := range v.List {
		size += sizeOf(item)
	}
	for key, item := range v.Map {
		size += len(key) + sizeOf(item)
	}
	if n := len(v.Map); n > 0 { // a Go map has room to spare
		size += max(8-n, n) * itemSize
	}
	return size
}

// entrySize is what a stored value takes.
func entrySize(key string, v eventbus.Value) int {
	if v.Kind == eventbus.KindNil {
		return 0
	}
	return len(key) + itemSize + sizeOf(v)
}
