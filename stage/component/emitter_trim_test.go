package component

import (
	"testing"

	"github.com/framerail/framerail/internal/state"
)

// A restore changes when memory is given back, so a replay from a keyframe would diverge if that showed.
func TestTrimmingAnEmitterLeavesItsHash(t *testing.T) {
	m := emitter{particles: make([]particle, 0, 4096)}
	before := state.Hash(&m)
	for range 2000 {
		m.age(0.01)
	}
	if cap(m.particles) > 0 || state.Hash(&m) != before {
		t.Errorf("it has room for %d particles, and its hash went from %x to %x", cap(m.particles), before, state.Hash(&m))
	}
}
