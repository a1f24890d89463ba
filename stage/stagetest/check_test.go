package stagetest_test

import (
	"strings"
	"testing"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/stagetest"
)

// newLoop emits from the chunks of a loop, once it is told to.
func newLoop(value func(shared *int, c stage.Chunk) int) func() stage.Stage {
	return func() stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			in, out, shared := stage.Read[bool](s), stage.Write[int](s), 0
			return func(f *stage.Frame) error {
				for range in.Events() {
					f.For(64, 1, func(c stage.Chunk) { out.In(c).Emit(value(&shared, c)) })
				}
				return nil
			}
		})
	}
}

// newLeaky publishes state that outlives it, once it is told to.
func newLeaky(options ...stage.Option) func() stage.Stage {
	var leaked atomic.Int32
	return func() stage.Stage {
		return stage.New(func(s *stage.Setup) stage.Func {
			s.Apply(options...)
			in, out := stage.Read[bool](s), stage.Publish[int](s)
			return func(*stage.Frame) error {
				for range in.Events() {
					*out.Next() = int(leaked.Inc())
				}
				return nil
			}
		})
	}
}

func TestCheckNamesWhatDiffers(t *testing.T) {
	for name, c := range map[string]struct {
		fresh func() stage.Stage
		want  []string
	}{
		"sound loop":     {newLoop(func(_ *int, c stage.Chunk) int { return c.Index }), nil},
		"chunks share":   {newLoop(func(shared *int, _ stage.Chunk) int { *shared++; return *shared }), []string{"frame 2", "chunks of a For"}},
		"snapshot":       {newLeaky(), []string{"frame 2", "snapshot int"}},
		"async snapshot": {newLeaky(stage.Async(stage.Combine)), []string{"frame 2", "snapshot int"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := failureOf(t, c.fresh(), func(h *stagetest.Harness) {
				in := stagetest.Feed[bool](h)
				h.Steps(2)
				in.Send(true)
				h.Steps(2)
				h.Check(c.fresh)
			})
			if c.want == nil && got != "" {
				t.Error(got)
			}
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("failure %q lacks %q", got, want)
				}
			}
		})
	}
}
