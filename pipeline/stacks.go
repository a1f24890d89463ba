package pipeline

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/core"
)

const maxStackDump, maxStacks = 64 << 20, 16

// stackOf returns the stacks of the goroutines that are in the code of a stage that has
// hung. The runtime offers only a dump of all of them, in which an async Tick shows by its
// receiver's address. Synchronous stages that hang at the same time share their stacks.
func (p *Pipeline) stackOf(s *core.Stage) []byte {
	marks := []string{"core.(*Stage).tick(", "core.(*loop).run(", ").handleFrom(", "core.(*trigger).look("}
	if s == p.monitor.inside.Load() {
		marks = []string{"core.(*Stage).guard("}
	} else if s.Async {
		marks = []string{fmt.Sprintf("core.(*Stage).tickAsync(%p", s)}
	}
	var stacks [][]byte
	for stack := range bytes.SplitAfterSeq(allStacks(p.config.Watchdog/2), []byte("\n\n")) {
		if len(stacks) < maxStacks && slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(stack, []byte(mark)) }) {
			stacks = append(stacks, stack)
		}
	}
	return slices.Concat(stacks...)
}

// A dump stops the world, and one outage can hang every pipeline. So they share the last.
var lastDump struct {
	sync.Mutex
	text weak.Pointer[[]byte]
	at   time.Duration
}

// allStacks returns a dump that is no older than the given age.
func allStacks(age time.Duration) []byte {
	lastDump.Lock()
	defer lastDump.Unlock()
	if text := lastDump.text.Value(); text != nil && !clock.Fake() && (clock.Now()-lastDump.at).Abs() < age {
		return *text
	}
	text := make([]byte, min((1<<20)+runtime.NumGoroutine()<<11, maxStackDump))
	text = text[:runtime.Stack(text, true)]
	lastDump.text, lastDump.at = weak.Make(&text), clock.Now()
	return text
}
