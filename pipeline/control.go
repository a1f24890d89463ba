package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/suggest"
)

// The range of SetTimeScale.
const (
	MinTimeScale = 1e-3
	MaxTimeScale = 1e6
)

type controlState struct {
	paused bool
	scale  float64
}

// controls is what other goroutines have asked of thread 0.
type controls struct {
	changed, requested atomic.Bool

	mu sync.Mutex
	controlState
	steps    int
	names    map[string]bool
	requests []func()
}

func (c *controls) know(name string, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.names == nil {
		c.names = map[string]bool{}
	}
	if c.names[name] = true; !exists {
		delete(c.names, name)
	}
}

func (c *controls) read() controlState {
	c.changed.Store(false)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.controlState
}

func (c *controls) takeStep() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.steps == 0 {
		return false
	}
	c.steps--
	return true
}

func (p *Pipeline) control(change func(*controls)) {
	p.controls.mu.Lock()
	change(&p.controls)
	p.controls.mu.Unlock()
	p.controls.changed.Store(true)
	p.wake()
}

// Pause holds back Run and Advance after the current frame. Simulated time
// stands still, and inboxes fill. Any goroutine may call it.
func (p *Pipeline) Pause() { p.control(func(c *controls) { c.paused = true }) }

// Resume carries on after Pause, without making up the time. Any goroutine may call it.
func (p *Pipeline) Resume() { p.control(func(c *controls) { c.paused, c.steps = false, 0 }) }

// SingleStep pauses the pipeline, and lets one more frame run. Any goroutine may call it.
func (p *Pipeline) SingleStep() {
	p.control(func(c *controls) {
		c.paused = true
		c.steps++
	})
}

// SetTimeScale makes frames come scale times as often on the clock: 0.5 is slow
// motion. Their Time and Delta do not change, so neither does the simulation.
// Any goroutine may call it.
func (p *Pipeline) SetTimeScale(scale float64) error {
	if inRange := scale >= MinTimeScale && scale <= MaxTimeScale; !inRange {
		return fmt.Errorf("pipeline: the time scale is %v, but must be from %v to %.0f; to halt time, use Pause", scale, MinTimeScale, MaxTimeScale)
	}
	p.control(func(c *controls) { c.scale = scale })
	return nil
}

// Disable stops the handlers and Ticks of a stage or a group from the next frame. The
// events that it misses are counted as dropped, and it never gets them. Its timers wait
// for it, and the stages after it run on. Any goroutine may call it. A stage should emit a
// [Change] instead, which is part of the frame.
func (p *Pipeline) Disable(name string) error { return p.switchStage(name, false) }

// Enable undoes Disable, stage.Disabled and stage.DisableStage from the next
// frame. Any goroutine may call it.
func (p *Pipeline) Enable(name string) error { return p.switchStage(name, true) }

func (p *Pipeline) switchStage(name string, on bool) error {
	p.controls.mu.Lock()
	defer p.controls.mu.Unlock()
	if !p.controls.names[name] {
		return fmt.Errorf("pipeline: stage %q does not exist%s", name, suggest.Hint(name, maps.Keys(p.controls.names)))
	}
	p.inspector.noteSwitch(name, on)
	err := p.changes.switches.Post(core.Switch{Stage: name, On: on})
	if errors.Is(err, eventbus.ErrFull) {
		return fmt.Errorf("pipeline: stage %q cannot be switched while %d switches wait for the next frame: %w", name, core.MaxControls, err)
	}
	return err
}
